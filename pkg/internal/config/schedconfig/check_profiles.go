package schedconfig

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/upstream"
)

var extensionPoints = JSONFields(reflect.TypeFor[configv1.Plugins]())

// profile is one profile as the user wrote it and as it was merged. Their lists have the same indexes.
type profile struct {
	path            *field.Path
	written, merged object
}

func (p profile) set(point string) object { return objectAt(p.merged, "plugins", point) }

func (c *checker) checkProfiles(path *field.Path, written, merged []object) {
	if len(written) == 0 && c.opts.Name == corev1.DefaultSchedulerName {
		c.errorf(path, "names none, so this config would provide %s, which only the config named %s may; rename the config, or name a profile",
			c.opts.Name, v1alpha1.PrimaryName)
	}
	seen := map[string]bool{}
	for i := range written {
		p := profile{path: path.Index(i), written: written[i], merged: merged[i]}
		c.checkProfileName(p.path.Child("schedulerName"), stringAt(p.merged, "schedulerName"), seen)
		percentage, _ := p.merged["percentageOfNodesToScore"].(int64)
		c.between(p.path.Child("percentageOfNodesToScore"), percentage, 0, 100)
		for _, point := range sortedKeys(objectAt(p.written, "plugins")) {
			c.checkEnabled(p, point)
			c.checkDisabled(p, point)
		}
		c.checkPipeline(p)
		c.checkPluginConfig(p)
		if !reflect.DeepEqual(queueOf(p.merged), queueOf(merged[0])) {
			c.errorf(p.path.Child("plugins", queueSort), "must be the same in every profile, with the same args, since they share one queue; it differs from %s", path.Index(0))
		} else if c.sortsByPriority(p.merged) != c.sortsByPriority(merged[0]) {
			c.unknownf(p.path.Child("plugins"), "must have the same queueSort plugin as %s, or the scheduler exits", path.Index(0))
		}
	}
	if added := merged[len(merged)-1]; len(written) > 0 && len(merged) > len(written) &&
		(c.sortsByPriority(added) != c.sortsByPriority(merged[0]) || !reflect.DeepEqual(queueOf(added), queueOf(merged[0]))) {
		c.unknownf(path.Index(0).Child("plugins"), "the primary also provides %s, and the scheduler exits unless all profiles have the same queueSort plugin; "+
			"list that profile with the same plugins, or give this config another name", corev1.DefaultSchedulerName)
	}
}

func (c *checker) sortsByPriority(merged object) bool {
	return c.runs(profile{merged: merged}, "PrioritySort", queueSort)
}

// queueOf returns what kube-scheduler compares between profiles.
func queueOf(profile object) object {
	set, queue := objectAt(profile, "plugins", queueSort), object{}
	for _, entry := range objectsAt(set, enabled) {
		name := stringAt(entry, "name")
		queue["+"+name] = []any{entry["weight"], entryNamed(profile, "pluginConfig", name)}
	}
	for _, entry := range objectsAt(set, disabled) {
		queue["-"+stringAt(entry, "name")] = true
	}
	return queue
}

func (c *checker) checkProfileName(path *field.Path, name string, seen map[string]bool) {
	switch {
	case name == "":
		c.errorf(path, "is required when there is more than one profile")
	case seen[name]:
		c.errorf(path, "%q is the name of an earlier profile too", name)
	case name == corev1.DefaultSchedulerName && !c.opts.primary():
		c.errorf(path, "only the config named %s may provide %s; pick another name", v1alpha1.PrimaryName, name)
	default:
		// The API server refuses the events of a scheduler with any other name.
		c.invalid(path, name, validation.IsQualifiedName(name))
	}
	seen[name] = true
}

// eachNamed calls check for the entries of a list that merges by name, and reports those it cannot name.
func (c *checker) eachNamed(path *field.Path, entries []object, check func(path *field.Path, name string, entry object)) {
	seen := map[string]bool{}
	for i, entry := range entries {
		switch name := stringAt(entry, "name"); {
		case name == "":
			c.errorf(path.Index(i).Child("name"), "is required")
		case seen[name]:
			c.errorf(path.Index(i).Child("name"), "%q is listed twice", name)
		default:
			seen[name] = true
			check(path.Index(i), name, entry)
		}
	}
}

