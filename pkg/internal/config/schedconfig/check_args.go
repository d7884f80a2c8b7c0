package schedconfig

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"
)

// argsCheck judges one plugin's args, which are of the type args.
type argsCheck struct {
	args  reflect.Type
	check func(c *checker, path *field.Path, args object)
}

var argsChecks map[string]argsCheck

// The checks reach this table through hintForField, so it cannot be initialised where it is declared.
func init() {
	argsChecks = map[string]argsCheck{
		"DefaultPreemption":               typed((*checker).checkPreemption),
		"DynamicResources":                typed((*checker).checkDynamicResources),
		"InterPodAffinity":                typed((*checker).checkInterPodAffinity),
		"NodeAffinity":                    typed((*checker).checkNodeAffinity),
		"NodeResourcesBalancedAllocation": typed((*checker).checkBalancedAllocation),
		"NodeResourcesFit":                typed((*checker).checkFit),
		"PodTopologySpread":               typed((*checker).checkSpread),
		"VolumeBinding":                   typed((*checker).checkVolumeBinding),
	}
}

// ArgsTypes returns the type of each stock plugin's args, by the plugin's name.
func ArgsTypes() map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for plugin, check := range argsChecks {
		types[plugin] = check.args
	}
	return types
}

func typed[T any](check func(*checker, *field.Path, *T)) argsCheck {
	t := reflect.TypeFor[T]()
	return argsCheck{args: t, check: func(c *checker, path *field.Path, args object) {
		c.takeVersionAndKind(path, args, t.Name())
		c.checkValue(path, args, t)
		var decoded T
		if err := convert(args, &decoded); err != nil {
			c.errorf(path, "cannot be decoded: %v", err)
			return
		}
		check(c, path, &decoded)
	}}
}

// checkPluginConfig judges args whether or not their plugin runs, as kube-scheduler does.
func (c *checker) checkPluginConfig(p profile) {
	entries := objectsAt(p.merged, "pluginConfig")[:len(listAt(p.written, "pluginConfig"))]
	c.eachNamed(p.path.Child("pluginConfig"), entries, func(path *field.Path, name string, entry object) {
		_, isKnown := c.known[name]
		args, isObject := entry["args"].(object)
		switch {
		case !isKnown:
			c.checkForeignArgs(path, p, name, args)
		case entry["args"] != nil && !isObject:
			c.errorf(path.Child("args"), "must be a map, not %s", describe(entry["args"]))
		case argsChecks[name].args == nil:
			c.warnf(path.Child("args"), "have no effect: %s takes no args", name)
		default:
			c.warnOfIdleArgs(path.Child("args"), p, name, args)
			if name == "NodeResourcesFit" {
				c.dropUnreadShape(path.Child("args", "scoringStrategy"), objectAt(args, "scoringStrategy"))
			}
			argsChecks[name].check(c, path.Child("args"), args)
			c.warnOfHarmfulArgs(path.Child("args"), p, name, args)
		}
	})
}

func (c *checker) checkForeignArgs(path *field.Path, p profile, name string, args object) {
	switch {
	case c.opts.unknownImage() && slices.ContainsFunc(sortedKeys(extensionPoints), func(point string) bool { return entryNamed(p.set(point), enabled, name) != nil }):
	case removedPlugins[name] == volumeLimits || c.opts.unknownImage():
		c.unknownf(path.Child("name"), "%s", c.whyUnknown(name))
	default:
		c.warnf(path.Child("name"), "these args have no effect: %s", c.whyUnknown(name))
	}
	if c.warnOfOlderVersion(path.Child("args"), stringAt(args, "apiVersion")) {
		args["apiVersion"] = configv1.SchemeGroupVersion.String()
	}
}

// dropUnreadShape removes a shape that older schedulers ignore, and that newer ones refuse to start with.
func (c *checker) dropUnreadShape(path *field.Path, strategy object) {
	const shape = "requestedToCapacityRatio"
	kind := configv1.ScoringStrategyType(stringAt(strategy, "type"))
	if strategy[shape] != nil && (kind == configv1.LeastAllocated || kind == configv1.MostAllocated) {
		c.warnf(path.Child(shape), "ignored: it is read with type %s, not %s", configv1.RequestedToCapacityRatio, kind)
		delete(strategy, shape)
	}
}

func (c *checker) checkPreemption(path *field.Path, args *configv1.DefaultPreemptionArgs) {
	percentage, absolute := ptr.Deref(args.MinCandidateNodesPercentage, 10), ptr.Deref(args.MinCandidateNodesAbsolute, 100)
	c.between(path.Child("minCandidateNodesPercentage"), int64(percentage), 0, 100)
	c.atLeast(path.Child("minCandidateNodesAbsolute"), int64(absolute), 0)
	if percentage == 0 && absolute == 0 {
		c.errorf(path.Child("minCandidateNodesAbsolute"), "cannot be 0 while minCandidateNodesPercentage is 0 too")
	}
}

