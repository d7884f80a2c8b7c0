package schedconfig

import (
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// This file warns of args that kube-scheduler accepts, and that then do nothing or do harm.

const requiredAffinity, preferredAffinity = "requiredDuringSchedulingIgnoredDuringExecution", "preferredDuringSchedulingIgnoredDuringExecution"

var topologyKeys = []string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion, corev1.LabelHostname}

func (c *checker) warnOfIdleArgs(at *field.Path, p profile, name string, args object) {
	// At the other points a plugin only prepares for one of these.
	if !slices.ContainsFunc([]string{filter, postFilter, score, preBind}, func(point string) bool { return c.runs(p, name, point) }) {
		c.warnf(at, "have no effect: %s is disabled in this profile%s; enable it, or remove them", name, c.byPreset(p, name, score))
		return
	}
	needs := func(at *field.Path, set bool, point string) {
		if set && !c.runs(p, name, point) {
			c.warnf(at, "has no effect: %s does not %s in this profile%s; enable it at %s, or remove this", name, point, c.byPreset(p, name, point), point)
		}
	}
	needs(at.Child("scoringStrategy"), args["scoringStrategy"] != nil && name == "NodeResourcesFit", score)
	needs(at.Child("hardPodAffinityWeight"), args["hardPodAffinityWeight"] != nil && name == "InterPodAffinity", score)
	needs(at.Child("shape"), args["shape"] != nil && name == "VolumeBinding", score)
	needs(at.Child("addedAffinity", preferredAffinity), objectAt(args, "addedAffinity")[preferredAffinity] != nil, score)
	needs(at.Child("addedAffinity", requiredAffinity), objectAt(args, "addedAffinity")[requiredAffinity] != nil, filter)
	for i, constraint := range objectsAt(args, "defaultConstraints") {
		needs(at.Child("defaultConstraints").Index(i), constraint["whenUnsatisfiable"] == string(corev1.ScheduleAnyway), score)
		needs(at.Child("defaultConstraints").Index(i), constraint["whenUnsatisfiable"] == string(corev1.DoNotSchedule), filter)
	}
}

// byPreset names the preset if that, and not the user, has switched a plugin off at a point.
func (c *checker) byPreset(p profile, name, point string) string {
	if disables(p.set(point), name) && !disables(objectAt(p.written, "plugins", point), name) {
		return fmt.Sprintf(", because of the preset %s", c.opts.Preset)
	}
	return ""
}

func (c *checker) warnOfHarmfulArgs(at *field.Path, p profile, name string, args object) {
	// Only this profile has pods that never asked for it.
	everyPod := stringAt(p.merged, "schedulerName") == corev1.DefaultSchedulerName && c.runs(p, name, filter)
	switch name {
	case "NodeAffinity":
		if everyPod && objectAt(args, "addedAffinity")[requiredAffinity] != nil {
			c.warnf(at.Child("addedAffinity", requiredAffinity), "applies to every pod, so the pods of each DaemonSet, such as the network plugin, "+
				"stay Pending on nodes that do not match; make it preferred, move it to a profile of its own, or taint those nodes")
		}
	case "PodTopologySpread":
		for i, constraint := range objectsAt(args, "defaultConstraints") {
			c.warnOfConstraint(at.Child("defaultConstraints").Index(i), constraint, everyPod)
		}
	case "NodeResourcesBalancedAllocation":
		if len(listAt(args, "resources")) == 1 {
			c.warnf(at.Child("resources"), "has one resource, so NodeResourcesBalancedAllocation has nothing to balance, and gives all nodes the same score; add cpu and memory")
		}
	case "NodeResourcesFit":
		c.warnOfFit(at, args)
	}
}

func (c *checker) warnOfConstraint(at *field.Path, constraint object, everyPod bool) {
	if everyPod && constraint["whenUnsatisfiable"] == string(corev1.DoNotSchedule) {
		c.warnf(at.Child("whenUnsatisfiable"), "DoNotSchedule applies to every workload, so pods stay Pending when a domain is full or tainted, "+
			"or their node lacks the label; use ScheduleAnyway, or move it to a profile of its own")
	}
	if len(listAt(constraint, "matchLabelKeys")) > 0 {
		c.warnf(at.Child("matchLabelKeys"), "has no effect: a default constraint always selects by the pod's Services and owner, "+
			"and a ReplicaSet selects only its own revision already; for other keys, put the constraint in the pod")
	}
	if key := stringAt(constraint, "topologyKey"); meantTopologyKey(key) != "" {
		c.warnf(at.Child("topologyKey"), "Kubernetes does not set the label %q, and on nodes that lack it nothing is spread; did you mean %s?", key, meantTopologyKey(key))
	}
}

// meantTopologyKey returns the well-known label that a key is a misspelling or an old name of, or "".
func meantTopologyKey(key string) string {
	domain, name := path.Split(strings.ToLower(key))
	reserved := strings.HasSuffix(domain, "kubernetes.io/") || strings.HasSuffix(domain, "k8s.io/")
	for _, known := range topologyKeys {
		if key == known {
			return ""
		}
		if reserved && name == path.Base(known) {
			return known
		}
	}
	return Suggest(key, topologyKeys)
}

func (c *checker) warnOfFit(at *field.Path, args object) {
	for i, item := range listAt(args, "ignoredResources") {
		switch name, _ := item.(string); {
		case name == "":
		case !isExtendedResource(name):
			c.warnf(at.Child("ignoredResources").Index(i), "%s is still checked, since only extended resources can be ignored; to overcommit it, lower the pods' requests", name)
		case len(c.leftToExtenders) > 0 && !slices.Contains(c.leftToExtenders, name):
			c.warnf(at.Child("ignoredResources").Index(i), "%s is still checked, since the extenders' resources with ignoredByScheduler replace this list; "+
				"list it there too, or put its domain in ignoredResourceGroups", name)
		}
	}
	scored := objectAt(args, "scoringStrategy")
	if len(listAt(scored, "resources")) > 0 && !slices.ContainsFunc(objectsAt(scored, "resources"), func(resource object) bool { return !isExtendedResource(stringAt(resource, "name")) }) {
		c.warnf(at.Child("scoringStrategy", "resources"), "replaces cpu and memory, so pods that request none of these resources are neither packed nor spread; add cpu and memory")
	}
}
