package preview_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/yaml"
)

type explanation struct {
	Outcome, Choice string
	Groups          []struct{ Nodes, Obstacles []string }
	Changes         []struct {
		Steps []string
		Patch json.RawMessage
	}
	Scores []struct {
		Node    string
		Rank    int
		Total   int64
		Plugins map[string]int64
	}
}

const gpuNode = "{apiVersion: v1, kind: Node, metadata: {name: gpu, labels: {kubernetes.io/hostname: gpu}}, spec: {taints: [{key: example.com/gpu, value: 'yes', effect: NoSchedule}]}, " +
	"status: {allocatable: {cpu: 2, memory: 16Gi, pods: 110, nvidia.com/gpu: 2}}}"

func explainText(t *testing.T, objects []string, args ...string) string {
	t.Helper()
	result := run(t, append([]string{"explain", "--snapshot", write(t, "cluster.yaml", objects...), "--scheduler-binary", scheduler(t)}, args...)...)
	if result.ExitCode != 0 || result.Stderr != "" {
		t.Fatalf("exit code %d, and: %s", result.ExitCode, result.Stderr)
	}
	return result.Stdout
}

func explain(t *testing.T, objects []string, args ...string) (e explanation) {
	t.Helper()
	if err := json.Unmarshal([]byte(explainText(t, objects, append(args, "--output=json")...)), &e); err != nil {
		t.Fatal(err)
	}
	return e
}

func barePod(spec string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: new-0, labels: {app: a}}, spec: {" + spec + "}}"
}

func TestExplainNamesTheObstacleAndAChangeThatPlacesThePod(t *testing.T) {
	const (
		apart  = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: a}}}]}}"
		spread = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: a}}}]"
		within = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: " +
			"[{key: pool, operator: Exists}, {key: disk, operator: In, values: [ssd]}]}]}}}"
	)
	cluster := []string{node("a", "pool: a"), node("b", "pool: b"), gpuNode, pod("old-0", "a", "1500m", ""), pod("old-1", "b", "3", "")}
	for name, test := range map[string]struct {
		pod, node, obstacle string
		steps               []string
	}{
		"a GPU pod without a toleration": {
			barePod("containers: [{name: c, image: example.com/app, resources: {limits: {nvidia.com/gpu: 1}}}]"),
			"gpu", "the taint example.com/gpu=yes:NoSchedule", []string{"tolerate the taint example.com/gpu=yes:NoSchedule"},
		},
		"a pod that is too large": {
			pod("new-0", "", "8", ""), "b", "the pod requests 8, and a has 2500m free", []string{"lower the pod's request for cpu from 8 to 2500m"},
		},
		"a pod whose several containers are too large": {
			barePod("initContainers: [{name: i, image: example.com/app, resources: {requests: {cpu: 5}}}], containers: [" +
				"{name: c, image: example.com/app, resources: {requests: {cpu: 3}}}, {name: d, image: example.com/app, resources: {requests: {cpu: 3}}}]"),
			"a", "the pod requests 6", []string{"lower the pod's request for cpu from 6 to 2500m"},
		},
		"two obstacles on one node": {
			barePod("containers: [{name: c, image: example.com/app, resources: {limits: {nvidia.com/gpu: 4}}}]"),
			"gpu", "gpu has 2 free", []string{"tolerate the taint example.com/gpu=yes:NoSchedule", "lower the pod's request for nvidia.com/gpu from 4 to 2"},
		},
		"a selector that no node matches": {
			pod("new-0", "", "1", "nodeSelector: {pool: a, disk: ssd}"), "a", "no label disk=ssd", []string{"remove disk=ssd from the nodeSelector"},
		},
		"a node affinity that no node matches": {
			pod("new-0", "", "1", within), "a", "node affinity: disk In (ssd)", []string{"remove disk In (ssd) from the required node affinity"},
		},
		"anti-affinity behind another obstacle": {
			pod("new-0", "", "3", "nodeSelector: {pool: a}, "+apart), "b", "no label pool=a",
			[]string{"lower the pod's request for cpu from 3 to 2500m", "make the required pod anti-affinity a preference"},
		},
		"anti-affinity, in the scheduler's words": {
			pod("new-0", "", "1", "nodeSelector: {pool: a}, "+apart), "a", "the scheduler says: node(s) didn't match pod anti-affinity rules, because of pod default/old-0\n",
			[]string{"make the required pod anti-affinity a preference"},
		},
		"spreading, which a pinned copy would pass": {
			pod("new-0", "", "1", spread), "a", "topology spread constraints", []string{"set nodeTaintsPolicy: Honor in the spread constraints"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := explain(t, append(slices.Clone(cluster), test.pod), "pod/new-0")
			obstacles := ""
			for _, group := range got.Groups {
				if slices.Contains(group.Nodes, test.node) {
					obstacles += strings.Join(group.Obstacles, "\n") + "\n"
				}
			}
			if got.Outcome != "Refused" || !strings.Contains(obstacles, test.obstacle) || len(got.Changes) == 0 {
				t.Fatalf("want a refusal, %q for node %s, and a change; got %+v", test.obstacle, test.node, got)
			}
			if diff := cmp.Diff(test.steps, got.Changes[0].Steps); diff != "" {
				t.Errorf("the smallest change (-want +got):\n%s", diff)
			}
			original, err := yaml.YAMLToJSON([]byte(test.pod))
			if err != nil {
				t.Fatal(err)
			}
			for _, change := range got.Changes {
				changed, err := strategicpatch.StrategicMergePatch(original, change.Patch, corev1.Pod{})
				if err != nil {
					t.Fatal(err)
				}
				if after := explain(t, append(slices.Clone(cluster), string(changed)), "new-0"); after.Outcome != "FitsNow" {
					t.Errorf("after the patch %s, the pod does not fit: %+v", change.Patch, after)
				}
			}
		})
	}
}

