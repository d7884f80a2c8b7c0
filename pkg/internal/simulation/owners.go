package simulation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	resourcehelpers "k8s.io/component-helpers/resource"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

var replicaSetResource = appsv1.SchemeGroupVersion.WithResource("replicasets")

// owners is what is known of the pods' controllers. It needs no more than a scheduler may read.
type owners struct {
	// parents has the name of each controller's own controller.
	parents map[string]string
	// pinning are the controllers whose templates name a node.
	pinning map[string]bool
	// latest has, by workload, a pod from the latest template of a controller that has replicas to scale.
	latest map[string]templatePod
	// known are all controllers, and wanting those that should have pods.
	known, wanting sets.Set[string]
}

type templatePod struct {
	revision int64
	pod      snapshot.Object
}

func workloadName(namespace, kind, name string) string { return namespace + "/" + kind + "/" + name }

func loadOwners(cluster *apiserver.Cluster, claims claims) (owners, error) {
	o := owners{parents: map[string]string{}, pinning: map[string]bool{}, latest: map[string]templatePod{}, known: sets.New[string](), wanting: sets.New[string]()}
	if err := cmp.Or(
		each(cluster.List, replicaSetResource, func(set *appsv1.ReplicaSet, _ snapshot.Object) {
			o.noteWanting(set, "ReplicaSet", set.Spec.Replicas, set.Status.ObservedGeneration, set.Status.Replicas)
			o.noteScalable(set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"), &set.Spec.Template)
		}),
		each(cluster.List, appsv1.SchemeGroupVersion.WithResource("statefulsets"), func(set *appsv1.StatefulSet, _ snapshot.Object) {
			set.Spec.Template.Spec.Volumes = append(set.Spec.Template.Spec.Volumes, claims.ofFirstPod(set)...)
			o.noteWanting(set, "StatefulSet", set.Spec.Replicas, set.Status.ObservedGeneration, set.Status.Replicas)
			o.noteScalable(set, appsv1.SchemeGroupVersion.WithKind("StatefulSet"), &set.Spec.Template)
		}),
		each(cluster.List, corev1.SchemeGroupVersion.WithResource("replicationcontrollers"), func(set *corev1.ReplicationController, _ snapshot.Object) {
			o.noteWanting(set, "ReplicationController", set.Spec.Replicas, set.Status.ObservedGeneration, set.Status.Replicas)
			o.noteScalable(set, corev1.SchemeGroupVersion.WithKind("ReplicationController"), cmp.Or(set.Spec.Template, &corev1.PodTemplateSpec{}))
		}),
	); err != nil {
		return o, err
	}
	// A scheduler may not list Jobs. Their pods then lack the name of a CronJob, and are rehearsed even if the template names a node.
	err := each(cluster.List, batchv1.SchemeGroupVersion.WithResource("jobs"), func(job *batchv1.Job, _ snapshot.Object) {
		o.note(job, batchv1.SchemeGroupVersion.WithKind("Job"), &job.Spec.Template)
	})
	if apierrors.IsForbidden(err) {
		return o, nil
	}
	return o, err
}

func (o owners) note(controller metav1.Object, kind schema.GroupVersionKind, template *corev1.PodTemplateSpec) (top string) {
	name := workloadName(controller.GetNamespace(), kind.Kind, controller.GetName())
	o.known.Insert(name)
	if parent := metav1.GetControllerOfNoCopy(controller); parent != nil {
		o.parents[name] = workloadName(controller.GetNamespace(), parent.Kind, parent.Name)
	}
	if template.Spec.NodeName != "" {
		o.pinning[name] = true
	}
	return cmp.Or(o.parents[name], name)
}

// noteWanting passes over a controller whose status says that it has no pods, as under a quota.
func (o owners) noteWanting(controller metav1.Object, kind string, wanted *int32, observed int64, has int32) {
	if wanted != nil && *wanted > 0 && (observed == 0 || has > 0) && controller.GetDeletionTimestamp() == nil {
		o.wanting.Insert(workloadName(controller.GetNamespace(), kind, controller.GetName()))
	}
}

// noteScalable keeps the template whatever the replicas. A workload that wants pods has none during a Recreate rollout, or under a quota.
func (o owners) noteScalable(controller metav1.Object, kind schema.GroupVersionKind, template *corev1.PodTemplateSpec) {
	top := o.note(controller, kind, template)
	if controller.GetDeletionTimestamp() != nil {
		return
	}
	revision, err := strconv.ParseInt(controller.GetAnnotations()["deployment.kubernetes.io/revision"], 10, 64)
	if err != nil {
		revision = controller.GetCreationTimestamp().Unix()
	}
	if known, found := o.latest[top]; !found || revision > known.revision {
		if encoded, err := snapshot.Encode(podFrom(template, controller, kind, controller.GetName())); err == nil {
			o.latest[top] = templatePod{revision, encoded}
		}
	}
}

// podFrom makes a pod as a controller, and then the API server, would. It has no UID. The rest of a template's metadata is
// not validated, and a scheduler would never answer a pod with a deletionTimestamp.
func podFrom(template *corev1.PodTemplateSpec, controller metav1.Object, kind schema.GroupVersionKind, name string) *corev1.Pod {
	pod := &corev1.Pod{Spec: *template.Spec.DeepCopy()}
	pod.Namespace, pod.Name = controller.GetNamespace(), name
	pod.Labels, pod.Annotations = maps.Clone(template.Labels), maps.Clone(template.Annotations)
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(controller, kind)}
	snapshot.DefaultPod(pod)
	return pod
}

