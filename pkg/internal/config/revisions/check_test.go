package revisions

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestABadFieldIsRefusedWithItsPath(t *testing.T) {
	for name, test := range map[string]struct{ spec, path, says string }{
		"unknown management state":    {"managementState: managed", "managementState", "did you mean Managed?"},
		"unknown pull policy":         {"imagePullPolicy: Allways", "imagePullPolicy", "did you mean Always?"},
		"unknown preset":              {"preset: HighNodeUtilisation", "preset", "did you mean HighNodeUtilization?"},
		"unknown takeover":            {"takeover: Sometimes", "takeover", "Always, IfAlone"},
		"unknown rollout policy":      {"rolloutPolicy: Fast", "rolloutPolicy", "Verified, Unverified"},
		"unknown API switch":          {"pendingWorkloadsAPI: Enable", "pendingWorkloadsAPI", "did you mean Enabled?"},
		"image with a space":          {"imagePullSpec: 'example.com/a b'", "imagePullSpec", "not an image reference"},
		"image with an escape":        {`imagePullSpec: "a\e[2J"`, "imagePullSpec", `"a\x1b[2J"`},
		"no replicas":                 {"replicas: 0", "replicas", "managementState: Removed"},
		"too many replicas":           {"replicas: 21", "replicas", "from 1 to 20"},
		"negative log level":          {"logging: {level: -1}", "logging.level", "from 0 to 100"},
		"huge log level":              {"logging: {level: 101}", "logging.level", "from 0 to 100"},
		"vmodule without a level":     {"logging: {vmodule: schedule_one}", "logging.vmodule", "pattern=level"},
		"a gate that picks the lease": {"featureGates: {CoordinatedLeaderElection: true}", "featureGates[CoordinatedLeaderElection]", "stock scheduler's lease"},
		"two gates in one name":       {"featureGates: {'A=true,B': true}", "featureGates[A=true,B]", "letters and digits"},
		"too many Secrets":            {"secretMounts: [" + strings.Repeat("a,", 17) + "]", "secretMounts", "at most 16"},
		"Secret named like a path":    {"secretMounts: [a, ../b]", "secretMounts[1]", "not valid"},
		"Secret listed twice":         {"secretMounts: [a, b, a]", "secretMounts[2]", "listed twice"},
		"nameless pull secret":        {"imagePullSecrets: [{}]", "imagePullSecrets[0].name", "not valid"},
		"bad selector key":            {"nodeSelector: {'a b': c}", "nodeSelector[a b]", `"a b" is not valid`},
		"bad selector value":          {"nodeSelector: {a: 'b c'}", "nodeSelector[a]", `"b c" is not valid`},
		"unknown operator":            {"tolerations: [{key: a, operator: Equals}]", "tolerations[0].operator", "did you mean Equal?"},
		"unknown effect":              {"tolerations: [{key: a, effect: NoSchedul}]", "tolerations[0].effect", "did you mean NoSchedule?"},
		"bad toleration key":          {"tolerations: [{key: a}, {key: 'a b'}]", "tolerations[1]", "not valid"},
		"no key without Exists":       {"tolerations: [{effect: NoSchedule}]", "tolerations[0].operator", "must be Exists"},
		"a value with Exists":         {"tolerations: [{key: a, operator: Exists, value: b}]", "tolerations[0].value", "must be empty"},
		"seconds without NoExecute":   {"tolerations: [{key: a, tolerationSeconds: 5}]", "tolerations[0].effect", "must be NoExecute"},
		"a resource claim":            {"resources: {claims: [{name: a}]}", "resources.claims", "cannot have resource claims"},
		"negative request":            {"resources: {requests: {cpu: -1}}", "resources.requests[cpu]", "negative"},
		"unknown resource":            {"resources: {limits: {memroy: 1Gi}}", "resources.limits[memroy]", "did you mean memory?"},
		"request over its limit":      {"resources: {requests: {cpu: 2}, limits: {cpu: 1}}", "resources.requests[cpu]", "more than the limit of 1"},
		"a mistake in the override":   {"kubeSchedulerConfig: {paralelism: 4}", "kubeSchedulerConfig.paralelism", "did you mean parallelism?"},
	} {
		t.Run(name, func(t *testing.T) {
			revision, problems := Compile(configWith(t, test.spec), Offline(nil))
			if diff := cmp.Diff([]string{"spec." + test.path}, paths(problems.Errors)); diff != "" {
				t.Fatalf("paths (-want +got):\n%s", diff)
			}
			if message := problems.Errors[0].Message; !strings.Contains(message, test.says) {
				t.Errorf("%q does not say %q", message, test.says)
			}
			if revision != nil {
				t.Error("a refused spec has a revision")
			}
		})
	}
}

func TestCompileListsProblems(t *testing.T) {
	for name, test := range map[string]struct {
		name, spec       string
		errors, warnings []string
	}{
		"the longest name passes":        {name: strings.Repeat("a", 53)},
		"a longer name is refused":       {name: strings.Repeat("a", 54), errors: []string{"metadata.name"}},
		"a name with a dot is refused":   {name: "a.b", errors: []string{"metadata.name"}},
		"a secondary cannot take over":   {name: "batch", spec: "takeover: IfAlone", warnings: []string{"spec.takeover"}},
		"a missing Secret has its index": {name: "batch", spec: "secretMounts: [tls, absent]", errors: []string{"spec.secretMounts[1]"}},
		"all problems are listed at once": {
			name: "batch", spec: "{version: x, replicas: 0, kubeSchedulerConfig: {parallelism: -1}, secretMounts: [absent]}",
			errors: []string{"spec.version", "spec.replicas", "spec.kubeSchedulerConfig.parallelism", "spec.secretMounts[0]"},
		},
		"values at their limits pass": {name: "cluster", spec: `
takeover: IfAlone
replicas: 20
imagePullSpec: example.com:5000/a/b:v1@sha256:0123abcd
logging: {level: 100, vmodule: "schedule_one=4,preemption*=5"}
nodeSelector: {node-role.kubernetes.io/infra: ""}
tolerations: [{operator: Exists}, {key: a, value: b, effect: NoExecute, tolerationSeconds: 0}]
resources: {requests: {cpu: 1}, limits: {cpu: 1000m, hugepages-2Mi: 2Mi, example.com/dongle: 1}}`},
	} {
		t.Run(name, func(t *testing.T) {
			config := configWith(t, test.spec)
			config.Name = test.name
			_, problems := Compile(config, clusterWith(secrets{"tls": "one"}))
			if diff := cmp.Diff([][]string{test.errors, test.warnings}, [][]string{paths(problems.Errors), paths(problems.Warnings)}); diff != "" {
				t.Errorf("errors and warnings (-want +got):\n%s", diff)
			}
		})
	}
}