func (c *checker) checkDynamicResources(path *field.Path, args *configv1.DynamicResourcesArgs) {
	if timeout := args.FilterTimeout; timeout != nil {
		c.needsGates(path.Child("filterTimeout"), "DRASchedulerFilterTimeout")
		if timeout.Duration < 0 {
			c.errorf(path.Child("filterTimeout"), "must not be negative")
		}
	}
	if timeout := args.BindingTimeout; timeout != nil {
		c.needsGates(path.Child("bindingTimeout"), "DRADeviceBindingConditions", "DRAResourceClaimDeviceStatus")
		if timeout.Duration < time.Second {
			c.errorf(path.Child("bindingTimeout"), "must be at least 1s, not %s", timeout.Duration)
		}
	}
}

func (c *checker) needsGates(path *field.Path, gates ...string) {
	for _, gate := range gates {
		if !c.opts.gateOn(gate) {
			c.unknownf(path, "needs the feature gate %s, which is off in this scheduler; see spec.featureGates", gate)
		}
	}
}

func (c *checker) checkInterPodAffinity(path *field.Path, args *configv1.InterPodAffinityArgs) {
	c.between(path.Child("hardPodAffinityWeight"), int64(ptr.Deref(args.HardPodAffinityWeight, 1)), 0, 100)
}

func (c *checker) checkNodeAffinity(path *field.Path, args *configv1.NodeAffinityArgs) {
	if args.AddedAffinity == nil {
		return
	}
	if required := args.AddedAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		path := path.Child("addedAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
		_, err := nodeaffinity.NewNodeSelector(required, field.WithPath(path))
		c.selectorErrors(path, err)
		if !slices.ContainsFunc(required.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
			return len(term.MatchExpressions)+len(term.MatchFields) > 0
		}) {
			c.errorf(path.Child("nodeSelectorTerms"), "is empty, and so matches no node")
		}
	}
	path = path.Child("addedAffinity", "preferredDuringSchedulingIgnoredDuringExecution")
	preferred := args.AddedAffinity.PreferredDuringSchedulingIgnoredDuringExecution
	_, err := nodeaffinity.NewPreferredSchedulingTerms(preferred, field.WithPath(path))
	c.selectorErrors(path, err)
	for i, term := range preferred {
		c.between(path.Index(i).Child("weight"), int64(term.Weight), 1, 100)
	}
}

func (c *checker) selectorErrors(path *field.Path, err error) {
	if err == nil {
		return
	}
	for _, err := range utilerrors.Flatten(utilerrors.NewAggregate([]error{err})).Errors() {
		if fieldErr, ok := errors.AsType[*field.Error](err); ok {
			c.errorf(field.NewPath(fieldErr.Field), "%s", fieldErr.ErrorBody())
		} else {
			c.errorf(path, "%v", err)
		}
	}
}

func (c *checker) checkBalancedAllocation(path *field.Path, args *configv1.NodeResourcesBalancedAllocationArgs) {
	c.checkResources(path.Child("resources"), args.Resources, c.errorf)
	for i, resource := range args.Resources {
		if cmp.Or(resource.Weight, 1) != 1 {
			c.errorf(path.Child("resources").Index(i).Child("weight"), "must be 1, not %d: this plugin weighs all resources alike", resource.Weight)
		}
	}
}

func (c *checker) checkFit(path *field.Path, args *configv1.NodeResourcesFitArgs) {
	for i, name := range args.IgnoredResources {
		c.invalid(path.Child("ignoredResources").Index(i), name, validation.IsQualifiedName(name))
	}
	for i, group := range args.IgnoredResourceGroups {
		complaints := validation.IsQualifiedName(group)
		if strings.Contains(group, "/") {
			complaints = []string{"a group is the part of a resource's name before the slash"}
		}
		c.invalid(path.Child("ignoredResourceGroups").Index(i), group, complaints)
	}

	strategy := args.ScoringStrategy
	if strategy == nil {
		return
	}
	path = path.Child("scoringStrategy")
	c.oneOf(path.Child("type"), string(strategy.Type),
		string(configv1.LeastAllocated), string(configv1.MostAllocated), string(configv1.RequestedToCapacityRatio))
	c.checkResources(path.Child("resources"), strategy.Resources, c.warnf)
	for i, resource := range strategy.Resources {
		c.between(path.Child("resources").Index(i).Child("weight"), cmp.Or(resource.Weight, 1), 1, 100)
	}
	if strategy.Type == configv1.RequestedToCapacityRatio {
		ratio := ptr.Deref(strategy.RequestedToCapacityRatio, configv1.RequestedToCapacityRatioParam{})
		c.checkShape(path.Child("requestedToCapacityRatio", "shape"), ratio.Shape)
	}
}

