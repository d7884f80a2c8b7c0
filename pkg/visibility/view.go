package visibility

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

// view is what one request sees: the pods, and the scheduler names that configs provide.
type view struct {
	index  *Index
	served map[string]string
}

func observe(source Source) (view, error) {
	index := source.Index()
	if index == nil {
		return view{}, apierrors.NewServiceUnavailable(
			"pending pods are still being read, or no config sets pendingWorkloadsAPI: Enabled")
	}
	return view{index: index, served: source.Served()}, nil
}

func (v view) serves(scheduler string) bool {
	_, ok := v.served[scheduler]
	return ok
}

func (v view) knows(scheduler string) bool {
	return podinfo.IsDefaultScheduler(scheduler) || v.serves(scheduler)
}

// namedStatus is the content of a ClusterQueue or a LocalQueue.
type namedStatus struct {
	id     queueID
	status v1alpha1.QueueStatus
}

func (v view) queue(id queueID) (namedStatus, error) {
	status := v.index.status(id)
	if status.Total == 0 && !v.serves(id.scheduler) {
		return namedStatus{}, id.notFound()
	}
	return v.complete(id, status), nil
}

// queues lists a shelf, by namespace and name. A local shelf with no namespace stands for all of them; there,
// only queues that have pods are listed, since namespaces are known only from their pods.
func (v view) queues(s shelf, options *metainternalversion.ListOptions) []namedStatus {
	allNamespaces := s == shelf{localScope, metav1.NamespaceAll}
	statuses := v.index.statuses(func(other shelf) bool {
		return other == s || allNamespaces && other.scope == localScope
	})
	for scheduler := range v.served {
		id := queueID{s, scheduler}
		if _, ok := statuses[id]; !ok && !allNamespaces {
			statuses[id] = v1alpha1.QueueStatus{}
		}
	}
	var queues []namedStatus
	for id, status := range statuses {
		if id.selectedBy(options) {
			queues = append(queues, v.complete(id, status))
		}
	}
	slices.SortFunc(queues, func(a, b namedStatus) int {
		return cmp.Or(cmp.Compare(a.id.namespace, b.id.namespace), cmp.Compare(a.id.scheduler, b.id.scheduler))
	})
	return queues
}

// complete adds what depends on the configs.
func (v view) complete(id queueID, status v1alpha1.QueueStatus) namedStatus {
	status.Config = v.served[id.scheduler]
	if waiting := status.States[v1alpha1.StateWaiting]; waiting > 0 && !v.knows(id.scheduler) {
		delete(status.States, v1alpha1.StateWaiting)
		status.States[v1alpha1.StateNoKnownScheduler] = waiting
	}
	return namedStatus{id, status}
}

func (v view) summary(id queueID, offset, limit int64) (*v1alpha1.PendingWorkloadsSummary, error) {
	page, total := v.index.page(id, offset, limit)
	if total == 0 && !v.serves(id.scheduler) {
		return nil, id.notFound()
	}
	unattempted := v.unattempted(id.scheduler)
	items := make([]v1alpha1.PendingWorkload, len(page))
	for i := range page {
		pod := &page[i]
		why := pod.why
		if why.state == v1alpha1.StateWaiting {
			why = unattempted
		}
		items[i] = v1alpha1.PendingWorkload{
			ObjectMeta:             pod.objectMeta(),
			Priority:               pod.priority,
			LocalQueueName:         id.scheduler,
			PositionInClusterQueue: pod.positions[clusterScope],
			PositionInLocalQueue:   pod.positions[localScope],
			State:                  why.state,
			Message:                why.message,
		}
	}
	return &v1alpha1.PendingWorkloadsSummary{ObjectMeta: id.objectMeta(), Total: int32(total), Items: items}, nil
}

// unattempted explains a pod on which no attempt is recorded. It never suggests a name that only pods use,
// because those may be of a namespace that the reader cannot see.
func (v view) unattempted(scheduler string) cause {
	if v.knows(scheduler) {
		return cause{v1alpha1.StateWaiting, waitingMessage}
	}
	message := fmt.Sprintf("No config provides the scheduler name %q, and no scheduler has attempted the pod", scheduler)
	known := append(slices.Sorted(maps.Keys(v.served)), corev1.DefaultSchedulerName)
	if meant := schedconfig.Suggest(scheduler, known); meant != "" {
		return cause{v1alpha1.StateNoKnownScheduler, message + "; did you mean " + meant + "?"}
	}
	return cause{v1alpha1.StateNoKnownScheduler, message + "."}
}
