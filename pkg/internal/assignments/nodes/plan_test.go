package nodes

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
)

func TestDecide(t *testing.T) {
	const (
		one      = "assignments: [{name: a}]"
		two      = "assignments: [{name: a, numDesired: 2}]"
		evicting = "assignments: [{name: a, numDesired: 2, mode: LabelAndTaint, taintEffect: NoExecute}]"
		short    = v1alpha1.ReasonNotEnoughNodes
	)
	for name, tc := range map[string]struct {
		spec, nodes, vital, want, reason string
		recheck                          time.Duration
	}{
		"no count means one":                  {spec: one, nodes: "- -", want: "a -"},
		"an explicit zero means none":         {spec: "assignments: [{name: a, numDesired: 0}]", nodes: "a -", want: "- -"},
		"a share is rounded down":             {spec: "assignments: [{name: a, percentDesired: 59}]", nodes: "- - - - -", want: "a a - - -"},
		"a small share gives one node":        {spec: "assignments: [{name: a, percentDesired: 1}]", nodes: "- -", want: "a -"},
		"the larger of count and share wins":  {spec: "assignments: [{name: a, numDesired: 2, percentDesired: 1}]", nodes: "- - -", want: "a a -"},
		"the default takes the rest":          {spec: one + "\ndefaultAssignment: {name: d, numDesired: 1}", nodes: "- - -,failed", want: "a d d"},
		"the control plane is left out":       {spec: one, nodes: "-,control -", want: "- a"},
		"an empty value is a value":           {spec: one + "\ntargetLabels: {node-role.kubernetes.io/control-plane: ''}", nodes: "- -,control", want: "- a"},
		"a protected member is released":      {spec: one, nodes: "a,protected,NoSchedule -", want: "- a"},
		"members stay put":                    {spec: one, nodes: "- a", want: "- a"},
		"places are spread over zones":        {spec: two, nodes: "-,east a,east -,west", want: "- a a"},
		"shrinking keeps the spread":          {spec: two, nodes: "a,east a,east a,west", want: "a - a"},
		"shrinking drops the unhealthy":       {spec: one, nodes: "a,ailing a", want: "- a", recheck: time.Minute},
		"a node that moves anyway goes first": {spec: one + "\ndefaultAssignment: {name: d}", nodes: "d gone", want: "d a"},
		"a free place needs a healthy node":   {spec: one, nodes: "-,ailing -,cordoned -", want: "- - a"},
		"a reboot moves nothing":              {spec: one, nodes: "a,ailing -", want: "a -", recheck: time.Minute},
		"a failed member is replaced":         {spec: one, nodes: "a,failed -", want: "- a"},
		"a long cordoned member is replaced":  {spec: one, nodes: "a,cordoned -", want: "- a"},
		"a failed member stays if it must":    {spec: one, nodes: "a,failed", want: "a", reason: short},
		"shortage takes from the last":        {spec: "assignments: [{name: a}, {name: b}, {name: c}]", nodes: "b c", want: "b a", reason: short},
		"LabelOnly removes the taint":         {spec: one, nodes: "a,NoSchedule", want: "a"},
		"a new effect replaces the old":       {spec: "assignments: [{name: a, mode: LabelAndTaint}]", nodes: "a,NoExecute,PreferNoSchedule", want: "a,NoSchedule"},
		"NoExecute goes on one node at a time": {
			spec: evicting, nodes: "a,NoSchedule a,NoSchedule", want: "a,NoExecute a,NoSchedule", reason: v1alpha1.ReasonTainting, recheck: evictionPause,
		},
		"NoExecute spares a vital node": {spec: evicting, nodes: "- -", vital: "n0000", want: "a a,NoExecute", reason: v1alpha1.ReasonTaintWithheld},
	} {
		t.Run(name, func(t *testing.T) {
			group, nodes := groupOf(t, tc.spec), nodesOf(tc.nodes)
			plan := Decide(group, Cluster{Nodes: nodes, Vital: sets.New(tc.vital)}, now)
			if diff := cmp.Diff(tc.want, marksOf(after(plan, nodes), groupKey)); diff != "" {
				t.Errorf("marks (-want +got):\n%s", diff)
			}
			if tc.reason == "" {
				tc.reason = v1alpha1.ReasonAsExpected
			}
			if got := meta.FindStatusCondition(plan.Status(group).Conditions, v1alpha1.ConditionSatisfied); got.Reason != tc.reason {
				t.Errorf("got %+v, want %s", got, tc.reason)
			}
			if got := plan.RecheckAfter(); got != tc.recheck {
				t.Errorf("rechecks after %s, want %s", got, tc.recheck)
			}
		})
	}
}

