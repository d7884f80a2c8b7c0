package schedconfig

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/upstream"
)

func TestTheGatesOfPluginsExplainEveryMinorsDefaults(t *testing.T) {
	for minor := uint(upstream.OldestMinor); minor <= upstream.NewestMinor; minor++ {
		c := newChecker(Options{Minor: minor})
		if len(c.known) == 0 || len(upstream.Of(minor).Gates) == 0 {
			t.Errorf("nothing is known of 1.%d", minor)
		}
		for name, plugin := range c.known {
			if c.isDefault(name) != plugin.Default {
				t.Errorf("1.%d runs %s by default: %t, but its gate says otherwise", minor, name, plugin.Default)
			}
			if !plugin.Default && pluginGates[name] == nil && removedPlugins[name] == "" {
				t.Errorf("pluginGates does not say what enables %s in 1.%d", name, minor)
			}
		}
	}
}

func TestCheckGates(t *testing.T) {
	for name, test := range map[string]struct {
		gate    string
		on      bool
		opts    Options
		refused bool
		says    string
	}{
		"a gate of the minor is accepted":         {"DynamicResourceAllocation", true, Options{Minor: 33}, false, ""},
		"AllAlpha is a gate":                      {"AllAlpha", true, Options{Minor: 33}, false, ""},
		"a misspelled gate is refused":            {"DynamicResourceAlocation", true, Options{Minor: 34}, true, "did you mean DynamicResourceAllocation?"},
		"a custom image judges an unknown gate":   {"OurOwn", true, Options{Minor: 34, CustomImage: true}, false, "left for the image"},
		"a later minor's gate is refused":         {"GangScheduling", true, Options{Minor: 34}, true, "needs Kubernetes 1.35"},
		"a removed gate is refused":               {"MinDomainsInPodTopologySpread", true, Options{Minor: 34}, true, "was removed after"},
		"a locked gate cannot be changed":         {"MatchLabelKeysInPodAffinity", false, Options{Minor: 33}, true, "locked to true"},
		"a locked gate's own value is warned of":  {"MatchLabelKeysInPodAffinity", true, Options{Minor: 33}, false, "has no effect"},
		"emulation unlocks what was locked later": {"MatchLabelKeysInPodAffinity", false, Options{Minor: 33, EmulatedMinor: 32}, false, ""},
		"emulation hides what came later":         {"SchedulerAsyncAPICalls", true, Options{Minor: 34, EmulatedMinor: 33}, true, "runs as 1.33"},
	} {
		t.Run(name, func(t *testing.T) {
			test.opts.Path = field.NewPath("featureGates")
			problems := CheckGates(map[string]bool{test.gate: test.on}, test.opts)
			var said string
			for _, problem := range append(problems.Errors, problems.Warnings...) {
				said += problem.Message
			}
			if refused := len(problems.Errors) > 0; refused != test.refused || !strings.Contains(said, test.says) || test.says == "" && said != "" {
				t.Errorf("refused: %t, with %q; want %t, with %q", refused, said, test.refused, test.says)
			}
		})
	}
}

func TestEachMinorHasItsOwnPluginsAndPoints(t *testing.T) {
	for _, test := range []struct {
		plugins          string
		accepts, refuses uint
	}{
		{`{"multiPoint":{"enabled":[{"name":"EBSLimits"}]}}`, 31, 32},
		{`{"postBind":{"enabled":[{"name":"DynamicResources"}]}}`, 31, 34},
		{`{"placementScore":{"disabled":[{"name":"*"}]}}`, 36, 35},
		{`{"podGroupPostFilter":{"disabled":[{"name":"*"}]}}`, 37, 36},
	} {
		override := []byte(`{"profiles":[{"plugins":` + test.plugins + `}]}`)
		if _, problems := Build(override, Options{Name: "batch", Minor: test.accepts}); len(problems.Errors) > 0 {
			t.Errorf("1.%d refuses %s: %v", test.accepts, test.plugins, problems.Errors)
		}
		if _, problems := Build(override, Options{Name: "batch", Minor: test.refuses}); len(problems.Errors) == 0 {
			t.Errorf("1.%d accepts %s", test.refuses, test.plugins)
		}
	}
}
