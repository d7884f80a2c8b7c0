package preview_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/fleet"
)

// drills is the JSON of drill, as its manual describes it.
type drills struct {
	Verdict, Autoscaler string
	Drills              []struct {
		Kind, Target, Verdict, Reason string
		Problems, Disturbed           []damage
		NodesToAdd                    []struct {
			Pool, Zone, Like string
			Count            int
			Autoscaled       bool
		}
	}
	Batches [][]string
}

type damage struct {
	Workload, Problem, Message, Remedy string
	Remaining, Replicas                int
	NeedsNodes                         bool
}

func drill(t testing.TB, snapshot string, args ...string) (report drills) {
	t.Helper()
	result := run(t, slices.Concat([]string{"drill"}, args, []string{"--snapshot", snapshot, "--scheduler-binary", scheduler(t), "--output=json"})...)
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		t.Fatalf("%v; exit code %d, and: %s", err, result.ExitCode, result.Stderr)
	}
	if want := map[string]int{"Passes": 0, "Fails": 1, "Inconclusive": 2}[report.Verdict]; result.ExitCode != want {
		t.Errorf("the verdict is %s, and the exit code %d", report.Verdict, result.ExitCode)
	}
	return report
}

func budget(name, app, setting string) []string {
	return []string{fmt.Sprintf("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %s}}, %s}}", name, app, setting)}
}

func zoned(name, zone string) string {
	return node(name, "pool: "+zone+", topology.kubernetes.io/zone: "+zone)
}

// unready gives the last of some pods that condition, and the others its opposite.
func unready(objects []string) []string {
	for i := 1; i < len(objects); i++ {
		status := map[bool]string{true: "False", false: "True"}[i == len(objects)-1]
		objects[i] = strings.TrimSuffix(objects[i], "}") + ", status: {phase: Running, conditions: [{type: Ready, status: '" + status + "'}]}}"
	}
	return objects
}

