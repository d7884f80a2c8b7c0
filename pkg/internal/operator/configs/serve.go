package configs

import (
	"fmt"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/component-base/metrics/legacyregistry"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operator/serving"
)

const webhookName = "configs"

// Serve adds the configs' webhook and metrics to a replica's server.
func (c *Controller) Serve(server *serving.Server) error {
	server.Admit(webhookName, serving.Webhook[config](c.admit))
	// The generic server's /metrics serves this registry.
	if err := legacyregistry.Registerer().Register(c.metrics); err != nil {
		return fmt.Errorf("registering the metrics: %w", err)
	}
	return nil
}

// ValidatingWebhook has the API server call what Serve adds.
func ValidatingWebhook(target serving.Target) admissionregistrationv1.ValidatingWebhook {
	return target.SpecWebhook(webhookName, v1alpha1.GroupVersion, []string{names.ConfigResource},
		admissionregistrationv1.Create, admissionregistrationv1.Update, admissionregistrationv1.Delete)
}
