// Package guard has the API server refuse to delete any part of the operator's install while the cluster depends on the
// primary. It is a policy and no webhook, so it also holds while the operator is down.
package guard

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"

	"github.com/scheduler-operator/kube-scheduler-operator/manifests"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operator/serving"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/install"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
)

// Register keeps the policy at all times, and its binding while the primary's removal would need a confirmation.
func Register(server *serving.Server, caches *cluster.Caches) error {
	objects, err := install.Parts(manifests.FS)
	if err != nil {
		return err
	}
	if namespace := caches.PrimaryLeaseName.Namespace; namespace != metav1.NamespaceSystem {
		objects = append(objects, install.Part{Kind: schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}, Name: namespace})
	}
	refusal := policy(objects)
	server.Register(serving.Registration{
		Kind: admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicy"), Name: names.OperatorName,
		Want: func(serving.Target) runtime.Object { return refusal },
	})
	binding := server.Register(serving.Registration{
		Kind: admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicyBinding"), Name: names.OperatorName,
		Want: func(serving.Target) runtime.Object {
			primary, err := caches.Configs.Lister().Get(v1alpha1.PrimaryName)
			if err != nil || !rollout.RemovalNeedsConfirmation(primary, caches.LeaseOf(primary.Name), time.Now()) {
				return nil
			}
			return &admissionv1.ValidatingAdmissionPolicyBinding{Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
				PolicyName: names.OperatorName, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
			}}
		},
	})
	// A change of the lease's holder reaches the primary's status.
	wake := func(any) { binding.Wake() }
	_, err = caches.Configs.Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: wake, DeleteFunc: wake, UpdateFunc: func(_, updated any) { wake(updated) },
	})
	return err
}

// policy reads the name from the object, since the request to delete a collection has none.
func policy(parts []install.Part) *admissionv1.ValidatingAdmissionPolicy {
	groups, resources, keys := sets.New[string](), sets.New[string](), sets.New[string]()
	for _, part := range parts {
		resource, _ := meta.UnsafeGuessKindToResource(part.Kind)
		groups.Insert(resource.Group)
		resources.Insert(resource.Resource)
		keys.Insert(strconv.Quote(resource.Resource + "/" + part.Namespace + "/" + part.Name))
	}
	const key = `request.resource.resource + "/" + oldObject.metadata.?namespace.orValue("") + "/" + oldObject.metadata.name`
	return &admissionv1.ValidatingAdmissionPolicy{Spec: admissionv1.ValidatingAdmissionPolicySpec{
		FailurePolicy: new(admissionv1.Ignore),
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
			Operations: []admissionv1.OperationType{admissionv1.Delete},
			Rule:       admissionv1.Rule{APIGroups: sets.List(groups), APIVersions: []string{"v1"}, Resources: sets.List(resources)},
		}}}},
		Validations: []admissionv1.Validation{{
			Expression: fmt.Sprintf("!(%s in [%s])", key, strings.Join(sets.List(keys), ", ")),
			Reason:     new(metav1.StatusReasonForbidden),
			Message: fmt.Sprintf("deleting this could stop all scheduling: config %s provides default-scheduler, and no other scheduler holds the lease. "+
				"Start one, then confirm with: kubectl annotate ksoc %[1]s %s=true", v1alpha1.PrimaryName, v1alpha1.ConfirmRemovalAnnotation),
		}},
	}}
}
