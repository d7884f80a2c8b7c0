package operator

import (
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operand"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/reconcile"
)

// observe gathers a decision's inputs from the caches. corrupt picks the revisions' ConfigMaps that were tampered with.
func (c *configController) observe(ctx context.Context, config *config) (seen rollout.Seen, corrupt func(reconcile.Object) bool) {
	schedulers := c.caches.schedulers
	seen = rollout.Seen{
		Config:      config,
		Pods:        ofConfig[*corev1.Pod](schedulers.Core().V1().Pods().Informer(), config.Name),
		ReplicaSets: ofConfig[*appsv1.ReplicaSet](schedulers.Apps().V1().ReplicaSets().Informer(), config.Name),
		OwnLeases:   ofConfig[*coordinationv1.Lease](schedulers.Coordination().V1().Leases().Informer(), config.Name),
		Lease:       c.caches.leaseOf(config.Name),
		Refusals:    c.controller.Refusals(config.Name),
		Activity:    c.activity.snapshot(),
		ConnectedAt: c.cluster.apiServer.connectedAt(),
	}

	if deployment, err := schedulers.Apps().V1().Deployments().Lister().Deployments(operand.Namespace).Get(operand.Name(config.Name)); err == nil {
		if reconcile.OwnedBy(deployment, config) {
			seen.Deployment = deployment
		} else if config.Status.CurrentRevision == "" {
			// An earlier config of this name left it behind. Its pods carry our label, but are not ours to wait for.
			seen.Pods = slices.DeleteFunc(seen.Pods, func(pod *corev1.Pod) bool { return operand.RoleOf(pod) == operand.RoleScheduler })
		}
	}

	if account, err := schedulers.Core().V1().ServiceAccounts().Lister().ServiceAccounts(operand.Namespace).Get(operand.Name(config.Name)); err == nil && reconcile.OwnedBy(account, config) {
		seen.AccountCreatedAt = account.CreationTimestamp.Time
	}

	_, seen.StockOperator = c.caches.openShift.stockOperator.get()
	seen.Requested, seen.Problems = c.compile(config)
	seen.Revisions, corrupt = c.revisions.load(config, seen.Requested, c.caches)
	if seen.Requested != nil {
		seen.Requested = seen.Revisions[seen.Requested.ID]
		seen.Replicas = ptr.Deref(config.Spec.Replicas, seen.Requested.DefaultReplicas(c.caches.nodes()))
	}
	if state := config.Status.Rollout; state.Canary != nil || state.Promotion != nil {
		seen.Logs = c.readLogs(ctx, seen.Pods)
	}
	seen.Stranded = c.observeStranded(ctx, config, seen.Requested)
	return seen, corrupt
}

func (c *configController) compile(config *config) (*operand.Revision, schedconfig.Problems) {
	env := c.environment()
	env.HasControlPlane = slices.ContainsFunc(c.caches.nodes(), operand.IsControlPlane)
	return operand.Compile(config, env)
}

// environment is what a config is checked against.
func (c *configController) environment() operand.Environment {
	return c.caches.openShift.follow(operand.Environment{
		APIServerVersion: c.cluster.apiServer.version(),
		Image:            c.options.Image,
		Repository:       c.options.SchedulerRepository,
		ImagePullSecrets: c.options.ImagePullSecrets,
		OpenShift:        c.cluster.platform.openShift,
		AssignsUID:       c.cluster.platform.assignsUID,
		Secret:           c.caches.secret,
	}, c.options.Release)
}

// leaseOf returns the lease that a config's pods compete for, or nil.
func (c *caches) leaseOf(config string) *coordinationv1.Lease {
	factory, name := c.schedulers, operand.Lease(config, false)
	if config == v1alpha1.PrimaryName {
		factory, name = c.primaryLease, c.primaryLeaseName
	}
	lease, err := factory.Coordination().V1().Leases().Lister().Leases(name.Namespace).Get(name.Name)
	if err != nil {
		return nil
	}
	return lease
}

// readLogs needs requests. A log that cannot be read only makes a message poorer.
func (c *configController) readLogs(ctx context.Context, pods []*corev1.Pod) map[string]string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	logs := map[string]string{}
	for _, pod := range pods {
		if !rollout.NeedsLog(pod, time.Now()) {
			continue
		}
		log, err := c.cluster.kube.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{
			Container: operand.ContainerName, TailLines: ptr.To[int64](300), LimitBytes: ptr.To[int64](256 << 10),
		}).DoRaw(ctx)
		if err != nil {
			klog.V(2).InfoS("Cannot read a log", "pod", klog.KObj(pod), "err", err)
			continue
		}
		logs[pod.Name] = string(log)
	}
	return logs
}
