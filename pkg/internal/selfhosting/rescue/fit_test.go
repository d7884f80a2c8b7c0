package rescue

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// overlay reads each document over the one before it.
func overlay[T any](t *testing.T, documents ...string) *T {
	t.Helper()
	object := new(T)
	for _, document := range documents {
		if err := yaml.UnmarshalStrict([]byte(document), object); err != nil {
			t.Fatal(err)
		}
	}
	return object
}

const readyNode = "status: {conditions: [{type: Ready, status: 'True'}], allocatable: {cpu: 2, memory: 2Gi, pods: 3}}"

func requesting(resources string) string {
	return "spec: {containers: [{resources: {requests: {" + resources + "}}}]}"
}

func TestWhichNodesSuitAPod(t *testing.T) {
	const (
		selective = "spec: {nodeSelector: {pool: a}}"
		affine    = "spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: Exists}]}]}}}}"
		tainted   = "spec: {taints: [{key: gpu, effect: NoSchedule}]}"
	)
	for name, test := range map[string]struct {
		pod, node string
		suits     bool
	}{
		"a ready node":                             {suits: true},
		"a node that is not ready":                 {node: "status: {conditions: [{type: Ready, status: 'False'}]}"},
		"a silent node":                            {node: "status: {conditions: [{type: Ready, status: Unknown}]}"},
		"a node yet to report":                     {node: "status: {conditions: []}"},
		"a cordoned node":                          {node: "spec: {unschedulable: true}"},
		"a matching selector":                      {pod: selective, node: "metadata: {labels: {pool: a}}", suits: true},
		"another pool":                             {pod: selective, node: "metadata: {labels: {pool: b}}"},
		"a matching affinity":                      {pod: affine, node: "metadata: {labels: {pool: b}}", suits: true},
		"an unmet affinity":                        {pod: affine},
		"a taint":                                  {node: tainted},
		"a taint that evicts":                      {node: "spec: {taints: [{key: gpu, effect: NoExecute}]}"},
		"a taint that only asks":                   {node: "spec: {taints: [{key: gpu, effect: PreferNoSchedule}]}", suits: true},
		"a tolerated taint":                        {pod: "spec: {tolerations: [{key: gpu, operator: Exists}]}", node: tainted, suits: true},
		"the wrong toleration":                     {pod: "spec: {tolerations: [{key: other, operator: Exists}]}", node: tainted},
		"a node that a group closes":               {node: "spec: {taints: [{key: nag.assignments.kube-valet.io/a, effect: NoSchedule}]}", suits: true},
		"a node that PackLeft denies":              {node: "spec: {taints: [{key: nag.packleft.scheduling.kube-valet.io/a, effect: NoSchedule}]}", suits: true},
		"a node that a group evicts from":          {node: "spec: {taints: [{key: nag.assignments.kube-valet.io/a, effect: NoExecute}]}"},
		"a node that waits for this pod's network": {pod: "spec: {hostNetwork: true}", node: "status: {conditions: [{type: Ready, status: 'False'}]}", suits: true},
		"a taint, for a pod on the host network":   {pod: "spec: {hostNetwork: true}", node: tainted},
		"a node that is too small":                 {pod: requesting("cpu: 3")},
	} {
		t.Run(name, func(t *testing.T) {
			got := candidates(overlay[corev1.Pod](t, test.pod), []*corev1.Node{overlay[corev1.Node](t, readyNode, test.node)}, nil)
			if suits := len(got) == 1; suits != test.suits {
				t.Errorf("suits: %t, want %t", suits, test.suits)
			}
		})
	}
}

func TestNodesWithTheFewestSiblingsComeFirst(t *testing.T) {
	var nodes []*corev1.Node
	for _, name := range []string{"two", "one", "none"} {
		nodes = append(nodes, overlay[corev1.Node](t, readyNode, "metadata: {name: "+name+"}"))
	}
	const sibling = "metadata: {generateName: ours-}"
	on := func(node, pod string) corev1.Pod { return *overlay[corev1.Pod](t, pod, "spec: {nodeName: "+node+"}") }
	neighbours := []corev1.Pod{
		on("two", sibling), on("two", sibling), on("one", sibling),
		on("none", "metadata: {generateName: other-}"),
		on("none", "metadata: {generateName: ours-, deletionTimestamp: '2026-01-01T00:00:00Z'}"),
	}
	var got []string
	for _, node := range candidates(overlay[corev1.Pod](t, sibling), nodes, neighbours) {
		got = append(got, node.Name)
	}
	if diff := cmp.Diff([]string{"none", "one", "two"}, got); diff != "" {
		t.Errorf("order (-want +got):\n%s", diff)
	}
}