// The answers are model-labelled. Each cluster has the nodes a, b and c, with 4 CPUs, in zones and pools of the same names.
func TestADrillDoesWhatKubectlAndTheControllersDo(t *testing.T) {
	const (
		spread = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]"
		lonely = "{apiVersion: v1, kind: Pod, metadata: {name: lonely}, spec: {nodeName: a, containers: [{name: c}]}}"
		urgent = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 100}"
	)
	drain, outage := "drain --nodes pool=a", "outage --nodes pool=a"
	web := func(podSpec string, nodes ...string) []string {
		return owned("ReplicaSet", "web", "", "1", podSpec, nodes...)
	}
	full := owned("ReplicaSet", "filler", "", "4", "", "b", "c")
	for name, test := range map[string]struct {
		objects [][]string
		args    string
		// want has the verdict, and then each problem with the start of its remedy.
		want []string
	}{
		"a budget paces a drain":     {[][]string{web("", "a", "a", "a"), budget("web", "web", "maxUnavailable: 1")}, drain, []string{"Passes"}},
		"a percentage is rounded up": {[][]string{web("", "a", "b"), budget("web", "web", "maxUnavailable: 1%")}, drain, []string{"Passes"}},
		"a budget that allows nothing blocks a drain": {
			[][]string{web("", "a", "b"), budget("web", "web", "minAvailable: 51%")}, drain, []string{"Fails", "web BudgetBlocks 2/2 give budget web maxUnavailable: 1"},
		},
		"two budgets block a drain": {
			[][]string{web("", "a", "b"), budget("one", "web", "maxUnavailable: 1"), budget("two", "web", "maxUnavailable: 1")}, drain, []string{"Fails", "web BudgetBlocks 2/2 replace budgets one and two"},
		},
		"an unready pod elsewhere uses up the budget": {
			[][]string{unready(web("", "a", "b", "c")), budget("web", "web", "maxUnavailable: 1")}, drain, []string{"Fails", "web BudgetBlocks 2/3 give budget web maxUnavailable: 2"},
		},
		"an unready pod goes while its budget is met": {[][]string{unready(web("", "b", "c", "a")), budget("web", "web", "minAvailable: 2")}, drain, []string{"Passes"}},
		"an unready pod stays while its budget is not met": {
			[][]string{unready(web("", "b", "a")), budget("web", "web", "minAvailable: 2")}, drain, []string{"Fails", "web BudgetBlocks 1/2 set unhealthyPodEvictionPolicy"},
		},
		"a drain refuses a pod without a controller": {[][]string{{lonely}}, drain, []string{"Fails", "lonely NoController 0/1 run it from"}},
		"a drain leaves a DaemonSet alone":           {[][]string{owned("DaemonSet", "agent", "", "1", "", "a", "b", "c")}, drain, []string{"Passes"}},
		"a cordoned node is still a domain":          {[][]string{web(spread, "a", "b", "c")}, drain, []string{"Fails", "web Unschedulable 2/3 set nodeTaintsPolicy: Honor"}},
		"a lost node is still a domain":              {[][]string{web(spread, "a", "b", "c", "a", "b", "c")}, outage, []string{"Fails", "web Unschedulable 4/6 set nodeTaintsPolicy: Honor"}},
		"a replacement needs room":                   {[][]string{web("", "a", "a"), full}, drain, []string{"Fails", "web Unschedulable 0/2 add nodes"}},
		"a budget stops a drain at the first replacement without room": {
			[][]string{web("", "a", "a", "a"), full, budget("web", "web", "maxUnavailable: 1")}, drain, []string{"Fails", "web Unschedulable 2/3 add nodes"},
		},
		"a volume keeps its pod in its zone": {[][]string{{diskClass}, database("db", "a", "a")}, drain, []string{"Fails", "db Down 0/1 add nodes"}},
		"a displaced pod preempts another": {
			[][]string{{urgent}, web("priorityClassName: urgent, priority: 100", "a"), full}, drain, []string{"Fails", "filler Unschedulable 1/2 add nodes"},
		},
		"a displaced pod preempts a DaemonSet's": {
			[][]string{{urgent}, web("priorityClassName: urgent, priority: 100", "a"), owned("DaemonSet", "agent", "", "4", "nodeSelector: {pool: b}", "b"), owned("ReplicaSet", "vip", "", "4", "priority: 100", "c")},
			drain, []string{"Fails", "agent Down 0/1 add nodes"},
		},
		"an only replica that is not ready is still lost": {
			[][]string{unready(web("", "b", "c")), unready(owned("StatefulSet", "db", "", "1", "", "a"))}, outage, []string{"Fails", "db Down 0/1 "},
		},
		"a StatefulSet waits for an earlier pod that is not ready": {
			[][]string{owned("StatefulSet", "db", "", "1", "", "", "a")}, drain, []string{"Fails", "db Unschedulable 0/2 "},
		},
		"an outage takes all replicas":                  {[][]string{web("", "a", "a")}, outage, []string{"Fails", "web Down 0/2 spread its replicas"}},
		"a single replica restarts, despite its budget": {[][]string{web("", "a"), budget("web", "web", "minAvailable: 1")}, outage, []string{"Passes"}},
		"maxUnavailable fails no outage":                {[][]string{web("", "a", "b"), budget("web", "web", "maxUnavailable: 0")}, outage, []string{"Passes"}},
		"an outage takes a quorum": {
			[][]string{owned("StatefulSet", "zk", "", "1", "", "a", "a", "b"), budget("zk", "zk", "minAvailable: 2")}, outage, []string{"Fails", "zk BelowBudget 1/3 move or add replicas"},
		},
		"a StatefulSet's pod on a lost node is not replaced": {[][]string{owned("StatefulSet", "db", "", "1", "", "a")}, outage, []string{"Fails", "db Down 0/1 move or add replicas"}},
		"a pod that tolerates a lost node stays on it":       {[][]string{web("tolerations: [{operator: Exists}]", "a")}, outage, []string{"Fails", "web Down 0/1 "}},
		"nothing is evicted when most of a small zone is lost": {
			[][]string{{node("a2", "pool: a, topology.kubernetes.io/zone: a"), node("a3", "pool: a, topology.kubernetes.io/zone: a"), node("a4", "topology.kubernetes.io/zone: a")}, web("", "a")},
			outage, []string{"Fails", "web Down 0/1 move or add replicas"},
		},
		"an upgrade with a surge has room": {[][]string{web("", "a", "a"), full}, "upgrade --nodes pool", []string{"Passes"}},
		"an upgrade without a surge has none": {
			[][]string{web("", "a", "a"), full}, "upgrade --nodes pool=a --max-surge 0 --max-unavailable 1", []string{"Fails", "web Unschedulable 0/2 add nodes"},
		},
		"an upgrade's new node has the devices of the old one": {
			[][]string{{gpuClass, gpuTemplate, fmt.Sprintf(gpuSlice, "a")}, owned("ReplicaSet", "ml", "", "1", usesGPU, "a")}, "upgrade --nodes pool=a", []string{"Passes"},
		},
		"another scheduler's pod is no pass": {[][]string{web("schedulerName: other", "a")}, drain, []string{"Inconclusive"}},
		"pods without their controllers are no pass": {
			[][]string{{strings.Replace(pod("web-abc-1", "a", "1", ""), "app: a", "pod-template-hash: abc", 1)}}, drain, []string{"Inconclusive"},
		},
		"a snapshot without all its nodes is no pass": {[][]string{web("", "a", "gone")}, drain, []string{"Inconclusive"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			snapshot := write(t, "cluster.yaml", append(slices.Concat(test.objects...), zoned("a", "a"), zoned("b", "b"), zoned("c", "c"))...)
			result := drill(t, snapshot, strings.Fields(test.args)...).Drills[0]
			got := []string{result.Verdict}
			for i, p := range result.Problems {
				line := fmt.Sprintf("%s %s %d/%d %s", p.Workload[strings.LastIndex(p.Workload, "/")+1:], p.Problem, p.Remaining, p.Replicas, p.Remedy)
				if i+1 < len(test.want) && strings.HasPrefix(line, test.want[i+1]) {
					line = test.want[i+1]
				}
				got = append(got, line)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("%s\n%+v", diff, result)
			}
		})
	}
}

