package groups

import (
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/crosscheck"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/nodes"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/salvage"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operator/serving"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
)

const webhookName = "groups"

// Serve adds the groups' webhook to a replica's server.
func Serve(server *serving.Server, caches *cluster.Caches) {
	server.Admit(webhookName, serving.Webhook[nodeGroup](func(request serving.Request[nodeGroup]) serving.Verdict { return admit(request, caches) }))
}

// ValidatingWebhook has the API server call what Serve adds.
func ValidatingWebhook(target serving.Target) admissionregistrationv1.ValidatingWebhook {
	return target.SpecWebhook(webhookName, assignmentsv1alpha1.GroupVersion, []string{"nodeassignmentgroups"},
		admissionregistrationv1.Create, admissionregistrationv1.Update)
}

// admit refuses only what cannot be decoded, since that would blind other clients too. The status reports any other mistake.
func admit(request serving.Request[nodeGroup], caches *cluster.Caches) (verdict serving.Verdict) {
	group := request.New
	if group == nil {
		return verdict
	}
	if problems := salvage.FieldErrors(group); len(problems) > 0 {
		return serving.Verdict{Refusal: apierrors.NewInvalid(group.GroupVersionKind().GroupKind(), group.Name, problems)}
	}
	if len(nodes.Check(group)) > 0 {
		return verdict
	}
	informers, rules := caches.Ours.Assignments().V1alpha1(), map[string]assignmentsv1alpha1.PodAssignmentRuleSpec{}
	for _, rule := range cluster.All(informers.ClusterPodAssignmentRules().Lister()) {
		rules["rule "+rule.Name] = rule.Spec
	}
	for _, rule := range cluster.All(informers.PodAssignmentRules().Lister()) {
		rules["rule "+rule.Namespace+"/"+rule.Name] = rule.Spec
	}
	for _, problem := range append(crosscheck.Group(group, caches.AllNodes(), time.Now()), crosscheck.Orphaned(request.Old, group, rules)...) {
		verdict.Warnings = append(verdict.Warnings, problem.String())
	}
	return verdict
}
