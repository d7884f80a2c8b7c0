package preview_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
)

// extender serves a filter that keeps, drops or does not know a pod by its owner. It fails the test if it is asked to bind.
func extender(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var args extenderv1.ExtenderArgs
		if err := json.NewDecoder(r.Body).Decode(&args); err != nil || r.URL.Path != "/filter" || !strings.Contains(args.Pod.Name, "-rehearsal-") {
			t.Errorf("the extender was asked for %s: %v", r.URL.Path, err)
			return
		}
		result := extenderv1.ExtenderFilterResult{Nodes: args.Nodes}
		switch args.Pod.OwnerReferences[0].Name {
		case "dropped":
			result.Nodes.Items = nil
		case "slow":
			time.Sleep(700 * time.Millisecond) // This is the extender's work, not a wait.
		case "unknown":
			result.Error = "pod not found"
		}
		_ = json.NewEncoder(w).Encode(result)
	}))
	t.Cleanup(server.Close)
	return fmt.Sprintf("{kubeSchedulerConfig: {extenders: [{urlPrefix: %q, filterVerb: filter, bindVerb: bind}]}}", server.URL)
}

// chain has pods of one workload, each of which needs the next beside it.
func chain(length int) (pods []string) {
	for i := range length {
		affinity := fmt.Sprintf("affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: pool, labelSelector: {matchLabels: {app: link%d}}}]}}", min(i+1, length-1))
		pods = append(pods, strings.Replace(pod(fmt.Sprintf("chain-%03d", i), "a", "0", affinity), "{app: a}", fmt.Sprintf("{app: link%d}", i), 1))
	}
	return pods
}

func TestAConfigThatMisplacesPodsIsNotHarmfulAgainstItself(t *testing.T) {
	const idle = "{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: idle-%d}, spec: {replicas: 0, selector: {matchLabels: {app: idle}}, template: {metadata: {labels: {app: idle}}, " +
		"spec: {containers: [{name: c, image: example.com/app, resources: {requests: {cpu: 3, example.com/device: 1}}}]}}}}"
	objects := []string{node("b", ""), "{apiVersion: v1, kind: Node, metadata: {name: small}, status: {allocatable: {cpu: 1, memory: 1Gi, pods: 110, example.com/device: 4}}}"}
	for i := range 12 {
		objects = append(objects, fmt.Sprintf(idle, i))
	}
	lenient := edit(t, "{kubeSchedulerConfig: {profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {ignoredResources: [example.com/device]}}]}]}}")
	if report, code := preview(t, write(t, "cluster.yaml", objects...), lenient, "--against", lenient); code != 0 {
		t.Errorf("the exit code is %d: %+v", code, report.Candidates[0])
	}
}