func (c *checker) checkResources(path *field.Path, resources []configv1.ResourceSpec, reportDuplicate func(*field.Path, string, ...any)) {
	native := []string{string(corev1.ResourceCPU), string(corev1.ResourceMemory), string(corev1.ResourceEphemeralStorage)}
	seen := map[string]bool{}
	for i, resource := range resources {
		path, name := path.Index(i).Child("name"), resource.Name
		switch {
		case name == "":
			c.errorf(path, "is required")
		case seen[name]:
			reportDuplicate(path, "%q is listed twice", name)
		case slices.Contains(native, name), strings.HasPrefix(name, corev1.ResourceHugePagesPrefix), isExtendedResource(name):
		default:
			hint := didYouMean(name, native)
			if hint == "" || strings.Contains(strings.ToLower(name), "gpu") {
				hint = "; an extended resource has its vendor's domain, as in nvidia.com/gpu"
			}
			c.warnf(path, "%q is no resource that can be scored, and counts for nothing%s", name, hint)
		}
		seen[name] = true
	}
}

func isExtendedResource(name string) bool {
	return strings.Contains(name, "/") &&
		!strings.Contains(name, corev1.ResourceDefaultNamespacePrefix) &&
		!strings.HasPrefix(name, corev1.DefaultResourceRequestsPrefix) &&
		len(validation.IsQualifiedName(name)) == 0 &&
		len(validation.IsQualifiedName(corev1.DefaultResourceRequestsPrefix+name)) == 0
}

func (c *checker) checkShape(path *field.Path, shape []configv1.UtilizationShapePoint) {
	if len(shape) == 0 {
		c.errorf(path, "needs at least one point of utilization and score")
	}
	for i, point := range shape {
		c.between(path.Index(i).Child("utilization"), int64(point.Utilization), 0, 100)
		c.between(path.Index(i).Child("score"), int64(point.Score), 0, 10)
		if i > 0 && point.Utilization <= shape[i-1].Utilization {
			c.errorf(path.Index(i).Child("utilization"), "must be above that of the point before (%d)", shape[i-1].Utilization)
		}
	}
}

func (c *checker) checkSpread(path *field.Path, args *configv1.PodTopologySpreadArgs) {
	defaulting := cmp.Or(args.DefaultingType, configv1.SystemDefaulting)
	c.oneOf(path.Child("defaultingType"), string(defaulting), string(configv1.SystemDefaulting), string(configv1.ListDefaulting))
	if defaulting == configv1.SystemDefaulting && len(args.DefaultConstraints) > 0 {
		c.errorf(path.Child("defaultingType"), "must be List when there are defaultConstraints")
	}
	seen := map[[2]string]bool{}
	for i, constraint := range args.DefaultConstraints {
		path := path.Child("defaultConstraints").Index(i)
		c.atLeast(path.Child("maxSkew"), int64(constraint.MaxSkew), 1)
		c.invalid(path.Child("topologyKey"), constraint.TopologyKey, validation.IsQualifiedName(constraint.TopologyKey))
		c.oneOf(path.Child("whenUnsatisfiable"), string(constraint.WhenUnsatisfiable), string(corev1.DoNotSchedule), string(corev1.ScheduleAnyway))
		c.checkInclusionPolicy(path.Child("nodeAffinityPolicy"), constraint.NodeAffinityPolicy)
		c.checkInclusionPolicy(path.Child("nodeTaintsPolicy"), constraint.NodeTaintsPolicy)
		if constraint.LabelSelector != nil {
			c.errorf(path.Child("labelSelector"), "must be left out: it is worked out for each pod from its Services and owner")
		}
		key := [2]string{constraint.TopologyKey, string(constraint.WhenUnsatisfiable)}
		if seen[key] {
			c.errorf(path, "repeats the topologyKey and whenUnsatisfiable of an earlier constraint")
		}
		seen[key] = true
	}
}

func (c *checker) checkInclusionPolicy(path *field.Path, policy *corev1.NodeInclusionPolicy) {
	if policy != nil {
		c.oneOf(path, string(*policy), string(corev1.NodeInclusionPolicyHonor), string(corev1.NodeInclusionPolicyIgnore))
	}
}

func (c *checker) checkVolumeBinding(path *field.Path, args *configv1.VolumeBindingArgs) {
	c.atLeast(path.Child("bindTimeoutSeconds"), ptr.Deref(args.BindTimeoutSeconds, 0), 0)
	if args.Shape == nil {
		return
	}
	c.needsGates(path.Child("shape"), scoreGates["VolumeBinding"].in(c.opts.minor()))
	c.checkShape(path.Child("shape"), args.Shape)
}
