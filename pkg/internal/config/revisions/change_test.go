package revisions

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

func TestChangeNamesTheEdit(t *testing.T) {
	const extender = "kubeSchedulerConfig: {extenders: [{urlPrefix: 'http://user:%s@extender', filterVerb: filter}]}"
	for name, tc := range map[string]struct{ before, after, want string }{
		"fields that are set and removed": {
			"nodeSelector: {a: b}", "{preset: HighNodeUtilization, kubeSchedulerConfig: {percentageOfNodesToScore: 30}}",
			"nodeSelector removed; preset: HighNodeUtilization; kubeSchedulerConfig.percentageOfNodesToScore: 30",
		},
		"fields of no revision are left out": {"{}", "{replicas: 3, rolloutPolicy: Unverified, rehearsalPolicy: Warn, logging: {level: 4}}", "logging.level: 4"},
		"only fields of no revision":         {"{}", "replicas: 3", "no change"},
		"a removed override is spelled out":  {"kubeSchedulerConfig: {parallelism: 8}", "{}", "kubeSchedulerConfig.parallelism removed"},
		"a plugin goes by its name": {
			"{}", "kubeSchedulerConfig: {profiles: [{schedulerName: default-scheduler, plugins: {score: {disabled: [{name: ImageLocality}]}}}]}",
			"kubeSchedulerConfig.profiles[default-scheduler].plugins.score.disabled[ImageLocality] added",
		},
		"a mount goes by its name":          {"secretMounts: [a]", "secretMounts: [b, a]", "secretMounts[b] added"},
		"an extender's URL is not shown":    {fmt.Sprintf(extender, "old"), fmt.Sprintf(extender, "new"), "kubeSchedulerConfig.extenders changed"},
		"a pinned version is named once":    {"{}", "version: 1.33.1", "version: 1.33.1"},
		"control characters become spaces":  {"{}", `forceRedeploymentReason: "a\e[2J\nb\u202e"`, "forceRedeploymentReason: a [2J b "},
		"a long value is cut between runes": {"{}", "forceRedeploymentReason: " + strings.Repeat("é", 300), "forceRedeploymentReason: " + strings.Repeat("é", 172) + "..."},
		"a custom plugin's text is not shown": {
			"imagePullSpec: custom", "{imagePullSpec: custom, kubeSchedulerConfig: {profiles: [{pluginConfig: [{name: Vault, args: {token: hunter2}}]}]}}",
			"kubeSchedulerConfig.profiles.pluginConfig[Vault].args.token added",
		},
	} {
		t.Run(name, func(t *testing.T) {
			env := clusterAt("v1.34.3")
			if got := Change(mustCompile(t, configWith(t, tc.before), env), mustCompile(t, configWith(t, tc.after), env)); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestChangeNamesWhatLiesOutsideTheSpec(t *testing.T) {
	for want, alter := range map[string]func(*Environment){
		"scheduler version 1.35.0, was 1.34.3": func(e *Environment) { e.APIServerVersion = clusterAt("v1.35.0").APIServerVersion },
		"image mirror/scheduler:v1.34.3":       func(e *Environment) { e.Repository = "mirror/scheduler" },
		"content of Secret ca":                 func(e *Environment) { e.Secret = secrets{"ca": "new"}.get },
		"the cluster's feature gates":          func(e *Environment) { e.FeatureGates = map[string]bool{"A": true} },
		"the cluster's TLS settings":           func(e *Environment) { e.TLSMinVersion = "VersionTLS13" },
		"the operator's pull secrets":          func(e *Environment) { e.ImagePullSecrets = []string{"pull"} },
		"the operator's pod template":          func(e *Environment) { e.AssignsUID = true },

		"the scheduler's defaults, from the cluster's settings or the operator": func(e *Environment) { e.PrimaryPreset = v1alpha1.PresetNoScoring },
	} {
		config, env := configWith(t, "secretMounts: [ca]"), clusterWith(secrets{"ca": "old"})
		before := mustCompile(t, config, env)
		alter(&env)
		if got := Change(before, mustCompile(t, config, env)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestChangeOfAFirstRevisionCountsWhatDoesNotFit(t *testing.T) {
	config := configWith(t, "nodeSelector: {}")
	for i := range 30 {
		config.Spec.NodeSelector[fmt.Sprintf("key%02d", i)] = "v"
	}
	got := Change(nil, mustCompile(t, config, Offline(nil)))
	if !strings.HasPrefix(got, "first revision; nodeSelector.key00: v; ") || !strings.HasSuffix(got, "; and 23 more") || utf8.RuneCountInString(got) > maxChangeLength {
		t.Errorf("got %q", got)
	}
}
