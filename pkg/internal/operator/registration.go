package operator

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operand"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/serving"
)

const (
	configWebhookName = "configs"
	configResource    = "kubescheduleroperatorconfigs"
)

func configWebhookRegistration() serving.Registration {
	return serving.Registration{
		Kind: admissionregistrationv1.SchemeGroupVersion.WithKind("ValidatingWebhookConfiguration"),
		Name: operand.OperatorName,
		Want: func(target serving.Target) runtime.Object {
			return &admissionregistrationv1.ValidatingWebhookConfiguration{Webhooks: []admissionregistrationv1.ValidatingWebhook{{
				Name:         configWebhookName + "." + v1alpha1.GroupName,
				ClientConfig: target.Webhook(configWebhookName),
				Rules: []admissionregistrationv1.RuleWithOperations{{
					Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Create, admissionregistrationv1.Update, admissionregistrationv1.Delete},
					Rule: admissionregistrationv1.Rule{
						APIGroups: []string{v1alpha1.GroupName}, APIVersions: []string{v1alpha1.GroupVersion.Version}, Resources: []string{configResource},
					},
				}},
				// An edit of a finalizer or an annotation does not even wait for an operator that is unreachable.
				MatchConditions: []admissionregistrationv1.MatchCondition{{
					Name:       "changes-spec",
					Expression: "request.operation != 'UPDATE' || object.metadata.generation != oldObject.metadata.generation",
				}},
				// The controller checks again, and an edit may be what mends a cluster whose operator cannot run.
				FailurePolicy:           ptr.To(admissionregistrationv1.Ignore),
				TimeoutSeconds:          ptr.To[int32](5),
				SideEffects:             ptr.To(admissionregistrationv1.SideEffectClassNone),
				AdmissionReviewVersions: []string{"v1"},
			}}}
		},
	}
}
