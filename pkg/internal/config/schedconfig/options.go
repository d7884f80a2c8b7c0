package schedconfig

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/upstream"
)

// Options are all that the result depends on, besides the override.
type Options struct {
	// Name is the config's name. v1alpha1.PrimaryName is the primary.
	Name string
	// Preset is LowNodeUtilization if empty.
	Preset v1alpha1.Preset
	// Lease is the one that the scheduler's pods compete for.
	Lease types.NamespacedName
	// LongLease picks OpenShift's lease timings.
	LongLease bool
	// Minor is the Kubernetes minor of the stock image. Zero stands for the newest that we know.
	Minor uint
	// EmulatedMinor, unless zero, is an older minor whose feature gates the scheduler has.
	EmulatedMinor uint
	// CustomImage, like a Minor newer than we know, makes unknown plugins and fields mere warnings.
	CustomImage bool
	// FeatureGates are those given to the scheduler.
	FeatureGates map[string]bool
	// Path is the prefix of every problem's path, or nil for a bare file.
	Path *field.Path
}

func (o Options) primary() bool { return o.Name == v1alpha1.PrimaryName }

func (o Options) minor() uint { return cmp.Or(o.Minor, upstream.NewestMinor) }

func (o Options) gatesMinor() uint { return cmp.Or(o.EmulatedMinor, o.minor()) }

func (o Options) unknownImage() bool { return o.CustomImage || o.Minor > upstream.NewestMinor }

func (o Options) mainProfile() string {
	if o.primary() {
		return corev1.DefaultSchedulerName
	}
	return o.Name
}

// offAmong returns the gate that this scheduler has under one of the names, if it is off.
func (o Options) offAmong(names gateNames) string {
	if gate := names.in(o.minor()); gate != "" && !o.gateOn(gate) {
		return gate
	}
	return ""
}

func (o Options) gateOn(gate string) bool {
	known := upstream.Of(o.gatesMinor()).Gates[gate]
	if on, set := o.FeatureGates[gate]; set {
		return on
	}
	if on, set := o.FeatureGates[gatesByStage[known.Stage]]; set && !known.Locked {
		return on
	}
	return known.Default
}
