// Package podrules serves the webhooks that check pod assignment rules and apply them. What a rule does to a pod is
// decided in package rules.
package podrules

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	assignmentsinformers "github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/informers/externalversions/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/crosscheck"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/rules"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/salvage"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operator/serving"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
)

const groupListsPerSecond = 20

// podRules applies the rules to new pods, on every replica.
type podRules struct {
	caches      *cluster.Caches
	clients     *cluster.Clients
	namespaced  assignmentsinformers.PodAssignmentRuleInformer
	clusterWide assignmentsinformers.ClusterPodAssignmentRuleInformer
	// index is built by the first pod after a change, so that a burst of edits costs one build.
	index atomic.Pointer[func() *rules.Index]
}

// Serve adds both webhooks to a replica's server. It must be called before the caches start.
func Serve(server *serving.Server, clients *cluster.Clients, caches *cluster.Caches, platform cluster.Platform) error {
	if !platform.Assignments {
		// One that an earlier operator registered would refuse pods for ever.
		server.Register(podWebhookRegistration(func() bool { return false }))
		return nil
	}
	// With a rate limit of their own, users who save rules cannot slow a rollout.
	clients, err := clients.WithRateLimit(groupListsPerSecond, groupListsPerSecond)
	if err != nil {
		return err
	}
	informers := caches.Ours.Assignments().V1alpha1()
	p := &podRules{caches: caches, clients: clients, namespaced: informers.PodAssignmentRules(), clusterWide: informers.ClusterPodAssignmentRules()}
	p.forgetIndex()
	server.Admit(ruleWebhookName, serving.Webhook[assignmentsv1alpha1.PodAssignmentRule](p.admitRule))
	server.Admit(podWebhookName, serving.Webhook[corev1.Pod](p.admit))
	server.Admit(unruledWebhookName, http.HandlerFunc(stopUnruled))
	wake := server.Register(podWebhookRegistration(p.exist)).Wake

	changed := func(any) {
		p.forgetIndex()
		wake()
	}
	handler := cache.ResourceEventHandlerFuncs{AddFunc: changed, DeleteFunc: changed, UpdateFunc: func(_, _ any) { p.forgetIndex() }}
	for _, informer := range []cache.SharedIndexInformer{p.namespaced.Informer(), p.clusterWide.Informer()} {
		if _, err := informer.AddEventHandler(handler); err != nil {
			return fmt.Errorf("watching the pod rules: %w", err)
		}
	}
	return nil
}

func (p *podRules) exist() bool {
	return len(p.namespaced.Informer().GetStore().ListKeys())+len(p.clusterWide.Informer().GetStore().ListKeys()) > 0
}

func (p *podRules) all() ([]*assignmentsv1alpha1.PodAssignmentRule, []*assignmentsv1alpha1.ClusterPodAssignmentRule) {
	return cluster.All(p.namespaced.Lister()), cluster.All(p.clusterWide.Lister())
}

func (p *podRules) forgetIndex() {
	build := sync.OnceValue(func() *rules.Index { return rules.NewIndex(p.all()) })
	p.index.Store(&build)
}

func (p *podRules) admit(request serving.Request[corev1.Pod]) serving.Verdict {
	// The registration keeps these away too, but it is an object that others can edit.
	if request.New == nil || request.Old != nil {
		return serving.Verdict{}
	}
	verdict := serving.Verdict{Patch: mark(request.New)}
	if slices.Contains(rules.ExemptNamespaces(), request.Namespace) {
		return verdict
	}
	configs := p.caches.AllConfigs()
	index := (*p.index.Load())()
	outcome, err := index.Admit(request.Namespace, request.New, func(profile string) bool { return profileIsServed(configs, profile) })
	if err != nil {
		return serving.Verdict{Refusal: apierrors.NewForbidden(corev1.Resource("pods"), request.New.Name, err)}
	}
	verdict.Warnings = outcome.Warnings
	for _, operation := range outcome.Patch {
		verdict.Patch = append(verdict.Patch, serving.PatchOperation(operation))
	}
	return verdict
}

