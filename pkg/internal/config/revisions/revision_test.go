package revisions

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

func TestWhatMakesANewRevision(t *testing.T) {
	for name, test := range map[string]struct {
		before, after string
		changes       bool
	}{
		"replicas":                 {after: "replicas: 5"},
		"the rehearsal policy":     {after: "rehearsalPolicy: Warn"},
		"the rollout policy":       {after: "rolloutPolicy: Unverified"},
		"takeover":                 {after: "takeover: IfAlone"},
		"the pending pods API":     {after: "pendingWorkloadsAPI: Enabled"},
		"spelling out defaults":    {after: "{managementState: Managed, preset: LowNodeUtilization, imagePullPolicy: IfNotPresent, kubeSchedulerConfig: {}, resources: {}}"},
		"pinning the same version": {after: "version: 1.34.3"},
		"the order of mounts":      {before: "secretMounts: [a, b]", after: "secretMounts: [b, a]"},
		"a quantity's spelling":    {before: "resources: {requests: {cpu: 0.5}}", after: "resources: {requests: {cpu: 500m}}"},

		"the preset":           {after: "preset: NoScoring", changes: true},
		"the override":         {after: "kubeSchedulerConfig: {parallelism: 4}", changes: true},
		"the image":            {after: "imagePullSpec: example.com/a", changes: true},
		"the version":          {after: "version: 1.34.2", changes: true},
		"the pull policy":      {after: "imagePullPolicy: Always", changes: true},
		"a pull secret":        {after: "imagePullSecrets: [{name: a}]", changes: true},
		"the log level":        {after: "logging: {level: 4}", changes: true},
		"vmodule":              {after: "logging: {vmodule: a=1}", changes: true},
		"a feature gate":       {after: "featureGates: {ContextualLogging: false}", changes: true},
		"the node selector":    {after: "nodeSelector: {a: b}", changes: true},
		"a toleration":         {after: "tolerations: [{key: a}]", changes: true},
		"a limit":              {after: "resources: {limits: {memory: 1Gi}}", changes: true},
		"another Secret":       {before: "secretMounts: [a]", after: "secretMounts: [b]", changes: true},
		"a reason to redeploy": {after: "forceRedeploymentReason: a", changes: true},
		"yet another reason":   {before: "forceRedeploymentReason: a", after: "forceRedeploymentReason: b", changes: true},
	} {
		t.Run(name, func(t *testing.T) {
			env := clusterWith(secrets{"a": "same", "b": "same"})
			before, after := mustCompile(t, configWith(t, test.before), env), mustCompile(t, configWith(t, test.after), env)
			if changed := before.ID != after.ID; changed != test.changes {
				t.Errorf("the ID changed: %t, want %t", changed, test.changes)
			}
		})
	}
}

func TestKeyOrderMakesNoNewRevision(t *testing.T) {
	id := func(override string) string {
		config := configWith(t, "")
		config.Spec.KubeSchedulerConfig.Raw = []byte(override) // Reading it as YAML would sort the keys.
		return mustCompile(t, config, Offline(nil)).ID
	}
	one := id(`{"parallelism":4,"clientConnection":{"qps":60,"burst":90}}`)
	other := id(`{"clientConnection": {"burst": 90, "qps": 60}, "parallelism": 4}`)
	if one != other {
		t.Errorf("got revisions %s and %s", one, other)
	}
}

func TestOnlyAMountedSecretsContentMakesANewRevision(t *testing.T) {
	compile := func(s secrets) *Revision { return mustCompile(t, configWith(t, "secretMounts: [tls]"), clusterWith(s)) }
	first := compile(secrets{"tls": "private-key"})
	if compile(secrets{"tls": "renewed"}).ID == first.ID {
		t.Error("new content kept the ID")
	}
	if compile(secrets{"tls": "private-key", "other": "x"}).ID != first.ID {
		t.Error("a Secret that is not mounted changed the ID")
	}
}

func storedRevision(t *testing.T) *corev1.ConfigMap {
	t.Helper()
	data, err := os.ReadFile("testdata/revision-format-1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	configMap := &corev1.ConfigMap{}
	if err := yaml.UnmarshalStrict(data, configMap); err != nil {
		t.Fatal(err)
	}
	return configMap
}

// Clusters hold such ConfigMaps. If this fails, an upgraded operator has lost what it would roll back to.
func TestARevisionOfFormat1StillLoads(t *testing.T) {
	stored := storedRevision(t)
	revision, err := LoadRevision(stored)
	if err != nil {
		t.Fatal(err)
	}
	spec, err := revision.Spec()
	if err != nil {
		t.Fatal(err)
	}
	type facts struct {
		ID, Version, Image, Preset string
		Profiles                   []string
		RetryPeriod                time.Duration
		RunsWithItsSecret          bool
	}
	want := facts{"136fe15a8e", "1.34.3", "registry.k8s.io/kube-scheduler:v1.34.3", "HighNodeUtilization", []string{"default-scheduler"}, 3 * time.Second, true}
	got := facts{
		revision.ID, revision.Version, revision.Container().Image, string(spec.Preset), revision.Profiles, revision.RetryPeriod(),
		revision.WithSecrets("cluster", secrets{"tls": "one"}.get).Runnable(),
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(stored.Data, revision.Stored()); diff != "" {
		t.Errorf("storing it again would change it (-stored +new):\n%s", diff)
	}
}

func TestAnAlteredRevisionIsRefused(t *testing.T) {
	replace := func(key, from, to string) func(*corev1.ConfigMap) {
		return func(c *corev1.ConfigMap) { c.Data[key] = strings.ReplaceAll(c.Data[key], from, to) }
	}
	for name, test := range map[string]struct {
		alter func(*corev1.ConfigMap)
		says  string
	}{
		"an edited file":  {replace(ConfigKey, "MostAllocated", "LeastAllocated"), "no longer holds"},
		"an edited image": {replace(recordKey, "v1.34.3", "v1.34.4"), "no longer holds"},
		"another label":   {func(c *corev1.ConfigMap) { c.Labels[names.RevisionLabel] = "other" }, "no longer holds"},
		"a later format":  {replace(recordKey, `"format":1`, `"format":2`), "not of format 1"},
		"no container":    {replace(recordKey, `"containers"`, `"initContainers"`), "not of format 1"},
		"no data":         {func(c *corev1.ConfigMap) { c.Data = nil }, "reading revision.json"},
	} {
		t.Run(name, func(t *testing.T) {
			configMap := storedRevision(t)
			test.alter(configMap)
			_, err := LoadRevision(configMap)
			if err == nil || !strings.Contains(err.Error(), test.says) || !strings.Contains(err.Error(), configMap.Name) {
				t.Errorf("got %v, want an error that names the ConfigMap and says %q", err, test.says)
			}
		})
	}
}