func TestADrillAsksUnderAnEditAndWithAddedObjects(t *testing.T) {
	t.Parallel()
	snapshot := write(t, "cluster.yaml", append(owned("ReplicaSet", "web", "", "1", "", "a", "b"), zoned("a", "a"), zoned("b", "b"))...)
	for want, args := range map[string][]string{
		"":              nil,
		"Unschedulable": {"--config", edit(t, keepTo("a"))},
		"BudgetBlocks":  {"--add", write(t, "budget.yaml", budget("web", "web", "maxUnavailable: 0")...)},
	} {
		got := ""
		for _, problem := range drill(t, snapshot, append([]string{"drain", "--nodes", "pool=a"}, args...)...).Drills[0].Problems {
			got += problem.Problem
		}
		if got != want {
			t.Errorf("with %v the problem is %q, want %q", args, got, want)
		}
	}
}

func TestBatchesLeaveOutWhatBlocksAndKeepAReplica(t *testing.T) {
	t.Parallel()
	objects := slices.Concat(owned("ReplicaSet", "web", "", "100m", "", "n0", "n1"), owned("ReplicaSet", "ledger", "", "100m", "", "n2"), budget("ledger", "ledger", "minAvailable: 1"))
	for i := range 8 {
		objects = append(objects, zoned(fmt.Sprint("n", i), "a"))
	}
	batches := drill(t, write(t, "cluster.yaml", objects...)).Batches
	if all := slices.Sorted(slices.Values(slices.Concat(batches...))); !slices.Equal(all, []string{"n0", "n1", "n3", "n4", "n5", "n6", "n7"}) || len(batches) != 2 ||
		slices.Contains(batches[0], "n0") == slices.Contains(batches[0], "n1") {
		t.Errorf("got %v, want two batches without n2, and n0 apart from n1", batches)
	}
}

