package simulation

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scenario"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scheduler"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/session"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// firstFit stands in for a scheduler: it takes the first node that has the CPU, and that it does not avoid.
type firstFit struct {
	*cluster.Cluster
	store *apiserver.Store
	avoid []string
	// asked are the pods that it was offered, and busiest the most pods that the cluster has had meanwhile.
	asked   []*corev1.Pod
	busiest int
}

func (f *firstFit) Describe() scheduler.Description {
	return scheduler.Description{
		Profiles: []string{corev1.DefaultSchedulerName}, Filtering: map[string]schedconfig.Filtering{corev1.DefaultSchedulerName: {Digest: fmt.Sprint(f.avoid)}},
	}
}

func (f *firstFit) Ask(_ context.Context, questions ...scheduler.Question) (answers []scheduler.Answer, err error) {
	taken, pods := map[*cluster.Node]int64{}, 0
	for _, n := range f.Nodes {
		pods += len(n.Pods)
	}
	for _, q := range questions {
		f.asked = append(f.asked, q.Pod)
		cpu := q.Pod.Spec.Containers[0].Resources.Requests.Cpu().MilliValue()
		i := slices.IndexFunc(f.Nodes, func(n *cluster.Node) bool { return !slices.Contains(f.avoid, n.Name) && n.Free("cpu")-taken[n] >= cpu })
		if i < 0 {
			answers = append(answers, scheduler.Answer{Message: "no room"})
			continue
		}
		bound := q.Pod.DeepCopy()
		suffix, _ := f.store.Identify()
		bound.Name, bound.Spec.NodeName, taken[f.Nodes[i]], pods = bound.Name+suffix, f.Nodes[i].Name, taken[f.Nodes[i]]+cpu, pods+1
		encoded, err := snapshot.Encode(bound)
		if err != nil {
			return nil, err
		}
		answers = append(answers, scheduler.Answer{Node: bound.Spec.NodeName, Bound: encoded, WouldProvision: true})
	}
	f.busiest = max(f.busiest, pods)
	return answers, nil
}

func load(t *testing.T, objects ...string) *firstFit {
	t.Helper()
	source, err := snapshot.Open(t.Context(), []string{"-"}, strings.NewReader("---\n"+strings.Join(objects, "\n---\n")))
	if err != nil {
		t.Fatal(err)
	}
	f := &firstFit{store: apiserver.NewStore(t.Context(), source)}
	if f.Cluster, err = cluster.Load(t.Context(), f.store, source, cluster.LoadOptions{}); err != nil {
		t.Fatal(err)
	}
	return f
}

func (f *firstFit) side() session.Side {
	return session.Side{Schedulers: []scheduler.Scheduler{f}, Assignments: f.Assignments(cluster.Edit{}, func(string) bool { return true })}
}

func (f *firstFit) run(t *testing.T, what scenario.Scenario) []session.Refusal {
	t.Helper()
	refusals, err := what.Run(t.Context(), &session.Session{Cluster: f.Cluster, Side: f.side()})
	if err != nil {
		t.Fatal(err)
	}
	return refusals
}

func node(name string, cpu int) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {zone: %[1]s}}, status: {allocatable: {cpu: %d, pods: 110}}}", name, cpu)
}

const oneCPU = "containers: [{name: c, resources: {requests: {cpu: 1}}}]"

// workload has a pod on each of the nodes. more is the inside of a YAML map, for the controller's spec.
func workload(kind, name, more, podSpec string, nodes ...string) string {
	const controller = "{apiVersion: apps/v1, kind: %s, metadata: {name: %s, ownerReferences: [%s]}, spec: {replicas: %d, selector: {matchLabels: {app: %s}}, " +
		"template: {metadata: {labels: {app: %[5]s}}, spec: {%s}}, %s}}"
	owner := func(kind, name string) string {
		return fmt.Sprintf("{apiVersion: apps/v1, kind: %s, name: %s, controller: true}", kind, name)
	}
	objects, podsOwner := []string{fmt.Sprintf(controller, kind, name, "", len(nodes), name, oneCPU, more)}, owner(kind, name)
	if kind == "Deployment" {
		objects, podsOwner = append(objects, fmt.Sprintf(controller, "ReplicaSet", name+"-1", podsOwner, len(nodes), name, oneCPU, "")), owner("ReplicaSet", name+"-1")
	}
	for i, on := range nodes {
		objects = append(objects, fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s-%d, labels: {app: %[1]s}, ownerReferences: [%[3]s]}, spec: {nodeName: %s, %s}}", name, i, podsOwner, on, podSpec))
	}
	return strings.Join(objects, "\n---\n")
}

