package schedconfig

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/upstream"
)

const (
	high      = v1alpha1.PresetHighNodeUtilization
	noScoring = v1alpha1.PresetNoScoring
)

func buildYAML(t *testing.T, override string, opts Options) (Effective, Problems) {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(override))
	if err != nil {
		t.Fatal(err)
	}
	if opts.Name == "" {
		opts.Name = v1alpha1.PrimaryName
	}
	return Build(data, opts)
}

func decode(t *testing.T, text string) object {
	t.Helper()
	var o object
	if err := utilyaml.Unmarshal([]byte(text), &o); err != nil {
		t.Fatal(err)
	}
	return o
}

func TestWholeFile(t *testing.T) {
	got, problems := buildYAML(t, `{parallelism: 8, enableProfiling: null, leaderElection: {retryPeriod: 2s, resourceName: mine}}`,
		Options{Name: "batch", LongLease: true, Lease: types.NamespacedName{Namespace: "ns", Name: "lease"}})
	want := Effective{Profiles: []string{"batch"}, YAML: `apiVersion: kubescheduler.config.k8s.io/v1
enableProfiling: false
kind: KubeSchedulerConfiguration
leaderElection:
  leaderElect: true
  leaseDuration: 137s
  renewDeadline: 107s
  resourceLock: leases
  resourceName: lease
  resourceNamespace: ns
  retryPeriod: 2s
parallelism: 8
profiles:
- schedulerName: batch
`}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%v\n%s", problems, diff)
	}
}

func TestProfilesServed(t *testing.T) {
	for name, tc := range map[string]struct {
		config, override string
		want             []string
	}{
		"the primary keeps default-scheduler":     {"cluster", `profiles: [{schedulerName: z}, {schedulerName: a}]`, []string{"a", "default-scheduler", "z"}},
		"a secondary provides only what it names": {"batch", `profiles: [{schedulerName: a}]`, []string{"a"}},
		"a lone unnamed profile is the main one":  {"batch", `profiles: [{}]`, []string{"batch"}},
		"an empty list is no profile":             {"batch", `profiles: []`, []string{"batch"}},
	} {
		t.Run(name, func(t *testing.T) {
			got, problems := buildYAML(t, tc.override, Options{Name: tc.config})
			if diff := cmp.Diff(tc.want, got.Profiles); diff != "" {
				t.Errorf("%v\n%s", problems, diff)
			}
		})
	}
}

