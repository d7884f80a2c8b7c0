package history

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/salvage"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
)

// Specs has, by revision, the specs whose ConfigMaps can be read.
type Specs map[string]*v1alpha1.KubeSchedulerOperatorConfigSpec

// Rollback is the way back to one revision.
type Rollback struct {
	Revision string
	// Spec replaces the config's.
	Spec *v1alpha1.KubeSchedulerOperatorConfigSpec
	// Lost are the newer good revisions that were passed over, because their specs are gone.
	Lost []string
	// Unchanged is true if the config has that spec already.
	Unchanged bool
}

// GoodRevisions returns the current revision and the other good ones, newest first.
func GoodRevisions(config *v1alpha1.KubeSchedulerOperatorConfig) []string {
	var good []string
	if current := config.Status.CurrentRevision; current != "" {
		good = append(good, current)
	}
	for _, entry := range config.Status.History {
		if rollout.Good(entry.Outcome) && !slices.Contains(good, entry.Revision) {
			good = append(good, entry.Revision)
		}
	}
	return good
}

// ErrFirstRevision is wrapped by the error for a config that has nothing to return to, since it began with what serves.
var ErrFirstRevision = errors.New("no good revision before its current one")

// PlanRollback picks the revision to return to. asked may be empty.
func PlanRollback(config *v1alpha1.KubeSchedulerOperatorConfig, asked string, stored Specs) (Rollback, error) {
	specOf := func(id string) *v1alpha1.KubeSchedulerOperatorConfigSpec {
		if stored[id] == nil && id == config.Status.CurrentRevision {
			return CurrentSpec(config)
		}
		return stored[id].DeepCopy()
	}
	good := GoodRevisions(config)
	choices := slices.DeleteFunc(slices.Clone(good), func(id string) bool { return specOf(id) == nil })
	candidates := good
	switch {
	case len(good) == 0:
		return Rollback{}, fmt.Errorf("config %s has no good revision to return to; fix its spec instead", config.Name)
	case slices.Contains(choices, asked):
		candidates = []string{asked}
	case slices.Contains(good, asked):
		return Rollback{}, fmt.Errorf("config %s cannot return to revision %s, whose ConfigMap is lost; %s", config.Name, asked, offer(choices))
	case asked != "":
		return Rollback{}, fmt.Errorf("config %s has no good revision %q; %s", config.Name, asked, offer(choices))
	case !Stale(config) && config.Status.RequestedRevision == good[0]:
		if candidates = good[1:]; len(candidates) == 0 {
			return Rollback{}, fmt.Errorf("config %s has %w, %s", config.Name, ErrFirstRevision, good[0])
		}
	}

	for i, id := range candidates {
		if spec := specOf(id); spec != nil {
			// Undoing an edit must neither remove a scheduler nor wake one that was left alone.
			spec.ManagementState = config.Spec.ManagementState
			// Nor may it bring back a Warn that once let this revision through, and so disarm the next edit's rehearsal.
			spec.RehearsalPolicy = config.Spec.RehearsalPolicy
			unchanged := sameSpec(spec, &config.Spec) && len(salvage.Problems(config)) == 0
			return Rollback{Revision: id, Spec: spec, Lost: candidates[:i], Unchanged: unchanged}, nil
		}
	}
	return Rollback{}, fmt.Errorf("config %s has no revision to return to, because the ConfigMap is lost for: %s; edit its spec instead", config.Name, strings.Join(candidates, ", "))
}

// Futile says whether the config has the revision's spec already, and that spec now gives something else.
func (r Rollback) Futile(config *v1alpha1.KubeSchedulerOperatorConfig) bool {
	requested := config.Status.RequestedRevision
	return r.Unchanged && !Stale(config) && requested != r.Revision && (requested != "" || DegradedReason(config) != "")
}

// CanRollBack says whether a rollback that names no revision would change the spec.
func CanRollBack(config *v1alpha1.KubeSchedulerOperatorConfig, stored Specs) bool {
	rollback, err := PlanRollback(config, "", stored)
	return err == nil && !rollback.Unchanged
}

func offer(choices []string) string {
	if len(choices) == 0 {
		return "no other is stored, so edit the spec instead"
	}
	return "the choices, newest first, are: " + strings.Join(choices, ", ")
}

// sameSpec compares the overrides by value, since their JSON may be spelled differently.
func sameSpec(a, b *v1alpha1.KubeSchedulerOperatorConfigSpec) bool {
	first, firstErr := AsWritten(a)
	second, secondErr := AsWritten(b)
	return firstErr == nil && secondErr == nil && reflect.DeepEqual(first, second)
}

// AsWritten returns a spec without the empty fields that OpenShift's OperatorSpec always encodes.
func AsWritten(spec *v1alpha1.KubeSchedulerOperatorConfigSpec) (map[string]any, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(spec)
	if err != nil {
		return nil, fmt.Errorf("encoding the spec: %w", err)
	}
	maps.DeleteFunc(fields, func(_ string, value any) bool { return value == nil || value == "" })
	if spec.Logging == (operatorv1alpha1.LoggingConfig{}) {
		delete(fields, "logging")
	}
	return fields, nil
}
