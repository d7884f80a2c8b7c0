package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// loader sorts controllers and pods into workloads.
type loader struct {
	*Cluster
	workloads map[string]*Workload
	// owners has the controllers that pods may name.
	owners map[string]*owner
	// selectors has that of each workload's newest controller.
	selectors   map[*Workload]*metav1.LabelSelector
	absentNodes sets.Set[string]
	// empty are the controllers that should have pods, and have none so far.
	empty     sets.Set[string]
	wholePods bool
	// silent are the placed pods without a Ready condition. If no pod is ready, the snapshot has left readiness out.
	silent    []*Pod
	someReady bool
	err       error
}

type owner struct {
	workload *Workload
	// template is nil for a controller that the snapshot lacks. Its selector is then the labels that all its pods share.
	template  []byte
	current   labels.Set
	shared    map[string]string
	reference metav1.OwnerReference
	pins      bool
}

func newLoader(c *Cluster) *loader {
	return &loader{
		Cluster: c, workloads: map[string]*Workload{}, owners: map[string]*owner{}, selectors: map[*Workload]*metav1.LabelSelector{},
		absentNodes: sets.New[string](), empty: sets.New[string](),
	}
}

func (l *loader) workload(namespace, kindName, name string, kind Kind) *Workload {
	full := workloadName(namespace, kindName, name)
	if l.workloads[full] == nil {
		w := &Workload{Name: full, Namespace: namespace, Kind: kind, Idle: 1, revision: -1, Skipped: l.admission.skipped.Has(namespace)}
		if kind == Deployment {
			w.Strategy = defaultRollout
		}
		l.workloads[full] = w
	}
	return l.workloads[full]
}

func readAll[T any, P interface {
	*T
	snapshot.Message
}](r *reader, objects []snapshot.Object, use func(runtime.Object)) {
	each(r, objects, func(object P, _ snapshot.Object) { use(object) })
}

func (l *loader) readControllers(r *reader) {
	readAll[appsv1.Deployment](r, r.list(snapshot.Deployments), l.readController)
	readAll[batchv1.CronJob](r, r.list(snapshot.CronJobs), l.readController)
	readAll[appsv1.ReplicaSet](r, r.list(snapshot.ReplicaSets), l.readController)
	readAll[corev1.ReplicationController](r, r.list(snapshot.ReplicationControllers), l.readController)
	readAll[appsv1.StatefulSet](r, r.list(snapshot.StatefulSets), l.readController)
	readAll[appsv1.DaemonSet](r, r.list(snapshot.DaemonSets), l.readController)
	readAll[batchv1.Job](r, r.list(snapshot.Jobs), l.readController)
}

// readController follows only the owners of which Kubernetes' own kinds are revisions or runs. An operator's object may own
// several controllers that have nothing else in common.
func (l *loader) readController(object runtime.Object) {
	o := controllerOf(object)
	var w *Workload
	parent := podinfo.Controller(o)
	switch {
	case parent != nil && o.kindName == "Job" && parent.Kind == "CronJob":
		w = l.workload(o.GetNamespace(), parent.Kind, parent.Name, Job)
	case parent != nil && o.kind == Replicated && (o.template.Labels[appsv1.DefaultDeploymentUniqueLabelKey] != "" || revisionOwners.Has(parent.Kind)):
		w = l.workload(o.GetNamespace(), parent.Kind, parent.Name, kindOf(parent.Kind))
	default:
		w, parent = l.workload(o.GetNamespace(), o.kindName, o.GetName(), o.kind), nil
		w.Strategy = o.strategy
		w.Skipped = w.Skipped || o.over || o.GetDeletionTimestamp() != nil
	}
	w.Skipped = w.Skipped || parent == nil && (optedOut(o.GetAnnotations()) || optedOut(o.template.Annotations))
	l.owners[o.name()] = &owner{workload: w, template: o.pod(), current: o.current, pins: o.template.Spec.NodeName != ""}
	l.err = cmp.Or(l.err, l.serveSelector(o.GetNamespace(), o.reference(), o.selector))
	w.noteSelector(o.kindName, o.selector)
	if o.expectsPods && o.GetDeletionTimestamp() == nil {
		l.empty.Insert(o.name())
	}
	switch {
	case o.kindName == "Deployment":
		// Its newest ReplicaSet has the same template, with the hash.
		o.describe(w)
		w.revision, l.selectors[w] = -1, o.selector
	case parent != nil && (o.over || o.GetDeletionTimestamp() != nil || o.revision() <= w.revision):
	case o.kindName == "CronJob":
		// A Job that runs is what its pods' replacements are made from.
		o.describe(w)
		w.revision = -1
	default:
		o.describe(w)
		l.selectors[w], w.hashes[0] = o.selector, o.template.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	}
}

