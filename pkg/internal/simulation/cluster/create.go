package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"strings"
	"unique"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// createdHere is the creation time of every pod that is not from the snapshot.
const createdHere = math.MaxInt32

// IsNew says whether a pod was made in the simulation.
func (p *Pod) IsNew() bool { return p.Created == createdHere }

// LikeItsSiblings says whether a scheduler cannot tell a pod from the others that its workload has just made.
func (p *Pod) LikeItsSiblings() bool {
	return p.IsNew() && p.Workload.template != nil && p.Workload.Kind != StatefulSet && !p.HasClaims && p.Target == nil
}

// identityLabels differ between the pods of one controller.
var identityLabels = []string{appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel, appsv1.ControllerRevisionHashLabelKey}

// prototype is a pod as admission leaves it, before it has an identity and claims.
type prototype struct {
	workload    *Workload
	from        *byte
	assignments *Assignments
	spec        *corev1.Pod
	obstacle    string
}

func describe(w *Workload, spec *corev1.Pod, object snapshot.Object) *Pod {
	return &Pod{
		Workload: w, object: object, Profile: unique.Make(spec.Spec.SchedulerName).Value(), Created: spec.CreationTimestamp.Unix(),
		Priority: ptr.Deref(spec.Spec.Priority, 0), Requests: requestsOf(spec), Ports: hostPortsOf(spec),
		HasClaims: len(spec.Spec.ResourceClaims) > 0 || len(ClaimsOf(spec)) > 0 || spec.Status.ExtendedResourceClaimStatus != nil,
	}
}

// Prototype returns what the API server would store of a workload's next pod, or of the replacement for one of its pods.
// The caller must not change it.
func (c *Cluster) Prototype(w *Workload, replaces *Pod) *corev1.Pod {
	return c.prototype(w, replaces).spec
}

// PrototypeUnder is Prototype with other assignments than those in use.
func (c *Cluster) PrototypeUnder(a *Assignments, w *Workload, replaces *Pod) *corev1.Pod {
	defer func(inUse *Assignments) { c.assignments = inUse }(c.assignments)
	c.assignments = a
	return c.Prototype(w, replaces)
}

func (c *Cluster) prototype(w *Workload, replaces *Pod) prototype {
	from := w.template
	if from == nil {
		from = cmp.Or(replaces, w.sibling).source
	}
	if c.last.workload == w && c.last.from == &from[0] && c.last.assignments == c.assignments {
		return c.last
	}
	made := prototype{workload: w, from: &from[0], assignments: c.assignments, spec: decodePod(from)}
	if w.template == nil {
		resubmit(made.spec, w.Kind == DaemonSet)
	} else {
		c.admission.admit(made.spec)
		if w.Kind == DaemonSet {
			tolerateAsDaemon(made.spec)
		}
		if w.siblingTemplate != nil {
			c.inject(made.spec, w)
		}
	}
	c.undoGKE(made.spec)
	made.obstacle = c.assignments.admit(made.spec)
	c.last = made
	return made
}

func decodePod(data []byte) *corev1.Pod {
	pod := &corev1.Pod{}
	_ = pod.Unmarshal(data) // It has been decoded, or was encoded here.
	return pod
}

// resubmit makes of a stored pod the one that its creator would send again.
func resubmit(pod *corev1.Pod, daemon bool) {
	pod.Spec.NodeName, pod.Spec.SchedulingGates, pod.DeletionTimestamp = "", nil, nil
	// The claims that the pod has show what their templates are, if the snapshot lacks those.
	pod.Status = corev1.PodStatus{ResourceClaimStatuses: pod.Status.ResourceClaimStatuses}
	unmergeLabelKeys(pod)
	if daemon && targetOf(pod) != "" {
		pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nil
	}
}

// Replace makes the pending pod that a controller would in place of one that is, or is about to be, deleted.
func (c *Cluster) Replace(old *Pod) (*Pod, error) {
	p, err := c.create(old.Workload, old, old.ordinal, old.Target)
	if err == nil {
		p.Origin, p.Displaced, p.Unready = old.Origin, old.Displaced, old.Unready
	}
	return p, err
}

// Grow makes one more pending pod of a workload that Scales.
func (c *Cluster) Grow(w *Workload) (*Pod, error) { return c.create(w, nil, w.nextOrdinal(), nil) }

// Extend is Grow for a workload that has lost pods: a StatefulSet's gets an ordinal that none of those had.
func (c *Cluster) Extend(w *Workload) (*Pod, error) {
	ordinal := w.firstOrdinal + w.Replicas()
	for _, p := range w.Pods {
		ordinal = max(ordinal, p.ordinal+1)
	}
	return c.create(w, nil, ordinal, nil)
}

