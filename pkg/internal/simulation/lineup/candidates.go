package lineup

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/filecheck"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/input"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
)

// Comparison is the schedulers of one preview, which all belong to one config.
type Comparison struct {
	// Entries has the baseline first, then the candidates, and then as many as Beside says that serve other configs.
	Entries []Entry
	Beside  int
	// Edit has the pod rules and node groups of the files.
	Edit cluster.Edit
	// Elsewhere are the profiles of other configs, in the cluster and in the files.
	Elsewhere []string
}

// Compare returns the baseline and the candidates in the files, or else the presets. name picks among several configs, and
// optIn are the namespaces that will opt in to pod rules.
func Compare(ctx context.Context, from *Cluster, files []string, name string, optIn []string) (c Comparison, err error) {
	var read []Entry
	c.Edit.OptIn = optIn
	for _, file := range files {
		entries, assignments, err := from.ReadEdit(file)
		if err != nil {
			return c, err
		}
		read = append(read, entries...)
		c.addToEdit(assignments)
	}
	if len(read) > 0 && !slices.ContainsFunc(read, func(entry Entry) bool { return entry.Config != read[0].Config }) {
		name = read[0].Config
	}

	var candidates []Entry
	var profiles []string
	for _, config := range from.Configs {
		if config.Name != name {
			c.Elsewhere = append(c.Elsewhere, config.Status.Profiles...)
		}
	}
	for _, entry := range read {
		if entry.Config == name {
			candidates, profiles = append(candidates, entry), append(profiles, entry.Revision.Profiles...)
		} else {
			c.Elsewhere = append(c.Elsewhere, entry.Revision.Profiles...)
			from.Warn("%s is left out, because one preview is about one config; choose it with --name %s", entry.Label, entry.Config)
		}
	}
	if len(read) > 0 && len(candidates) == 0 {
		return c, fmt.Errorf("the files have several configs, but none named %s; choose one with --name", name)
	}
	baseline, err := from.baseline(ctx, name, slices.Compact(slices.Sorted(slices.Values(profiles))))
	switch {
	case err != nil || len(candidates) > 0:
	case len(files) > 0:
		candidates = []Entry{baseline}
		candidates[0].Label = filecheck.SourceOf(files[0])
	default:
		candidates, err = presetsOver(baseline, from.Env)
	}
	if c.Entries = append([]Entry{baseline}, candidates...); err != nil || c.Edit.Empty() {
		return c, err
	}
	return c, c.addOthers(ctx, from)
}

func (c *Comparison) addToEdit(assignments []input.Object) {
	for _, object := range assignments {
		switch object := object.(type) {
		case *assignmentsv1alpha1.PodAssignmentRule:
			object.Namespace = cmp.Or(object.Namespace, metav1.NamespaceDefault)
			c.Edit.Rules = append(c.Edit.Rules, object)
		case *assignmentsv1alpha1.ClusterPodAssignmentRule:
			c.Edit.ClusterRules = append(c.Edit.ClusterRules, object)
		case *assignmentsv1alpha1.NodeAssignmentGroup:
			c.Edit.Groups = append(c.Edit.Groups, object)
		}
	}
}

// addOthers adds the cluster's other schedulers, since rules and groups bear on their pods too.
func (c *Comparison) addOthers(ctx context.Context, from *Cluster) error {
	others := sets.New(v1alpha1.PrimaryName)
	for _, config := range from.Configs {
		if config.Status.CurrentRevision != "" {
			others.Insert(config.Name)
		}
	}
	served := *from
	served.Against = ""
	for _, other := range sets.List(others) {
		if c.has(other) {
			continue
		}
		entry, err := served.baseline(ctx, other, nil)
		if err != nil {
			return err
		}
		c.Entries, c.Beside = append(c.Entries, entry), c.Beside+1
	}
	return nil
}

// presetsOver keeps the rest of the baseline's spec, as an edit of the preset alone would.
func presetsOver(baseline Entry, env revisions.Environment) (entries []Entry, err error) {
	spec, err := baseline.Revision.Spec()
	if err != nil {
		return nil, err
	}
	config := &v1alpha1.KubeSchedulerOperatorConfig{Spec: *spec}
	config.Name = baseline.Config
	for _, config.Spec.Preset = range []v1alpha1.Preset{v1alpha1.PresetLowNodeUtilization, v1alpha1.PresetHighNodeUtilization, v1alpha1.PresetNoScoring} {
		revision, problems := revisions.Compile(config, env)
		if revision == nil {
			return nil, fmt.Errorf("%s cannot have preset %s: %s", baseline.Label, config.Spec.Preset, problems.Errors[0])
		}
		entries = append(entries, Entry{Label: string(config.Spec.Preset), Config: config.Name, Revision: revision})
	}
	return entries, nil
}

// Whole is all of a cluster's schedulers, as some files would leave them.
type Whole struct {
	// Entries has first the scheduler of the files, or else that of the config that was asked for.
	Entries []Entry
	Edit    cluster.Edit
	// Dropped are the profiles that the files take away.
	Dropped []string
}

// Together returns the schedulers that would run side by side. name is the config for which Against stands.
func Together(ctx context.Context, from *Cluster, files []string, name string) (Whole, error) {
	var c Comparison
	var dropped []string
	for _, file := range files {
		entries, assignments, err := from.ReadEdit(file)
		if err != nil {
			return Whole{}, err
		}
		c.addToEdit(assignments)
		for _, entry := range entries {
			if c.has(entry.Config) {
				return Whole{}, fmt.Errorf("the files have more than one config named %s", entry.Config)
			}
			c.Entries = append(c.Entries, entry)
		}
	}
	for _, config := range from.Configs {
		if c.has(config.Name) {
			dropped = append(dropped, config.Status.Profiles...)
		}
	}
	if !c.has(name) {
		entry, err := from.baseline(ctx, name, nil)
		if err != nil {
			return Whole{}, err
		}
		c.Entries = append(c.Entries, entry)
	}
	err := c.addOthers(ctx, from)
	for _, entry := range c.Entries {
		dropped = slices.DeleteFunc(dropped, func(profile string) bool { return slices.Contains(entry.Revision.Profiles, profile) })
	}
	return Whole{Entries: c.Entries, Edit: c.Edit, Dropped: dropped}, err
}

func (c *Comparison) has(config string) bool {
	return slices.ContainsFunc(c.Entries, func(entry Entry) bool { return entry.Config == config })
}
