package fidelity_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// world is a scenario's cluster on the real control plane. Its names are new, so nothing of an earlier one can pass for its own.
type world struct {
	*plane
	scenario
	t     *testing.T
	ctx   context.Context
	nodes []string
	apps  []*app
	// boundToday are the claims that have a volume today.
	boundToday sets.Set[types.UID]
	// started are the pods and claims that a stand-in has dealt with.
	started sets.Set[types.UID]
	// misplaced says how a pod was bound where it cannot or must not run.
	misplaced string
	// lost are the nodes that an outage has taken.
	lost []string
}

// app is a workload in a world.
type app struct {
	workload
	name    string
	first   *app
	drilled bool
	// wanted and generation are of the last write to the workload.
	wanted     int32
	generation int64
	// homes are where its pods are today, and waiting is how many have no node.
	homes   []home
	waiting int
	// serving is how many are ready today, and broken is the one that is not.
	serving int
	broken  *corev1.Pod
	// stalled is true after a rollout that has not finished.
	stalled bool
}

type home struct{ slot, node string }

func (p *plane) build(t *testing.T, s scenario) *world {
	p.worlds++
	w := &world{plane: p, scenario: s, t: t, ctx: t.Context(), boundToday: sets.New[types.UID](), started: sets.New[types.UID]()}
	w.clear()
	for _, spec := range s.Workloads {
		a := &app{workload: spec, name: fmt.Sprint(spec.Name, p.worlds), drilled: s.Drill != ""}
		w.apps = append(w.apps, a)
		a.first = w.apps[0]
	}
	w.addNodes()
	w.addRules()
	// As in a cluster that has come to rest, no pod waits for room that a less important one has.
	for _, a := range slices.SortedStableFunc(slices.Values(w.apps), func(a, b *app) int { return cmp.Compare(b.importance(), a.importance()) }) {
		w.addClaim(a)
		w.setProfile(a.name, upstreamProfile)
		w.create(a)
		r := rand.New(rand.NewPCG(s.Seed, uint64(a.Name[0])))
		w.offerAll(a, func(pod *corev1.Pod) {
			draw := r.Int()
			w.offer(pod, func(accepted []string) []string { return []string{accepted[draw%len(accepted)]} })
		})
	}
	w.setLateOddities(true)
	for _, a := range w.apps {
		w.offerAll(a, func(pod *corev1.Pod) { w.offer(pod, nil) })
		for _, pod := range where(w.pods(a), bound) {
			a.homes = append(a.homes, home{a.slot(pod), pod.Spec.NodeName})
		}
		a.waiting = len(w.pods(a)) - len(a.homes)
	}
	for _, c := range w.claims() {
		if c.Spec.VolumeName != "" {
			w.boundToday.Insert(c.UID)
		}
	}
	if s.Drill != "" {
		w.addBudgets()
	}
	return w
}

func (a *app) importance() int {
	switch {
	case a.has(important):
		return 1
	case a.has(expendable):
		return -1
	default:
		return 0
	}
}

func (w *world) addNodes() {
	create, zones := metav1.CreateOptions{}, sets.New("")
	for i, n := range w.Nodes {
		name := fmt.Sprintf("node%d-%d", w.worlds, i)
		w.nodes = append(w.nodes, name)
		w.did(w.kube.CoreV1().Nodes().Create(w.ctx, n.object(name), create))
		w.did(w.kube.StorageV1().CSINodes().Create(w.ctx, nodeDriver(name, w.Attachments), create))
		if !zones.Has(n.Zone) {
			zones.Insert(n.Zone)
			w.did(w.kube.StorageV1().CSIStorageCapacities(plainNamespace).Create(w.ctx, zoneCapacity(n.Zone, w.Volumes), create))
		}
		if w.uses(device) && n.Devices > 0 {
			w.did(w.kube.ResourceV1().ResourceSlices().Create(w.ctx, deviceSlice(name, n.Devices), create))
		}
		if w.uses(localVolume) {
			w.addVolume(volume(name, localClass, hostKey, name))
		}
		if n.Oddity == hasPinned || n.Oddity == hasTerminating || n.Oddity == hasResized {
			w.addPinned(name, n.Oddity)
		}
	}
	w.hearFrom(w.nodes)
	for tries := 0; !slices.Equal(w.roundTrip(), w.nodes); tries++ {
		if tries == 1000 {
			w.t.Fatalf("the scheduler does not know just the nodes %v", w.nodes)
		}
	}
}

func (w *world) uses(t trait) bool {
	return slices.ContainsFunc(w.Workloads, func(spec workload) bool { return spec.has(t) })
}

// addPinned adds a pod that no other can preempt.
func (w *world) addPinned(node string, o oddity) {
	pod, pods := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "pinned-" + node}, Spec: podSpec(1000)}, w.kube.CoreV1().Pods(plainNamespace)
	pod.Spec.NodeName, pod.Spec.PriorityClassName = node, string(important)
	if o == hasTerminating {
		pod.Finalizers = []string{"example.com/slow"}
	}
	pod = w.createPod(plainNamespace, pod)
	w.started.Insert(pod.UID)
	pod.Status.Phase, pod.Status.ContainerStatuses = corev1.PodRunning, []corev1.ContainerStatus{{
		Name: "app", AllocatedResources: cpu(1000), Resources: &corev1.ResourceRequirements{Requests: cpu(1000)},
		State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
	}}
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	w.did(pods.UpdateStatus(w.ctx, pod, metav1.UpdateOptions{}))
	switch o {
	case hasTerminating:
		w.check(pods.Delete(w.ctx, pod.Name, metav1.DeleteOptions{}))
	case hasResized:
		// Its kubelet has yet to shrink it. Before 1.33 there is no such subresource.
		w.tried(errorOf(pods.Patch(w.ctx, pod.Name, types.StrategicMergePatchType,
			[]byte(`{"spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": "100m"}}}]}}`), metav1.PatchOptions{}, "resize")))
	}
}

