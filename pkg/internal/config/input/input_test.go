package input

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
)

const (
	header    = "apiVersion: kubescheduler.operator.openshift.io/v1alpha1\nkind: KubeSchedulerOperatorConfig\n"
	config    = header + "metadata: {name: a}\nspec:\n  kubeSchedulerConfig:\n    parallelism: 8\n"
	configMap = "kind: ConfigMap\nmetadata: {name: m}\ndata:\n  notes: '{{ not yaml'\n  config.yaml: |\n    parallelism: 8\n"
	asConfig  = `a {"parallelism":8}`
	asBare    = `bare {"parallelism":8}`
)

func readConfigs(t *testing.T, file io.Reader) ([]Config, error) {
	contents := Read(t.Context(), []string{Stdin}, file, Options{Name: "bare"})
	if len(contents.Failures) > 0 {
		return nil, contents.Failures[0].Err
	}
	return contents.Configs, nil
}

func utf16(order unicode.Endianness, text string) string {
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		panic(err)
	}
	return encoded
}

func aliasBomb() string {
	text := "a0: &a0 [x]\n"
	for i := range 20 {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	return text
}

var readable = map[string]struct {
	file string
	want []string
}{
	"a config":                        {config, []string{asConfig}},
	"a bare file":                     {"parallelism: 8", []string{asBare}},
	"a ConfigMap":                     {configMap, []string{asBare}},
	"a revision's ConfigMap":          {`{kind: ConfigMap, data: {a: "kind: KubeSchedulerConfiguration", b: "profiles: [x]"}}`, []string{`bare {"kind":"KubeSchedulerConfiguration"}`}},
	"a byte order mark":               {"\ufeff" + config, []string{asConfig}},
	"UTF-16 with CRLF":                {utf16(unicode.LittleEndian, strings.ReplaceAll(configMap, "\n", "\r\n")), []string{asBare}},
	"big-endian UTF-16":               {utf16(unicode.BigEndian, config), []string{asConfig}},
	"a Latin-1 comment":               {"# caf\xe9\n" + config, []string{asConfig}},
	"JSON, one by one":                {"{\n\t\"parallelism\": 8\n}{\"parallelism\": 8}", []string{asBare, asBare}},
	"a List":                          {"kind: List\nitems:\n- " + strings.ReplaceAll(config, "\n", "\n  "), []string{asConfig}},
	"a list from the API":             {`{"kind": "ConfigMapList", "apiVersion": "v1", "items": [{"data": {"a": "parallelism: 8"}}]}`, []string{asBare}},
	"beside a kind named like a list": {"{kind: AllowList, items: [a, {cidr: b}]}\n---\n" + config, []string{asConfig}},
	"among other kinds":               {"---\nkind: Namespace\n--- # ours\n" + config + "...\n---\n# nothing\n---\n" + configMap, []string{asConfig, asBare}},
	"YAML as kubectl does":            {"{a: yes, b: 'no', c: , d: &d {x: 1, z: 1}, e: {<<: *d, x: 2}}", []string{`bare {"a":true,"b":"no","c":null,"d":{"x":1,"z":1},"e":{"x":2,"z":1}}`}},
	"from kubectl get": {
		strings.Replace(config, "name: a", `name: a, creationTimestamp: "2026-01-02T03:04:05Z", managedFields: [{fieldsV1: {"f:spec": {}}}]`, 1) + "status: {novelty: 1}",
		[]string{asConfig},
	},
}

var refused = map[string]string{
	`line 3: duplicate key "a", first set at line 2`: "---\na: 1\na: 2",
	`duplicate field "a"`:                            `{"a": 1, "a": 2}`,
	"holds no document":                              "# nothing",
	"only: Namespace":                                "kind: Namespace",
	"did you mean KubeSchedulerOperatorConfig?":      "kind: KubeSchedulerOperaterConfig",
	"a spec but no kind":                             "spec: {}",
	"a single value":                                 "parallelism=8",
	"line 2 has a no-break space":                    "a:\n  b:\u00a01\n  c: 2",
	"line 1 is a Markdown fence":                     "```yaml\na: 1\n```",
	"line 2 is indented with a tab":                  "a:\n\tb: 1",
	"is not text":                                    "a\x00b",
	"line 2 is an unrendered template":               "a:\n- b: {{ .Values.name }}",
	"line 1 is an unrendered template":               "{{- if .Values.on }}\na: 1\n{{- end }}",
	"line 2: is indented with a no-break":            "a:\n\u00a0\u00a0b: 1",
	"line 1: a key must be plain text":               "~: 1",
	".inf is not a number":                           "parallelism: .inf",
	"document 2: kind":                               "a: 1\n---\nkind: KubeSchedulerOperaterConfig",
	"aliases expand":                                 aliasBomb(),
	"limit of 1 MiB":                                 strings.Repeat("--- {kind: ConfigMap, data: {c: '{schedulerName: &a "+strings.Repeat("x", 1000)+", b: ["+strings.Repeat("*a,", 400)+"]}'}}\n", 3),
	"levels deep":                                    "a: &a [*a]",
	"data[c] of ConfigMap":                           "{kind: ConfigMap, data: {c: 'profiles: [{schedulerName: a'}}",
}

func TestReadsFilesAsPeopleSaveThem(t *testing.T) {
	for name, tc := range readable {
		t.Run(name, func(t *testing.T) {
			configs, err := readConfigs(t, strings.NewReader(tc.file))
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, c := range configs {
				got = append(got, c.Object.Name+" "+string(c.Object.Spec.KubeSchedulerConfig.Raw))
				if len(c.Errors) > 0 {
					t.Error(c.Errors)
				}
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	check := func(want, file string) {
		if _, err := readConfigs(t, strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	for want, file := range refused {
		check(want, file)
	}
	check("limit of 4 MiB", strings.Repeat("#", limitMiB<<20+1))
	check("too dense", "x: ["+strings.Repeat("{a},", 1_000_000)+"]")
	check("keys and values", "x: ["+strings.Repeat("{a},", 100_000)+"]")
	check("more duplicate keys", strings.Repeat("a: 1\n", 100))
	check("5000 documents", strings.Repeat("---\n", 6000))
	check("1000 configs", "["+strings.Repeat("{},", 2000)+"]")
}

func TestListsEveryBadSpecField(t *testing.T) {
	configs, err := readConfigs(t, strings.NewReader(header+"spec: {presets: a, replicas: two, version: 1.30, resources: {limits: {cpu: lots}}}"))
	if err != nil {
		t.Fatal(err)
	}
	want := []schedconfig.Problem{
		{Path: "spec.presets", Message: "unknown field; did you mean preset?"},
		{Path: "spec.replicas", Message: `must be a whole number, not the string "two"`},
		{Path: "spec.resources.limits[cpu]", Message: `must be a valid quantity, not the string "lots"`},
		{Path: "spec.version", Message: "must be a string (put it in quotes), not 1.3"},
	}
	if diff := cmp.Diff(want, configs[0].Errors); diff != "" {
		t.Error(diff)
	}
}

func FuzzReadConfigs(f *testing.F) {
	for _, tc := range readable {
		f.Add([]byte(tc.file))
	}
	for _, file := range refused {
		f.Add([]byte(file))
	}
	for _, home := range homes {
		f.Add([]byte(home.file))
	}
	f.Add([]byte(`profiles: [null, {plugins: {score: {enabled: [{name: NodeAffinity}, 1]}}, pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {}}}]}]`))
	f.Fuzz(func(t *testing.T, file []byte) {
		configs, err := readConfigs(t, bytes.NewReader(file))
		if (err == nil) == (len(configs) == 0) {
			t.Fatalf("got %d configs and the error %v", len(configs), err)
		}
		for _, c := range configs {
			override := c.Object.Spec.KubeSchedulerConfig.Raw
			if override != nil && !json.Valid(override) {
				t.Fatalf("the override is not JSON: %q", override)
			}
			effective, problems := schedconfig.Build(override, schedconfig.Options{Name: "bare", Preset: "HighNodeUtilization"})
			if (effective.YAML == "") == (len(problems.Errors) == 0) {
				t.Fatalf("got the file %q and the errors %v", effective.YAML, problems.Errors)
			}
		}
	})
}
