package fidelity_test

import (
	"fmt"
	"slices"
	"sync/atomic"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// question is something that happens to one workload, from today's state. It returns how much is left without a node.
type question struct {
	name string
	ask  func(offer func(*corev1.Pod) bool) (failures int)
}

// findHarm stops at the first. It asks the baseline only where the candidate fails.
func (w *world) findHarm() []harm {
	for _, a := range w.apps {
		for _, q := range w.questions(a) {
			failures := w.try(a, q, w.Edit.Name, w.Edit.mayAcceptMore())
			if w.misplaced != "" {
				return []harm{{a.name, "Misplaced", q.name + ": " + w.misplaced}}
			}
			if failures > 0 && w.try(a, q, baselineProfile, false) < failures {
				return []harm{{a.name, "Unschedulable", q.name}}
			}
		}
	}
	return nil
}

func (w *world) try(a *app, q question, profile string, probe bool) int {
	w.restore()
	w.use(a, profile)
	w.settle(a, "the rest", atRest)
	failures := q.ask(func(pod *corev1.Pod) bool {
		if probe && w.misplaced == "" {
			return w.offerWrongNode(pod)
		}
		return w.offer(pod, nil)
	})
	w.await("the kubelets", func() bool { return !w.runKubelets() })
	return failures
}

func (w *world) questions(a *app) (questions []question) {
	if a.has(optedOut) || a.Strategy == dormant {
		return nil
	}
	// after does something to the workload, and offers all the pods that come of it.
	after := func(name string, act func(), judge func(left int) int) {
		questions = append(questions, question{name, func(offer func(*corev1.Pod) bool) int {
			act()
			return judge(w.offerAll(a, func(pod *corev1.Pod) { offer(pod) }))
		}})
	}
	each, whole := func(left int) int { return left }, func(left int) int { return min(left, 1) }
	lose := func(name string, homes ...home) {
		questions = append(questions, question{name, func(offer func(*corev1.Pod) bool) int { return w.lose(a, homes, offer) }})
	}
	if a.waiting > 0 {
		after("its pending pods", func() {}, each)
	}
	for _, h := range slices.Compact(slices.Clone(a.homes)) {
		lose("a pod lost on "+h.node, h)
	}
	switch a.Kind {
	case deployment, statefulSet, daemonSet:
		after("a rollout", func() { w.restart(a) }, func(left int) int {
			a.stalled = left > 0
			return whole(left)
		})
	case replicaSet, job:
		if len(a.homes) > 1 {
			lose("one pod lost after another", a.homes...)
		}
	case cronJob:
		after("its next run", func() { w.run(a) }, each)
	}
	if a.Kind == deployment || a.Kind == replicaSet || a.Kind == statefulSet {
		after("one more replica", func() { w.scale(a, a.Replicas+1) }, whole)
	}
	return questions
}

// lose is kubectl delete pod, for one pod after another.
func (w *world) lose(a *app, homes []home, offer func(*corev1.Pod) bool) (failures int) {
	old := w.pods(a)
	for _, h := range homes {
		i := slices.IndexFunc(old, func(pod *corev1.Pod) bool { return home{a.slot(pod), pod.Spec.NodeName} == h })
		if i < 0 {
			continue // A DaemonSet's last rollout has only now taken a pod that it will not replace.
		}
		w.deletePod(old[i])
		old = slices.Delete(old, i, i+1)
		w.use(a, w.profileOf(a.name))
		if pod := w.replacement(a, h.slot, a.Kind != daemonSet); pod != nil && !offer(pod) {
			return 1
		}
	}
	return 0
}

// restart is kubectl rollout restart.
func (w *world) restart(a *app) {
	a.generation++
	w.check(w.kube.AppsV1().RESTClient().Patch(types.StrategicMergePatchType).Namespace(a.namespace()).Resource(resources[a.Kind]).Name(a.name).
		Body(fmt.Appendf(nil, `{"spec": {"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "%d"}}}}}`, a.generation)).Do(w.ctx).Error())
}

var resources = map[kind]string{deployment: "deployments", replicaSet: "replicasets", statefulSet: "statefulsets", daemonSet: "daemonsets"}

// scale is kubectl scale.
func (w *world) scale(a *app, replicas int) {
	a.generation, a.wanted = a.generation+1, int32(replicas)
	w.check(w.kube.AppsV1().RESTClient().Put().Namespace(a.namespace()).Resource(resources[a.Kind]).Name(a.name).SubResource("scale").
		Body(&autoscalingv1.Scale{ObjectMeta: metav1.ObjectMeta{Name: a.name}, Spec: autoscalingv1.ScaleSpec{Replicas: a.wanted}}).Do(w.ctx).Error())
}

// run is kubectl create job --from.
func (w *world) run(a *app) {
	from, err := w.kube.BatchV1().CronJobs(a.namespace()).Get(w.ctx, a.name, metav1.GetOptions{})
	w.check(err)
	j := &batchv1.Job{ObjectMeta: a.meta(), Spec: from.Spec.JobTemplate.Spec}
	j.Name, j.GenerateName, a.wanted = "", a.name+"-", int32(a.Replicas)
	j.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(from, batchv1.SchemeGroupVersion.WithKind("CronJob"))}
	w.did(w.kube.BatchV1().Jobs(a.namespace()).Create(w.ctx, j, metav1.CreateOptions{}))
}

