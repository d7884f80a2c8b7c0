package lineup

import (
	"context"
	"fmt"
	"slices"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
)

// Comparison is the schedulers of one preview, which all belong to one config.
type Comparison struct {
	// Entries has the baseline first.
	Entries []Entry
	// Elsewhere are the profiles of other configs, in the cluster and in the files.
	Elsewhere []string
}

// Compare returns the baseline and the candidates in the files, or else the presets. name picks among several configs.
func Compare(ctx context.Context, cluster *Cluster, files []string, name string) (c Comparison, err error) {
	var read []Entry
	for _, file := range files {
		entries, err := cluster.Read(file)
		if err != nil {
			return c, err
		}
		read = append(read, entries...)
	}
	if len(read) > 0 && !slices.ContainsFunc(read, func(entry Entry) bool { return entry.Config != read[0].Config }) {
		name = read[0].Config
	}

	var candidates []Entry
	var profiles []string
	for _, config := range cluster.Configs {
		if config.Name != name {
			c.Elsewhere = append(c.Elsewhere, config.Status.Profiles...)
		}
	}
	for _, entry := range read {
		if entry.Config == name {
			candidates, profiles = append(candidates, entry), append(profiles, entry.Revision.Profiles...)
		} else {
			c.Elsewhere = append(c.Elsewhere, entry.Revision.Profiles...)
			cluster.Warn("%s is left out, because one preview is about one config; choose it with --name %s", entry.Label, entry.Config)
		}
	}
	if len(read) > 0 && len(candidates) == 0 {
		return c, fmt.Errorf("the files have several configs, but none named %s; choose one with --name", name)
	}
	baseline, err := cluster.baseline(ctx, name, slices.Compact(slices.Sorted(slices.Values(profiles))))
	if err == nil && len(files) == 0 {
		candidates, err = presetsOver(baseline, cluster.Env)
	}
	c.Entries = append([]Entry{baseline}, candidates...)
	return c, err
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