// CreateDue makes the pods that a workload has lost, or that a what-if has asked for.
func (c *Cluster) CreateDue(w *Workload) (created []*Pod, err error) {
	note := func(p *Pod, createErr error) {
		if err = cmp.Or(err, createErr); createErr == nil {
			p.Displaced, created = true, append(created, p)
		}
	}
	for _, old := range w.lost {
		if w.Kind != DaemonSet || c.nodesByName[old.Target.Name] != nil {
			note(c.Replace(old))
		}
	}
	for range w.more {
		note(c.Grow(w))
	}
	for _, n := range w.targets {
		if wantsNode(c.Prototype(w, nil), n) {
			note(c.create(w, nil, 0, n))
		}
	}
	set(c, &w.lost, nil)
	set(c, &w.more, 0)
	set(c, &w.targets, nil)
	return created, err
}

func (c *Cluster) create(w *Workload, replaces *Pod, ordinal int, target *Node) (*Pod, error) {
	from := c.prototype(w, replaces)
	spec := from.spec.DeepCopy()
	spec.CreationTimestamp, spec.Labels = metav1.Unix(createdHere, 0), maps.Clone(spec.Labels)
	switch w.Kind {
	case Deployment:
		if spec.OwnerReferences = []metav1.OwnerReference{w.owners[w.restarted]}; w.hashes[w.restarted] != "" {
			metav1.SetMetaDataLabel(&spec.ObjectMeta, appsv1.DefaultDeploymentUniqueLabelKey, w.hashes[w.restarted])
		}
	case StatefulSet:
		if err := c.giveOrdinal(w, spec, ordinal); err != nil {
			return nil, err
		}
	case DaemonSet:
		if required := podinfo.RequiredNodeAffinity(spec); required != nil {
			spec.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nil
		}
		podinfo.Pin(spec, target.Name)
	}
	if w.restarted > 0 && (w.Kind == StatefulSet || w.Kind == DaemonSet) {
		metav1.SetMetaDataLabel(&spec.ObjectMeta, appsv1.ControllerRevisionHashLabelKey, "restarted")
	}
	mergeLabelKeys(spec)
	mine, obstacle, err := c.giveClaims(spec, false)
	if err != nil {
		return nil, err
	}
	object, err := snapshot.Encode(spec)
	if err != nil {
		return nil, fmt.Errorf("encoding a pod of %s: %w", w.Name, err)
	}
	p := describe(w, spec, object)
	p.ordinal, p.Target, p.owned, p.Obstacle = ordinal, target, mine, cmp.Or(from.obstacle, obstacle)
	if model := cmp.Or(replaces, w.sibling); model != nil {
		// What could not be simulated of a running pod cannot be of its like.
		if p.source = model.source; model.Origin != "" && !w.Updated && len(spec.Spec.ResourceClaims) > 0 {
			p.Obstacle = cmp.Or(p.Obstacle, model.Obstacle)
		}
	}
	enter(c, &w.Pods, p)
	return p, nil
}

// Reoffer readies a pod of the snapshot that has no node, or has been taken off it, for a scheduler. It keeps its claims.
func (c *Cluster) Reoffer(p *Pod) error {
	spec := c.Spec(p)
	if p.Target != nil && targetOf(spec) == "" {
		podinfo.Pin(spec, p.Target.Name) // Old DaemonSet controllers set nodeName themselves.
	}
	mine, obstacle, err := c.giveClaims(spec, true)
	if err != nil {
		return err
	}
	object, err := snapshot.Encode(spec)
	set(c, &p.object, object)
	set(c, &p.owned, mine)
	set(c, &p.Obstacle, obstacle)
	return err
}

// Amend changes a pod's spec, but not its requests or its claims.
func (c *Cluster) Amend(p *Pod, change func(*corev1.Pod)) error {
	spec := c.Spec(p)
	change(spec)
	object, err := snapshot.Encode(spec)
	set(c, &p.object, object)
	set(c, &p.Priority, ptr.Deref(spec.Spec.Priority, 0))
	if set(c, &p.Profile, spec.Spec.SchedulerName); p.Node != nil && err == nil {
		c.store.PutEncoded(snapshot.Pods, object)
	}
	return err
}

// giveClaims makes the claims that controllers make for a pod, unless it may keep those that it has. The pod then names
// them outright, since a scheduler gets it under another name than that of their owner.
func (c *Cluster) giveClaims(spec *corev1.Pod, keep bool) (mine []owned, obstacle string, err error) {
	volumes, err := c.giveEphemeralVolumes(spec, keep)
	if err != nil {
		return nil, "", err
	}
	claims, obstacle, err := c.giveDeviceClaims(spec, keep)
	return append(volumes, claims...), cmp.Or(obstacle, c.obstacleTo(spec)), err
}

// obstacleTo says why a pod cannot be simulated, or is empty.
func (c *Cluster) obstacleTo(spec *corev1.Pod) string {
	if spec.Spec.SchedulingGroup != nil {
		return "it belongs to a pod group, and gang scheduling is not simulated"
	}
	return cmp.Or(c.missingVolume(spec), c.missingDeviceClaim(spec))
}

func shortName(name string) string {
	const longest = 200
	return strings.TrimRight(name[:min(len(name), longest)], ".-")
}
