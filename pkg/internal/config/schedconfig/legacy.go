package schedconfig

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

// Kinds are those that an override may carry.
var Kinds = []string{"KubeSchedulerConfiguration", "KubeSchedulerConfig"}

var olderVersions = []string{"v1alpha1", "v1alpha2", "v1beta1", "v1beta2", "v1beta3"}

const insteadOfPolicy = "use profiles, with filter plugins for predicates and score plugins for priorities"

// removedFields maps the top-level fields of older versions to what replaces them.
var removedFields = map[string]string{
	"algorithmSource":                insteadOfPolicy,
	"bindTimeoutSeconds":             "set bindTimeoutSeconds in the args of VolumeBinding",
	"disablePreemption":              "disable DefaultPreemption under profiles[].plugins.multiPoint",
	"failureDomains":                 "use the args of PodTopologySpread",
	"hardPodAffinitySymmetricWeight": "set hardPodAffinityWeight in the args of InterPodAffinity",
	"healthzBindAddress":             "leave it out: health is served on the secure port",
	"metricsBindAddress":             "leave it out: metrics are served on the secure port",
	"pluginConfig":                   "move it to profiles[].pluginConfig",
	"plugins":                        "move it to profiles[].plugins",
	"predicates":                     insteadOfPolicy,
	"priorities":                     insteadOfPolicy,
	"schedulerName":                  "move it to profiles[].schedulerName",
}

// removedPlugins maps the plugins of older releases to what replaces them.
var removedPlugins = map[string]string{
	"AzureDiskLimits":             volumeLimits,
	"CinderLimits":                volumeLimits,
	"DefaultPodTopologySpread":    "PodTopologySpread",
	"EBSLimits":                   volumeLimits,
	"GCEPDLimits":                 volumeLimits,
	"NodeLabel":                   "NodeAffinity with addedAffinity",
	"NodePreferAvoidPods":         "node taints",
	"NodeResourceLimits":          "NodeResourcesFit",
	"NodeResourcesLeastAllocated": "NodeResourcesFit with scoringStrategy.type LeastAllocated",
	"NodeResourcesMostAllocated":  "NodeResourcesFit with scoringStrategy.type MostAllocated, or the preset HighNodeUtilization",
	"RequestedToCapacityRatio":    "NodeResourcesFit with scoringStrategy.type RequestedToCapacityRatio",
	"SelectorSpread":              "PodTopologySpread",
	"ServiceAffinity":             "InterPodAffinity",
}

// volumeLimits replaces the plugins that kube-scheduler refuses by name, even where it would ignore others.
const volumeLimits = "NodeVolumeLimits"

// takeTypeMeta checks and removes the override's apiVersion and kind. It returns false for another kind of
// document, whose fields are not worth listing.
func (c *checker) takeTypeMeta(override object) bool {
	root := c.opts.Path
	if override["kind"] == "Policy" {
		c.errorf(root.Child("kind"), "Policy was removed in Kubernetes 1.23; %s", insteadOfPolicy)
		return false
	}
	if override["apiVersion"] == v1alpha1.GroupVersion.String() {
		delete(override, "apiVersion")
	}
	c.takeVersionAndKind(root, override, Kinds...)
	return true
}

// takeVersionAndKind leaves values that are no strings for the check of types to report.
func (c *checker) takeVersionAndKind(path *field.Path, o object, kinds ...string) {
	if kind, ok := o["kind"].(string); ok {
		if kind != "" {
			c.oneOf(path.Child("kind"), kind, kinds...)
		}
		delete(o, "kind")
	}
	if apiVersion, ok := o["apiVersion"].(string); ok {
		current := configv1.SchemeGroupVersion.String()
		if !c.warnOfOlderVersion(path, apiVersion) && apiVersion != "" && apiVersion != current {
			c.errorf(path.Child("apiVersion"), "must be %s or left out, not %q", current, apiVersion)
		}
		delete(o, "apiVersion")
	}
}

func (c *checker) warnOfOlderVersion(path *field.Path, apiVersion string) bool {
	version, inGroup := strings.CutPrefix(apiVersion, configv1.GroupName+"/")
	older := inGroup && slices.Contains(olderVersions, version)
	if older {
		c.warnf(path.Child("apiVersion"), "%s is no longer served, and is taken as %s", version, configv1.SchemeGroupVersion)
	}
	return older
}

func (c *checker) dropRemovedFields(override object) {
	for _, key := range sortedKeys(override) {
		if instead, removed := removedFields[key]; removed {
			c.errorf(c.opts.Path.Child(key), "is not a top-level field in v1; %s", instead)
			delete(override, key)
		}
	}
	if _, set := override["metadata"]; set {
		c.errorf(c.opts.Path.Child("metadata"), "a scheduler configuration is no API object and has no metadata; leave it out")
		delete(override, "metadata")
	}
	election := objectAt(override, "leaderElection")
	for _, key := range []string{"lockObjectName", "lockObjectNamespace"} {
		if _, set := election[key]; set {
			c.errorf(c.opts.Path.Child("leaderElection", key), "is not a field in v1; leave it out: the operator picks the lease")
			delete(election, key)
		}
	}
}
