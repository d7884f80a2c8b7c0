package diff

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/history"
)

const nothingRuns = "nothing runs"

// revision returns one of a config's revisions, or nothing for an empty id, and the config that it came from.
// A current revision whose ConfigMap is lost is compiled anew.
func (c *clusterView) revision(ctx context.Context, live *v1alpha1.KubeSchedulerOperatorConfig, id string) (side, *v1alpha1.KubeSchedulerOperatorConfig, error) {
	if id == "" {
		return side{label: nothingRuns}, nil, nil
	}
	origin := &v1alpha1.KubeSchedulerOperatorConfig{ObjectMeta: metav1.ObjectMeta{Name: live.Name}}
	revision, spec, err := c.clients.Revision(ctx, live.Name, id)
	if err == nil {
		origin.Spec = *spec
		return side{label: "revision " + id, revision: revision, stored: true}, origin, nil
	}
	if spec = history.CurrentSpec(live); spec == nil || id != live.Status.CurrentRevision || !errors.Is(err, revisions.ErrNotStored) {
		return side{}, nil, err
	}
	origin.Spec = *spec
	revision, err = compile(origin, c.env)
	return side{label: "revision " + id, revision: revision}, origin, err
}

// baseline returns a revision to compare a file with, and the environment in which to compile that file.
func (c *clusterView) baseline(ctx context.Context, live *v1alpha1.KubeSchedulerOperatorConfig, id string) (side, revisions.Environment, error) {
	s, origin, err := c.revision(ctx, live, id)
	if err != nil || !s.stored {
		return s, c.env, err
	}
	env := c.env
	env.Secret = secretsSeenBy(s.revision, env.ServingCertName(live.Name))
	switch {
	case !c.recorded:
		env = inferEnvironment(s.revision, origin, env)
	case id == live.Status.CurrentRevision && history.Settled(live):
		origin = live
	default:
		return s, env, nil
	}
	// Compiled like the file, it shows no difference that is only one between this program and the operator.
	if again, _ := revisions.Compile(origin, env); again != nil {
		s.revision, s.stored = again, false
	}
	return s, env, nil
}

// secretsSeenBy takes every Secret to exist, but the serving certificate only if the revision mounts it.
func secretsSeenBy(revision *revisions.Revision, certificate string) func(string) (map[string][]byte, bool) {
	mounted := slices.ContainsFunc(revision.Template.Spec.Volumes, func(v corev1.Volume) bool { return v.Secret != nil && v.Secret.SecretName == certificate })
	return func(name string) (map[string][]byte, bool) { return nil, name != certificate || mounted }
}

func compile(config *v1alpha1.KubeSchedulerOperatorConfig, env revisions.Environment) (*revisions.Revision, error) {
	revision, problems := revisions.Compile(config, env)
	if revision == nil {
		return nil, fmt.Errorf("config %s: %s", config.Name, problems.Errors[0])
	}
	return revision, nil
}