// revisionOwners keep one controller for each revision of a single workload.
var revisionOwners = sets.New("Deployment", "DeploymentConfig", "Rollout")

func (l *loader) ownerOf(spec *corev1.Pod) *owner {
	controller := podinfo.Controller(spec)
	switch {
	case IsStatic(spec):
		return &owner{workload: l.workload(spec.Namespace, "Pod", spec.Name, Static)}
	case controller == nil:
		return &owner{workload: l.workload(spec.Namespace, "Pod", spec.Name, Bare)}
	}
	name := workloadName(spec.Namespace, controller.Kind, controller.Name)
	o := l.owners[name]
	if o == nil {
		o = &owner{reference: *controller, shared: maps.Clone(spec.Labels)}
		// A Deployment's ReplicaSet is named after it, and after the hash in its pods' labels.
		if deployment, hashed := strings.CutSuffix(controller.Name, "-"+spec.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); hashed && controller.Kind == "ReplicaSet" {
			o.workload = l.workload(spec.Namespace, "Deployment", deployment, Deployment)
		} else {
			o.workload = l.workload(spec.Namespace, controller.Kind, controller.Name, kindOf(controller.Kind))
		}
		l.owners[name] = o
	}
	maps.DeleteFunc(o.shared, func(key, value string) bool { return spec.Labels[key] != value || slices.Contains(identityLabels, key) })
	l.empty.Delete(name)
	l.empty.Delete(o.workload.Name)
	return o
}

// IsStatic says whether a pod comes with its node.
func IsStatic(pod *corev1.Pod) bool {
	controller := podinfo.Controller(pod)
	return metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey) || controller != nil && controller.Kind == "Node" || podinfo.IsRescuer(pod)
}

// IsTransient says whether a pod is part of a rollout of the operator's that is under way.
func IsTransient(pod *corev1.Pod) bool {
	return pod.Namespace == names.Namespace && names.RoleOf(pod) != "" && names.RoleOf(pod) != names.RoleScheduler
}

func (l *loader) readPod(spec *corev1.Pod, object snapshot.Object) {
	o, home := l.ownerOf(spec), l.nodesByName[spec.Spec.NodeName]
	terminating := spec.DeletionTimestamp != nil
	switch {
	case podinfo.Finished(spec) || IsTransient(spec) || terminating && home == nil:
		return
	case spec.Spec.NodeName != "" && home == nil:
		l.absentNodes.Insert(spec.Spec.NodeName)
		return
	}
	w := o.workload
	l.underGKE = l.undoGKE(spec) || l.underGKE
	p := describe(w, spec, object)
	p.Origin, p.source, p.Terminating, p.Displaced = spec.Name, object.Data, terminating, home != nil
	p.Stays, p.gated = staying(spec, o), len(spec.Spec.SchedulingGates) > 0
	p.owned, p.Obstacle = l.ownedBy(spec), l.obstacleTo(spec)
	p.Unready, p.Anchor = home != nil && !podinfo.Ready(spec), snapshot.Anchor(spec.Annotations)
	p.unstarted, l.someReady = p.Unready && spec.Status.Phase == corev1.PodPending, l.someReady || podinfo.Ready(spec)
	if p.Unready && !slices.ContainsFunc(spec.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady }) {
		l.silent = append(l.silent, p)
	}
	switch w.Kind {
	case StatefulSet:
		p.ordinal = ordinalOf(spec.Name)
	case DaemonSet:
		if p.Target = cmp.Or(home, l.nodesByName[targetOf(spec)]); p.Stays == "" && !wantsNode(spec, p.Target) {
			p.Stays = "its DaemonSet would make no other pod for its node"
		}
	}
	if l.census.count(spec); home != nil {
		l.Place(p, home, object)
		if l.noteVolumeUse(spec); !l.wholePods {
			l.err = cmp.Or(l.err, l.store.Put(snapshot.Pods, asNeighbour(spec)))
		}
	} else {
		p.Owner, p.SentByRule = podinfo.OwnerOf(spec), l.today.index.Sent(spec)
	}
	if terminating {
		return
	}
	w.Pods = append(w.Pods, p)
	w.Skipped = w.Skipped || optedOut(spec.Annotations)
	l.admission.notePriority(spec)
	if w.sibling == nil || p.Created > w.sibling.Created {
		w.sibling, w.siblingTemplate = p, nil
		if len(o.current) == 0 || labels.SelectorFromSet(o.current).Matches(labels.Set(spec.Labels)) {
			w.siblingTemplate = o.template
		}
		if o.template == nil && w.revision < 0 {
			// What a Deployment's or a CronJob's own template lacks, only the pods show.
			w.template, w.owners, w.hashes[0] = nil, [2]metav1.OwnerReference{o.reference, o.reference}, spec.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
		}
	}
}

