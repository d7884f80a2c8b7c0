package fidelity_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func TestDrillAgreesWithARealControlPlane(t *testing.T) {
	p := startPlane(t, watchedNodes)
	p.startHeartbeats(t)
	comparison{
		generate: generateDrill, arguments: drillArguments, read: readDrill, happen: (*world).drill,
		chosenSeeds: []uint64{2, 3, 6, 7, 13},
		mostPercent: map[outcome]int{missedHarm: 0, falseAlarm: 2, inconclusive: 2, tie: 5},
	}.run(t, p)
}

func drillArguments(_ *testing.T, s scenario, _ string) []string {
	return []string{"drill", string(s.Drill), "--nodes", chosenLabel}
}

func readDrill(output []byte) (answer, error) {
	var report struct {
		Drills []struct {
			Verdict  string
			Problems []struct {
				Workload, Problem   string
				Remaining, Replicas int
			}
		}
	}
	if err := json.Unmarshal(output, &report); err != nil || len(report.Drills) != 1 {
		return answer{}, errors.Join(errors.New("there is not one drill"), err)
	}
	d := report.Drills[0]
	said := answer{verdict: d.Verdict, harmless: d.Verdict == "Passes", harmful: d.Verdict == "Fails"}
	for _, p := range d.Problems {
		said.harms = append(said.harms, harm{shortName(p.Workload), p.Problem, fmt.Sprint(p.Remaining, " of ", p.Replicas)})
	}
	return said, nil
}

func (w *world) drill() []harm {
	for _, a := range w.apps {
		w.setProfile(a.name, baselineProfile)
	}
	if w.Drill == drain {
		return w.drain()
	}
	return w.outage()
}

func (w *world) chosen() []string {
	return where(w.nodes, func(name string) bool { return w.Nodes[slices.Index(w.nodes, name)].Chosen })
}

// staying returns the pods on some nodes that are not on their way out.
func (w *world) staying(nodes ...string) []*corev1.Pod {
	return where(w.allPods(), func(pod *corev1.Pod) bool { return slices.Contains(nodes, pod.Spec.NodeName) && !terminating(pod) })
}

// addBudgets also lets pods fail their readiness probes.
func (w *world) addBudgets() {
	for _, a := range w.apps {
		if placed := where(w.pods(a), bound); a.has(unready) && len(placed) > 0 {
			pod := placed[w.Seed%uint64(len(placed))]
			w.report(pod, corev1.ConditionFalse)
			w.await("pod "+pod.Name+" to be unready", func() bool { return !healthy(w.current(pod)) })
			a.broken = pod
		}
		a.serving = len(where(w.pods(a), healthy))
		for i, spec := range a.Budgets {
			budget := &policyv1.PodDisruptionBudget{ObjectMeta: a.meta(), Spec: policyv1.PodDisruptionBudgetSpec{Selector: a.selector()}}
			budget.Name = fmt.Sprint(a.name, "-", i)
			w.check(yaml.UnmarshalStrict([]byte("{"+spec+"}"), &budget.Spec))
			w.did(w.kube.PolicyV1().PodDisruptionBudgets(a.namespace()).Create(w.ctx, budget, metav1.CreateOptions{}))
		}
	}
	w.rest()
}

// staysUnready is true of the replacement for a pod that is not ready today. No control plane decides that.
func (w *world) staysUnready(pod *corev1.Pod) bool {
	for _, a := range w.apps {
		if a.broken == nil || a.name != pod.Labels[appLabel] || a.slot(pod) != a.slot(a.broken) {
			continue
		}
		if old := w.current(a.broken); old == nil || terminating(old) {
			a.broken = pod
			return true
		}
	}
	return false
}

func (w *world) budgets() []*policyv1.PodDisruptionBudget {
	return all(w.seen.Policy().V1().PodDisruptionBudgets().Lister())
}

func (w *world) budgetsOf(a *app) []*policyv1.PodDisruptionBudget {
	return where(w.budgets(), func(b *policyv1.PodDisruptionBudget) bool { return b.Labels[appLabel] == a.name })
}

// awaitedByBudget asks the API server, since the watch of budgets may be behind that of pods.
func (w *world) awaitedByBudget(pod *corev1.Pod) bool {
	if len(w.budgets()) == 0 {
		return false
	}
	list, err := w.kube.PolicyV1().PodDisruptionBudgets(pod.Namespace).List(w.ctx, metav1.ListOptions{})
	w.check(err)
	return slices.ContainsFunc(list.Items, func(b policyv1.PodDisruptionBudget) bool {
		_, has := b.Status.DisruptedPods[pod.Name]
		return has && !failed(&b)
	})
}

// failed is true of a budget that needs a number of replicas, for pods whose controller has none.
func failed(b *policyv1.PodDisruptionBudget) bool {
	return slices.ContainsFunc(b.Status.Conditions, func(c metav1.Condition) bool { return c.Reason == policyv1.SyncFailedReason })
}

// rest waits until the controllers have made all the pods that they will, and have brought the budgets up to date.
func (w *world) rest() {
	for still := false; !still; {
		before := w.changes.Load()
		for _, a := range w.apps {
			w.settle(a, "the budgets", func(pods []*corev1.Pod, _ bool) bool {
				budgets := w.budgetsOf(a)
				return len(budgets) == len(a.Budgets) && !slices.ContainsFunc(budgets, func(b *policyv1.PodDisruptionBudget) bool {
					// Of a pod's several budgets, the controller follows only one.
					behind := len(budgets) == 1 && int(b.Status.CurrentHealthy) != len(where(pods, healthy))
					return !failed(b) && (b.Status.ObservedGeneration == 0 || len(b.Status.DisruptedPods) > 0 || behind)
				})
			})
		}
		still = w.quiet() && w.changes.Load() == before
	}
}

// placeReplacements offers them by priority, and otherwise in an order that differs from one play to the next.
func (w *world) placeReplacements() {
	for {
		w.rest()
		pods := where(w.allPods(), func(pod *corev1.Pod) bool { return gated(pod) && !terminating(pod) })
		if len(pods) == 0 {
			return
		}
		rand.Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
		slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return cmp.Compare(*b.Spec.Priority, *a.Spec.Priority) })
		for _, pod := range pods {
			w.offer(pod, nil)
		}
	}
}

// lasting is what a workload lacks once all has settled. A pod that stays on a lost node has no replacement to place.
func (w *world) lasting(a *app) harm {
	placed := len(where(w.pods(a), bound))
	alive := func(pod *corev1.Pod) bool { return bound(pod) && !slices.Contains(w.lost, pod.Spec.NodeName) }
	switch detail := fmt.Sprint(placed, " of ", len(a.homes), " placed"); {
	case a.Replicas == 1 && a.Kind != daemonSet && a.Kind != job && len(a.homes) > 0 && !slices.ContainsFunc(w.pods(a), alive):
		return harm{a.name, "Down", detail}
	case placed < len(a.homes):
		return harm{a.name, "Unschedulable", detail}
	default:
		return harm{}
	}
}
