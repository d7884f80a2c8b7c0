package operator

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/tools/cache"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	assignmentsinformers "github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/informers/externalversions/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/rules"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/serving"
)

// podRules applies the rules to new pods, on every replica.
type podRules struct {
	caches     *caches
	namespaced assignmentsinformers.PodAssignmentRuleInformer
	cluster    assignmentsinformers.ClusterPodAssignmentRuleInformer
	// index is built by the first pod after a change, so that a burst of edits costs one build.
	index atomic.Pointer[func() *rules.Index]
}

// serveRules adds the webhooks that check rules and apply them.
func serveRules(server *serving.Server, caches *caches) error {
	informers := caches.ours.Assignments().V1alpha1()
	p := &podRules{caches: caches, namespaced: informers.PodAssignmentRules(), cluster: informers.ClusterPodAssignmentRules()}
	p.forgetIndex()
	server.Admit(ruleWebhookName, serving.Webhook[assignmentsv1alpha1.PodAssignmentRule](p.admitRule))
	server.Admit(podWebhookName, serving.Webhook[corev1.Pod](p.admit))
	wake := server.Register(podWebhookRegistration(p.exist)).Wake

	changed := func(any) {
		p.forgetIndex()
		wake()
	}
	handler := cache.ResourceEventHandlerFuncs{AddFunc: changed, DeleteFunc: changed, UpdateFunc: func(_, _ any) { p.forgetIndex() }}
	for _, informer := range []cache.SharedIndexInformer{p.namespaced.Informer(), p.cluster.Informer()} {
		if _, err := informer.AddEventHandler(handler); err != nil {
			return fmt.Errorf("watching the pod rules: %w", err)
		}
	}
	return nil
}

func (p *podRules) exist() bool {
	return len(p.namespaced.Informer().GetStore().ListKeys())+len(p.cluster.Informer().GetStore().ListKeys()) > 0
}

func (p *podRules) forgetIndex() {
	build := sync.OnceValue(func() *rules.Index {
		namespaced, _ := p.namespaced.Lister().List(labels.Everything()) // A lister's List cannot fail.
		cluster, _ := p.cluster.Lister().List(labels.Everything())
		return rules.NewIndex(namespaced, cluster)
	})
	p.index.Store(&build)
}

func (p *podRules) admit(request serving.Request[corev1.Pod]) serving.Verdict {
	// The registration keeps these away too, but it is an object that others can edit.
	if request.New == nil || request.Old != nil || slices.Contains(namespacesWithoutRules, request.Namespace) {
		return serving.Verdict{}
	}
	// Only a Service waits for a replica to be ready. An advertised address does not.
	if !p.namespaced.Informer().HasSynced() || !p.cluster.Informer().HasSynced() || !p.caches.configs().Informer().HasSynced() {
		return serving.Verdict{Refusal: apierrors.NewServiceUnavailable("the operator has not read the pod assignment rules yet; try again")}
	}
	configs, _ := p.caches.configs().Lister().List(labels.Everything())
	index := (*p.index.Load())()
	outcome, err := index.Admit(request.Namespace, request.New, func(profile string) bool { return profileIsServed(configs, profile) })
	if err != nil {
		return serving.Verdict{Refusal: apierrors.NewForbidden(corev1.Resource("pods"), request.New.Name, err)}
	}
	verdict := serving.Verdict{Warnings: outcome.Warnings}
	for _, operation := range outcome.Patch {
		verdict.Patch = append(verdict.Patch, serving.PatchOperation(operation))
	}
	return verdict
}

// profileIsServed says whether a pod that names the profile would be scheduled.
func profileIsServed(configs []*config, profile string) bool {
	return profile == corev1.DefaultSchedulerName || slices.ContainsFunc(configs, func(c *config) bool {
		is := func(condition string) bool {
			return rollout.Condition(&c.Status, condition).Status == operatorv1alpha1.ConditionTrue
		}
		// A primary is available on standby too, but the stock scheduler that leads then lacks its other profiles.
		return slices.Contains(c.Status.Profiles, profile) && is(v1alpha1.ConditionAvailable) &&
			(c.Name != v1alpha1.PrimaryName || is(v1alpha1.ConditionActive))
	})
}

// admitRule takes both kinds, which have the same fields.
func (p *podRules) admitRule(request serving.Request[assignmentsv1alpha1.PodAssignmentRule]) serving.Verdict {
	rule := request.New
	if rule == nil {
		return serving.Verdict{}
	}
	if problems := rules.Check(rule.Spec, request.Namespace != ""); len(problems) > 0 {
		return serving.Verdict{Refusal: apierrors.NewInvalid(rule.GroupVersionKind().GroupKind(), rule.Name, problems)}
	}
	namespaced, _ := p.namespaced.Lister().List(labels.Everything())
	cluster, _ := p.cluster.Lister().List(labels.Everything())
	if problem := rules.CheckBeside(rule, namespaced, cluster); problem != nil {
		return serving.Verdict{Refusal: apierrors.NewInvalid(rule.GroupVersionKind().GroupKind(), rule.Name, field.ErrorList{problem})}
	}
	if slices.Contains(namespacesWithoutRules, request.Namespace) {
		return serving.Verdict{Warnings: []string{"this rule has no effect: namespace " + request.Namespace + " is exempt from all rules"}}
	}
	return serving.Verdict{}
}
