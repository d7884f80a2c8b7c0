package visibility

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

func TestStates(t *testing.T) {
	const full = "0/3 nodes are available: 3 Insufficient cpu."
	var (
		nominated = func(pod *corev1.Pod) { pod.Status.NominatedNodeName = "node-1" }
		probe     = func(pod *corev1.Pod) { pod.Labels = map[string]string{names.RoleLabel: string(names.RoleProbe)} }
		noRoom    = unplaced(corev1.PodReasonUnschedulable, full)
		wasGated  = unplaced(corev1.PodReasonSchedulingGated, "blocked by gates")
		waiting   = []string{"Waiting", waitingMessage}
	)
	for name, tc := range map[string]struct {
		pod  *corev1.Pod
		want []string
	}{
		"a new pod waits":                        {newPod("a", "p", "batch"), waiting},
		"default-scheduler is always known":      {newPod("a", "p", "default-scheduler"), waiting},
		"lifted gates leave a stale condition":   {newPod("a", "p", "batch", wasGated), waiting},
		"the scheduler's message is kept":        {newPod("a", "p", "batch", noRoom), []string{"Unschedulable", full}},
		"an attempt shows that a scheduler runs": {newPod("a", "p", "foreign", unplaced("NoQuota", "wait")), []string{"Unschedulable", "wait"}},
		"a failure is an error":                  {newPod("a", "p", "batch", unplaced(corev1.PodReasonSchedulerError, "boom")), []string{"Error", "boom"}},
		"a nomination outranks the condition":    {newPod("a", "p", "batch", noRoom, nominated), []string{"Nominated", nominatedMessage}},
		"gates outrank an unknown scheduler": {newPod("a", "p", "foreign", gated, wasGated),
			[]string{"Gated", "Waiting for scheduling gates to be removed: example.com/quota, example.com/data."}},
		"a misspelled name gets the served one": {newPod("a", "p", "bacth", wasGated),
			[]string{"NoKnownScheduler", `No config provides the scheduler name "bacth", and no scheduler has attempted the pod; did you mean batch?`}},
		"a misspelled default gets the default": {newPod("a", "p", "default-schedular"),
			[]string{"NoKnownScheduler", `No config provides the scheduler name "default-schedular", and no scheduler has attempted the pod; did you mean default-scheduler?`}},
		"another namespace's name is not suggested": {newPod("a", "p", "secrat"),
			[]string{"NoKnownScheduler", `No config provides the scheduler name "secrat", and no scheduler has attempted the pod.`}},
		"a probe's label elsewhere hides nothing": {newPod("a", "p", "batch", probe), waiting},
		"a probe is not listed":                   {pod: newPod(names.Namespace, "p", "batch", probe)},
		"a bound pod is not listed":               {pod: newPod("a", "p", "batch", func(p *corev1.Pod) { p.Spec.NodeName = "node-1" })},
		"a failed pod is not listed":              {pod: newPod("a", "p", "batch", func(p *corev1.Pod) { p.Status.Phase = corev1.PodFailed })},
		"a succeeded pod is not listed":           {pod: newPod("a", "p", "batch", func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded })},
		"a deleted pod is not listed":             {pod: newPod("a", "p", "batch", func(p *corev1.Pod) { p.DeletionTimestamp = &p.CreationTimestamp })},
	} {
		t.Run(name, func(t *testing.T) {
			for _, pod := range []*corev1.Pod{tc.pod, trim(tc.pod)} {
				source := sourceOf(newPod("b", "other", "secret"), newPod(pod.Namespace, pod.Name, "batch"), pod)
				page, err := getPage(t.Context(), source, pod.Namespace, pod.Spec.SchedulerName, 0, 10)
				must(t, err)
				var got []string
				for _, item := range page.Items {
					got = append(got, string(item.State), item.Message)
				}
				same(t, tc.want, got)
			}
		})
	}
}

func TestItemsShareNothingWithPodsOrOtherAnswers(t *testing.T) {
	pod := newPod("a", "p", "batch", func(p *corev1.Pod) {
		p.Spec.Priority = ptr.To[int32](7)
		p.OwnerReferences = []metav1.OwnerReference{
			{APIVersion: "batch/v1", Kind: "Job", Name: "j", UID: "1", Controller: ptr.To(true), BlockOwnerDeletion: ptr.To(false)},
			{APIVersion: "v1", Kind: "ConfigMap", Name: "c", UID: "2"},
		}
	})
	want := []v1alpha1.PendingWorkload{{
		ObjectMeta: *pod.ObjectMeta.DeepCopy(), Priority: 7, LocalQueueName: "batch", State: v1alpha1.StateWaiting, Message: waitingMessage,
	}}
	pod.Annotations = map[string]string{"not": "shown"}
	source := sourceOf(trim(pod))
	*pod.OwnerReferences[0].Controller = false
	for range 2 {
		page, err := getPage(t.Context(), source, "", "batch", 0, 10)
		must(t, err)
		same(t, want, page.Items)
		*page.Items[0].OwnerReferences[0].Controller = false
	}
}

func TestOversizedTextDoesNotReachAPage(t *testing.T) {
	huge := strings.Repeat("é", 1<<19)
	job := metav1.OwnerReference{APIVersion: "batch/v1", Kind: "Job", Name: "j", UID: "1", Controller: ptr.To(true)}
	for name, change := range map[string]func(*corev1.Pod){
		"a scheduler name": func(p *corev1.Pod) { p.Spec.SchedulerName = huge },
		"a message":        unplaced(corev1.PodReasonUnschedulable, huge),
		"many gates": func(p *corev1.Pod) {
			p.Spec.SchedulingGates = slices.Repeat([]corev1.PodSchedulingGate{{Name: "gate"}}, 1<<16)
		},
		"an owner's name": func(p *corev1.Pod) { p.OwnerReferences = []metav1.OwnerReference{{Name: huge}} },
		"many owners": func(p *corev1.Pod) {
			p.OwnerReferences = slices.Repeat([]metav1.OwnerReference{{Name: "other"}}, 1<<14)
		},
	} {
		t.Run(name, func(t *testing.T) {
			whole := newPod("a", "p", "batch", change)
			whole.OwnerReferences = append(whole.OwnerReferences, job)
			for _, pod := range []*corev1.Pod{whole, trim(whole)} {
				page, err := getPage(t.Context(), sourceOf(pod), "", whole.Spec.SchedulerName, 0, 10)
				must(t, err)
				same(t, &job, metav1.GetControllerOf(&page.Items[0]))
				encoded, err := json.Marshal(page)
				must(t, err)
				if len(encoded) > 20<<10 {
					t.Errorf("the page has %d bytes", len(encoded))
				}
			}
		})
	}
}