func TestADrillRefusesNodesThatItCannotFind(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"drain":                          "choose nodes",
		"drain --nodes pool=none":        "no node has labels that match pool=none",
		"outage --nodes a==b==c":         "--nodes",
		"outage --each nonesuch":         "none of the nodes has the label nonesuch",
		"outage --each pool=a":           "must be the key of a label",
		"upgrade --each a --max-surge 0": "not both 0",
		"dran":                           "unknown command",
	} {
		result := run(t, slices.Concat([]string{"drill"}, strings.Fields(args), []string{"--snapshot", shop, "--scheduler-binary", scheduler(t)})...)
		if result.ExitCode != 2 || !strings.Contains(result.Stderr, want) || result.Stdout != "" {
			t.Errorf("%s: got exit code %d and %q, want 2 and %q", args, result.ExitCode, result.Stderr, want)
		}
	}
}

func TestADrillsFormatsKeepUsersTextInert(t *testing.T) {
	t.Parallel()
	hostile := owned("ReplicaSet", "web", "", "1", `schedulerName: "<script>\e[2J|x"`, "a")
	snapshot := write(t, "cluster.yaml", append(hostile, zoned("a", "a"), zoned("b", "b"))...)
	for format, forbidden := range map[string]string{"text": "\x1b", "markdown": "\x1b", "html": "<script>"} {
		result := run(t, "drill", "--snapshot", snapshot, "--scheduler-binary", scheduler(t), "--output", format)
		if !strings.Contains(result.Stdout, "script") || strings.Contains(result.Stdout, forbidden) {
			t.Errorf("%s lacks the scheduler's name, or has it raw: %s%s", format, result.Stdout, result.Stderr)
		}
	}
}

func TestDrillsFindWhatTheFleetHasPlantedAndTheirNodesMakeRoom(t *testing.T) {
	t.Parallel()
	options := fleet.Options{Seed: 1, Cells: 1}
	snapshot := fleet.File(t, options)
	problems := func(report drills) (found []string) {
		for _, d := range report.Drills {
			for _, p := range d.Problems {
				found = append(found, p.Workload+" "+p.Problem)
			}
		}
		return found
	}
	outage := drill(t, snapshot, "outage", "--nodes", "topology.kubernetes.io/zone=zone-a")
	if !slices.Contains(problems(outage), "data/StatefulSet/zookeeper BelowBudget") || outage.Autoscaler != "addons/Deployment/autoscaler" {
		t.Errorf("the quorum or the autoscaler is missing: %+v", outage)
	}

	drain := []string{"drain", "--nodes", "eks.amazonaws.com/nodegroup in (general-c, memory)"}
	before := drill(t, snapshot, drain...)
	added, roomless := []string{"# The nodes that the drill has asked for."}, []string(nil)
	fleet.Generate(options, func(object fleet.Object) {
		for _, some := range before.Drills[0].NodesToAdd {
			if like, isNode := object.(*corev1.Node); isNode && like.Name == some.Like {
				for i := range some.Count {
					encoded, _ := json.Marshal(like)
					added = append(added, strings.ReplaceAll(string(encoded), like.Name, fmt.Sprint(like.Name, "-", i)))
				}
			}
		}
	})
	for _, p := range before.Drills[0].Problems {
		if p.NeedsNodes && p.Remedy == "add nodes" {
			roomless = append(roomless, p.Workload+" "+p.Problem)
		}
	}
	if !slices.Contains(roomless, "data/StatefulSet/postgres Unschedulable") {
		t.Fatalf("the databases lack no room: %+v", before)
	}
	for _, problem := range problems(drill(t, snapshot, append(drain, "--add", write(t, "nodes.yaml", added...))...)) {
		if slices.Contains(roomless, problem) {
			t.Errorf("%s remains with %+v", problem, before.Drills[0].NodesToAdd)
		}
	}
}