func TestExplainSaysSoWhenThereIsNothingToChange(t *testing.T) {
	batch := edit(t, "{kubeSchedulerConfig: {profiles: [{schedulerName: default-scheduler}, {schedulerName: batch, pluginConfig: ["+addedAffinity("{key: pool, operator: In, values: [b]}")+"]}]}}")
	for name, test := range map[string]struct {
		pod, want string
		args      []string
	}{
		"it fits now":             {pod: pod("new-0", "", "1", ""), want: "would fit now"},
		"its own profile decides": {pod: pod("new-0", "", "1", "schedulerName: batch"), args: []string{"--against", batch}, want: "chooses b."},
		"nobody has its profile":  {pod: pod("new-0", "", "1", "schedulerName: batch"), want: "no known scheduler provides its schedulerName, batch"},
		"it is gated":             {pod: pod("new-0", "", "1", "schedulingGates: [{name: example.com/quota}]"), want: "gates are removed: example.com/quota"},
		"its claim is missing":    {pod: pod("new-0", "", "1", "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"), want: "PersistentVolumeClaim data"},
		"no node has a GPU":       {pod: barePod("containers: [{name: c, image: example.com/app, resources: {limits: {nvidia.com/gpu: 1}}}]"), want: "No change"},
		"only its own node fits":  {pod: pod("new-0", "a", "4", "nodeSelector: {pool: a}"), want: "the only node that fits"},
		"its node has changed":    {pod: pod("new-0", "a", "1", "nodeSelector: {pool: b}"), want: "would not take it again:\n  - no label pool=b"},
		"nothing is scored":       {pod: pod("new-0", "a", "1", ""), args: []string{"--against", edit(t, "{preset: NoScoring}")}, want: "logged no scores"},
		"a selector stays text":   {pod: pod("new-0", "", "1", `nodeSelector: {pool: "\e[2J\n"}`), want: `no label pool=\x1b[2J\n,`},
	} {
		t.Run(name, func(t *testing.T) {
			out := explainText(t, []string{node("a", "pool: a"), node("b", "pool: b"), test.pod}, append(test.args, "new-0")...)
			if !strings.Contains(out, test.want) || strings.Contains(out, "\x1b") {
				t.Errorf("want %q in:\n%s", test.want, out)
			}
		})
	}
}