func TestOnlyThePrimarysLastHopeIgnoresACordonAndATaint(t *testing.T) {
	labelled := func(config string, role names.Role) string {
		return "metadata: {labels: {" + v1alpha1.ConfigLabel + ": " + config + ", " + names.RoleLabel + ": " + string(role) + "}}"
	}
	const isReady = "status: {conditions: [{type: Ready, status: 'True'}]}"
	primary := labelled(v1alpha1.PrimaryName, names.RoleScheduler)
	nodes := []*corev1.Node{
		overlay[corev1.Node](t, readyNode, "{metadata: {name: cordoned}, spec: {unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}, {key: other, effect: NoSchedule}]}}"),
		overlay[corev1.Node](t, readyNode, "metadata: {name: open}"),
	}
	for name, test := range map[string]struct {
		pod       string
		neighbour []string
		want      []string
	}{
		"the primary's only pod, as a last resort": {pod: primary, want: []string{"open", "cordoned"}},
		"also while the evicted one stops":         {pod: primary, neighbour: []string{primary, isReady, "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}"}, want: []string{"open", "cordoned"}},
		"not while another is ready":               {pod: primary, neighbour: []string{primary, isReady}, want: []string{"open"}},
		"not its canary":                           {pod: labelled(v1alpha1.PrimaryName, names.RoleCanary), want: []string{"open"}},
		"not a secondary":                          {pod: labelled("batch", names.RoleScheduler), want: []string{"open"}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, node := range candidates(overlay[corev1.Pod](t, test.pod), nodes, []corev1.Pod{*overlay[corev1.Pod](t, test.neighbour...)}) {
				got = append(got, node.Name)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("nodes (-want +got):\n%s", diff)
			}
		})
	}
}

func TestRoomBesideResidents(t *testing.T) {
	oneCPU := requesting("cpu: 1")
	for name, test := range map[string]struct {
		pod       string
		residents []string
		fits      bool
	}{
		"an exact fit":                     {pod: oneCPU, residents: []string{oneCPU}, fits: true},
		"residents add up":                 {pod: requesting("cpu: 1m"), residents: []string{oneCPU, oneCPU}},
		"too little memory":                {pod: requesting("memory: 1Gi"), residents: []string{requesting("memory: 1025Mi")}},
		"no slot for another pod":          {residents: []string{"", "", ""}},
		"a resource that the node lacks":   {pod: requesting("example.com/dongle: 1")},
		"an init container takes room":     {pod: oneCPU, residents: []string{"spec: {initContainers: [{resources: {requests: {cpu: 2}}}]}"}},
		"finished pods take none":          {pod: requesting("cpu: 2"), residents: []string{oneCPU + "\nstatus: {phase: Succeeded}", oneCPU + "\nstatus: {phase: Failed}"}, fits: true},
		"a shortage of what is not needed": {pod: requesting("cpu: 0, memory: 1Gi"), residents: []string{requesting("cpu: 3")}, fits: true},
	} {
		t.Run(name, func(t *testing.T) {
			var residents []corev1.Pod
			for _, resident := range test.residents {
				residents = append(residents, *overlay[corev1.Pod](t, resident))
			}
			if got := hasRoom(overlay[corev1.Node](t, readyNode), overlay[corev1.Pod](t, test.pod), residents); got != test.fits {
				t.Errorf("fits: %t, want %t", got, test.fits)
			}
		})
	}
}

