package schedconfig

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/upstream"
)

// gatesByStage has the gates that set all others of a stage.
var gatesByStage = map[string]string{"ALPHA": "AllAlpha", "BETA": "AllBeta"}

// CheckGates refuses the feature gates on which a scheduler would exit. opts.Path is that of the map.
func CheckGates(gates map[string]bool, opts Options) Problems {
	c := newChecker(opts)
	for _, name := range sortedKeys(gates) {
		if name != gatesByStage["ALPHA"] && name != gatesByStage["BETA"] {
			c.checkGate(opts.Path.Key(name), name, gates[name])
		}
	}
	return c.problems
}

func (c *checker) checkGate(path *field.Path, name string, on bool) {
	has := func(s upstream.Scheduler) bool { return s.Gates[name].Stage != "" }
	minor := c.opts.gatesMinor()
	first, last := upstream.Minors(has)
	switch gate := upstream.Of(minor).Gates[name]; {
	case first == 0:
		var hint string
		if c.worthHints() {
			hint = didYouMean(name, sortedKeys(upstream.Of(minor).Gates))
		}
		c.unknownf(path, "Kubernetes 1.%d has no feature gate %s%s", minor, name, hint)
	case minor < first:
		c.unknownf(path, "needs Kubernetes 1.%d, and the scheduler runs as 1.%d", first, minor)
	case !has(upstream.Of(minor)) || !has(upstream.Of(c.opts.minor())):
		c.unknownf(path, "was removed after Kubernetes 1.%d, and the scheduler is 1.%d; leave it out", last, c.opts.minor())
	case gate.Locked && gate.Default != on:
		c.unknownf(path, "is locked to %t in Kubernetes 1.%d; leave it out", gate.Default, minor)
	case gate.Locked:
		c.warnf(path, "has no effect, since it is locked to %t; leave it out, because a later Kubernetes will refuse it", gate.Default)
	}
}
