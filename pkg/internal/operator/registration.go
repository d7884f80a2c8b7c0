package operator

import (
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operand"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/serving"
)

const (
	configWebhookName = "configs"
	configResource    = "kubescheduleroperatorconfigs"
)

func validatingRegistration(platform platform) serving.Registration {
	return serving.Registration{
		Kind: admissionregistrationv1.SchemeGroupVersion.WithKind("ValidatingWebhookConfiguration"),
		Name: operand.OperatorName,
		Want: func(target serving.Target) runtime.Object {
			webhooks := []admissionregistrationv1.ValidatingWebhook{specWebhook(target, configWebhookName, v1alpha1.GroupVersion, []string{configResource},
				admissionregistrationv1.Create, admissionregistrationv1.Update, admissionregistrationv1.Delete)}
			if platform.assignments {
				webhooks = append(webhooks, ruleWebhook(target))
			}
			return &admissionregistrationv1.ValidatingWebhookConfiguration{Webhooks: webhooks}
		},
	}
}

// specWebhook has the operator check the specs of some of its own resources.
func specWebhook(target serving.Target, name string, api schema.GroupVersion, resources []string, operations ...admissionregistrationv1.OperationType) admissionregistrationv1.ValidatingWebhook {
	return admissionregistrationv1.ValidatingWebhook{
		Name:         name + "." + api.Group,
		ClientConfig: target.Webhook(name),
		Rules: []admissionregistrationv1.RuleWithOperations{{
			Operations: operations,
			Rule:       admissionregistrationv1.Rule{APIGroups: []string{api.Group}, APIVersions: []string{api.Version}, Resources: resources},
		}},
		// An edit of a finalizer or an annotation does not even wait for an operator that is unreachable.
		MatchConditions: []admissionregistrationv1.MatchCondition{{
			Name:       "changes-spec",
			Expression: "request.operation != 'UPDATE' || object.metadata.generation != oldObject.metadata.generation",
		}},
		// What is stored is checked again before use, and an edit may be what mends a cluster whose operator cannot run.
		FailurePolicy:           ptr.To(admissionregistrationv1.Ignore),
		TimeoutSeconds:          ptr.To[int32](5),
		SideEffects:             ptr.To(admissionregistrationv1.SideEffectClassNone),
		AdmissionReviewVersions: []string{"v1"},
	}
}
