package v1alpha1

import (
	"context"

	visibilityv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
)

// LocalQueueExpansion adds paging, which client-gen cannot express.
type LocalQueueExpansion interface {
	// PendingWorkloads returns one page of a queue. An option that is zero takes the server's default.
	PendingWorkloads(ctx context.Context, name string, options visibilityv1alpha1.PendingWorkloadOptions) (*visibilityv1alpha1.PendingWorkloadsSummary, error)
}

func (c *localQueues) PendingWorkloads(ctx context.Context, name string, options visibilityv1alpha1.PendingWorkloadOptions) (*visibilityv1alpha1.PendingWorkloadsSummary, error) {
	return getPage(ctx, c.GetClient().Get().Namespace(c.GetNamespace()).Resource("localqueues").Name(name), options)
}
