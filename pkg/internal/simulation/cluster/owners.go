package cluster

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// controller is what the kinds that make pods have in common.
type controller struct {
	metav1.Object
	apiVersion, kindName string
	kind                 Kind
	template             *corev1.PodTemplateSpec
	selector             *metav1.LabelSelector
	strategy             Strategy
	// replicas is how many pods it wants, and expectsPods whether it should have some now.
	replicas    int
	expectsPods bool
	// over is true if it will make no pod unless somebody changes it.
	over bool
	// current are the labels of the pods that were made from this very template, where the kind has such labels.
	current        map[string]string
	claimTemplates []corev1.PersistentVolumeClaim
	firstOrdinal   int
	// ordered and awaitsFailure are those of Workload.
	ordered, awaitsFailure bool
}

var defaultRollout = Strategy{MaxSurge: intstr.FromString("25%"), MaxUnavailable: intstr.FromString("25%")}

func workloadName(namespace, kind, name string) string { return namespace + "/" + kind + "/" + name }

// controllerOf returns nil for an object that makes no pods.
func controllerOf(object runtime.Object) *controller {
	replicas := func(wanted *int32) int { return int(ptr.Deref(wanted, 1)) }
	// A status that reports no pods, as under a quota, explains why there are none.
	expects := func(wanted *int32, observed int64, has int32) bool {
		return replicas(wanted) > 0 && (observed == 0 || has > 0)
	}
	switch o := object.(type) {
	case *appsv1.Deployment:
		c := &controller{Object: o, apiVersion: "apps/v1", kindName: "Deployment", kind: Deployment, template: &o.Spec.Template, selector: o.Spec.Selector,
			strategy: defaultRollout, replicas: replicas(o.Spec.Replicas), expectsPods: expects(o.Spec.Replicas, o.Status.ObservedGeneration, o.Status.Replicas)}
		if c.strategy.Recreate = o.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType; o.Spec.Strategy.RollingUpdate != nil {
			c.strategy.MaxSurge = ptr.Deref(o.Spec.Strategy.RollingUpdate.MaxSurge, c.strategy.MaxSurge)
			c.strategy.MaxUnavailable = ptr.Deref(o.Spec.Strategy.RollingUpdate.MaxUnavailable, c.strategy.MaxUnavailable)
		}
		return c
	case *appsv1.ReplicaSet:
		return &controller{Object: o, apiVersion: "apps/v1", kindName: "ReplicaSet", template: &o.Spec.Template, selector: o.Spec.Selector,
			replicas: replicas(o.Spec.Replicas), expectsPods: expects(o.Spec.Replicas, o.Status.ObservedGeneration, o.Status.Replicas)}
	case *corev1.ReplicationController:
		return &controller{Object: o, apiVersion: "v1", kindName: "ReplicationController", template: cmp.Or(o.Spec.Template, &corev1.PodTemplateSpec{}),
			selector: &metav1.LabelSelector{MatchLabels: o.Spec.Selector},
			replicas: replicas(o.Spec.Replicas), expectsPods: expects(o.Spec.Replicas, o.Status.ObservedGeneration, o.Status.Replicas)}
	case *appsv1.StatefulSet:
		c := &controller{Object: o, apiVersion: "apps/v1", kindName: "StatefulSet", kind: StatefulSet, template: &o.Spec.Template, selector: o.Spec.Selector,
			replicas: replicas(o.Spec.Replicas), expectsPods: expects(o.Spec.Replicas, o.Status.ObservedGeneration, o.Status.Replicas),
			claimTemplates: o.Spec.VolumeClaimTemplates, firstOrdinal: int(ptr.Deref(o.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start),
			ordered: o.Spec.PodManagementPolicy != appsv1.ParallelPodManagement}
		if o.Status.UpdateRevision != "" {
			c.current = map[string]string{appsv1.ControllerRevisionHashLabelKey: o.Status.UpdateRevision}
		}
		if update := o.Spec.UpdateStrategy.RollingUpdate; update != nil {
			c.strategy.Partition = int(ptr.Deref(update.Partition, 0))
		}
		return c
	case *appsv1.DaemonSet:
		c := &controller{Object: o, apiVersion: "apps/v1", kindName: "DaemonSet", kind: DaemonSet, template: &o.Spec.Template, selector: o.Spec.Selector,
			expectsPods: o.Status.CurrentNumberScheduled > 0}
		if generation := o.Annotations[appsv1.DeprecatedTemplateGeneration]; generation != "" {
			c.current = map[string]string{"pod-template-generation": generation}
		}
		if update := o.Spec.UpdateStrategy.RollingUpdate; update != nil {
			c.strategy.MaxSurge = ptr.Deref(update.MaxSurge, intstr.IntOrString{})
		}
		return c
	case *batchv1.Job:
		c := jobController(o, "Job", &o.Spec)
		c.expectsPods = o.Status.Active > 0
		c.over = slices.ContainsFunc(o.Status.Conditions, func(condition batchv1.JobCondition) bool {
			return condition.Status == corev1.ConditionTrue && (condition.Type == batchv1.JobComplete || condition.Type == batchv1.JobFailed)
		}) || o.Status.Active == 0 && o.Status.Succeeded >= max(1, ptr.Deref(o.Spec.Completions, 1))
		return c
	case *batchv1.CronJob:
		c := jobController(o, "CronJob", &o.Spec.JobTemplate.Spec)
		c.over = ptr.Deref(o.Spec.Suspend, false)
		return c
	default:
		return nil
	}
}

func jobController(object metav1.Object, kindName string, spec *batchv1.JobSpec) *controller {
	template := spec.Template.DeepCopy()
	if !ptr.Deref(spec.ManualSelector, false) {
		// The API server gives a Job's template these.
		for key, value := range map[string]string{
			"job-name": object.GetName(), batchv1.JobNameLabel: object.GetName(), "controller-uid": string(object.GetUID()), batchv1.ControllerUidLabel: string(object.GetUID()),
		} {
			metav1.SetMetaDataLabel(&template.ObjectMeta, key, cmp.Or(template.Labels[key], value))
		}
	}
	parallelism := ptr.Deref(spec.Parallelism, 1)
	return &controller{Object: object, apiVersion: "batch/v1", kindName: kindName, kind: Job, template: template, replicas: int(min(parallelism, ptr.Deref(spec.Completions, parallelism))),
		awaitsFailure: spec.PodFailurePolicy != nil || ptr.Deref(spec.PodReplacementPolicy, "") == batchv1.Failed}
}

func (o *controller) name() string { return workloadName(o.GetNamespace(), o.kindName, o.GetName()) }

func (o *controller) reference() metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: o.apiVersion, Kind: o.kindName, Name: o.GetName(), UID: o.GetUID(), Controller: new(true)}
}

