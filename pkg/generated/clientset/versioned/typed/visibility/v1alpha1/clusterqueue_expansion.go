// Package v1alpha1 has the typed clients of the visibility API. Their paging methods are written by hand.
package v1alpha1

import (
	"context"
	"strconv"

	"k8s.io/client-go/rest"

	visibilityv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
)

// ClusterQueueExpansion adds paging, which client-gen cannot express.
type ClusterQueueExpansion interface {
	// PendingWorkloads returns one page of a queue. An option that is zero takes the server's default.
	PendingWorkloads(ctx context.Context, name string, options visibilityv1alpha1.PendingWorkloadOptions) (*visibilityv1alpha1.PendingWorkloadsSummary, error)
}

func (c *clusterQueues) PendingWorkloads(ctx context.Context, name string, options visibilityv1alpha1.PendingWorkloadOptions) (*visibilityv1alpha1.PendingWorkloadsSummary, error) {
	return getPage(ctx, c.GetClient().Get().Resource("clusterqueues").Name(name), options)
}

func getPage(ctx context.Context, queue *rest.Request, options visibilityv1alpha1.PendingWorkloadOptions) (*visibilityv1alpha1.PendingWorkloadsSummary, error) {
	request := queue.SubResource("pendingworkloads")
	if options.Offset != 0 {
		request.Param("offset", strconv.FormatInt(options.Offset, 10))
	}
	if options.Limit != 0 {
		request.Param("limit", strconv.FormatInt(options.Limit, 10))
	}
	page := &visibilityv1alpha1.PendingWorkloadsSummary{}
	if err := request.Do(ctx).Into(page); err != nil {
		return nil, err
	}
	return page, nil
}
