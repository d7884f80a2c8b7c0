package revisions

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// These limits are the CRD's too. They are checked again for files that no API server has seen.
const (
	maxReplicas     = 20
	maxSecretMounts = 16
)

var (
	presets = []v1alpha1.Preset{v1alpha1.PresetLowNodeUtilization, v1alpha1.PresetHighNodeUtilization, v1alpha1.PresetNoScoring}

	imagePattern   = regexp.MustCompile(`^[\w\[][\w.\-/:@\[\]+]*$`)
	gatePattern    = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*$`)
	vmodulePattern = regexp.MustCompile(`^[\w*?./-]+=\d+(,[\w*?./-]+=\d+)*$`)
)

// checker collects the problems of all that a spec holds besides the override and the version.
type checker struct{ schedconfig.Problems }

func checkSpec(config *v1alpha1.KubeSchedulerOperatorConfig) schedconfig.Problems {
	var c checker
	spec, path := &config.Spec, field.NewPath("spec")

	if len(config.Name) > names.MaxConfigLength || len(validation.IsDNS1123Label(config.Name)) > 0 {
		c.refuse(field.NewPath("metadata", "name"), "must be at most %d lower-case letters, digits and dashes, because it names a Service", names.MaxConfigLength)
	}
	oneOf(&c, path.Child("managementState"), spec.ManagementState, operatorv1alpha1.Managed, operatorv1alpha1.Unmanaged, operatorv1alpha1.Removed)
	oneOf(&c, path.Child("imagePullPolicy"), corev1.PullPolicy(spec.ImagePullPolicy), corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)
	oneOf(&c, path.Child("preset"), spec.Preset, presets...)
	oneOf(&c, path.Child("takeover"), spec.Takeover, v1alpha1.TakeoverAlways, v1alpha1.TakeoverIfAlone)
	oneOf(&c, path.Child("rolloutPolicy"), spec.RolloutPolicy, v1alpha1.RolloutPolicyVerified, v1alpha1.RolloutPolicyUnverified)
	oneOf(&c, path.Child("rehearsalPolicy"), spec.RehearsalPolicy, v1alpha1.RehearsalPolicyEnforce, v1alpha1.RehearsalPolicyWarn, v1alpha1.RehearsalPolicySkip)
	oneOf(&c, path.Child("pendingWorkloadsAPI"), spec.PendingWorkloadsAPI, v1alpha1.PendingWorkloadsAPIEnabled, v1alpha1.PendingWorkloadsAPIDisabled)

	if spec.Takeover != "" && config.Name != v1alpha1.PrimaryName {
		c.Warnings = append(c.Warnings, schedconfig.Problem{Path: "spec.takeover", Message: "has no effect, since only the config named cluster takes over"})
	}
	if spec.ImagePullSpec != "" && !imagePattern.MatchString(spec.ImagePullSpec) {
		c.refuse(path.Child("imagePullSpec"), "%q is not an image reference", spec.ImagePullSpec)
	}
	if spec.Replicas != nil && (*spec.Replicas < 1 || *spec.Replicas > maxReplicas) {
		c.refuse(path.Child("replicas"), "must be from 1 to %d; to run no scheduler, set managementState: Removed", maxReplicas)
	}
	c.flags(path, spec)
	c.secrets(path, spec)
	for _, key := range slices.Sorted(maps.Keys(spec.NodeSelector)) {
		c.label(path.Child("nodeSelector").Key(key), key, spec.NodeSelector[key])
	}
	for i, toleration := range spec.Tolerations {
		c.toleration(path.Child("tolerations").Index(i), toleration)
	}
	if spec.Resources != nil {
		c.resources(path.Child("resources"), spec.Resources)
	}
	return c.Problems
}

// flags checks what ends up on the command line, where a comma or an equals sign would change its meaning.
func (c *checker) flags(path *field.Path, spec *v1alpha1.KubeSchedulerOperatorConfigSpec) {
	if level := spec.Logging.Level; level < 0 || level > 100 {
		c.refuse(path.Child("logging", "level"), "must be from 0 to 100")
	}
	if vmodule := spec.Logging.Vmodule; vmodule != "" && !vmodulePattern.MatchString(vmodule) {
		c.refuse(path.Child("logging", "vmodule"), "%q is not a list of pattern=level, such as schedule_one=4,preemption*=5", vmodule)
	}
	for _, gate := range slices.Sorted(maps.Keys(spec.FeatureGates)) {
		if !gatePattern.MatchString(gate) {
			c.refuse(path.Child("featureGates").Key(gate), "a feature gate's name has only letters and digits")
		}
	}
	if gate := "CoordinatedLeaderElection"; spec.FeatureGates[gate] {
		c.refuse(path.Child("featureGates").Key(gate), "cannot be true: every pod, a canary too, would then stand for the stock scheduler's lease, and never get its own")
	}
}

func (c *checker) secrets(path *field.Path, spec *v1alpha1.KubeSchedulerOperatorConfigSpec) {
	if len(spec.SecretMounts) > maxSecretMounts {
		c.refuse(path.Child("secretMounts"), "at most %d Secrets can be mounted", maxSecretMounts)
		return
	}
	for i, name := range spec.SecretMounts {
		at := path.Child("secretMounts").Index(i)
		c.syntax(at, name, validation.IsDNS1123Subdomain)
		if slices.Index(spec.SecretMounts, name) < i {
			c.refuse(at, "%q is listed twice", name)
		}
	}
	for i, secret := range spec.ImagePullSecrets {
		c.syntax(path.Child("imagePullSecrets").Index(i).Child("name"), secret.Name, validation.IsDNS1123Subdomain)
	}
}

func (c *checker) toleration(path *field.Path, t corev1.Toleration) {
	oneOf(c, path.Child("operator"), t.Operator, corev1.TolerationOpEqual, corev1.TolerationOpExists, corev1.TolerationOpLt, corev1.TolerationOpGt)
	oneOf(c, path.Child("effect"), t.Effect, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
	if t.Key != "" {
		c.label(path, t.Key, t.Value)
	} else if t.Operator != corev1.TolerationOpExists {
		c.refuse(path.Child("operator"), "must be Exists where there is no key")
	}
	if t.Operator == corev1.TolerationOpExists && t.Value != "" {
		c.refuse(path.Child("value"), "must be empty with operator Exists")
	}
	if t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute {
		c.refuse(path.Child("effect"), "must be NoExecute with tolerationSeconds")
	}
}

func (c *checker) resources(path *field.Path, r *corev1.ResourceRequirements) {
	if len(r.Claims) > 0 {
		c.refuse(path.Child("claims"), "a scheduler cannot have resource claims, since it would need a scheduler to allocate them")
	}
	c.resourceList(path.Child("limits"), r.Limits)
	c.resourceList(path.Child("requests"), r.Requests)
	for _, name := range slices.Sorted(maps.Keys(r.Requests)) {
		request := r.Requests[name]
		if limit, limited := r.Limits[name]; limited && request.Cmp(limit) > 0 {
			c.refuse(path.Child("requests").Key(string(name)), "%s is more than the limit of %s", &request, &limit)
		}
	}
}

func (c *checker) resourceList(path *field.Path, list corev1.ResourceList) {
	for _, name := range slices.Sorted(maps.Keys(list)) {
		at, amount := path.Key(string(name)), list[name]
		if amount.Sign() < 0 {
			c.refuse(at, "must not be negative")
		}
		if !strings.Contains(string(name), "/") && !strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
			oneOf(c, at, name, corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage)
		}
	}
}

func (c *checker) label(path *field.Path, key, value string) {
	c.syntax(path, key, validation.IsQualifiedName)
	c.syntax(path, value, validation.IsValidLabelValue)
}

func (c *checker) syntax(path *field.Path, value string, check func(string) []string) {
	if faults := check(value); len(faults) > 0 {
		c.refuse(path, "%q is not valid: %s", value, faults[0])
	}
}

func (c *checker) refuse(path *field.Path, format string, args ...any) {
	c.Errors = append(c.Errors, schedconfig.Problem{Path: path.String(), Message: fmt.Sprintf(format, args...)})
}

// oneOf accepts the empty value too, which stands for the default.
func oneOf[T ~string](c *checker, path *field.Path, value T, allowed ...T) {
	if complaint := schedconfig.CheckChoice(value, allowed...); value != "" && complaint != "" {
		c.refuse(path, "%s", complaint)
	}
}
