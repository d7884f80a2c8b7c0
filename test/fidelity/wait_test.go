package fidelity_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
)

// patience is long, since only a failing test ever waits it out.
const patience = time.Minute

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// did checks a call whose result is of no interest.
func (w *world) did(_ any, err error) {
	w.t.Helper()
	w.check(err)
}

// tried checks a write that was decided on a watch's view, which may be behind.
func (w *world) tried(err error) {
	w.t.Helper()
	if !apierrors.IsNotFound(err) && !apierrors.IsAlreadyExists(err) && !apierrors.IsConflict(err) {
		w.check(err)
	}
}

func errorOf(_ any, err error) error { return err }

// await looks again after each event.
func (w *world) await(what string, done func() bool) {
	w.t.Helper()
	for deadline := time.After(patience); !done(); {
		w.checkHeartbeats()
		select {
		case <-w.woken:
		case <-deadline:
			var pods strings.Builder
			for _, pod := range w.allPods() {
				fmt.Fprintf(&pods, "%s: node %q, profile %s, %+v\n", pod.Name, pod.Spec.NodeName, pod.Spec.SchedulerName, pod.Status.Conditions)
			}
			w.t.Fatalf("waited in vain for %s in\n%s%s", what, w.scenario, &pods)
		}
	}
}

// roundTrip has the scheduler answer for a marker that fits everywhere, and returns the nodes that it knows.
func (w *world) roundTrip() []string {
	marker := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: "marker-", Labels: map[string]string{probeLabel: "marker"}}, Spec: podSpec(0)}
	marker.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	marker = w.createPod(metav1.NamespaceDefault, marker)
	w.await("an answer for the marker", func() bool { return w.acceptedFor(marker) != nil || refused(w.current(marker)) })
	w.deletePod(marker)
	return w.acceptedFor(marker)
}

// quiet says whether nothing happened while the scheduler answered for a marker. A pod that it had refused on an outdated
// view would have been tried again in that time.
func (w *world) quiet() bool {
	before := w.changes.Load()
	w.roundTrip()
	return w.changes.Load() == before
}

func all[T any](lister interface {
	List(labels.Selector) ([]T, error)
}) []T {
	objects, _ := lister.List(labels.Everything()) // A cache does not fail.
	return objects
}

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func (w *world) allPods() []*corev1.Pod { return all(w.seen.Core().V1().Pods().Lister()) }

// pods returns those that a workload's controller counts, in an order that their random names do not decide.
func (w *world) pods(a *app) []*corev1.Pod {
	pods := where(w.allPods(), func(pod *corev1.Pod) bool {
		return pod.Labels[appLabel] == a.name && pod.Labels[probeLabel] == "" && (!terminating(pod) || a.Kind == statefulSet)
	})
	slices.SortFunc(pods, func(x, y *corev1.Pod) int {
		return cmp.Or(cmp.Compare(a.slot(x), a.slot(y)), cmp.Compare(x.Spec.NodeName, y.Spec.NodeName), cmp.Compare(x.Name, y.Name))
	})
	return pods
}

// slot is what a pod and its replacement have in common, where a workload's pods are not interchangeable.
func (a *app) slot(pod *corev1.Pod) string {
	switch a.Kind {
	case statefulSet:
		return pod.Name
	case daemonSet:
		return pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchFields[0].Values[0]
	default:
		return ""
	}
}

// current is nil for a pod that is gone.
func (w *world) current(pod *corev1.Pod) *corev1.Pod {
	if now, err := w.seen.Core().V1().Pods().Lister().Pods(pod.Namespace).Get(pod.Name); err == nil && now.UID == pod.UID {
		return now
	}
	return nil
}

func gated(pod *corev1.Pod) bool       { return len(pod.Spec.SchedulingGates) > 0 }
func bound(pod *corev1.Pod) bool       { return pod != nil && pod.Spec.NodeName != "" }
func unbound(pod *corev1.Pod) bool     { return !bound(pod) }
func running(pod *corev1.Pod) bool     { return pod.Status.Phase == corev1.PodRunning }
func terminating(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }

