// Package revisions checks a config, compiles it to a revision, and reads stored revisions back. It is pure.
package revisions

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/guard"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// The keys of a revision's ConfigMap. Clusters store these, so a change needs a new recordFormat and a migration.
const (
	ConfigKey = "config.yaml"
	recordKey = "revision.json"
	specKey   = "spec.json"

	recordFormat = 1
)

// Revision is all that reaches a scheduler's pod. It does not change once it is made.
type Revision struct {
	// ID is the hash of the stored configuration and record. The spec is left out of it, so that an edit
	// which changes nothing for the pod restarts nothing.
	ID string
	// Config is the merged scheduler file.
	Config string
	record

	stored map[string]string
	// secrets has the content of each of Mounts, or is nil where that is not known.
	secrets []secretData
}

// record is the stored form of what a revision has besides its configuration.
type record struct {
	Format int `json:"format"`
	// Version is the scheduler's version, or a custom image's reference.
	Version  string   `json:"version"`
	Profiles []string `json:"profiles"`
	Mounts   []mount  `json:"secretMounts,omitempty"`
	// Template lacks the labels and volumes that carry the revision's ID.
	Template corev1.PodTemplateSpec `json:"template"`
}

type mount struct {
	Name   string `json:"name"`
	Digest string `json:"digest,omitempty"`
}

type secretData = map[string][]byte

// LoadRevision reads a revision back from its ConfigMap, and refuses one whose content was changed.
func LoadRevision(configMap *corev1.ConfigMap) (*Revision, error) {
	revision, err := decodeRevision(configMap.Data)
	if err != nil {
		return nil, fmt.Errorf("ConfigMap %s: %w", configMap.Name, err)
	}
	if revision.ID != names.RevisionOf(configMap) {
		return nil, fmt.Errorf("ConfigMap %s no longer holds revision %s", configMap.Name, names.RevisionOf(configMap))
	}
	return revision, nil
}

func decodeRevision(stored map[string]string) (*Revision, error) {
	revision := &Revision{ID: names.Hash(stored[ConfigKey], stored[recordKey]), Config: stored[ConfigKey], stored: stored}
	if err := guard.Unmarshal([]byte(stored[recordKey]), &revision.record); err != nil {
		return nil, fmt.Errorf("reading %s: %w", recordKey, err)
	}
	if revision.Format != recordFormat || len(revision.Template.Spec.Containers) != 1 {
		return nil, fmt.Errorf("%s is not of format %d", recordKey, recordFormat)
	}
	return revision, nil
}

// Stored returns the data of the revision's ConfigMap.
func (r *Revision) Stored() map[string]string { return maps.Clone(r.stored) }

// Secrets returns the content of each mounted Secret, or nil where that is not known.
func (r *Revision) Secrets() []map[string][]byte { return r.secrets }

// StoredIn says whether a ConfigMap holds exactly this revision, which may be nil.
func (r *Revision) StoredIn(configMap *corev1.ConfigMap) bool {
	return r != nil && maps.Equal(r.stored, configMap.Data)
}

// WithSecrets returns the revision with the content of its mounted Secrets, if that can be found: in the
// revision's own copies, or in originals that have not changed since.
func (r *Revision) WithSecrets(config string, secret func(name string) (map[string][]byte, bool)) *Revision {
	if r.Runnable() {
		return r
	}
	complete := *r
	for n, mount := range r.Mounts {
		data, found := secret(names.SnapshotName(config, r.ID, n))
		if !found || digest(data) != mount.Digest {
			data, found = secret(mount.Name)
		}
		if !found || digest(data) != mount.Digest {
			return r
		}
		complete.secrets = append(complete.secrets, data)
	}
	return &complete
}

// Runnable is false for a revision whose mounted Secrets are gone.
func (r *Revision) Runnable() bool { return r != nil && len(r.secrets) == len(r.Mounts) }

// SpecJSON is Spec, undecoded.
func (r *Revision) SpecJSON() []byte { return []byte(r.stored[specKey]) }