// nextPodsBesides returns the next pod of each workload that is not among the known ones.
func (o owners) nextPodsBesides(known map[string]*workload) (pods []*corev1.Pod) {
	for _, name := range slices.Sorted(maps.Keys(o.latest)) {
		if pod := (&corev1.Pod{}); known[name] == nil && pod.Unmarshal(o.latest[name].pod.Data) == nil {
			pods = append(pods, pod)
		}
	}
	return pods
}

func (o owners) workloadOf(pod *corev1.Pod) (string, workloadKind) {
	controller, own := podinfo.Controller(pod), workloadName(pod.Namespace, "Pod", pod.Name)
	switch {
	case metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey) || controller != nil && controller.Kind == "Node" || podinfo.IsRescuer(pod):
		return own, static
	case controller == nil:
		return own, bare
	}
	name := workloadName(pod.Namespace, controller.Kind, controller.Name)
	top := cmp.Or(o.parents[name], name)
	switch {
	case strings.HasSuffix(controller.Kind, "DaemonSet"):
		return top, daemon
	case o.pinning[name] || podinfo.IsOwnPod(pod) && pod.Namespace == names.Namespace:
		return top, pinned
	default:
		return top, replicated
	}
}

// constraintsOf leaves out amounts, and the labels by which a workload selects its own pods.
func constraintsOf(pod *corev1.Pod, kind workloadKind) string {
	spec := &pod.Spec
	parts := []string{
		fmt.Sprint(kind, spec.SchedulerName, spec.NodeSelector, len(hostPortsOf(pod)) > 0, len(claimsOf(pod)) > 0),
		fmt.Sprint(slices.Sorted(maps.Keys(resourcehelpers.PodRequests(pod, resourcehelpers.PodResourcesOptions{})))),
	}
	for _, toleration := range spec.Tolerations {
		parts = append(parts, toleration.Key, toleration.Value)
	}
	for _, spread := range spec.TopologySpreadConstraints {
		parts = append(parts, spread.TopologyKey, string(spread.WhenUnsatisfiable))
	}
	affinity := cmp.Or(spec.Affinity, &corev1.Affinity{})
	if affinity.NodeAffinity != nil && kind != daemon {
		required, _ := json.Marshal(affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution) // It has only strings.
		parts = append(parts, string(required))
	}
	for _, term := range slices.Concat(
		cmp.Or(affinity.PodAffinity, &corev1.PodAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution,
		cmp.Or(affinity.PodAntiAffinity, &corev1.PodAntiAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution,
	) {
		parts = append(parts, "pods", term.TopologyKey)
	}
	return names.Hash(parts...)
}
