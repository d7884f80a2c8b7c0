package configs

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/operand"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/inpod"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/reconcile"
)

// childKinds lists what a config can own, each kind after those that it needs.
func childKinds(kube kubernetes.Interface, caches *cluster.Caches) []reconcile.ChildKind {
	core, rbac := kube.CoreV1(), kube.RbacV1()
	cachedCore, cachedRBAC := caches.Schedulers.Core().V1(), caches.Schedulers.Rbac().V1()
	kinds := []reconcile.ChildKind{
		child(cachedCore.ServiceAccounts().Informer(), core.ServiceAccounts, reconcile.ChildOptions[*corev1.ServiceAccount]{
			// OpenShift and registry add-ons put pull secrets here.
			Preserve: func(want, live *corev1.ServiceAccount) {
				want.Secrets, want.ImagePullSecrets = live.Secrets, live.ImagePullSecrets
			},
		}),
		reconcile.Child(caches.OwnedClusterWide.Rbac().V1().ClusterRoleBindings().Informer(),
			func(string) reconcile.ChildClient[*rbacv1.ClusterRoleBinding] { return rbac.ClusterRoleBindings() },
			reconcile.ChildOptions[*rbacv1.ClusterRoleBinding]{}),
		child(cachedRBAC.Roles().Informer(), rbac.Roles, reconcile.ChildOptions[*rbacv1.Role]{}),
		child(cachedRBAC.RoleBindings().Informer(), rbac.RoleBindings, reconcile.ChildOptions[*rbacv1.RoleBinding]{Namespace: names.Namespace}),
		child(cachedCore.ConfigMaps().Informer(), core.ConfigMaps, reconcile.ChildOptions[*corev1.ConfigMap]{}),
		child(cachedCore.Secrets().Informer(), core.Secrets, reconcile.ChildOptions[*corev1.Secret]{Preserve: keepCredentials}),
		child(cachedCore.Services().Informer(), core.Services, reconcile.ChildOptions[*corev1.Service]{}),
		child(caches.Schedulers.Policy().V1().PodDisruptionBudgets().Informer(), kube.PolicyV1().PodDisruptionBudgets, reconcile.ChildOptions[*policyv1.PodDisruptionBudget]{}),
		child(caches.Schedulers.Apps().V1().Deployments().Informer(), kube.AppsV1().Deployments, reconcile.ChildOptions[*appsv1.Deployment]{}),
		child(caches.OwnedBesideOperator.Apps().V1().DaemonSets().Informer(), kube.AppsV1().DaemonSets, reconcile.ChildOptions[*appsv1.DaemonSet]{}),
		child(cachedCore.Pods().Informer(), core.Pods, reconcile.ChildOptions[*corev1.Pod]{CreateOnly: true}),
	}
	if caches.OwnedInKubeSystem == nil {
		return kinds
	}
	return slices.Insert(kinds, 1,
		child(caches.OwnedInKubeSystem.Rbac().V1().RoleBindings().Informer(), rbac.RoleBindings, reconcile.ChildOptions[*rbacv1.RoleBinding]{Namespace: metav1.NamespaceSystem}))
}

// child lets a typed client's getter stand for a reconcile.ChildClient's.
func child[C reconcile.Object, Client reconcile.ChildClient[C]](informer cache.SharedIndexInformer, client func(string) Client, options reconcile.ChildOptions[C]) reconcile.ChildKind {
	return reconcile.Child(informer, func(namespace string) reconcile.ChildClient[C] { return client(namespace) }, options)
}

// childrenOf turns a plan into objects. A child that is required stops the status from being stored while it is
// refused, and with it every rollout and rollback. So only a config that runs nothing yet requires its identity,
// lest its pods start under another's ServiceAccount.
func childrenOf(seen rollout.Seen, plan rollout.Plan, pullSecrets []string, size inpod.Size) (reconcile.Children, error) {
	children := reconcile.Children{PruningOptional: true}
	build := operand.Builder{Config: seen.Config, SelfPlaced: plan.SelfPlaced}
	offer := func(objects ...reconcile.Object) { children.Optional = append(children.Optional, objects...) }

	if plan.Identity {
		if seen.Deployment == nil {
			children.Required = build.Identity()
		} else {
			offer(build.Identity()...)
		}
		offer(build.LeasePermissions(plan.CanaryLeases)...)
	}
	for _, revision := range plan.Revisions {
		offer(withRecord(build.ConfigMap(revision, plan.Outcomes[revision.ID]), plan))
	}
	for _, revision := range plan.InUse {
		offer(build.Snapshots(revision)...)
	}
	switch {
	case plan.Serving != nil:
		deployment := build.Deployment(plan.Serving, plan.Replicas)
		if plan.Urgent {
			deployment.Spec.Strategy.RollingUpdate.MaxUnavailable = ptr.To(intstr.FromString("100%"))
		}
		offer(deployment)
	case plan.KeepDeployment && seen.Deployment != nil:
		offer(&appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Namespace: seen.Deployment.Namespace, Name: seen.Deployment.Name},
			Spec:       seen.Deployment.Spec,
		})
	}

	if plan.Canary != nil {
		file, err := build.CanaryConfigMap(*plan.Canary)
		if err != nil {
			return children, err
		}
		offer(file, build.CanaryPod(*plan.Canary))
	}
	for _, wanted := range plan.Rehearsals {
		objects, err := rehearsalObjects(build, wanted, seen, pullSecrets, size)
		if err != nil {
			return children, err
		}
		offer(objects...)
	}
	if plan.Forecasting != "" {
		pod, secret := inpod.Started(plan.Forecasting)
		offer(build.Own(secret), build.Own(pod))
	}
	if plan.Probing {
		offer(build.ProbeService())
	}
	for _, probe := range plan.Probes {
		offer(build.ProbePod(probe))
	}
	if plan.Identity {
		// On OpenShift the Service brings a certificate, and so a new revision. It must outlast a rejection.
		offer(build.Companions(plan.Replicas)...)
	}
	return children, nil
}

// rescuers go with a primary's Deployment. An operator that runs outside a pod may not know an image for them.
func (c *Controller) rescuers(seen rollout.Seen, plan rollout.Plan) []reconcile.Object {
	if deployed := plan.Serving != nil || plan.KeepDeployment && seen.Deployment != nil; !deployed || seen.Config.Name != v1alpha1.PrimaryName || seen.OperatorImage == "" {
		return nil
	}
	return operand.Builder{Config: seen.Config}.Rescuers(operand.Rescuer{
		Image: seen.OperatorImage, PullSecrets: c.compiler.Defaults.ImagePullSecrets, Release: c.compiler.Defaults.Release, Lease: c.caches.PrimaryLeaseName,
	}, c.caches.AllNodes())
}
