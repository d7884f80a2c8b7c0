package explain

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

// This file has the remedies by which other pods give way.

// tryRollout is for a pod that a rollout has started beside the old ones, none of which may go before it runs.
func (q *inquiry) tryRollout(ctx context.Context) (*report.Change, error) {
	w := q.pod.Workload
	surge, unavailable := w.Strategy.Limits(w.Replicas())
	if surge == 0 || unavailable > 0 || w.Strategy.Recreate {
		return nil, nil
	}
	const hash = appsv1.DefaultDeploymentUniqueLabelKey
	old := slices.DeleteFunc(slices.Clone(w.Pods), func(p *cluster.Pod) bool {
		return p.Node == nil || w.Kind == cluster.DaemonSet && p.Node != q.pod.Target || w.Kind == cluster.Deployment && q.Spec(p).Labels[hash] == q.spec.Labels[hash]
	})
	if len(old) == 0 {
		return nil, nil
	}
	w.DeletionOrder(old)
	defer q.Mark()()
	q.Delete(old[0])
	a, err := q.offer(ctx, nil, nil)
	if err != nil || a.Node == "" {
		return nil, err
	}
	patch := `{"spec":{"strategy":{"rollingUpdate":{"maxUnavailable":1}}}}`
	if w.Kind == cluster.DaemonSet {
		patch = `{"spec":{"updateStrategy":{"rollingUpdate":{"maxSurge":0,"maxUnavailable":1}}}}`
	}
	step := fmt.Sprintf("let the rollout remove an old pod first, such as %s, by setting maxUnavailable: 1", old[0].Key())
	return &report.Change{Steps: []string{step}, Patch: json.RawMessage(patch), Node: a.Node}, nil
}

// nodeCritical is the class that every cluster has for the agents of its nodes.
var nodeCritical = &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "system-node-critical"}, Value: 2_000_001_000}

// tryPriority looks for the lowest class with which a DaemonSet's pod preempts others. Those can move, and it cannot.
func (q *inquiry) tryPriority(ctx context.Context) ([]report.Change, error) {
	const mostTried = 10
	if q.pod.Target == nil {
		return nil, nil
	}
	classes := slices.DeleteFunc(q.PriorityClasses(), func(class *schedulingv1.PriorityClass) bool {
		return class.Value <= q.pod.Priority || class.Value >= cluster.SystemPriority || ptr.Deref(class.PreemptionPolicy, "") == corev1.PreemptNever
	})
	for _, class := range append(classes[:min(len(classes), mostTried)], nodeCritical) {
		if change, err := q.tryClass(ctx, class); err != nil || change.Node != "" {
			return []report.Change{change}, err
		}
	}
	return nil, nil
}

func (q *inquiry) tryClass(ctx context.Context, class *schedulingv1.PriorityClass) (change report.Change, err error) {
	defer q.Mark()()
	if err := q.Amend(q.pod, func(pod *corev1.Pod) { pod.Spec.Priority, pod.Spec.PreemptionPolicy = &class.Value, nil }); err != nil {
		return change, err
	}
	// A pod of another DaemonSet would then be the one without a node.
	if _, err := q.Schedule(ctx, q.pod); err != nil || len(q.Victims) == 0 || q.pod.Node == nil || slices.ContainsFunc(q.Victims, (*cluster.Pod).ComesWithNode) {
		return change, err
	}
	change.Node, change.Steps = q.pod.Node.Name, []string{fmt.Sprintf("give it the priority class %s, with which it preempts %s", class.Name, podWords(q.Victims))}
	change.Patch, err = json.Marshal(map[string]map[string]string{"spec": {"priorityClassName": class.Name}})
	return change, err
}