func TestEachKindOfPodIsRehearsedOrReported(t *testing.T) {
	const (
		volume = "{apiVersion: v1, kind: PersistentVolume, metadata: {name: pv}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], local: {path: /a}, " +
			"nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [b]}]}]}}}}"
		bound = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}, spec: {volumeName: pv}, status: {phase: Bound}}"
		uses  = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"
		idle  = "{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: idle-%d, annotations: {deployment.kubernetes.io/revision: '%[1]d'}, " +
			"ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: idle, uid: u, controller: true}]}, spec: {replicas: 0, selector: {matchLabels: {app: idle}}, " +
			"template: {metadata: {labels: {app: idle}}, spec: {nodeSelector: {pool: %s}, containers: [{name: c, image: example.com/app}]}}}}"
		twoProfiles = "{kubeSchedulerConfig: {profiles: [{schedulerName: default-scheduler}, {schedulerName: batch%s}]}}"
	)
	const (
		set = "{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {%s, selector: {matchLabels: {app: s}}, " +
			"template: {metadata: {labels: {app: s}, %s}, spec: {containers: [{name: c, image: example.com/app}], %s}}}}"
		tainted = "{apiVersion: v1, kind: Node, metadata: {name: large}, spec: {taints: [{key: reserved, effect: NoSchedule}]}, status: {allocatable: {cpu: 64, memory: 1Ti, pods: 110}}}"
		lenient = "{kubeSchedulerConfig: {profiles: [{plugins: {multiPoint: {disabled: [{name: TaintToleration}]}}}]}}"
		spread  = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: pool, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: a}}}]"
	)
	nowhere := "{kubeSchedulerConfig: {profiles: [{pluginConfig: [" + addedAffinity("{key: pool, operator: In, values: [typo]}") + "]}]}}"
	onlyA := "pluginConfig: [" + addedAffinity("{key: pool, operator: In, values: [a]}") + "]"
	keepToA := "{kubeSchedulerConfig: {profiles: [{" + onlyA + "}]}}"
	ofProfiles := []string{pod("web-1", "b", "1", "nodeSelector: {pool: b}"), pod("job-1", "b", "1", "nodeSelector: {pool: b}, schedulerName: batch")}
	for name, test := range map[string]struct {
		objects       []string
		against, spec string
		want          []string
	}{
		"a bound claim is rehearsed": {
			objects: []string{volume, fmt.Sprintf(bound, "data"), pod("db-1", "b", "1", uses)}, spec: keepToA, want: []string{"Harmful", "default/ReplicaSet/db Unschedulable"},
		},
		"a claim that nothing will bind is no finding": {
			objects: []string{"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}", pod("db-1", "", "1", uses)}, spec: keepToA, want: []string{"Safe"},
		},
		"a claim that the snapshot lacks is not covered": {objects: []string{pod("db-1", "b", "1", uses)}, spec: keepToA, want: []string{"Inconclusive", "default/ReplicaSet/db not covered"}},
		"an edit to scoring needs no full coverage": {
			objects: []string{pod("db-1", "b", "1", uses)}, spec: "{preset: HighNodeUtilization}", want: []string{"Safe", "default/ReplicaSet/db not covered"},
		},
		"a pod on a node that the snapshot lacks is a doubt": {objects: []string{pod("web-1", "a", "1", ""), pod("web-2", "c", "1", "")}, spec: keepToA, want: []string{"Inconclusive"}},
		"a controller whose pods the snapshot lacks is a doubt": {
			objects: []string{pod("web-1", "a", "1", ""), fmt.Sprintf(set, "ReplicaSet", "gone", "replicas: 2", "", "")}, spec: keepToA, want: []string{"Inconclusive"},
		},
		"a controller that the snapshot lacks is rebuilt from its pods": {
			objects: []string{pod("web-1", "a", "1", ""), pod("web-2", "a", "1", ""), pod("other-1", "b", "4", "schedulerName: other")},
			spec: "{kubeSchedulerConfig: {profiles: [{pluginConfig: [{name: PodTopologySpread, args: {defaultingType: List, defaultConstraints: " +
				"[{maxSkew: 1, topologyKey: pool, whenUnsatisfiable: DoNotSchedule}]}}]}]}}",
			want: []string{"Harmful", "default/ReplicaSet/web Unschedulable on scale-up"},
		},
		"an extender that takes long is a finding": {objects: []string{pod("slow-1", "a", "1", "")}, spec: extender(t), want: []string{"Harmful", "default/ReplicaSet/slow TooSlow"}},
		"a ResourceClaim without any DeviceClass is not covered": {
			objects: []string{pod("ml-1", "b", "1", "resourceClaims: [{name: gpu, resourceClaimName: gpu}]")}, spec: keepToA, want: []string{"Inconclusive", "default/ReplicaSet/ml not covered"},
		},
		"an extender's filter is called, and never its bind": {
			objects: []string{pod("kept-1", "a", "1", ""), pod("dropped-1", "a", "1", ""), pod("unknown-1", "a", "1", "")},
			spec:    extender(t), want: []string{"Harmful", "default/ReplicaSet/dropped Unschedulable", "default/ReplicaSet/unknown not covered"},
		},
		"each profile gets its own pods": {
			objects: ofProfiles, against: fmt.Sprintf(twoProfiles, ""), spec: fmt.Sprintf(twoProfiles, ", "+onlyA), want: []string{"Harmful", "default/ReplicaSet/job Unschedulable"},
		},
		"a renamed profile strands its pods": {
			objects: ofProfiles, against: fmt.Sprintf(twoProfiles, ""), spec: fmt.Sprintf(twoProfiles, "2"), want: []string{"Harmful", "default/ReplicaSet/job Unschedulable"},
		},
		"another scheduler's pods stay":                {objects: []string{ofProfiles[1], pod("web-1", "a", "1", "")}, spec: keepToA, want: []string{"Safe"}},
		"another scheduler's pods alone prove nothing": {objects: ofProfiles[1:], spec: "{preset: HighNodeUtilization}", want: []string{"Inconclusive"}},
		"a pod that nobody can place is no finding":    {objects: []string{pod("huge-1", "", "100", "")}, spec: keepToA, want: []string{"Safe"}},
		"what the baseline does too is no finding":     {objects: ofProfiles[:1], against: keepToA, spec: keepToA, want: []string{"Safe"}},
		"one more pod is tried":                        {objects: []string{pod("web-1", "a", "3", "")}, spec: keepToA, want: []string{"Harmful", "default/ReplicaSet/web Unschedulable on scale-up"}},
		"a workload without replicas is tried with its latest template": {
			objects: []string{fmt.Sprintf(idle, 9, "a"), fmt.Sprintf(idle, 10, "b")}, spec: keepToA, want: []string{"Harmful", "default/Deployment/idle Unschedulable on scale-up"},
		},
		"a workload that wants pods and has none is tried with its latest template": {
			objects: []string{fmt.Sprintf(idle, 9, "a"), strings.Replace(fmt.Sprintf(idle, 10, "b"), "replicas: 0", "replicas: 1", 1)},
			spec:    keepToA, want: []string{"Harmful", "default/Deployment/idle Unschedulable on scale-up"},
		},
		"a workload whose pods are all gated is tried": {
			objects: []string{pod("train-1", "", "1", "nodeSelector: {pool: b}, schedulingGates: [{name: example.com/queue}]")},
			spec:    keepToA, want: []string{"Harmful", "default/ReplicaSet/train Unschedulable on scale-up"},
		},
		"a StatefulSet without replicas is tried with its volumes": {
			objects: []string{volume, fmt.Sprintf(bound, "data-db-0"), fmt.Sprintf(set, "StatefulSet", "db", "replicas: 0, volumeClaimTemplates: [{metadata: {name: data}}]", "", "")},
			spec:    keepToA, want: []string{"Harmful", "default/StatefulSet/db Unschedulable on scale-up"},
		},
		"a template that says it is deleted hides no other workload": {
			objects: []string{fmt.Sprintf(idle, 1, "b"), fmt.Sprintf(set, "ReplicaSet", "odd", "replicas: 0", "deletionTimestamp: '2020-01-01T00:00:00Z'", "")},
			spec:    keepToA, want: []string{"Harmful", "default/Deployment/idle Unschedulable on scale-up"},
		},
		"pods that each wait for the next hide no other workload": {
			objects: append(chain(60), ofProfiles[0]), spec: keepToA, want: []string{"Harmful", "default/ReplicaSet/web Unschedulable"},
		},
		"a baseline that prefers an unsuitable node excuses no refusal": {
			objects: []string{tainted, pod("web-1", "a", "1", "")}, against: lenient, spec: nowhere, want: []string{"Harmful", "default/ReplicaSet/web Unschedulable"},
		},
		"a running pod that only an unsuitable node takes is not passed": {
			objects: []string{tainted, pod("web-1", "large", "8", "")}, against: lenient, spec: "{}", want: []string{"Inconclusive", "default/ReplicaSet/web not covered"},
		},
		"a baseline that prefers an unsuitable node is asked for the pod's own": {
			objects: []string{tainted, pod("db-1", "a", "1", "schedulerName: other"), pod("web-1", "b", "1", "affinity: {podAntiAffinity: "+
				"{requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: pool, labelSelector: {matchLabels: {app: a}}}]}}")},
			against: lenient, spec: nowhere, want: []string{"Harmful", "default/ReplicaSet/web Unschedulable"},
		},
		"a pod that must spread to an unsuitable node is no finding": {
			objects: []string{strings.Replace(tainted, "name: large", "name: large, labels: {pool: large}", 1), pod("web-1", "a", "1", spread), pod("web-2", "b", "1", spread)},
			against: lenient, spec: "{}", want: []string{"Inconclusive", "default/ReplicaSet/web not covered"},
		},
		"a StatefulSet without replicas is tried with a claim that has no volume yet": {
			objects: []string{diskClass, "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-db-0}, spec: {" + diskSpec + "}}", fmt.Sprintf(set, "StatefulSet", "db", "replicas: 0, volumeClaimTemplates: [{metadata: {name: data}}]", "", "")},
			spec:    nowhere, want: []string{"Harmful", "default/StatefulSet/db Unschedulable on scale-up"},
		},
		"a dropped profile strands pods that cannot be rehearsed": {
			objects: []string{pod("ml-1", "b", "1", "schedulerName: batch, resourceClaims: [{name: gpu, resourceClaimName: gpu}]")},
			against: fmt.Sprintf(twoProfiles, ""), spec: "{}", want: []string{"Harmful", "default/ReplicaSet/ml Unschedulable"},
		},
		"a dropped profile strands pods that have no room at the moment": {
			objects: []string{pod("job-1", "b", "100", "schedulerName: batch")}, against: fmt.Sprintf(twoProfiles, ""), spec: "{}", want: []string{"Harmful", "default/ReplicaSet/job Unschedulable"},
		},
		"a pod without a controller is judged": {
			objects: []string{"{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {nodeName: b, nodeSelector: {pool: b}, containers: [{name: c}]}}"},
			spec:    keepToA, want: []string{"Harmful", "default/Pod/p Unschedulable"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			args := []string{edit(t, test.spec)}
			if test.against != "" {
				args = append(args, "--against", edit(t, test.against))
			}
			report, code := preview(t, write(t, "cluster.yaml", append(test.objects, node("a", "pool: a"), node("b", "pool: b"))...), args...)
			if diff := cmp.Diff(test.want, report.Candidates[0].Summary()); diff != "" {
				t.Errorf("(-want +got):\n%s%+v", diff, report.Candidates[0])
			}
			if want := map[string]int{"Safe": 0, "Harmful": 1, "Inconclusive": 2}[test.want[0]]; code != want {
				t.Errorf("the exit code is %d, want %d", code, want)
			}
		})
	}
}

