package cases

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// wantSameAfterConvert compares all that is rendered, but for the spec that a revision keeps. It says whether the file is accepted.
func wantSameAfterConvert(t *testing.T, file string, flags ...string) (accepted bool) {
	t.Helper()
	render := func(file string) (int, []string) {
		code, objects, _ := run(file, append([]string{"render", "-o", "json", "-"}, flags...)...)
		return code, slices.DeleteFunc(strings.Split(objects, "\n"), func(line string) bool { return strings.Contains(line, `"spec.json":`) })
	}
	code, want := render(file)
	if code != 0 {
		return false
	}
	code, converted, stderr := run(file, append([]string{"convert", "-"}, flags...)...)
	if code != 0 || !strings.Contains(converted, "kind: KubeSchedulerOperatorConfig") {
		t.Fatalf("convert exits with %d: %s\n%s", code, stderr, file)
	}
	if _, got := render(converted); !slices.Equal(want, got) {
		t.Errorf("%s\nis converted to\n%s\nwhich renders otherwise (-original +converted):\n%s", file, converted, cmp.Diff(want, got))
	}
	if _, again, _ := run(converted, append([]string{"convert", "-"}, flags...)...); again != converted {
		t.Errorf("converting twice changes the result:\n%s", cmp.Diff(converted, again))
	}
	return true
}

func TestConvertKeepsTheEffectOfEveryCase(t *testing.T) {
	t.Parallel()
	cases, _ := casesIn(t, "testdata/inputs")
	maps.Copy(cases, allCases(t))
	for name, c := range cases {
		if c.verdict != refuse {
			t.Run(name, func(t *testing.T) { wantSameAfterConvert(t, c.file) })
		}
	}
}

func TestConvertKeepsTheEffectOfRandomFiles(t *testing.T) {
	t.Parallel()
	const rounds = 150
	random, accepted := rand.New(rand.NewPCG(1, 2)), 0
	some := func(choices ...string) string {
		return strings.Join(slices.DeleteFunc(choices, func(string) bool { return random.IntN(2) == 0 }), ", ")
	}
	for range rounds {
		profiles := []string{[]string{"default-scheduler", "batch"}[random.IntN(2)]}
		if random.IntN(3) == 0 {
			profiles = append(profiles, "extra")
		}
		for i, name := range profiles {
			profiles[i] = "{schedulerName: " + name + ", " + some(
				"percentageOfNodesToScore: 0",
				"plugins: {"+some(
					"score: {"+some(
						"enabled: ["+some(fmt.Sprintf("{name: NodeResourcesFit, weight: %d}", 4+random.IntN(2)), "{name: ImageLocality, weight: 3}")+"]",
						"disabled: ["+some("{name: NodeResourcesBalancedAllocation}", "{name: '*'}")+"]")+"}",
					"multiPoint: {disabled: [{name: ImageLocality}]}")+"}",
				"pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated, "+some("resources: [{name: cpu, weight: 2}]")+"}}}]") + "}"
		}
		override := "{" + some("profiles: ["+strings.Join(profiles, ", ")+"]", "enableProfiling: false", "leaderElection: {leaderElect: true, leaseDuration: 20s}") + "}"
		preset := []string{"''", "HighNodeUtilization", "NoScoring"}[random.IntN(3)]
		if wantSameAfterConvert(t, "{apiVersion: kubescheduler.operator.openshift.io/v1alpha1, kind: KubeSchedulerOperatorConfig, metadata: {name: cluster}, "+
			"spec: {preset: "+preset+", kubeSchedulerConfig: "+override+", "+some("replicas: 3", "logging: {level: 2}", "featureGates: {ContextualLogging: false}")+"}}") {
			accepted++
		}
	}
	if accepted < rounds/2 {
		t.Errorf("only %d of %d files were valid", accepted, rounds)
	}
}

func TestConvertFindsThePreset(t *testing.T) {
	_, merged, _ := run("", "render", "--config-only", "../../examples/bin-packing.yaml")
	const want = "apiVersion: kubescheduler.operator.openshift.io/v1alpha1\nkind: KubeSchedulerOperatorConfig\nmetadata:\n  name: cluster\nspec:\n  preset: HighNodeUtilization\n"
	if _, got, _ := run(merged, "convert", "-"); got != want {
		t.Errorf("(-want +got):\n%s", cmp.Diff(want, got))
	}
}

func TestConvertPrintsEachAlternativeOfAFile(t *testing.T) {
	const fit = "profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]}]\n"
	code, stdout, stderr := run(fit+"---\nparallelism: 8\n", "convert", "-")
	first, second, _ := strings.Cut(stdout, "---\n")
	if code != 0 || !strings.Contains(first, "document 1") || !strings.Contains(second, "parallelism: 8") || !strings.Contains(stderr, "2 alternatives") {
		t.Errorf("exit code %d, and:\n%s%s", code, stdout, stderr)
	}
}
