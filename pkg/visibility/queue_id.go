package visibility

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

// shelf names a set of queues: the cluster's, or one namespace's.
type shelf struct {
	scope     scope
	namespace string
}

// queueID names a queue.
type queueID struct {
	shelf
	scheduler string
}

func (e *entry) queueIDs() [scopes]queueID {
	return [scopes]queueID{
		{shelf{scope: clusterScope}, e.scheduler.Value()},
		{shelf{localScope, e.namespace.Value()}, e.scheduler.Value()},
	}
}

// requestedQueue returns the queue that a request names.
func requestedQueue(ctx context.Context, s scope, name string) (queueID, error) {
	id := queueID{shelf{scope: s}, podinfo.QueueName(name)}
	if s == localScope {
		if id.namespace = request.NamespaceValue(ctx); id.namespace == "" {
			return queueID{}, apierrors.NewBadRequest("a local queue needs a namespace")
		}
	}
	return id, nil
}

func (id queueID) objectMeta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: id.namespace, Name: id.scheduler}
}

func (id queueID) notFound() error {
	resource := clusterQueues
	if id.scope == localScope {
		resource = localQueues
	}
	return apierrors.NewNotFound(v1alpha1.Resource(resource), id.scheduler)
}

// selectedBy applies a list's selectors. A queue has no labels.
func (id queueID) selectedBy(options *metainternalversion.ListOptions) bool {
	if options == nil {
		return true
	}
	if options.LabelSelector != nil && !options.LabelSelector.Matches(labels.Set{}) {
		return false
	}
	return options.FieldSelector == nil ||
		options.FieldSelector.Matches(fields.Set{"metadata.name": id.scheduler, "metadata.namespace": id.namespace})
}
