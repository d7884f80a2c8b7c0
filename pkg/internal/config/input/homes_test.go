package input

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

const (
	bareFile = "kind: KubeSchedulerConfiguration\nparallelism: 8\n---\n"
	eight    = "kubeSchedulerConfig: {kind: KubeSchedulerConfiguration, parallelism: 8}"
	dense    = "--- {kind: ConfigMap, metadata: {name: m}, data: {c: 'profiles: [{schedulerName: dense}]'}}\n"
	kubeadm  = "apiVersion: kubeadm.k8s.io/v1beta3\nkind: ClusterConfiguration\n"

	kindWithGates = "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\nfeatureGates: {A: true}\n"
)

// homes give a config with a name and a spec, or else only say something.
var homes = map[string]struct{ file, name, spec, says string }{
	"Talos, with its image, flags and resources": {
		file: "machine: {}\ncluster: {scheduler: {image: 'registry.k8s.io/kube-scheduler:v1.34.1', config: {parallelism: 8}, " +
			"extraArgs: {feature-gates: 'A=true,B=false', v: 3, bind-address: 0.0.0.0}, resources: {requests: {cpu: 1}}}}",
		name: "cluster", spec: "{version: 1.34.1, kubeSchedulerConfig: {parallelism: 8}, featureGates: {A: true, B: false}, logging: {level: 3}, resources: {requests: {cpu: 1}}}",
	},
	"a Talos document names what is lost": {
		file: "apiVersion: v1alpha1\nkind: KubeSchedulerConfig\nimage: example.com/s:v1\nenv: {A: b}", name: "cluster", spec: "imagePullSpec: example.com/s:v1", says: "no place for env",
	},
	"a Talos patch": {file: "- {op: add, path: /cluster/scheduler/config, value: {parallelism: 8}}", name: "cluster", spec: "kubeSchedulerConfig: {parallelism: 8}"},
	"AKS": {
		file: "apiVersion: aks.azure.com/v1alpha1\nkind: SchedulerConfiguration\nspec: {rawConfig: 'parallelism: 8'}", name: "cluster", spec: "kubeSchedulerConfig: {parallelism: 8}",
	},
	"OpenShift's Scheduler": {
		file: "apiVersion: config.openshift.io/v1\nkind: Scheduler\nspec: {profile: NoScoring, mastersSchedulable: true, policy: {name: ''}}", name: "cluster", spec: "preset: NoScoring",
	},
	"a SecondaryScheduler is a secondary": {
		file: dense + "--- {apiVersion: operator.openshift.io/v1, kind: SecondaryScheduler, spec: {schedulerConfig: m, schedulerImage: example.com/s, logLevel: Debug}}",
		name: "dense", spec: "{imagePullSpec: example.com/s, logging: {level: 4}, kubeSchedulerConfig: {profiles: [{schedulerName: dense}]}}",
	},
	"a SecondaryScheduler names its missing ConfigMap": {
		file: "apiVersion: operator.openshift.io/v1\nkind: SecondaryScheduler\nspec: {schedulerConfig: m}", says: "only points to ConfigMap m",
	},
	"a Deployment gives its image to its ConfigMap's file": {
		file: dense + "--- {apiVersion: apps/v1, kind: Deployment, spec: {template: {spec: {volumes: [{name: v, configMap: {name: m}}], " +
			"containers: [{image: example.com/s, args: [--config, /etc/s/c, -v=2], volumeMounts: [{name: v, mountPath: /etc/s}]}]}}}}",
		name: "cluster", spec: "{imagePullSpec: example.com/s, logging: {level: 2}, kubeSchedulerConfig: {profiles: [{schedulerName: dense}]}}", says: "--name dense",
	},
	"kops with a misspelled kind": {
		file: bareFile + "apiVersion: kops.k8s.io/v1alpha2\nkind: cluster\nspec: {kubeScheduler: {burst: 300}}", name: "cluster",
		spec: "{kubeSchedulerConfig: {kind: KubeSchedulerConfiguration, parallelism: 8, clientConnection: {burst: 300}}}", says: "kops lays burst",
	},
	"kops lays its settings over the file": {
		file: bareFile + "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nspec: {kubeScheduler: {burst: 300, qps: '150', featureGates: {A: 'true'}}}", name: "cluster",
		spec: "{featureGates: {A: true}, kubeSchedulerConfig: {kind: KubeSchedulerConfiguration, parallelism: 8, clientConnection: {burst: 300, qps: 150}}}", says: "kops lays burst",
	},
	"kubeadm names the file on the host": {
		file: kubeadm + "scheduler: {extraArgs: {config: /in/s.yaml}, extraVolumes: [{mountPath: /in, hostPath: /out}]}", says: "/in/s.yaml, which is mounted from /out/s.yaml",
	},
	"kubeadm gives its flags to the file": {
		file: bareFile + kubeadm + "scheduler: {extraArgs: {config: /s.yaml, v: '4'}}", name: "cluster", spec: "{logging: {level: 4}, " + eight + "}",
	},
	"kubeadm's flags alone are a config": {
		file: kubeadm + "scheduler: {extraArgs: [{name: kube-api-qps, value: '99'}]}", name: "cluster", spec: "kubeSchedulerConfig: {clientConnection: {qps: 99}}",
	},
	"kind names the file outside the node": {
		file: "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\nnodes: [{extraMounts: [{containerPath: /s.yaml, hostPath: ./mine.yaml}], " +
			"kubeadmConfigPatches: ['scheduler: {extraArgs: {config: /s.yaml}}']}]", says: "mounted from mine.yaml",
	},
	"kind gives its gates to the scheduler": {file: kindWithGates, name: "cluster", spec: "featureGates: {A: true}"},
	"kind's gates stand beside a patch": {
		file: kindWithGates + "kubeadmConfigPatches: ['scheduler: {extraArgs: {v: 3}}']", name: "cluster", spec: "{featureGates: {A: true}, logging: {level: 3}}",
	},
	"a patch's gates replace kind's": {
		file: kindWithGates + "kubeadmConfigPatches: ['scheduler: {extraArgs: {feature-gates: B=false}}']", name: "cluster", spec: "featureGates: {B: false}",
	},
	"OpenShift's profile in a config points to preset": {
		file: header + "metadata: {name: cluster}\nspec: {profile: NoScoring}", name: "cluster", spec: "{}", says: "did you mean preset?",
	},
	"k3s names the file":          {file: "token: x\nkube-scheduler-arg: [config=/etc/rancher/s.yaml]", says: "in /etc/rancher/s.yaml"},
	"RKE2 names the file":         {file: "kube-scheduler-arg+: --config=/s.yaml", says: "in /s.yaml"},
	"a static pod names the file": {file: "kind: Pod\nspec: {containers: [{command: [kube-scheduler, --config=/s.yaml]}]}", says: "in /s.yaml"},
}

