package podrules

import (
	"fmt"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/rules"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operator/serving"
)

const (
	ruleWebhookName = "rules"
	podWebhookName  = "pods"
	// unruledWebhookName is called only for a pod that has missed the other.
	unruledWebhookName = "unruled"
)

// ValidatingWebhook is registered before any rule exists, so that the first one is checked too.
func ValidatingWebhook(target serving.Target) admissionregistrationv1.ValidatingWebhook {
	return target.SpecWebhook(ruleWebhookName, v1alpha1.GroupVersion, []string{"podassignmentrules", "clusterpodassignmentrules"},
		admissionregistrationv1.Create, admissionregistrationv1.Update)
}

func podWebhookRegistration(wanted func() bool) serving.Registration {
	return serving.Registration{
		Kind: admissionregistrationv1.SchemeGroupVersion.WithKind("MutatingWebhookConfiguration"),
		Name: names.OperatorName,
		Want: func(target serving.Target) runtime.Object {
			if !wanted() {
				return nil
			}
			return &admissionregistrationv1.MutatingWebhookConfiguration{Webhooks: podWebhooks(target)}
		},
	}
}

// podWebhooks fail closed together. The API server quotes the path of a webhook that fails closed to whoever creates
// the pod, who can bring that about with a short timeout. With the path that applies the rules, a tenant could read
// those of any namespace. So that one fails open and marks the pod, and a second, which tells nothing, stops a pod
// without the mark.
func podWebhooks(target serving.Target) []admissionregistrationv1.MutatingWebhook {
	applying := podWebhook(target, podWebhookName)
	if target.Plain {
		return []admissionregistrationv1.MutatingWebhook{applying}
	}
	applying.FailurePolicy = ptr.To(admissionregistrationv1.Ignore)
	stopping := podWebhook(target, unruledWebhookName)
	stopping.MatchConditions = append(stopping.MatchConditions, admissionregistrationv1.MatchCondition{
		Name: "not-marked", Expression: lacksAnnotation(v1alpha1.AppliedRulesAnnotation),
	})
	return []admissionregistrationv1.MutatingWebhook{applying, stopping}
}

func lacksAnnotation(key string) string {
	return fmt.Sprintf("!has(object.metadata.annotations) || !(%q in object.metadata.annotations)", key)
}

// podWebhook fails closed, so the API server itself has to know every exemption.
func podWebhook(target serving.Target, name string) admissionregistrationv1.MutatingWebhook {
	return admissionregistrationv1.MutatingWebhook{
		Name:         name + "." + v1alpha1.GroupName,
		ClientConfig: target.Webhook(name),
		Rules: []admissionregistrationv1.RuleWithOperations{{
			Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Create},
			Rule:       admissionregistrationv1.Rule{APIGroups: []string{corev1.GroupName}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
		}},
		NamespaceSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: v1alpha1.NamespaceEnabledLabel, Operator: metav1.LabelSelectorOpExists},
			{Key: v1alpha1.NamespaceIgnoreLabel, Operator: metav1.LabelSelectorOpDoesNotExist},
			{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: rules.ExemptNamespaces()},
		}},
		ObjectSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: v1alpha1.ProtectedPodLabel, Operator: metav1.LabelSelectorOpNotIn, Values: []string{"true"}},
		}},
		MatchConditions: []admissionregistrationv1.MatchCondition{
			{Name: "not-bound", Expression: "!has(object.spec.nodeName) || object.spec.nodeName == ''"},
			{Name: "not-mirror", Expression: lacksAnnotation(corev1.MirrorPodAnnotationKey)},
			{Name: "not-daemon", Expression: "!has(object.metadata.ownerReferences) || !object.metadata.ownerReferences.exists(owner, owner.kind == 'DaemonSet')"},
		},
		// After a patch the API server runs its own plugins again, and they put back the default tolerations and a
		// RuntimeClass's constraints. A second call would come after that, and overwrite them for good.
		ReinvocationPolicy:      ptr.To(admissionregistrationv1.NeverReinvocationPolicy),
		FailurePolicy:           ptr.To(admissionregistrationv1.Fail),
		TimeoutSeconds:          ptr.To[int32](5),
		SideEffects:             ptr.To(admissionregistrationv1.SideEffectClassNone),
		AdmissionReviewVersions: []string{"v1"},
	}
}
