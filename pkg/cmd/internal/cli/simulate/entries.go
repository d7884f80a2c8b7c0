package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/connect"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/load"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/input"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/history"
)

// Entry is a scheduler to rehearse.
type Entry struct {
	// Label names it in the report.
	Label string
	// Config is the name of the config that it belongs to.
	Config   string
	Revision *revisions.Revision
	// Stored is true if the cluster has the revision's ConfigMap.
	Stored bool
}

// Config returns one of the cluster's configs, or nil.
func (c *Cluster) Config(name string) *v1alpha1.KubeSchedulerOperatorConfig {
	if i := slices.IndexFunc(c.Configs, func(config v1alpha1.KubeSchedulerOperatorConfig) bool { return config.Name == name }); i >= 0 {
		return &c.Configs[i]
	}
	return nil
}

// Read returns the configs of a file, and prints their problems.
func (c *Cluster) Read(file string) ([]Entry, error) {
	verdicts, err := c.flags.Reader(c.command, input.Configs).Read(c.Env, file)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for _, v := range verdicts {
		entries = append(entries, Entry{Label: v.Source, Config: v.Name, Revision: v.Revision})
	}
	return entries, nil
}

// Baseline returns the scheduler in use under a config's name: the file of --against, else the serving revision,
// else the default preset, which for a secondary has the given profiles.
func (c *Cluster) Baseline(name string, profiles []string) (Entry, error) {
	if file := c.flags.Against; file != "" {
		entries, err := c.Read(file)
		if err != nil {
			return Entry{}, err
		}
		i := slices.IndexFunc(entries, func(entry Entry) bool { return entry.Config == name })
		if i < 0 && len(entries) != 1 {
			return Entry{}, fmt.Errorf("%s has several configs, but none named %s", load.SourceOf(file), name)
		}
		return entries[max(i, 0)], nil
	}
	if config := c.Config(name); config != nil && config.Status.CurrentRevision != "" {
		return c.serving(config)
	}
	revision, problems := revisions.Default(name, profiles, c.Env)
	if revision == nil {
		return Entry{}, fmt.Errorf("the default preset cannot stand for config %s: %s", name, problems.Errors[0])
	}
	return Entry{Label: "the default preset", Config: name, Revision: revision}, nil
}

// serving falls back on the config itself, which a snapshot has and which needs fewer permissions than its revisions.
func (c *Cluster) serving(config *v1alpha1.KubeSchedulerOperatorConfig) (Entry, error) {
	id := config.Status.CurrentRevision
	entry := Entry{Label: "revision " + id, Config: config.Name}
	if c.Clients != nil {
		revision, _, err := c.Clients.Revision(c.command.Context(), config.Name, id)
		if !errors.Is(err, connect.ErrNotStored) && !apierrors.IsForbidden(err) {
			entry.Revision, entry.Stored = revision, true
			return entry, err
		}
	}
	spec := history.CurrentSpec(config)
	if config.Status.RequestedRevision == id && !history.Stale(config) {
		spec = cmp.Or(spec, &config.Spec)
	}
	cause := "the config's spec has changed since"
	if spec != nil {
		revision, problems := revisions.Compile(&v1alpha1.KubeSchedulerOperatorConfig{ObjectMeta: metav1.ObjectMeta{Name: config.Name}, Spec: *spec}, c.Env)
		if entry.Revision = revision; revision != nil {
			return entry, nil
		}
		cause = fmt.Sprint(problems.Errors[0])
	}
	return entry, fmt.Errorf("revision %s, the serving one of config %s, cannot be read: %s; name a file that stands for it with --against", id, config.Name, cause)
}

// Elsewhere returns the profiles that configs of other names provide.
func (c *Cluster) Elsewhere(name string) (profiles []string) {
	for _, config := range c.Configs {
		if config.Name != name {
			profiles = append(profiles, config.Status.Profiles...)
		}
	}
	return profiles
}