func TestARolloutKeepsToItsStrategy(t *testing.T) {
	for strategy, want := range map[string]struct {
		cpus, busiest int
		stalls        bool
	}{
		"{}": {cpus: 9, busiest: 5},
		"{rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}}": {cpus: 9, busiest: 8},
		"{rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}":    {cpus: 4, busiest: 4},
		"{rollingUpdate: {maxSurge: 1, maxUnavailable: 1}}":    {cpus: 4, busiest: 4},
		"{rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}":    {cpus: 4, busiest: 4, stalls: true},
		"{type: Recreate}": {cpus: 9, busiest: 4},
	} {
		f := load(t, node("a", want.cpus), workload("Deployment", "web", "strategy: "+strategy, oneCPU, "a", "a", "a", "a"))
		w := f.Workloads[0]
		refusals := f.run(t, scenario.Restart{Workload: w})
		old := slices.ContainsFunc(w.Pods, func(p *cluster.Pod) bool { return p.Key().Name == p.Origin })
		if stalls := len(refusals) > 0; stalls != want.stalls || old != want.stalls || f.busiest != want.busiest || len(w.Pods) != 4 {
			t.Errorf("%s: it stalls: %t, with at most %d pods and %d in the end; want %+v", strategy, stalls, f.busiest, len(w.Pods), want)
		}
	}
}

func TestARevertUndoesAScenario(t *testing.T) {
	const class = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, provisioner: disk, volumeBindingMode: WaitForFirstConsumer}"
	f := load(t, node("a", 2), node("b", 9), class, workload("Deployment", "web", "", oneCPU, "b", "b", "b"),
		workload("StatefulSet", "db", "volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: disk}}]", oneCPU))
	state := func() (all []any) {
		for _, resource := range []schema.GroupVersionResource{snapshot.Pods, snapshot.Claims, snapshot.Volumes, snapshot.Nodes} {
			list, _ := f.store.List(resource)
			all = append(all, list.Objects)
		}
		return append(all, f.Placement())
	}
	before, revert := state(), f.Mark()
	f.run(t, scenario.Grow{Workload: f.Workloads[1], Pods: 2})
	f.run(t, scenario.Restart{Workload: f.Workloads[0]})
	f.RemoveNodes(f.Nodes[:1], f.Lose)
	f.run(t, scenario.Settle{})
	if volumes, _ := f.store.List(snapshot.Volumes); len(volumes.Objects) != 2 || len(f.Node("b").Pods) != 5 {
		t.Fatalf("the scenarios left %d volumes, and %d pods on node b", len(volumes.Objects), len(f.Node("b").Pods))
	}
	if revert(); cmp.Diff(before, state()) != "" || f.Find(types.NamespacedName{Namespace: "default", Name: "web-0"}) == nil {
		t.Errorf("after the revert (-before +after):\n%s", cmp.Diff(before, state()))
	}
}