func staying(spec *corev1.Pod, o *owner) string {
	switch {
	case o.workload.Kind == Static:
		return "it is a static pod, which its kubelet runs without asking a scheduler"
	case podinfo.IsOwnPod(spec) && spec.Namespace == names.Namespace:
		return StaysByOperator
	// A controller makes its next pod from its template, whoever made this one.
	case o.pins || o.template == nil && metav1.HasAnnotation(spec.ObjectMeta, v1alpha1.BoundByCreatorAnnotation):
		return StaysByCreator
	case len(spec.Spec.SchedulingGates) > 0:
		return "it has scheduling gates"
	default:
		return ""
	}
}

const (
	// StaysByCreator is Pod.Stays of a pod that had its node from the start.
	StaysByCreator = "whoever created it named its node, so no scheduler is asked"
	// StaysByOperator is that of the operator's own pods.
	StaysByOperator = "the operator chooses its node if no scheduler does"
)

// finish rebuilds the controllers that the snapshot lacks, and gives pending pods the claims that are still to be made.
func (l *loader) finish() error {
	for _, p := range l.silent {
		p.Unready, p.unstarted = l.someReady, l.someReady && p.unstarted
	}
	for _, o := range l.owners {
		if o.template == nil && o.reference.Name != "" {
			selector := &metav1.LabelSelector{MatchLabels: o.shared}
			l.err = cmp.Or(l.err, l.serveSelector(o.workload.Namespace, o.reference, selector))
			o.workload.noteSelector(o.reference.Kind, selector)
			l.selectors[o.workload] = cmp.Or(l.selectors[o.workload], selector)
		}
	}
	for _, w := range slices.SortedFunc(maps.Values(l.workloads), func(a, b *Workload) int { return cmp.Compare(a.Name, b.Name) }) {
		if len(w.Pods) == 0 && (w.template == nil || w.Skipped || l.pins(w)) {
			continue
		}
		l.Workloads, w.found = append(l.Workloads, w), len(w.Pods)
		if w.Kind == Deployment {
			if w.owners[0].Kind == "Deployment" {
				l.err = cmp.Or(l.err, l.serveRevision(w, 0, l.selectors[w]))
			}
			l.err = cmp.Or(l.err, l.serveRevision(w, 1, l.selectors[w]))
		}
		if w.Kind == StatefulSet && w.template == nil {
			w.claimTemplates = l.claimTemplatesOf(l.Spec(w.sibling))
		}
		for _, p := range w.Pods {
			if p.Node == nil && p.HasClaims {
				l.err = cmp.Or(l.err, l.Reoffer(p))
			}
		}
	}
	return l.err
}

func (l *loader) pins(w *Workload) bool {
	template := &corev1.Pod{}
	return template.Unmarshal(w.template) != nil || template.Spec.NodeName != "" || podinfo.IsRescuer(template) || podinfo.IsOwnPod(template) && w.Namespace == names.Namespace
}

func (l *loader) nodeGaps() []string {
	return gapOf(l.absentNodes, "It has pods on node %s, but not that node.")
}

func (l *loader) podGaps() []string {
	return gapOf(l.empty, "It has %s, which should have pods, but none of them.")
}

func gapOf(names sets.Set[string], format string) []string {
	if len(names) == 0 {
		return nil
	}
	gap := fmt.Sprintf(format, sets.List(names)[0])
	if len(names) > 1 {
		gap += fmt.Sprintf(" The same holds for %d more.", len(names)-1)
	}
	return []string{gap}
}