func healthy(pod *corev1.Pod) bool {
	return !terminating(pod) && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// refused is false for a pod that waits for its victims to go.
func refused(pod *corev1.Pod) bool {
	return pod != nil && !bound(pod) && pod.Status.NominatedNodeName == "" && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
	})
}

func (w *world) replicaSets(a *app) []*appsv1.ReplicaSet {
	return where(all(w.seen.Apps().V1().ReplicaSets().Lister()), func(set *appsv1.ReplicaSet) bool { return set.Labels[appLabel] == a.name })
}

// progress says whether a workload's controller has done all that it can do for now, and whether all its pods are then
// up to date and running, as kubectl rollout status asks.
func (w *world) progress(a *app) (rests, complete bool) {
	pods, apps := w.pods(a), w.seen.Apps().V1()
	count, ready := int32(len(pods)), int32(len(where(pods, healthy)))
	switch complete = count == a.wanted && ready == count; a.Kind {
	case deployment:
		d, err := apps.Deployments().Lister().Deployments(a.namespace()).Get(a.name)
		if err != nil || d.Status.ObservedGeneration < a.generation || d.Status.Replicas != count || d.Status.AvailableReplicas != ready {
			return false, false
		}
		for _, set := range w.replicaSets(a) {
			own := where(pods, func(pod *corev1.Pod) bool { return metav1.IsControlledBy(pod, set) })
			if *set.Spec.Replicas != int32(len(own)) || set.Status.Replicas != *set.Spec.Replicas {
				return false, false
			}
		}
		return count >= a.wanted, complete && d.Status.UpdatedReplicas == count
	case statefulSet:
		s, err := apps.StatefulSets().Lister().StatefulSets(a.namespace()).Get(a.name)
		if err != nil || s.Status.ObservedGeneration < a.generation {
			return false, false
		}
		outdated := where(pods, func(pod *corev1.Pod) bool {
			return pod.Labels[appsv1.ControllerRevisionHashLabelKey] != s.Status.UpdateRevision && (a.Strategy != partitioned || pod.Name != a.name+"-0")
		})
		// Unless it is parallel, it makes a pod only once all before that one are healthy.
		first := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return !healthy(pod) })
		waits := a.Strategy != parallel && first >= 0 && pods[first].Name == fmt.Sprint(a.name, "-", first)
		return count == a.wanted || count < a.wanted && waits, complete && len(outdated) == 0
	case daemonSet:
		d, err := apps.DaemonSets().Lister().DaemonSets(a.namespace()).Get(a.name)
		if err != nil || d.Status.ObservedGeneration < a.generation {
			return false, false
		}
		nodes, desired := sets.New[string](), d.Status.DesiredNumberScheduled
		for _, pod := range pods {
			nodes.Insert(a.slot(pod))
		}
		return d.Status.CurrentNumberScheduled == desired && desired+d.Status.NumberMisscheduled == int32(len(nodes)),
			ready == count && int(count) == len(nodes) && d.Status.UpdatedNumberScheduled == desired
	default:
		return count == a.wanted || a.Kind == barePod && a.drilled, complete
	}
}

// settle lets the stand-ins and a workload's controller act until none has anything left to do, and until is true.
func (w *world) settle(a *app, what string, until func(pods []*corev1.Pod, complete bool) bool) (pods []*corev1.Pod, complete bool) {
	w.t.Helper()
	w.await(what+" of "+a.name, func() bool {
		if w.runKubelets() || w.runStorage() || w.hasOrphans() {
			return false
		}
		// A pod cannot change its profile, so one that waits for another is made again.
		for _, pod := range where(w.pods(a), unbound) {
			if pod.Spec.SchedulerName != w.profileOf(a.name) && !a.drilled {
				w.forceOut(pod)
				return false
			}
		}
		pods = w.pods(a)
		var rests bool
		rests, complete = w.progress(a)
		return rests && slices.Equal(pods, w.pods(a)) && until(pods, complete)
	})
	return pods, complete
}

func atRest([]*corev1.Pod, bool) bool { return true }
