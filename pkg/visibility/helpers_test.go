package visibility

import (
	"context"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// fixedSource serves the scheduler names batch and idle.
type fixedSource struct{ index *Index }

func (s fixedSource) Index() *Index { return s.index }

func (fixedSource) Served() map[string]string {
	return map[string]string{"batch": "jobs", "idle": "spare"}
}

func sourceOf(pods ...*corev1.Pod) fixedSource {
	index := NewIndex()
	for _, pod := range pods {
		index.Set(pod)
	}
	return fixedSource{index}
}

func newPod(namespace, name, scheduler string, edits ...func(*corev1.Pod)) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, CreationTimestamp: metav1.NewTime(epoch)},
		Spec:       corev1.PodSpec{SchedulerName: scheduler},
	}
	for _, edit := range edits {
		edit(pod)
	}
	return pod
}

func gated(pod *corev1.Pod) {
	pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/quota"}, {Name: "example.com/data"}}
}

func unplaced(reason, message string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Status.Conditions = append(pod.Status.Conditions,
			corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: reason, Message: message})
	}
}

// getPage asks the local route, or the cluster route if there is no namespace.
func getPage(ctx context.Context, source Source, namespace, name string, offset, limit int64) (*v1alpha1.PendingWorkloadsSummary, error) {
	route := NewPendingWorkloadsInCqREST(source)
	if namespace != "" {
		route = NewPendingWorkloadsInLqREST(source)
	}
	obj, err := route.Get(request.WithNamespace(ctx, namespace), name, &v1alpha1.PendingWorkloadOptions{Offset: offset, Limit: limit})
	summary, _ := obj.(*v1alpha1.PendingWorkloadsSummary)
	return summary, err
}

func queuesRoute(source Source, resource string) queueStorage {
	return NewStorage(source)[resource].(queueStorage)
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}
