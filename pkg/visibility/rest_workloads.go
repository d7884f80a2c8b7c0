package visibility

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
)

// PendingWorkloadsREST is the storage of a queue's pendingworkloads subresource.
type PendingWorkloadsREST struct {
	source Source
	scope  scope
}

var (
	_ rest.Storage           = (*PendingWorkloadsREST)(nil)
	_ rest.GetterWithOptions = (*PendingWorkloadsREST)(nil)
)

// NewPendingWorkloadsInCqREST returns the storage of clusterqueues/pendingworkloads.
func NewPendingWorkloadsInCqREST(source Source) *PendingWorkloadsREST {
	return &PendingWorkloadsREST{source: source, scope: clusterScope}
}

// NewPendingWorkloadsInLqREST returns the storage of localqueues/pendingworkloads. Of other namespaces, it
// reveals only the position in the cluster queue.
func NewPendingWorkloadsInLqREST(source Source) *PendingWorkloadsREST {
	return &PendingWorkloadsREST{source: source, scope: localScope}
}

// New returns an empty PendingWorkloadsSummary.
func (*PendingWorkloadsREST) New() runtime.Object { return &v1alpha1.PendingWorkloadsSummary{} }

// Destroy does nothing: the storage holds no resources.
func (*PendingWorkloadsREST) Destroy() {}

// NewGetOptions returns the default options, which the server leaves as they are if a request has no query.
func (*PendingWorkloadsREST) NewGetOptions() (runtime.Object, bool, string) {
	return &v1alpha1.PendingWorkloadOptions{Limit: v1alpha1.DefaultLimit}, false, ""
}

// Get returns the page that the [v1alpha1.PendingWorkloadOptions] choose. With a limit of 0, or an offset past
// the end, it has the total and no items.
func (r *PendingWorkloadsREST) Get(ctx context.Context, name string, options runtime.Object) (runtime.Object, error) {
	page, ok := options.(*v1alpha1.PendingWorkloadOptions)
	if !ok {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the options must be PendingWorkloadOptions, not %T", options))
	}
	if page.Offset < 0 || page.Limit < 0 {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("offset and limit must be 0 or more, not %d and %d", page.Offset, page.Limit))
	}
	id, err := requestedQueue(ctx, r.scope, name)
	if err != nil {
		return nil, err
	}
	v, err := observe(r.source)
	if err != nil {
		return nil, err
	}
	summary, err := v.summary(id, page.Offset, min(page.Limit, v1alpha1.MaxLimit))
	if err != nil {
		return nil, err
	}
	return summary, nil
}