// mark gives a pod the annotation that names its rules, as yet with none, and returns the patch that does the same.
func mark(pod *corev1.Pod) []serving.PatchOperation {
	const path, key = "/metadata/annotations", assignmentsv1alpha1.AppliedRulesAnnotation
	if metav1.HasAnnotation(pod.ObjectMeta, key) {
		return nil
	}
	// A JSON pointer spells a slash as ~1.
	operation := serving.PatchOperation{Op: "add", Path: path + "/" + strings.ReplaceAll(key, "/", "~1"), Value: ""}
	if len(pod.Annotations) == 0 {
		operation.Path, operation.Value = path, map[string]string{key: ""}
	}
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, "")
	return []serving.PatchOperation{operation}
}

// stopUnruled reads nothing, not even the request, since any tenant may learn its path.
func stopUnruled(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Connection", "close") // To keep it open, net/http would wait for the body.
	http.Error(w, "the pod rules could not be applied to this pod; try again", http.StatusInternalServerError)
}

// profileIsServed says whether a pod that names the profile would be scheduled.
func profileIsServed(configs []*v1alpha1.KubeSchedulerOperatorConfig, profile string) bool {
	return profile == corev1.DefaultSchedulerName || slices.ContainsFunc(configs, func(c *v1alpha1.KubeSchedulerOperatorConfig) bool {
		// A primary is available on standby too, but the stock scheduler that leads then lacks its other profiles.
		return slices.Contains(c.Status.Profiles, profile) && rollout.IsTrue(&c.Status, v1alpha1.ConditionAvailable) &&
			(c.Name != v1alpha1.PrimaryName || rollout.IsTrue(&c.Status, v1alpha1.ConditionActive))
	})
}

// admitRule takes both kinds, which have the same fields.
func (p *podRules) admitRule(request serving.Request[assignmentsv1alpha1.PodAssignmentRule]) serving.Verdict {
	rule := request.New
	if rule == nil {
		return serving.Verdict{}
	}
	if problems := append(salvage.FieldErrors(rule), rules.Check(rule.Spec, request.Namespace != "")...); len(problems) > 0 {
		return serving.Verdict{Refusal: apierrors.NewInvalid(rule.GroupVersionKind().GroupKind(), rule.Name, problems)}
	}
	namespaced, clusterWide := p.all()
	if problem := rules.CheckBeside(rule, namespaced, clusterWide); problem != nil {
		return serving.Verdict{Refusal: apierrors.NewInvalid(rule.GroupVersionKind().GroupKind(), rule.Name, field.ErrorList{problem})}
	}
	if slices.Contains(rules.ExemptNamespaces(), request.Namespace) {
		return serving.Verdict{Warnings: []string{"this rule has no effect: namespace " + request.Namespace + " is exempt from all rules"}}
	}
	var verdict serving.Verdict
	for _, problem := range crosscheck.Rule(rule.Spec, p.world()) {
		verdict.Warnings = append(verdict.Warnings, problem.String())
	}
	return verdict
}

// world lists the groups anew, since only the leader caches them. If that fails, a rule draws no warning about them.
func (p *podRules) world() crosscheck.World {
	world := crosscheck.World{InCluster: true}
	for _, config := range p.caches.AllConfigs() {
		world.Profiles = append(world.Profiles, config.Status.Profiles...)
		if canary := config.Status.Rollout.Canary; canary != nil {
			world.Profiles = append(world.Profiles, canary.Profiles...)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	groups, err := p.clients.Ours.AssignmentsV1alpha1().NodeAssignmentGroups().List(ctx, metav1.ListOptions{})
	if err != nil {
		klog.V(2).InfoS("A rule is not checked against the groups", "err", err)
		world.GroupsUnknown = true
		return world
	}
	for i := range groups.Items {
		world.Groups = append(world.Groups, &groups.Items[i])
	}
	return world
}
