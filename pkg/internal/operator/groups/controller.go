// Package groups keeps the nodes marked as the NodeAssignmentGroups say. Which node gets which marks is decided in
// package nodes. Whatever goes wrong here is logged, and disturbs no scheduler.
package groups

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/openshift/library-go/pkg/operator/events"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/nodes"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/reconcile"
)

type (
	nodeGroup       = assignmentsv1alpha1.NodeAssignmentGroup
	nodeGroupStatus = assignmentsv1alpha1.NodeAssignmentGroupStatus
	nodeGroupResult = reconcile.Result[nodeGroupStatus]
)

// Controller has one worker, so that groups neither race for a node's taint list nor evict from two nodes at once.
type Controller struct {
	controller *reconcile.Controller
	clients    *cluster.Clients
	caches     *cluster.Caches
	log        events.Recorder
	// ownPods are the informers of the operator's and the schedulers' pods.
	ownPods []cache.SharedIndexInformer
	// allPods holds a *nodes.Pod for each pod of the cluster, while some group uses PackLeft.
	allPods *cluster.OnDemand
	writer  nodeWriter
	records records
	metrics *metrics
}

func (c *Controller) sync(ctx context.Context, group *nodeGroup) (_ nodeGroupResult, err error) {
	defer panicToError(&err)
	unfinished := nodeGroupResult{Status: group.Status, Hold: true, RequeueAfter: batchDelay}
	if group.DeletionTimestamp != nil {
		done, err := c.unmark(ctx, group.Name)
		if !done {
			return unfinished, err
		}
		return nodeGroupResult{Status: group.Status}, err
	}
	if problems := nodes.Check(group); len(problems) > 0 {
		c.stopPacking(group.Name)
		if done, err := c.writer.write(ctx, nodes.Reopen(group.Name, c.writer.current(c.caches.AllNodes()))); !done {
			return unfinished, err
		}
		return nodeGroupResult{Status: nodes.Failure(group, assignmentsv1alpha1.ReasonInvalidSpec, problems.ToAggregate()), Hold: true}, nil
	}
	// No node is marked before the finalizer is on.
	if !slices.Contains(group.Finalizers, assignmentsv1alpha1.GroupFinalizer) {
		return unfinished, nil
	}
	if err := c.records.add(ctx, group.Name); err != nil {
		return unfinished, err
	}

	seen, complete, err := c.observe(group)
	if !complete {
		return unfinished, err
	}
	plan := nodes.Decide(group, seen, time.Now())
	c.metrics.set(group.Name, &plan)
	if done, err := c.writer.write(ctx, plan.Changes); !done {
		return unfinished, err
	}
	return nodeGroupResult{Status: plan.Status(group), Hold: true, RequeueAfter: plan.RecheckAfter()}, nil
}

// observe is not complete while the cache of all pods fills.
func (c *Controller) observe(group *nodeGroup) (seen nodes.Cluster, complete bool, err error) {
	if nodes.UsesPackLeft(group) {
		pods, err := c.allPods.Acquire(group.Name)
		if err != nil || !pods.HasSynced() {
			return seen, false, err
		}
		for _, pod := range pods.GetStore().List() {
			seen.Pods = append(seen.Pods, pod.(*nodes.Pod))
		}
	} else {
		c.stopPacking(group.Name)
	}
	seen.Nodes, seen.Vital = c.writer.current(c.caches.AllNodes()), sets.New[string]()
	for _, informer := range c.ownPods {
		for _, object := range informer.GetStore().List() {
			switch pod := object.(*corev1.Pod); {
			case !isVital(pod):
			case pod.Spec.NodeName == "":
				seen.Homeless = append(seen.Homeless, pod)
			default:
				seen.Vital.Insert(pod.Spec.NodeName)
			}
		}
	}
	return seen, true, nil
}

// isVital says whether a pod runs the operator or a scheduler, or is about to.
func isVital(pod *corev1.Pod) bool {
	return podinfo.IsOwnPod(pod) && !podinfo.Finished(pod)
}

// gone cleans up after a group whose finalizer was forced off.
func (c *Controller) gone(ctx context.Context, name string) (err error) {
	defer panicToError(&err)
	c.stopPacking(name)
	if !c.records.has(name) {
		return nil
	}
	done, err := c.unmark(ctx, name)
	if !done && err == nil {
		c.controller.EnqueueAfter(name, batchDelay)
	}
	return err
}

// unmark takes a group's marks off every node, and then removes its record.
func (c *Controller) unmark(ctx context.Context, name string) (done bool, err error) {
	c.stopPacking(name)
	deleted := &nodeGroup{ObjectMeta: metav1.ObjectMeta{Name: name, DeletionTimestamp: &metav1.Time{}}}
	plan := nodes.Decide(deleted, nodes.Cluster{Nodes: c.writer.current(c.caches.AllNodes())}, time.Now())
	if done, err := c.writer.write(ctx, plan.Changes); !done {
		return false, err
	}
	return true, c.records.remove(ctx, name)
}

func (c *Controller) stopPacking(name string) {
	c.allPods.Release(name)
	c.metrics.forget(name)
}

// panicToError is deferred where a bug must not end the process that also keeps the schedulers running.
func panicToError(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal error: %v", cause)
		klog.ErrorS(*err, "Recovered from a panic", "stack", string(debug.Stack()))
	}
}
