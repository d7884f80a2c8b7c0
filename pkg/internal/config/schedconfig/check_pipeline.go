package schedconfig

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// isDefault says whether the stock scheduler enables a plugin by itself.
func (c *checker) isDefault(name string) bool {
	known, isKnown := c.known[name]
	if gate, gated := pluginGates[name]; gated {
		return isKnown && c.opts.offAmong(gate) == ""
	}
	return known.Default
}

// runs says whether a plugin that we know runs at a point, once kube-scheduler has expanded multiPoint.
func (c *checker) runs(p profile, name, point string) bool {
	switch {
	case !slices.Contains(c.known[name].Points, point):
		return false
	case entryNamed(p.set(point), enabled, name) != nil:
		return true
	case disables(p.set(point), name):
		return false
	default:
		return entryNamed(p.set(multiPoint), enabled, name) != nil || c.isDefault(name) && !disables(p.set(multiPoint), name)
	}
}

// runningAt lists the plugins that surely run at a point. With maybeMore, some that we do not know might too.
func (c *checker) runningAt(p profile, point string) (names []string, maybeMore bool) {
	for _, name := range sortedKeys(c.known) {
		if c.runs(p, name, point) {
			names = append(names, name)
		}
	}
	for _, entry := range objectsAt(p.set(point), enabled) {
		if name := stringAt(entry, "name"); !slices.Contains(c.known[name].Points, point) {
			names = append(names, name)
		}
	}
	maybeMore = entryNamed(p.set(point), disabled, allPlugins) == nil &&
		slices.ContainsFunc(objectsAt(p.set(multiPoint), enabled), func(entry object) bool {
			return c.known[stringAt(entry, "name")].Points == nil
		})
	return names, maybeMore
}

// blame returns the path of the list by which the user switched a plugin off at a point.
func (p profile) blame(name, point string) *field.Path {
	for _, at := range []string{point, multiPoint} {
		if disables(objectAt(p.written, "plugins", at), name) {
			return p.path.Child("plugins", at, disabled)
		}
	}
	return p.path.Child("plugins", point)
}

// checkPipeline judges the plugins that a pod would pass through.
func (c *checker) checkPipeline(p profile) {
	switch sorters, maybeMore := c.runningAt(p, queueSort); {
	case len(sorters) > 1:
		c.errorf(p.path.Child("plugins", queueSort), "exactly one queueSort plugin must run, not %s", strings.Join(sorters, " and "))
	case len(sorters) == 0 && !maybeMore:
		c.errorf(p.blame("PrioritySort", queueSort), "leaves no queueSort plugin; enable PrioritySort")
	}
	if binders, maybeMore := c.runningAt(p, bind); len(binders) == 0 && !maybeMore {
		c.errorf(p.blame("DefaultBinder", bind), "leaves no bind plugin; enable DefaultBinder")
	}
	c.checkNeeds(p)
	c.warnOfLostGuards(p)
	c.warnOfLostPreemption(p)
}

// checkNeeds refuses a step without the earlier one that it reads. kube-scheduler starts all the same.
func (c *checker) checkNeeds(p profile) {
	for _, step := range []string{filter, postFilter, score, reserve, preBind} {
		broken := map[string][]string{}
		for _, name := range sortedKeys(c.known) {
			if earlier := pluginNeeds[name][step]; earlier != "" && c.runs(p, name, step) && !c.runs(p, name, earlier) {
				broken[earlier] = append(broken[earlier], name)
			}
		}
		for _, earlier := range sortedKeys(broken) {
			c.errorf(p.blame(broken[earlier][0], earlier), "%s would run at %s but not at %s, and so fail every pod; enable at both, or disable at both",
				strings.Join(broken[earlier], ", "), step, earlier)
		}
	}
}

func (c *checker) warnOfLostGuards(p profile) {
	var lost []string
	for _, name := range sortedKeys(c.known) {
		if c.isDefault(name) && slices.Contains(c.known[name].Points, filter) && !c.runs(p, name, filter) {
			lost = append(lost, name)
		}
	}
	if len(lost) > 0 {
		c.warnf(p.blame(lost[0], filter), "without the filter of %s, pods may be bound to nodes that cannot or must not run them", strings.Join(lost, ", "))
	}
	if !c.runs(p, "SchedulingGates", preEnqueue) {
		c.warnf(p.blame("SchedulingGates", preEnqueue), "without SchedulingGates, gated pods enter the queue and fail to bind again and again")
	}
	for _, name := range []string{"DynamicResources", "VolumeBinding"} {
		if c.runs(p, name, filter) && !c.runs(p, name, preBind) {
			c.warnf(p.blame(name, preBind), "without %s at preBind, pods are bound while their claims are not, and never start", name)
		}
	}
}

// warnOfLostPreemption is silent beside a plugin that we do not know, since some preempt in their own way.
func (c *checker) warnOfLostPreemption(p profile) {
	const preemption = "DefaultPreemption"
	running, maybeMore := c.runningAt(p, postFilter)
	if !maybeMore && !slices.ContainsFunc(running, func(name string) bool { return name == preemption || c.known[name].Points == nil }) {
		c.warnf(p.blame(preemption, postFilter), "without %s, a pod of high priority, even a critical one, stays Pending when the nodes are full; "+
			"to keep only some pods from preempting, give their PriorityClass preemptionPolicy: Never", preemption)
	}
}
