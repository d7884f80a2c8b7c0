package configs

import (
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/guard"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/reconcile"
)

const logTimeout = 2 * time.Second

// observe gathers a decision's inputs from the caches. corrupt picks the revisions' ConfigMaps that were tampered with.
func (c *Controller) observe(ctx context.Context, config *config) (seen rollout.Seen, corrupt func(reconcile.Object) bool) {
	schedulers := c.caches.Schedulers
	seen = rollout.Seen{
		Config:      config,
		Pods:        c.caches.PodsOf(config.Name),
		ReplicaSets: cluster.OfConfig[*appsv1.ReplicaSet](schedulers.Apps().V1().ReplicaSets().Informer(), config.Name),
		OwnLeases:   cluster.OfConfig[*coordinationv1.Lease](schedulers.Coordination().V1().Leases().Informer(), config.Name),
		Lease:       c.caches.LeaseOf(config.Name),
		Refusals:    c.controller.Refusals(config.Name),
		Undeleted:   c.controller.Undeleted(config.Name),
		Activity:    c.activity.snapshot(),
		ConnectedAt: c.compiler.APIServer.ConnectedAt(),
	}
	if c.leadingSince.After(seen.ConnectedAt) {
		seen.ConnectedAt = c.leadingSince
	}

	if deployment, err := schedulers.Apps().V1().Deployments().Lister().Deployments(names.Namespace).Get(names.Name(config.Name)); err == nil {
		if seen.ForeignDeployment = !owns(config, deployment); !seen.ForeignDeployment {
			seen.Deployment, seen.InheritedDeployment = deployment, inherits(config, deployment)
		} else if config.Status.CurrentRevision == "" {
			// Its pods may carry our label, but are not ours to wait for.
			seen.Pods = slices.DeleteFunc(seen.Pods, func(pod *corev1.Pod) bool { return names.RoleOf(pod) == names.RoleScheduler })
		}
	}

	if account, err := schedulers.Core().V1().ServiceAccounts().Lister().ServiceAccounts(names.Namespace).Get(names.Name(config.Name)); err == nil && owns(config, account) {
		seen.AccountCreatedAt = account.CreationTimestamp.Time
	}

	seen.Nodes = map[string]*corev1.Node{}
	for _, pod := range seen.Pods {
		if node, err := c.caches.Nodes.Lister().Get(pod.Spec.NodeName); err == nil {
			seen.Nodes[node.Name] = node
		}
	}
	if primary, err := c.caches.Configs.Lister().Get(v1alpha1.PrimaryName); err == nil && config.Name != primary.Name {
		seen.PrimaryRevision, seen.PrimaryLeads = primary.Status.CurrentRevision, rollout.IsTrue(&primary.Status, v1alpha1.ConditionActive)
	}

	if config.Name == v1alpha1.PrimaryName {
		seen.RivalLease = c.caches.RivalLease()
	}
	_, seen.StockOperator = c.caches.OpenShift.StockOperator.Get()
	seen.Requested, seen.Problems = c.compiler.Compile(config)
	corrupt = c.revisions.load(&seen, c.caches)
	if id := config.Status.CurrentRevision; seen.Revisions[id] == nil {
		if restored := c.recompileCurrent(config); restored != nil && restored.ID == id {
			seen.Revisions[id] = restored
		}
	}
	if seen.Requested != nil {
		seen.Requested = seen.Revisions[seen.Requested.ID]
		byDefault := seen.Requested.DefaultReplicas(c.caches.AllNodes())
		seen.Replicas, seen.SeveralNodes = ptr.Deref(config.Spec.Replicas, byDefault), byDefault > 1
	}
	if state := config.Status.Rollout; state.Canary != nil || state.Promotion != nil {
		seen.Logs = c.readLogs(ctx, seen.Pods)
	}
	seen.RulesSend = c.rulesName(config.Status.Profiles)
	seen.Waiting, seen.WaitingKnown = c.observeWaiting(config, seen.NeedsWaiting())
	c.observeRehearsals(ctx, &seen)
	seen.Unserved = c.observeUnserved(ctx, config, seen.Requested)
	return seen, corrupt
}

func owns(config *config, object metav1.Object) bool {
	return reconcile.OwnedBy(object, config) || inherits(config, object)
}

// inherits says whether an earlier config of this name left an object behind, as one that was restored from a backup has.
func inherits(config *config, object metav1.Object) bool {
	return reconcile.LeftTo(object, config, configKind.GroupKind())
}

// recompileCurrent compiles the spec that the status keeps of the current revision, or returns nil.
func (c *Controller) recompileCurrent(live *config) *revisions.Revision {
	earlier := &config{ObjectMeta: metav1.ObjectMeta{Name: live.Name}}
	if kept := live.Status.Rollout.CurrentSpec; kept == nil || guard.Unmarshal(kept.Raw, &earlier.Spec) != nil {
		return nil
	}
	revision, _ := c.compiler.Compile(earlier)
	return revision
}

func (c *Controller) readLogs(ctx context.Context, pods []*corev1.Pod) map[string]string {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	logs := map[string]string{}
	for _, pod := range pods {
		if rollout.NeedsLog(pod, time.Now()) {
			logs[pod.Name] = c.readLog(ctx, pod, names.ContainerName, 300)
		}
	}
	return logs
}

// readLog needs a request. A log that cannot be read only makes a message poorer.
func (c *Controller) readLog(ctx context.Context, pod *corev1.Pod, container string, lines int64) string {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	log, err := c.kube.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{
		Container: container, TailLines: &lines, LimitBytes: ptr.To[int64](256 << 10),
	}).DoRaw(ctx)
	if err != nil {
		klog.V(2).InfoS("Cannot read a log", "pod", klog.KObj(pod), "err", err)
		return ""
	}
	return string(log)
}