func TestReversingThePreset(t *testing.T) {
	const fit, balanced = `{name: NodeResourcesFit, weight: 5}`, `{name: NodeResourcesBalancedAllocation}`
	for name, tc := range map[string]struct {
		preset        v1alpha1.Preset
		plugins, want string
	}{
		"enabling what it disabled":    {high, `score: {enabled: [` + balanced + `]}`, `score: {enabled: [` + balanced + `, ` + fit + `]}`},
		"enabling that at multiPoint":  {high, `multiPoint: {enabled: [` + balanced + `]}`, `{multiPoint: {enabled: [` + balanced + `]}, score: {enabled: [` + fit + `]}}`},
		"disabling what it enabled":    {high, `score: {disabled: [{name: "*"}]}`, `score: {disabled: [{name: "*"}, ` + balanced + `]}`},
		"disabling that at multiPoint": {high, `multiPoint: {disabled: [{name: NodeResourcesFit}]}`, `{multiPoint: {disabled: [{name: NodeResourcesFit}]}, score: {disabled: [` + balanced + `]}}`},
		"a weight at multiPoint wins":  {high, `multiPoint: {enabled: [{name: NodeResourcesFit, weight: 9}]}`, `{multiPoint: {enabled: [{name: NodeResourcesFit, weight: 9}]}, score: {disabled: [` + balanced + `]}}`},
		"no weight keeps the preset's": {high, `score: {enabled: [{name: NodeResourcesFit}]}`, `score: {enabled: [` + fit + `], disabled: [` + balanced + `]}`},
		"a scorer gets its preScore back": {noScoring, `score: {enabled: [{name: TaintToleration, weight: 3}]}`,
			`{score: {enabled: [{name: TaintToleration, weight: 3}], disabled: [{name: "*"}]}, preScore: {enabled: [{name: TaintToleration}], disabled: [{name: "*"}]}}`},
		"a scorer at multiPoint scores": {noScoring, `multiPoint: {enabled: [{name: ImageLocality, weight: 2}]}`,
			`{multiPoint: {enabled: [{name: ImageLocality, weight: 2}]}, score: {enabled: [{name: ImageLocality, weight: 2}], disabled: [{name: "*"}]}, preScore: {disabled: [{name: "*"}]}}`},
	} {
		t.Run(name, func(t *testing.T) {
			got, problems := buildYAML(t, "profiles:\n- plugins:\n    "+tc.plugins, Options{Preset: tc.preset})
			if len(problems.Errors) > 0 {
				t.Fatal(problems.Errors)
			}
			if diff := cmp.Diff(decode(t, tc.want), objectAt(objectsAt(decode(t, got.YAML), "profiles")[0], "plugins")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestProblemPaths(t *testing.T) {
	const foreign = `{novelty: 1, profiles: [{plugins: {permit: {enabled: [{name: Coscheduling}]}}}]}`
	const shape = `profiles: [{pluginConfig: [{name: VolumeBinding, args: {shape: [{utilization: 0, score: 1}]}}]}]`
	const volumeScore = `profiles: [{plugins: {score: {enabled: [{name: VolumeBinding, weight: 5}]}}}]`
	foreignPaths := []string{"novelty", "profiles[0].plugins.permit.enabled[0].name"}
	for name, tc := range map[string]struct {
		opts             Options
		override         string
		errors, warnings []string
	}{
		"every problem is listed, once": {
			override: `{parallelism: "8", typo: 1, podMaxBackoffSeconds: 0, leaderElection: {leaseDuration: 15}, extenders: [3, {urlPrefix: 4, filterVerb: f}]}`,
			errors:   []string{"extenders[0]", "extenders[1].urlPrefix", "leaderElection.leaseDuration", "parallelism", "typo", "podMaxBackoffSeconds"},
		},
		"indexes are the user's, whatever the preset and the sorting add": {
			opts: Options{Preset: high, Path: field.NewPath("spec")},
			override: `profiles: [{schedulerName: z}, {schedulerName: a, plugins: {score: {enabled: [{name: ImageLocality, weight: -1}]}},
  pluginConfig: [{name: VolumeBinding}, {name: NodeResourcesFit, args: {scoringStrategy: {type: x}}}]}]`,
			errors: []string{"spec.profiles[1].plugins.score.enabled[0].weight", "spec.profiles[1].pluginConfig[1].args.scoringStrategy.type"},
		},
		"a misspelt extension point is not held against its plugins, but their own names are checked": {
			override: `profiles: [{plugins: {scor: {enabled: [{name: ImageLocality, weight: 2}, {name: Typo}], disabled: [{name: NodeAffinity}]}}}]`,
			errors:   []string{"profiles[0].plugins.scor", "profiles[0].plugins.scor.enabled[1].name"},
		},
		"the stock image is judged by us":     {override: foreign, errors: foreignPaths},
		"a custom image judges for itself":    {opts: Options{CustomImage: true}, override: foreign, warnings: foreignPaths[:1]},
		"a newer image judges for itself":     {opts: Options{Minor: upstream.NewestMinor + 1}, override: foreign, warnings: foreignPaths[:1]},
		"a custom image excuses no bad value": {opts: Options{CustomImage: true}, override: `parallelism: 0`, errors: []string{"parallelism"}},
		"an older minor lacks newer things": {
			opts:     Options{Minor: 34},
			override: `profiles: [{plugins: {placementScore: {}, filter: {enabled: [{name: NodeDeclaredFeatures}]}}}]`,
			errors:   []string{"profiles[0].plugins.placementScore", "profiles[0].plugins.filter.enabled[0].name"},
		},
		"a lease that is stored shorter than its renewal": {
			override: `leaderElection: {leaseDuration: 1900ms, renewDeadline: 1800ms}`, errors: []string{"leaderElection.leaseDuration"},
		},
		"a default constraint ignores matchLabelKeys": {
			override: `profiles: [{pluginConfig: [{name: PodTopologySpread, args: {defaultingType: List,
  defaultConstraints: [{maxSkew: 1, topologyKey: rack, whenUnsatisfiable: ScheduleAnyway, matchLabelKeys: [app]}]}}]}]`,
			warnings: []string{"profiles[0].pluginConfig[0].args.defaultConstraints[0].matchLabelKeys"},
		},
		"an extender's ignored resources replace the plugin's": {
			override: `{profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {ignoredResources: [example.com/a, example.com/b]}}]}],
  extenders: [{urlPrefix: "http://extender", filterVerb: f, managedResources: [{name: example.com/a, ignoredByScheduler: true}]}]}`,
			warnings: []string{"profiles[0].pluginConfig[0].args.ignoredResources[1]"},
		},
		"a score without its gate":                                    {override: volumeScore, opts: Options{Minor: 34}, warnings: []string{"profiles[0].plugins.score.enabled[0].name"}},
		"a score with its gate":                                       {override: volumeScore, opts: Options{Minor: 34, FeatureGates: map[string]bool{"StorageCapacityScoring": true}}},
		"a score with its gate's first name":                          {override: volumeScore, opts: Options{Minor: 32, FeatureGates: map[string]bool{"VolumeCapacityPriority": true}}},
		"a gated field without its gate":                              {override: shape, opts: Options{Minor: 34}, errors: []string{"profiles[0].pluginConfig[0].args.shape"}},
		"a gated field with its gate":                                 {override: shape, opts: Options{FeatureGates: map[string]bool{"StorageCapacityScoring": true}}},
		"a secondary named default-scheduler does not get it unasked": {opts: Options{Name: "default-scheduler"}, override: `{}`, errors: []string{"profiles"}},
		"nor through an unnamed profile": {
			opts: Options{Name: "default-scheduler"}, override: `profiles: [{}]`, errors: []string{"profiles[0].schedulerName"},
		},
		"but it may provide another profile": {opts: Options{Name: "default-scheduler"}, override: `profiles: [{schedulerName: batch}]`},
		"a secondary cannot take default-scheduler": {
			opts: Options{Name: "batch"}, override: `profiles: [{schedulerName: default-scheduler}]`, errors: []string{"profiles[0].schedulerName"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, problems := buildYAML(t, tc.override, tc.opts)
			paths := func(problems []Problem) (paths []string) {
				for _, p := range problems {
					paths = append(paths, p.Path)
				}
				return paths
			}
			if diff := cmp.Diff([][]string{tc.errors, tc.warnings}, [][]string{paths(problems.Errors), paths(problems.Warnings)}); diff != "" {
				t.Errorf("%v\n%s", problems, diff)
			}
		})
	}
}

func TestRefusedWhole(t *testing.T) {
	for want, override := range map[string]string{
		"the limit is 256 KiB": fmt.Sprintf(`{"a": %q}`, strings.Repeat("x", maxBytes)),
		"the limit is 100":     `{"profiles": [` + strings.Repeat("{},", maxProfiles) + `{}]}`,
		"the limit is 32":      strings.Repeat(`{"a":`, maxDepth+1) + "1" + strings.Repeat("}", maxDepth+1),
		"duplicate field":      `{"parallelism": 1, "parallelism": 2}`,
		"must be a map":        `"parallelism: 8"`,
		"not valid JSON":       `{`,
	} {
		_, problems := Build([]byte(override), Options{Name: "batch"})
		if len(problems.Errors) != 1 || !strings.Contains(problems.Errors[0].Message, want) {
			t.Errorf("got %.200v, want one error with %q", problems.Errors, want)
		}
	}
}

func TestRenameChangesOnlyNamesAndLease(t *testing.T) {
	const override = `{podMaxBackoffSeconds: 9007199254740993, profiles: [{schedulerName: %s}]}`
	lease := types.NamespacedName{Namespace: "ns", Name: "canary"}
	serving, _ := buildYAML(t, fmt.Sprintf(override, "a"), Options{Name: "batch", Preset: high})
	want, _ := buildYAML(t, fmt.Sprintf(override, "a-canary"), Options{Name: "batch", Preset: high, Lease: lease})
	got, err := Rename(serving.YAML, func(profile string) string { return profile + "-canary" }, lease)
	if diff := cmp.Diff(want.YAML, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestRedactReachesEmbeddedDocuments(t *testing.T) {
	got, err := Redact([]byte(`{list: [{tls: {keyData: secret, caData: ca}}], json: '{"keyData": "secret"}', yaml: 'keyData: secret', text: 'a.keyData: is inline'}`))
	want := decode(t, `{"list": [{"tls": {"keyData": "REDACTED", "caData": "ca"}}], "json": "{\"keyData\":\"REDACTED\"}", "yaml": "keyData: REDACTED\n", "text": "a.keyData: is inline"}`)
	if diff := cmp.Diff(want, decode(t, string(got))); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestSuggest(t *testing.T) {
	for got, want := range map[string]string{"QPS": "qps", "memroy": "memory", "gpu": "cpu", "Coscheduling": "", "": ""} {
		if name := Suggest(got, []string{"qps", "cpu", "memory", "GangScheduling"}); name != want {
			t.Errorf("Suggest(%q) = %q, want %q", got, name, want)
		}
	}
}