func TestOnlyOurOwnWaitingPodsAreStuck(t *testing.T) {
	ours := func(role names.Role) string {
		return "metadata: {namespace: " + names.Namespace + ", labels: {" + names.RoleLabel + ": " + string(role) + "}}"
	}
	scheduler, besideOperator := ours(names.RoleScheduler), "metadata: {namespace: "+names.OperatorNamespace+"}"
	for name, test := range map[string]struct {
		pod, but string
		stuck    bool
	}{
		"a scheduler":                    {pod: scheduler, stuck: true},
		"a canary":                       {pod: ours(names.RoleCanary), stuck: true},
		"the operator":                   {pod: besideOperator, but: "spec: {serviceAccountName: " + names.OperatorName + "}", stuck: true},
		"a probe":                        {pod: ours(names.RoleProbe)},
		"a stranger beside the operator": {pod: besideOperator},
		"our label in another namespace": {pod: scheduler, but: "metadata: {namespace: default}"},
		"a bound pod":                    {pod: scheduler, but: "spec: {nodeName: a}"},
		"a gated pod":                    {pod: scheduler, but: "spec: {schedulingGates: [{name: a}]}"},
		"a deleted pod":                  {pod: scheduler, but: "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := Stuck(overlay[corev1.Pod](t, test.pod, test.but)); got != test.stuck {
				t.Errorf("stuck: %t, want %t", got, test.stuck)
			}
		})
	}
}

func TestOnlyTheLastHopeOfThePrimaryMayCrowdANode(t *testing.T) {
	const (
		critical  = "spec: {priority: 2000000000}"
		attempted = "status: {conditions: [{type: PodScheduled, status: 'False'}]}"
	)
	scheduler := func(config string, documents ...string) *corev1.Pod {
		pod := overlay[corev1.Pod](t, documents...)
		pod.Labels = names.Selector(config, names.RoleScheduler)
		return pod
	}
	readySibling := []corev1.Pod{*scheduler(v1alpha1.PrimaryName, "status: {conditions: [{type: Ready, status: 'True'}]}")}
	for name, test := range map[string]struct {
		pod        *corev1.Pod
		neighbours []corev1.Pod
		want       bool
	}{
		"no scheduler is left":            {pod: scheduler(v1alpha1.PrimaryName, critical), want: true},
		"a sibling can preempt for it":    {pod: scheduler(v1alpha1.PrimaryName, critical), neighbours: readySibling},
		"a scheduler has attempted it":    {pod: scheduler(v1alpha1.PrimaryName, critical, attempted)},
		"the kubelet would refuse it":     {pod: scheduler(v1alpha1.PrimaryName)},
		"a secondary waits for a primary": {pod: scheduler("batch", critical)},
	} {
		if got := kubeletMakesRoom(test.pod, test.neighbours); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestPreferredNodesComeFirstAndLeaveTriesForOthers(t *testing.T) {
	pod := overlay[corev1.Pod](t, `spec: {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
  {weight: 1, preference: {matchExpressions: [{key: pool, operator: Exists}]}}]}}}`)
	nodes := []*corev1.Node{overlay[corev1.Node](t, readyNode, "metadata: {name: other}")}
	for range maxTries + 1 {
		nodes = append(nodes, overlay[corev1.Node](t, readyNode, "metadata: {name: preferred, labels: {pool: a}}"))
	}
	if got := candidates(pod, nodes, nil); got[0].Name != "preferred" || got[len(got)-1].Name != "other" {
		t.Errorf("the first is %s and the last %s", got[0].Name, got[len(got)-1].Name)
	}
}

func TestOnlyARunningSiblingHoldsTheHostsPorts(t *testing.T) {
	const agent = "{metadata: {generateName: agent-}, spec: {hostNetwork: true}}"
	nodes := []*corev1.Node{overlay[corev1.Node](t, readyNode, "metadata: {name: a}")}
	for phase, want := range map[string]int{"Running": 0, "Failed": 1, "Succeeded": 1} {
		sibling := overlay[corev1.Pod](t, agent, "{spec: {nodeName: a}, status: {phase: "+phase+"}}")
		if got := candidates(overlay[corev1.Pod](t, agent), nodes, []corev1.Pod{*sibling}); len(got) != want {
			t.Errorf("beside a sibling that is %s, %d nodes suit, want %d", phase, len(got), want)
		}
	}
}