// whyUnknown explains a name that the stock image does not have.
func (c *checker) whyUnknown(name string) string {
	if instead, removed := removedPlugins[name]; removed {
		return fmt.Sprintf("the plugin %s was removed; use %s", name, instead)
	}
	if first, _ := minorsWithPlugin(name); first > c.opts.minor() {
		return fmt.Sprintf("the plugin %s needs Kubernetes 1.%d, and the scheduler is 1.%d", name, first, c.opts.minor())
	}
	hint := didYouMean(name, sortedKeys(c.known))
	switch {
	case c.opts.unknownImage():
	case hint == "":
		hint = "; name an image that has it in spec.imagePullSpec, or for a bare file with --image"
	default:
		hint += " If it is your own, name its image in spec.imagePullSpec, or for a bare file with --image"
	}
	return fmt.Sprintf("the stock scheduler has no plugin %q%s", name, hint)
}

// isOwnPlugin says whether a name is no likely mistake, but a plugin of an image that we do not know.
func (c *checker) isOwnPlugin(name string) bool {
	return c.opts.unknownImage() && removedPlugins[name] == "" && Suggest(name, sortedKeys(c.known)) == ""
}

// misplaced is false at a misspelt extension point, which is reported as an unknown field.
func misplaced(known upstream.Plugin, point string) bool {
	return extensionPoints[point] != nil && point != multiPoint && !slices.Contains(known.Points, point)
}

func (c *checker) checkEnabled(p profile, point string) {
	entries := objectsAt(objectAt(p.written, "plugins", point), enabled)
	c.eachNamed(p.path.Child("plugins", point, enabled), entries, func(path *field.Path, name string, entry object) {
		known, isKnown := c.known[name]
		switch weight, _ := entry["weight"].(int64); {
		case name == allPlugins:
			c.errorf(path.Child("name"), `"*" can only be disabled; name each plugin to enable`)
		case !isKnown && c.isOwnPlugin(name):
		case !isKnown:
			c.unknownf(path.Child("name"), "%s", c.whyUnknown(name))
		case misplaced(known, point):
			c.unknownf(path.Child("name"), "%s does not run at %s, only at %s", name, point, strings.Join(known.Points, ", "))
		case c.opts.offAmong(pluginGates[name]) != "":
			c.warnf(path.Child("name"), "%s needs the feature gate %s, which is off", name, c.opts.offAmong(pluginGates[name]))
		case (point == score || point == multiPoint && weight > 1) && c.opts.offAmong(scoreGates[name]) != "":
			c.warnf(path.Child("name"), "has no effect on scores: %s gives all nodes the same while the feature gate %s is off; see spec.featureGates",
				name, c.opts.offAmong(scoreGates[name]))
		}
		c.checkWeight(path.Child("weight"), p, point, entry)
	})
}

func (c *checker) checkWeight(path *field.Path, p profile, point string, entry object) {
	name := stringAt(entry, "name")
	known, isKnown := c.known[name]
	weight, isSet := entry["weight"].(int64)
	scores := point == score || point == placementScore
	if point == multiPoint {
		scores = !isKnown || slices.Contains(known.Points, score) || slices.Contains(known.Points, placementScore)
	}
	switch {
	case weight < 0:
		c.errorf(path, "must be positive, not %d: a preference cannot be inverted by its weight", weight)
	case extensionPoints[point] == nil:
	case !scores:
		// kube-scheduler's own dumps give every plugin a weight of 0.
		if weight > 0 {
			c.warnf(path, "has no effect: only scoring is weighted, and %s does not score at %s", name, point)
		}
	case isSet && weight == 0:
		if point != multiPoint || name != "VolumeBinding" {
			c.warnf(path, "0 is taken as 1; to switch %s off, list it under disabled", name)
		}
	case !isSet && known.Weight > 1 && entryNamed(p.set(score), enabled, name)["weight"] == nil:
		c.warnf(path, "is not set, which lowers %s from its default weight of %d to 1", name, known.Weight)
	}
}

func (c *checker) checkDisabled(p profile, point string) {
	entries := objectsAt(objectAt(p.written, "plugins", point), disabled)
	c.eachNamed(p.path.Child("plugins", point, disabled), entries, func(path *field.Path, name string, _ object) {
		known, isKnown := c.known[name]
		switch {
		case name == allPlugins, !isKnown && c.isOwnPlugin(name):
		case !isKnown && c.opts.unknownImage():
			c.unknownf(path.Child("name"), "%s", c.whyUnknown(name))
		case !isKnown:
			c.warnf(path.Child("name"), "disables nothing: %s", c.whyUnknown(name))
		case misplaced(known, point):
			c.warnf(path.Child("name"), "disables nothing: %s does not run at %s, only at %s", name, point, strings.Join(known.Points, ", "))
		}
	})
}