func TestExplainLeadsWithTheCauseAndTheUsualFix(t *testing.T) {
	const (
		zone  = "topology.kubernetes.io/zone"
		port  = "{name: c, image: example.com/app, ports: [{containerPort: 80, hostPort: 80}]}"
		apart = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/os, labelSelector: {matchLabels: {app: a}}}]}}"
		onA   = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [a]}]}]}}}"
		data  = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {volumeName: disk}, status: {phase: Bound}}\n---\n" +
			"{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: " +
			"[{key: " + zone + ", operator: In, values: [two]}]}]}}}}"
		class = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: agents}, value: 1000}"
	)
	revision := func(name, hash, on string) string {
		return strings.Replace(pod(name, on, "3", ""), "{app: a}", "{app: a, pod-template-hash: "+hash+"}", 1)
	}
	holder := func(name, on, more string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {nodeName: %s, %s}}", name, on, more)
	}
	daemon := strings.Replace(pod("logs-0", "", "2", onA), "ReplicaSet", "DaemonSet", 1)
	recorded := strings.TrimSuffix(pod("new-0", "", "1", ""), "}") + ", status: {conditions: [{type: PodScheduled, status: 'False', message: '0/3 nodes are available: 3 Rack is hot.'}]}}"
	for name, test := range map[string]struct {
		objects []string
		pod     string
		// first is in the first line, then is what follows it in order, and never is nowhere.
		first, never string
		then         []string
	}{
		"a database whose zone is full": {
			objects: []string{data, pod("full-0", "b", "3500m", ""), pod("db-0", "", "2", "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]")},
			pod:     "db-0", first: zone + " In (two); there, on b: too little cpu", never: "tolerate the taint",
			then: []string{"one more node like b, in pool b and zone two", "lower the pod's request"},
		},
		"a host port": {
			objects: []string{holder("lb-a", "a", "containers: ["+port+"]"), holder("lb-b", "b", "containers: ["+port+"]"), barePod("containers: [" + port + "]")},
			pod:     "new-0", first: "host port 80 is in use by pods default/lb-a, default/lb-b",
		},
		"an init container that is no sidecar holds no port": {
			objects: []string{
				holder("lb-a", "a", "containers: ["+port+"]"), barePod("nodeSelector: {pool: a}, containers: [" + port + "]"),
				holder("done", "a", "containers: [{name: d}], initContainers: ["+strings.Replace(port, "{", "{restartPolicy: OnFailure, ", 1)+"]"),
			},
			pod: "new-0", first: "in use by pod default/lb-a.",
		},
		"another pod's anti-affinity": {
			objects: []string{holder("loner", "a", "containers: [{name: c}], "+apart), pod("new-0", "", "1", "")}, pod: "new-0", first: "because of pod default/loner",
		},
		"a DaemonSet on a full node": {
			objects: []string{pod("full-0", "a", "3", ""), daemon}, pod: "logs-0", first: "on a: too little cpu", never: "one more node",
			then: []string{"priority class system-node-critical, with which it preempts pod default/full-0", "lower the pod's request"},
		},
		"a DaemonSet takes the lowest class that helps": {
			objects: []string{class, pod("full-0", "a", "3", ""), daemon}, pod: "logs-0", then: []string{"priorityClassName: agents"},
		},
		"a surge pod": {
			objects: []string{revision("web-old-0", "old", "a"), revision("web-old-1", "old", "b"), revision("web-new-0", "new", "")},
			pod:     "web-new-0", first: "too little cpu", then: []string{"remove an old pod first", "into default/Deployment/web:", "maxUnavailable: 1", "one more node"},
		},
		"one more replica is no surge pod": {
			objects: []string{revision("web-old-0", "old", "a"), revision("web-old-1", "old", "b"), revision("web-old-2", "old", "")},
			pod:     "web-old-2", then: []string{"one more node"}, never: "maxUnavailable",
		},
		"the copy disagrees with the pod": {objects: []string{recorded}, pod: "new-0", first: "would fit now", then: []string{"3 Rack is hot"}},
		"GKE's scheduler is the default one": {
			objects: []string{pod("old-0", "a", "2", "schedulerName: "+gke), pod("new-0", "", "1", "schedulerName: "+gke)},
			pod:     "new-0", first: "(assumed GKE packing) chooses a",
		},
	} {
		t.Run(name, func(t *testing.T) {
			const linux = "kubernetes.io/os: linux, "
			gpu := strings.Replace(gpuNode, "labels: {", "labels: {"+linux+zone+": two, ", 1)
			out := explainText(t, append(test.objects, node("a", linux+"pool: a, "+zone+": one"), node("b", linux+"pool: b, "+zone+": two"), gpu), test.pod)
			first, rest, _ := strings.Cut(out, "\n")
			found := strings.Contains(first, test.first)
			for i := 0; found && i < len(test.then); i++ {
				_, rest, found = strings.Cut(rest, test.then[i])
			}
			if !found || test.never != "" && strings.Contains(out, test.never) {
				t.Errorf("want %q, then %q, and never %q in:\n%s", test.first, test.then, test.never, out)
			}
		})
	}
}