// revision orders the controllers of one workload.
func (o *controller) revision() int64 {
	if revision, err := strconv.ParseInt(o.GetAnnotations()[snapshot.RevisionAnnotation], 10, 64); err == nil {
		return revision
	}
	return max(0, o.GetCreationTimestamp().Unix())
}

// pod is the template as the controller sends it to the API server. The rest of a template's metadata is not validated,
// and a scheduler would never answer a pod with a deletionTimestamp.
func (o *controller) pod() []byte {
	pod := &corev1.Pod{Spec: o.template.Spec}
	pod.Namespace, pod.Name, pod.Labels, pod.Annotations = o.GetNamespace(), o.GetName(), o.template.Labels, o.template.Annotations
	pod.OwnerReferences = []metav1.OwnerReference{o.reference()}
	data, _ := pod.Marshal() // It has been decoded from protobuf.
	return data
}

// describe makes the controller the one whose template a workload uses.
func (o *controller) describe(w *Workload) {
	w.template, w.revision, w.Idle = o.pod(), o.revision(), max(o.replicas, 1)
	w.owners = [2]metav1.OwnerReference{o.reference(), o.reference()}
	w.claimTemplates, w.firstOrdinal, w.ordered, w.awaitsFailure = o.claimTemplates, o.firstOrdinal, o.ordered, o.awaitsFailure
	if o.name() == w.Name && o.kind != Job && o.kind != DaemonSet {
		w.wanted = new(o.replicas)
	}
	if o.kind != Job {
		w.Idle = 1
	}
}

func optedOut(annotations map[string]string) bool {
	return strings.EqualFold(annotations[v1alpha1.RehearsalAnnotation], string(v1alpha1.RehearsalPolicySkip))
}

// kindOf tells a workload's kind from what the pods and their controllers name as owners.
func kindOf(topKind string) Kind {
	switch {
	case topKind == "Deployment":
		return Deployment
	case topKind == "StatefulSet":
		return StatefulSet
	case strings.HasSuffix(topKind, "DaemonSet"):
		return DaemonSet
	case topKind == "Job" || topKind == "CronJob":
		return Job
	default:
		return Replicated
	}
}

// serveSelector shows the schedulers all that they read of a controller: by its selector, a default spread constraint
// finds a pod's siblings.
func (c *Cluster) serveSelector(namespace string, owner metav1.OwnerReference, selector *metav1.LabelSelector) error {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: owner.Name, UID: owner.UID}
	switch owner.Kind {
	case "ReplicaSet":
		return c.store.Put(snapshot.ReplicaSets, &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Selector: selector}})
	case "StatefulSet":
		return c.store.Put(snapshot.StatefulSets, &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Selector: selector}})
	case "ReplicationController":
		return c.store.Put(snapshot.ReplicationControllers, &corev1.ReplicationController{ObjectMeta: meta, Spec: corev1.ReplicationControllerSpec{Selector: selector.MatchLabels}})
	default:
		return nil
	}
}

// serveRevision makes up the ReplicaSet that a Deployment gets in a rollout. That is done beforehand, so that no
// scheduler has to catch up with it.
func (c *Cluster) serveRevision(w *Workload, n int, selector *metav1.LabelSelector) error {
	suffix, uid := c.store.Identify()
	w.hashes[n] = suffix[1:]
	w.owners[n] = metav1.OwnerReference{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: w.Name[strings.LastIndex(w.Name, "/")+1:] + suffix, UID: uid, Controller: new(true)}
	own := &metav1.LabelSelector{MatchLabels: map[string]string{}}
	if selector != nil {
		maps.Copy(own.MatchLabels, selector.MatchLabels)
		own.MatchExpressions = selector.MatchExpressions
	}
	own.MatchLabels[appsv1.DefaultDeploymentUniqueLabelKey] = w.hashes[n]
	return c.serveSelector(w.Namespace, w.owners[n], own)
}