func TestWhatIf(t *testing.T) {
	const (
		replicas = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: more, namespace: shop}, spec: {replicas: %d, selector: {matchLabels: {app: more}}, " +
			"template: {metadata: {labels: {app: more}}, spec: {nodeSelector: {pool: extra}, containers: [{name: c, image: example.com/app, resources: {limits: {cpu: 950m}}}]}}}}"
	)
	extra := node("extra-1", "pool: extra")
	for name, test := range map[string]struct {
		args            []string
		code, displaced int
	}{
		"nodes can go":                  {args: []string{"--without-nodes", "kubernetes.io/hostname in (gen-01,gen-02)"}},
		"a pool that pods need cannot":  {args: []string{"--without-nodes", "pool=gpu"}, code: 1, displaced: 6},
		"a workload fits on a new node": {args: []string{"--add", write(t, "add.yaml", extra, fmt.Sprintf(replicas, 4))}},
		"a new node's DaemonSet pods take room too": {
			args: []string{"--add", write(t, "add.yaml", extra, strings.Replace(fmt.Sprintf(replicas, 4), "950m", "1", 1))}, code: 1, displaced: 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			report, code := preview(t, shop, append(test.args, edit(t, "{}"))...)
			verdict := []string{"Safe", "DoesNotFit"}[test.code]
			if got := report.Candidates[0]; code != test.code || got.Placement.DisplacedPods != test.displaced || got.Verdict != verdict {
				t.Errorf("got exit code %d, %d displaced pods and %q; want %d, %d and %s", code, got.Placement.DisplacedPods, got.Summary(), test.code, test.displaced, verdict)
			}
		})
	}
}