func TestPackLeft(t *testing.T) {
	const settled = "a,Use a,Avoid a,Deny a,Deny a,Deny"
	for name, tc := range map[string]struct {
		settings, nodes, want string
		percent               []int
		waiting               []*Pod
	}{
		"full nodes are used and one is in reserve": {nodes: "a a a a a", percent: []int{90, 85, 50, 20}, want: "Use Use Avoid Deny Deny"},
		"ties go by name descending":                {nodes: "a a a", want: "Deny Avoid Use"},
		"exactly fullPercent is not full":           {nodes: "a a a", percent: []int{90, 80}, want: "Use Avoid Deny"},
		"the larger reserve applies":                {settings: "numAvoid: 1, percentAvoid: 50", nodes: "a a a a", want: "Deny Avoid Avoid Use"},
		"a dip below the threshold changes nothing": {nodes: "a,Use a,Use a,Avoid", percent: []int{90, 75}, want: "Use Use Avoid"},
		"a real drop does":                          {nodes: "a,Use a,Use a,Avoid", percent: []int{90, 60}, want: "Use Avoid Deny"},
		"near equals do not swap":                   {nodes: "a,Use a,Avoid a,Deny", percent: []int{40, 42, 44}, want: "Use Avoid Deny"},
		"an unhealthy node has no rank":             {nodes: "a,Use,ailing a,Avoid a,Deny", percent: []int{50, 5}, want: "Use Use Avoid"},
		"a large pod opens the fullest node that fits": {
			nodes: settled, percent: []int{90, 60, 55, 20}, waiting: []*Pod{unschedulable(50, 0, "")}, want: "Use Deny Deny Avoid Deny",
		},
		"each large pod opens one": {
			nodes: settled, percent: []int{90, 60, 55, 20}, waiting: []*Pod{unschedulable(70, 0, ""), unschedulable(70, 0, "")}, want: "Use Deny Deny Avoid Avoid",
		},
		"a selector is honoured": {nodes: settled, percent: []int{90, 60}, waiting: []*Pod{unschedulable(1, 0, "n0002")}, want: "Use Deny Avoid Deny Deny"},
		"a pod that fits nowhere opens nothing": {
			nodes: settled, percent: []int{90, 60}, waiting: []*Pod{unschedulable(101, time.Hour, "")}, want: "Use Avoid Deny Deny Deny",
		},
		"a pod that only seems to fit opens ever more": {
			nodes: settled, percent: []int{90, 60}, waiting: []*Pod{unschedulable(1, 2*widenEvery, "")}, want: "Use Avoid Deny Avoid Avoid",
		},
	} {
		t.Run(name, func(t *testing.T) {
			group := groupOf(t, "defaultAssignment: {name: a, schedulingMode: PackLeft, packLeft: {"+tc.settings+"}}")
			cluster := Cluster{Nodes: nodesOf(tc.nodes), Pods: slices.Clone(tc.waiting)}
			for i, percent := range tc.percent {
				cluster.Pods = append(cluster.Pods, Summarize(podOf(cluster.Nodes[i].Name, percent)))
			}
			for _, pass := range []string{"first", "second"} {
				cluster.Nodes = after(Decide(group, cluster, now), cluster.Nodes)
				if diff := cmp.Diff(tc.want, marksOf(cluster.Nodes, packLeftKey)); diff != "" {
					t.Errorf("%s pass (-want +got):\n%s", pass, diff)
				}
			}
		})
	}
}

func TestCheck(t *testing.T) {
	for spec, want := range map[string]string{
		"assignments: [{name: 'true', mode: LabelAndTaint}]": "",
		"assignments: [{}]": "spec.assignments[0].name",
		"assignments: [{name: a, mode: Taint, numDesired: -1}]":      "spec.assignments[0].mode spec.assignments[0].numDesired",
		"{assignments: [{name: a}], defaultAssignment: {name: a}}":   "spec.defaultAssignment.name",
		"defaultAssignment: {name: a, packLeft: {fullPercent: 101}}": "spec.defaultAssignment.packLeft.fullPercent",
		"targetLabels: {'a b': c}":                                   "spec.targetLabels",
		"targetLabels: {" + groupKey + ": a}":                        "spec.targetLabels",
	} {
		var paths []string
		for _, problem := range Check(groupOf(t, spec)) {
			paths = append(paths, problem.Field)
		}
		if got := strings.Join(paths, " "); got != want {
			t.Errorf("%s: got problems at %q, want %q", spec, got, want)
		}
	}
}

func BenchmarkAllocate(b *testing.B) {
	group := groupOf(b, "{assignments: [{name: a, numDesired: 2}, {name: b, percentDesired: 25}, {name: c, percentDesired: 50}], defaultAssignment: {name: d}}")
	nodes := nodesOf(strings.Repeat("-,east -,west - - ", 1250))
	shuffle(seeded(1), nodes)
	for b.Loop() {
		Allocate(group, nodes, now)
	}
}
