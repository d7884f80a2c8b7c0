// Package fake has the fake clients of the visibility API. Their paging methods are written by hand.
package fake

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
)

// PendingWorkloads is recorded as a get of the subresource. Such an action has no room for the options.
func (c *fakeClusterQueues) PendingWorkloads(ctx context.Context, name string, _ v1alpha1.PendingWorkloadOptions) (*v1alpha1.PendingWorkloadsSummary, error) {
	return c.GetPendingWorkloadsSummary(ctx, name, metav1.GetOptions{})
}

// PendingWorkloads is recorded as a get of the subresource. Such an action has no room for the options.
func (c *fakeLocalQueues) PendingWorkloads(ctx context.Context, name string, _ v1alpha1.PendingWorkloadOptions) (*v1alpha1.PendingWorkloadsSummary, error) {
	return c.GetPendingWorkloadsSummary(ctx, name, metav1.GetOptions{})
}