func TestANewPodGetsWhatAdmissionAndWebhooksAdd(t *testing.T) {
	const (
		limits   = "{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, default: {memory: 1Gi}}]}}"
		priority = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: usual}, value: 7, globalDefault: true}"
		injected = "nodeSelector: {zone: a}, containers: [{name: c, resources: {requests: {cpu: 1}}}, {name: proxy}]"
	)
	f := load(t, node("a", 9), limits, priority, workload("Deployment", "idle", "", ""), workload("Deployment", "web", "", injected, "a"))
	idle, web := f.Prototype(f.Workloads[0], nil).Spec, f.Prototype(f.Workloads[1], nil).Spec
	if memory := idle.Containers[0].Resources.Requests.Memory(); memory.String() != "1Gi" || *idle.Priority != 7 || !f.Workloads[0].Unseen() {
		t.Errorf("without a running pod, the next requests %s and has priority %d", memory, *idle.Priority)
	}
	if len(web.Containers) != 2 || web.NodeSelector["zone"] != "a" || f.Workloads[1].Unseen() {
		t.Errorf("beside a running pod, the next has %d containers and the selector %v", len(web.Containers), web.NodeSelector)
	}
}

func TestAVerdictTakesEachWorkloadAlone(t *testing.T) {
	for name, test := range map[string]struct {
		objects []string
		want    []report.Finding
	}{
		"there is room elsewhere": {objects: []string{node("a", 3), workload("Deployment", "web", "", oneCPU, "old")}},
		"two workloads do not compete for it": {
			objects: []string{node("a", 1), workload("Deployment", "one", "", oneCPU, "old"), workload("Deployment", "two", "", oneCPU, "old")},
		},
		"a lost pod has none": {
			objects: []string{workload("Deployment", "web", "", oneCPU, "old")},
			want:    []report.Finding{{Workload: "default/Deployment/web", Problem: report.Unschedulable, Pods: 1, Message: "no room"}},
		},
		"a rollout has too little": {
			objects: []string{node("a", 1), workload("Deployment", "web", "", oneCPU, "old", "old")},
			want:    []report.Finding{{Workload: "default/Deployment/web", Problem: report.Unschedulable, Pods: 1, OnRollout: true, Message: "no room"}},
		},
		"one more replica has none": {
			objects: []string{node("a", 1), workload("StatefulSet", "db", "", oneCPU, "a")},
			want:    []report.Finding{{Workload: "default/StatefulSet/db", Problem: report.Unschedulable, Pods: 1, OnScaleUp: true, Message: "no room"}},
		},
		"a workload has opted out": {
			objects: []string{workload("Deployment", "web", "", oneCPU, "old"), "{apiVersion: v1, kind: Namespace, metadata: {name: default, annotations: {kubescheduler.operator.openshift.io/rehearsal: Skip}}}"},
		},
	} {
		baseline := load(t, append(test.objects, node("old", 9))...)
		candidate := &firstFit{Cluster: baseline.Cluster, store: baseline.store, avoid: []string{"old"}}
		r := &rehearsal{Cluster: baseline.Cluster, Options: Options{Scenario: report.Restart, Limit: time.Minute}, baseline: baseline.side()}
		got := newVerdict(r, candidate.side()).decide(t.Context(), nil)
		if diff := cmp.Diff(append([]report.Finding{}, test.want...), got.Findings); diff != "" || got.Error != "" {
			t.Errorf("%s: %s (-want +got):\n%s", name, got.Error, diff)
		}
		if len(test.want) == 0 && len(baseline.asked) > 0 {
			t.Errorf("%s: the baseline was asked %d times without a doubt", name, len(baseline.asked))
		}
	}
}

func TestPeersAreAllThatADefaultSpreadCouldCount(t *testing.T) {
	const stray = "{apiVersion: v1, kind: Pod, metadata: {name: stray, labels: {app: web}}, spec: {nodeName: a, " + oneCPU + "}}"
	f := load(t, node("a", 9), stray, workload("DaemonSet", "logs", "", oneCPU, "a"), workload("Deployment", "web", "", oneCPU, "a", "a"), workload("StatefulSet", "db", "", oneCPU, "a"))
	got := map[string]int{}
	for _, w := range f.Workloads {
		got[w.Name] = f.Peers(w, &corev1.Pod{})
	}
	// Only a Service's selector finds the siblings of the first two, and it may match any pod.
	want := map[string]int{"default/DaemonSet/logs": 5, "default/Pod/stray": 5, "default/Deployment/web": 3, "default/StatefulSet/db": 1}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
