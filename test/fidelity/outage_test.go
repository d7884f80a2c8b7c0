package fidelity_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

const (
	heartbeat     = 600 * time.Millisecond
	nodeGrace     = 3 * time.Second
	monitorPeriod = 100 * time.Millisecond
)

// watchedNodes makes the node lifecycle controller quick, and leaves its thresholds as they are.
var watchedNodes = sandbox.Options{
	Controllers: []string{"node-lifecycle-controller", "taint-eviction-controller"},
	ControllerManagerFlags: []string{
		"--node-monitor-grace-period=" + nodeGrace.String(), "--node-monitor-period=" + monitorPeriod.String(), "--node-eviction-rate=100",
	},
}

var errStalled = errors.New("the machine was so busy that a node missed its heartbeats")

func (p *plane) hearFrom(nodes []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.alive = nodes
}

func (p *plane) heardFrom() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.alive
}

func (p *plane) startHeartbeats(t *testing.T) {
	var beating sync.WaitGroup
	t.Cleanup(beating.Wait)
	beating.Go(func() {
		leases := p.kube.CoordinationV1().Leases(corev1.NamespaceNodeLease)
		for ticks := time.Tick(heartbeat); t.Context().Err() == nil; <-ticks {
			for _, name := range p.heardFrom() {
				patch := fmt.Appendf(nil, `{"spec": {"renewTime": %q}}`, time.Now().Format(metav1.RFC3339Micro))
				if _, err := leases.Patch(t.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{}); apierrors.IsNotFound(err) {
					// checkHeartbeats notices if this fails.
					_, _ = leases.Create(t.Context(), &coordinationv1.Lease{
						ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: coordinationv1.LeaseSpec{RenewTime: new(metav1.NowMicro())},
					}, metav1.CreateOptions{})
				}
			}
		}
	})
}

// checkHeartbeats ends a play in which the controller has given up on the wrong node.
func (w *world) checkHeartbeats() {
	if slices.ContainsFunc(w.heardFrom(), func(name string) bool { return w.unreachable(name, corev1.TaintEffectNoSchedule) }) {
		panic(errStalled)
	}
}

func (w *world) unreachable(name string, effect corev1.TaintEffect) bool {
	n, err := w.seen.Core().V1().Nodes().Lister().Get(name)
	return err == nil && slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnreachable && t.Effect == effect })
}

// outage stops the chosen nodes' heartbeats.
func (w *world) outage() (harms []harm) {
	w.lost = w.chosen()
	hit := w.staying(w.lost...)
	w.hearFrom(where(w.nodes, func(name string) bool { return !slices.Contains(w.lost, name) }))
	w.awaitEvictions()
	w.rest()

	atOnce := map[*app]harm{}
	for _, a := range w.apps {
		left := len(where(w.pods(a), healthy))
		switch detail := fmt.Sprint(left, " of ", a.Replicas); {
		case a.Kind == daemonSet || a.Replicas == 1 || left == a.serving:
		case left == 0 && a.Kind != job:
			atOnce[a] = harm{a.name, "Down", detail}
		case slices.ContainsFunc(w.budgetsOf(a), func(b *policyv1.PodDisruptionBudget) bool {
			return b.Spec.MinAvailable != nil && !failed(b) && left < int(b.Status.DesiredHealthy)
		}):
			atOnce[a] = harm{a.name, "BelowBudget", detail}
		}
	}
	w.placeReplacements()
	for _, a := range w.apps {
		if h := cmp.Or(atOnce[a], w.lasting(a)); h != (harm{}) {
			harms = append(harms, h)
		}
	}
	for _, pod := range hit {
		if pod.Labels[appLabel] == "" {
			harms = append(harms, harm{shortName(pod.Name), "Down", "0 of 1"})
		}
	}
	return harms
}

func (w *world) awaitEvictions() {
	lacks := func(effect corev1.TaintEffect) []string {
		return where(w.lost, func(name string) bool { return !w.unreachable(name, effect) })
	}
	w.await("the controller to give up on the nodes", func() bool {
		return len(lacks(corev1.TaintEffectNoSchedule)) == 0 && !slices.ContainsFunc(w.staying(w.lost...), healthy)
	})
	w.await("the taints that evict", func() bool { return len(where(lacks(corev1.TaintEffectNoExecute), w.mustBeEmptied)) == 0 })
	if len(lacks(corev1.TaintEffectNoExecute)) > 0 {
		time.Sleep(10 * monitorPeriod) // Nothing tells that the controller has chosen to do nothing.
	}
	w.await("the evictions", func() bool {
		return !slices.ContainsFunc(w.apps, func(a *app) bool {
			return a.Kind != daemonSet && !a.has(stubborn) && slices.ContainsFunc(w.pods(a), func(pod *corev1.Pod) bool {
				return !terminating(pod) && w.unreachable(pod.Spec.NodeName, corev1.TaintEffectNoExecute)
			})
		})
	})
}

// mustBeEmptied is false where the controller may hold back: in a zone that has lost three nodes or more, but not all.
func (w *world) mustBeEmptied(name string) bool {
	zone := where(w.Nodes, func(n node) bool { return n.Zone == w.Nodes[slices.Index(w.nodes, name)].Zone })
	lost := len(where(zone, func(n node) bool { return n.Chosen }))
	return lost < 3 || lost == len(zone)
}