// Spec returns the spec that the revision first came from.
func (r *Revision) Spec() (*v1alpha1.KubeSchedulerOperatorConfigSpec, error) {
	spec := &v1alpha1.KubeSchedulerOperatorConfigSpec{}
	if err := guard.Unmarshal([]byte(r.stored[specKey]), spec); err != nil {
		return nil, fmt.Errorf("reading the spec of revision %s: %w", r.ID, err)
	}
	return spec, nil
}

func (r *Revision) file() (file configv1.KubeSchedulerConfiguration) {
	_ = yaml.Unmarshal([]byte(r.Config), &file) // The checks have let through no file that fails.
	return file
}

// RetryPeriod is how often a follower of this revision tries for the lease.
func (r *Revision) RetryPeriod() time.Duration { return r.file().LeaderElection.RetryPeriod.Duration }

// HasExtenders says whether the scheduler calls any extender.
func (r *Revision) HasExtenders() bool { return len(r.file().Extenders) > 0 }

// FeatureFlags returns those of the scheduler's flags that switch features on or off.
func (r *Revision) FeatureFlags() []string {
	return slices.Concat(r.flags("--feature-gates="), r.flags("--emulated-version="))
}

// SchedulesLike says whether two revisions, which may be nil, differ only in what cannot change where a pod goes.
func (r *Revision) SchedulesLike(other *Revision) bool {
	return r != nil && other != nil && slices.Equal(r.schedulingSettings(), other.schedulingSettings())
}

// SchedulingDigest is the same for revisions that schedule alike.
func (r *Revision) SchedulingDigest() string { return names.Hash(r.schedulingSettings()...) }

// HasCustomImage says whether the scheduler may have plugins that are not upstream's.
func (r *Revision) HasCustomImage() bool {
	spec, err := r.Spec()
	return err != nil || spec.ImagePullSpec != ""
}

// ProcessDigest is the same for revisions whose profiles one process could serve.
func (r *Revision) ProcessDigest() string {
	settings := r.schedulingSettings()
	if shared, err := schedconfig.SharedSettings(r.Config); err == nil {
		settings[0] = shared
	}
	return names.Hash(settings...)
}

// Filtering has, by profile, what decides which nodes a pod may take.
func (r *Revision) Filtering() map[string]schedconfig.Filtering {
	all, err := schedconfig.FilteringOf(r.Config, r.schedulingSettings()[1:]...)
	if err != nil {
		// Nothing is known then, but that the revision filters as it does itself.
		all = map[string]schedconfig.Filtering{}
		for _, profile := range r.Profiles {
			all[profile] = schedconfig.Filtering{Digest: names.Hash(r.SchedulingDigest(), profile)}
		}
	}
	return all
}

func (r *Revision) schedulingSettings() []string {
	return append([]string{r.Config, r.Container().Image, fmt.Sprint(r.Mounts)}, r.FeatureFlags()...)
}

// QuietTimeout is the shortest httpTimeout among the extenders that see every pod and whose failure
// kube-scheduler passes over, or zero if there is none.
func (r *Revision) QuietTimeout() time.Duration {
	const upstreamDefault = 5 * time.Second
	var timeouts []time.Duration
	for _, extender := range r.file().Extenders {
		if len(extender.ManagedResources) == 0 && (extender.Ignorable || extender.PrioritizeVerb != "") {
			timeouts = append(timeouts, cmp.Or(extender.HTTPTimeout.Duration, upstreamDefault))
		}
	}
	if len(timeouts) == 0 {
		return 0
	}
	return slices.Min(timeouts)
}

// Container is the scheduler's container, without the mounts that carry the revision's ID.
func (r *Revision) Container() *corev1.Container { return &r.Template.Spec.Containers[0] }

// RequestsMoreThan says whether the revision requests more of anything than another, or than the defaults
// if the other is nil.
func (r *Revision) RequestsMoreThan(other *Revision) bool {
	baseline := defaultRequests
	if other != nil {
		baseline = other.Container().Resources.Requests
	}
	for name, request := range r.Container().Resources.Requests {
		if request.Cmp(baseline[name]) > 0 {
			return true
		}
	}
	return false
}
