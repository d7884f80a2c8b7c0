package connect

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

// Approve lets one revision past its rehearsal. It needs no precondition: an edit made meanwhile has another revision.
func (c *Clients) Approve(ctx context.Context, config *v1alpha1.KubeSchedulerOperatorConfig, id string) error {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": map[string]string{v1alpha1.ApprovedRevisionAnnotation: id}}})
	if err == nil {
		_, err = c.Configs.Patch(ctx, config.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	if err != nil {
		return c.Failed("approving revision "+id+" of config "+config.Name, err)
	}
	return nil
}