func (w *world) addVolume(v *corev1.PersistentVolume) {
	w.did(w.kube.CoreV1().PersistentVolumes().Create(w.ctx, v, metav1.CreateOptions{}))
	w.awaitVolume(v.Name, corev1.VolumeAvailable)
}

func (w *world) awaitVolume(name string, phase corev1.PersistentVolumePhase) {
	w.await("volume "+name, func() bool {
		return slices.ContainsFunc(w.volumes(), func(v *corev1.PersistentVolume) bool { return v.Name == name && v.Status.Phase == phase })
	})
}

func (w *world) addClaim(a *app) {
	if !a.sharesClaim() {
		return
	}
	c := claim(a.name, zonalClass)
	if a.has(exclusiveVolume) {
		c.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOncePod}
	}
	if a.has(labelledVolume) {
		v := volume(a.name, "", "", "")
		v.Labels, c.Spec.StorageClassName, c.Spec.VolumeName = map[string]string{zoneKey: cmp.Or(w.Nodes[0].Zone, "z1")}, new(""), v.Name
		w.addVolume(v)
		defer w.await("claim "+c.Name, func() bool {
			return slices.ContainsFunc(w.claims(), func(now *corev1.PersistentVolumeClaim) bool {
				return now.Name == c.Name && now.Status.Phase == corev1.ClaimBound
			})
		})
	}
	w.did(w.kube.CoreV1().PersistentVolumeClaims(a.namespace()).Create(w.ctx, c, metav1.CreateOptions{}))
}

func (w *world) setLateOddities(on bool) {
	for i, n := range w.Nodes {
		patch := map[oddity]string{taintedLater: `{"spec": {"taints": [{"key": "dedicated", "effect": "NoSchedule"}]}}`, cordoned: `{"spec": {"unschedulable": true}}`}[n.Oddity]
		if patch == "" {
			continue
		}
		if !on {
			patch = `{"spec": {"taints": null, "unschedulable": null}}`
		}
		w.did(w.kube.CoreV1().Nodes().Patch(w.ctx, w.nodes[i], types.MergePatchType, []byte(patch), metav1.PatchOptions{}))
		w.roundTrip()
	}
}

func (w *world) create(a *app) {
	apps, batch, namespace, create := w.kube.AppsV1(), w.kube.BatchV1(), a.namespace(), metav1.CreateOptions{}
	if a.wanted, a.generation = int32(a.Replicas), 1; a.Kind == cronJob || a.Strategy == dormant {
		a.wanted = 0
	}
	switch a.Kind {
	case deployment:
		w.did(apps.Deployments(namespace).Create(w.ctx, a.deployment(), create))
	case replicaSet:
		w.did(apps.ReplicaSets(namespace).Create(w.ctx, a.replicaSet(), create))
	case statefulSet:
		w.did(apps.StatefulSets(namespace).Create(w.ctx, a.statefulSet(), create))
	case daemonSet:
		w.did(apps.DaemonSets(namespace).Create(w.ctx, a.daemonSet(), create))
	case job:
		w.did(batch.Jobs(namespace).Create(w.ctx, a.job(), create))
		w.await("the end of Job "+a.name, func() bool {
			j, err := w.seen.Batch().V1().Jobs().Lister().Jobs(namespace).Get(a.name)
			return a.Strategy != dormant || err == nil && j.Status.CompletionTime != nil
		})
	case cronJob:
		w.did(batch.CronJobs(namespace).Create(w.ctx, a.cronJob(), create))
	case barePod:
		w.createPod(namespace, a.pod())
	}
}

func (w *world) createPod(namespace string, pod *corev1.Pod) *corev1.Pod {
	pod, err := w.kube.CoreV1().Pods(namespace).Create(w.ctx, pod, metav1.CreateOptions{})
	w.check(err)
	w.await("pod "+pod.Name, func() bool { return w.current(pod) != nil })
	return pod
}

func (w *world) deletePod(pod *corev1.Pod) {
	w.forceOut(pod)
	w.await("the end of pod "+pod.Name, func() bool { return w.current(pod) == nil })
}

func (w *world) forceOut(pod *corev1.Pod) {
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
	w.tried(w.kube.CoreV1().Pods(pod.Namespace).Delete(w.ctx, pod.Name, options))
}

func (w *world) dropFinalizers(pod *corev1.Pod) {
	w.tried(errorOf(w.kube.CoreV1().Pods(pod.Namespace).Patch(w.ctx, pod.Name, types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`), metav1.PatchOptions{})))
}

// use has a workload's waiting and future pods go to a profile. It plays whoever creates a pod without an owner again.
func (w *world) use(a *app, profile string) {
	if w.setProfile(a.name, profile); a.Kind != barePod {
		return
	}
	for _, pod := range w.pods(a) {
		if unbound(pod) && pod.Spec.SchedulerName != profile {
			w.deletePod(pod)
		}
	}
	if len(w.pods(a)) == 0 {
		w.create(a)
	}
}
