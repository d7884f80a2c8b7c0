package diff

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/connect"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/filecheck"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/history"
)

// clusterView is what diff knows of a cluster.
type clusterView struct {
	clients *connect.Clients
	configs []v1alpha1.KubeSchedulerOperatorConfig
	nodes   []*corev1.Node
	env     revisions.Environment
	// recorded is true if env is the operator's own.
	recorded bool
}

func pairInCluster(ctx context.Context, connection connect.Connection, files fileReader, args []string) ([]pair, error) {
	clients, err := connection.Clients()
	if err != nil {
		return nil, err
	}
	c := &clusterView{clients: clients}
	if c.configs, err = clients.ListConfigs(ctx); err != nil {
		return nil, err
	}
	if c.env, c.recorded, err = clients.Environment(ctx); err != nil {
		return nil, err
	}
	if len(args) == 1 && !isRevision(args[0]) {
		return c.pairWithServing(ctx, files, args[0])
	}

	live, err := clients.Config(ctx, files.name)
	if err != nil {
		return nil, err
	}
	p := pair{name: live.Name}
	switch {
	case len(args) == 1:
		p.before, p.after, err = c.revisionSides(ctx, live, live.Status.CurrentRevision, args[0])
	case !isRevision(args[0]):
		p.after, p.before, err = c.revisionAndFile(ctx, live, args[1], files, args[0])
	case !isRevision(args[1]):
		p.before, p.after, err = c.revisionAndFile(ctx, live, args[0], files, args[1])
	default:
		p.before, p.after, err = c.revisionSides(ctx, live, args[0], args[1])
	}
	return []pair{p}, err
}

func (c *clusterView) pairWithServing(ctx context.Context, files fileReader, file string) ([]pair, error) {
	verdicts, err := files.Read(c.env, file)
	if err != nil {
		return nil, err
	}
	if c.nodes, err = c.clients.Nodes(ctx); err != nil {
		return nil, err
	}
	var pairs []pair
	for _, v := range verdicts {
		before, after, err := c.sides(ctx, v.Config)
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, pair{v.Name, before, after})
	}
	return pairs, nil
}

// sides returns what serves under a config's name, and what the config would put in its place.
func (c *clusterView) sides(ctx context.Context, file *v1alpha1.KubeSchedulerOperatorConfig) (before, after side, err error) {
	before.label = nothingRuns
	env, runsNothing := c.env, file.Spec.ManagementState == operatorv1alpha1.Removed
	if i := slices.IndexFunc(c.configs, func(config v1alpha1.KubeSchedulerOperatorConfig) bool { return config.Name == file.Name }); i >= 0 {
		live := &c.configs[i]
		runsNothing = runsNothing || history.Yielding(live) && file.Spec.Takeover == v1alpha1.TakeoverIfAlone
		if before, env, err = c.baseline(ctx, live, live.Status.CurrentRevision); err != nil {
			return before, after, err
		}
		before.settings = revisions.Settings(&live.Spec)
		before.settings["replicas"] = strconv.Itoa(int(live.Status.Replicas))
	}

	revision, err := compile(file, env)
	if err != nil {
		return before, after, err
	}
	after = side{label: "file", revision: revision, settings: revisions.Settings(&file.Spec)}
	after.settings["replicas"] = strconv.Itoa(int(ptr.Deref(file.Spec.Replicas, revision.DefaultReplicas(c.nodes))))
	if runsNothing {
		after.revision, after.settings["replicas"] = nil, "0"
	}
	return before, after, nil
}

func (c *clusterView) revisionSides(ctx context.Context, live *v1alpha1.KubeSchedulerOperatorConfig, first, second string) (before, after side, err error) {
	if before, _, err = c.revision(ctx, live, first); err == nil {
		after, _, err = c.revision(ctx, live, second)
	}
	return before, after, err
}

func (c *clusterView) revisionAndFile(ctx context.Context, live *v1alpha1.KubeSchedulerOperatorConfig, id string, files fileReader, file string) (ofRevision, ofFile side, err error) {
	ofRevision, env, err := c.baseline(ctx, live, id)
	if err != nil {
		return side{}, side{}, err
	}
	sides, err := files.sides(file, env)
	if err != nil {
		return side{}, side{}, err
	}
	ofFile, found := sides[live.Name]
	if !found {
		return side{}, side{}, fmt.Errorf("%s: holds no config %s; name the revision's config with --name", filecheck.SourceOf(file), live.Name)
	}
	ofFile.settings = nil // A revision has none to compare them with.
	return ofRevision, ofFile, nil
}
