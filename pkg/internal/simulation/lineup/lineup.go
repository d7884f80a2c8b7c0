// Package lineup chooses the schedulers of a simulation: the baseline, the candidates and the previous revision.
package lineup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/filecheck"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/input"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/history"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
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

// Cluster is a live cluster or a snapshot, with what the operator would know of it.
type Cluster struct {
	Source snapshot.Source
	Env    revisions.Environment
	// Configs is empty where the operator is not installed.
	Configs []v1alpha1.KubeSchedulerOperatorConfig
	// Against is a file that stands for the scheduler in use, or empty.
	Against string
	// Read returns the configs of a file, of which there is at least one.
	Read func(file string) ([]Entry, error)
	// ReadEdit returns the configs, pod rules and node groups of a file.
	ReadEdit func(file string) ([]Entry, []input.Object, error)
	// Revision reads a stored revision from a live cluster. It is nil for a snapshot.
	Revision func(ctx context.Context, config, id string) (*revisions.Revision, *v1alpha1.KubeSchedulerOperatorConfigSpec, error)
	Warn     func(format string, args ...any)
}

// baseline returns the scheduler in use under a config's name: the file Against, else the serving revision,
// else GKE's packing or the default preset, which for a secondary has the given profiles.
func (c *Cluster) baseline(ctx context.Context, name string, profiles []string) (Entry, error) {
	if file := c.Against; file != "" {
		entries, err := c.Read(file)
		if err != nil {
			return Entry{}, err
		}
		i := slices.IndexFunc(entries, func(entry Entry) bool { return entry.Config == name })
		if i < 0 && len(entries) != 1 {
			return Entry{}, fmt.Errorf("%s has several configs, but none named %s", filecheck.SourceOf(file), name)
		}
		return entries[max(i, 0)], nil
	}
	for _, config := range c.Configs {
		if config.Name == name && config.Status.CurrentRevision != "" {
			return c.serving(ctx, &config)
		}
	}
	label, env := "the default preset", c.Env
	if name == v1alpha1.PrimaryName && c.packedByGKE(ctx) {
		label, env.PrimaryPreset = "assumed GKE packing", v1alpha1.PresetHighNodeUtilization
	}
	revision, problems := revisions.Default(name, profiles, env)
	if revision == nil {
		return Entry{}, fmt.Errorf("the default preset cannot stand for config %s: %s", name, problems.Errors[0])
	}
	return Entry{Label: label, Config: name, Revision: revision}, nil
}

// serving falls back on the config itself, which a snapshot has and which needs fewer permissions than its revisions.
func (c *Cluster) serving(ctx context.Context, config *v1alpha1.KubeSchedulerOperatorConfig) (Entry, error) {
	id := config.Status.CurrentRevision
	entry := Entry{Label: "revision " + id, Config: config.Name}
	if c.Revision != nil {
		revision, _, err := c.Revision(ctx, config.Name, id)
		if !errors.Is(err, revisions.ErrNotStored) && !apierrors.IsForbidden(err) {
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