// offerAll offers a workload's pods as its controller makes them, until all run or it is stuck. It returns how many were refused.
func (w *world) offerAll(a *app, offer func(*corev1.Pod)) int {
	for {
		pods, complete := w.settle(a, "the next step", func(pods []*corev1.Pod, complete bool) bool {
			return complete || slices.ContainsFunc(pods, gated) || slices.ContainsFunc(pods, refused)
		})
		next := where(pods, gated)
		for _, pod := range next {
			offer(pod)
		}
		if complete || w.misplaced != "" {
			return 0
		}
		if len(next) == 0 && w.quiet() && slices.Equal(pods, w.pods(a)) && len(where(pods, unbound)) == len(where(pods, refused)) {
			return len(where(pods, refused))
		}
	}
}

// release lifts a pod's gate once it has its claims.
func (w *world) release(pod *corev1.Pod) {
	w.await("the claims of "+pod.Name, func() bool { return w.current(pod) == nil || w.hasItsClaims(w.current(pod)) })
	w.tried(errorOf(w.kube.CoreV1().Pods(pod.Namespace).Patch(w.ctx, pod.Name, types.MergePatchType, []byte(`{"spec": {"schedulingGates": null}}`), metav1.PatchOptions{})))
}

// answer waits until the scheduler has accepted a pod, or has refused it for good, or its controller has taken it back.
func (w *world) answer(pod *corev1.Pod, accepted func() bool) bool {
	for {
		w.await("an answer for "+pod.Name, func() bool {
			return !w.runKubelets() && !w.runStorage() && (accepted() || w.current(pod) == nil || refused(w.current(pod)))
		})
		if accepted() || w.current(pod) == nil || w.quiet() && refused(w.current(pod)) {
			return accepted()
		}
	}
}

// offer says whether a pod gets a node. narrow may be nil.
func (w *world) offer(pod *corev1.Pod, narrow func(accepted []string) []string) bool {
	w.steer(pod, narrow)
	w.release(pod)
	return w.answer(pod, func() bool { return bound(w.current(pod)) })
}

// offerWrongNode first has upstream's filters judge a twin. If the pod's own profile accepts another node, the pod is steered there.
func (w *world) offerWrongNode(pod *corev1.Pod) bool {
	before := where(w.allPods(), bound)
	other := w.createPod(pod.Namespace, twin(pod, w.probeOwner))
	w.release(other)
	w.answer(other, func() bool { return w.acceptedFor(other) != nil })
	w.deletePod(other)
	suitable := w.acceptedFor(other)

	var steered atomic.Bool
	placed := w.offer(pod, func(accepted []string) []string {
		wrong := where(accepted, func(node string) bool { return !slices.Contains(suitable, node) })
		if len(wrong) == 0 {
			return accepted
		}
		steered.Store(true)
		return wrong[:1]
	})
	w.steer(pod, nil)
	// If preemption or a rollout has taken others meanwhile, the pod has met a cluster that its twin did not see.
	changed := slices.ContainsFunc(before, func(pod *corev1.Pod) bool { return w.current(pod) == nil })
	if placed && steered.Load() && !changed {
		w.misplaced = fmt.Sprintf("%s was bound to %s, and upstream's filters accept only %v", pod.Name, w.current(pod).Spec.NodeName, suitable)
	}
	return placed
}