func TestHomesKeepTheirMeaning(t *testing.T) {
	for name, home := range homes {
		t.Run(name, func(t *testing.T) {
			contents := Read(t.Context(), []string{Stdin}, strings.NewReader(home.file), Options{})
			var said, got, want []string
			for _, failure := range contents.Failures {
				said = append(said, failure.Err.Error())
			}
			for _, config := range contents.Configs {
				got = append(got, config.Object.Name, encode(t, config.Object.Spec))
				for _, problem := range append(config.Errors, config.Warnings...) {
					said = append(said, problem.String())
				}
			}
			if home.name != "" {
				var spec v1alpha1.KubeSchedulerOperatorConfigSpec
				if err := yaml.UnmarshalStrict([]byte(home.spec), &spec); err != nil {
					t.Fatal(err)
				}
				want = []string{home.name, encode(t, spec)}
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if text := strings.Join(said, "\n"); !strings.Contains(text, home.says) || home.says == "" && text != "" {
				t.Errorf("it says %q, want %q", text, home.says)
			}
		})
	}
}

func encode(t *testing.T, spec v1alpha1.KubeSchedulerOperatorConfigSpec) string {
	t.Helper()
	text, err := json.Marshal(spec)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestAFolderIsOneInputAmongOtherToolsFiles(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"a/config.YML":      config,
		"b/configmap.yaml":  dense,
		"b/secondary.json":  `{"apiVersion": "operator.openshift.io/v1", "kind": "SecondaryScheduler", "spec": {"schedulerConfig": "m"}}`,
		"b/broken.yaml":     header + "spec: [",
		"chart/values.yaml": "replicas: 3",
		"chart/pod.yaml":    "name: {{ .Values.name }}",
		"README.md":         config,
		".git/old.yaml":     config,
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	contents := Read(t.Context(), []string{dir}, nil, Options{})
	var got []string
	for _, c := range contents.Configs {
		got = append(got, fmt.Sprintf("%s is %s", filepath.Base(c.File), c.Object.Name))
	}
	for _, failure := range contents.Failures {
		got = append(got, filepath.Base(failure.File)+" fails")
	}
	if diff := cmp.Diff([]string{"config.YML is a", "configmap.yaml is dense", "broken.yaml fails"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