func TestExplainDoesNotHoldMinDomainsAgainstAPodsOwnNode(t *testing.T) {
	const spread = "topologySpreadConstraints: [{maxSkew: 1, minDomains: 2, topologyKey: pool, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: a}}}]"
	objects := []string{node("a", "pool: a"), node("b", "pool: b")}
	for i, on := range []string{"a", "b", "a", "b"} {
		objects = append(objects, pod(fmt.Sprint("web-", i), on, "1", spread))
	}
	if out := explainText(t, objects, "web-1"); !strings.Contains(out, "would choose b") || strings.Contains(out, "would not take it again") {
		t.Errorf("node b would take the pod again, but:\n%s", out)
	}
}

func TestExplainGivesEachPluginsScore(t *testing.T) {
	// A scheduler scores only some of 250 nodes for one pod.
	for _, nodes := range []int{6, 250} {
		t.Run(fmt.Sprint(nodes, " nodes"), func(t *testing.T) {
			own := fmt.Sprintf("n%03d", nodes-1)
			cluster := []string{pod("other-0", own, "2", ""), pod("new-0", own, "1", "")}
			for i := range nodes {
				cluster = append(cluster, node(fmt.Sprintf("n%03d", i), "pool: a"))
			}
			got := explain(t, cluster, "new-0")
			if got.Outcome != "Placed" || len(got.Scores) < 4 {
				t.Fatalf("want the three best nodes and the pod's own, got %+v", got)
			}
			best, last := got.Scores[0], got.Scores[len(got.Scores)-1]
			if last.Node != own || last.Rank < 6 || best.Rank != 1 || got.Choice == own || last.Plugins["NodeResourcesFit"] >= best.Plugins["NodeResourcesFit"] {
				t.Errorf("the pod's own node is the fullest, and should be last: %+v", got)
			}
			for _, score := range got.Scores {
				sum := int64(0)
				for _, part := range score.Plugins {
					sum += part
				}
				if sum != score.Total || score.Plugins["TaintToleration"] != 300 {
					t.Errorf("the weighted scores should add up to the total: %+v", score)
				}
			}
		})
	}
}

func TestExplainNamesRollbackIfThePreviousRevisionPlacesThePod(t *testing.T) {
	for name, test := range map[string]struct{ before, now, profile string }{
		"an edit refuses it": {
			before: "{}", profile: "default-scheduler",
			now: "{kubeSchedulerConfig: {profiles: [{pluginConfig: [" + addedAffinity("{key: pool, operator: In, values: [b]}") + "]}]}}",
		},
		"an edit drops its profile": {
			before: "{kubeSchedulerConfig: {profiles: [{schedulerName: default-scheduler}, {schedulerName: batch}]}}", now: "{}", profile: "batch",
		},
	} {
		t.Run(name, func(t *testing.T) {
			objects := run(t, "render", edit(t, test.before)).Stdout
			id := regexp.MustCompile(`/revision: "?(\w+)`).FindStringSubmatch(objects)
			if id == nil {
				t.Fatalf("render printed no revision:\n%s", objects)
			}
			config := fmt.Sprintf("{apiVersion: kubescheduler.operator.openshift.io/v1alpha1, kind: KubeSchedulerOperatorConfig, metadata: {name: cluster}, spec: %s, "+
				"status: {currentRevision: new, requestedRevision: new, profiles: [default-scheduler], history: [{revision: %q, outcome: Confirmed}]}}", test.now, id[1])
			out := explainText(t, []string{objects, config, node("a", "pool: a"), pod("new-0", "", "1", "schedulerName: "+test.profile)}, "new-0")
			if !strings.Contains(out, "would place it on a") || !strings.Contains(out, "rollback --to "+id[1]) {
				t.Errorf("want the way back to revision %s in:\n%s", id[1], out)
			}
		})
	}
}

func TestExplainPointsToThePodsNamespace(t *testing.T) {
	result := run(t, "explain", "db-0", "--snapshot", shop, "--scheduler-binary", scheduler(t))
	if result.ExitCode != 1 || !strings.Contains(result.Stderr, "there is one in namespace data") {
		t.Errorf("exit code %d, and: %s", result.ExitCode, result.Stderr)
	}
}
