package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	resourcehelpers "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/guard"
)

// maxAmount leaves room for sums. A scheduler counts in 64 bits, and finds that an amount which overflows them fits.
const maxAmount = 1 << 60

var (
	// addable are the kinds that a what-if uses.
	addable = sets.New("Pod", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob", "Node", "Service", "Namespace",
		"PersistentVolumeClaim", "PersistentVolume", "StorageClass", "PriorityClass", "RuntimeClass", "LimitRange", "ResourceClaim", "ResourceClaimTemplate", "PodDisruptionBudget")

	errAddsNothing = errors.New("adds nothing; give a node, a pod, a PodDisruptionBudget, or a Deployment, ReplicaSet, StatefulSet, DaemonSet, Job or CronJob that makes at least one pod")
)

// ReadObjects returns the objects that manifests, or stdin for "-", add to a cluster, with their defaults and UIDs. Each
// file must have a kind that a what-if uses, and one of them must add a pod or a node. An unknown field is an error.
// A custom resource is unstructured, and all else is typed.
func ReadObjects(ctx context.Context, paths []string, stdin io.Reader) ([]runtime.Object, error) {
	var (
		objects      []runtime.Object
		useful, adds bool
	)
	r := newReader(ctx, stdin, func(kind schema.GroupVersionKind, object apiObject) error {
		object.SetNamespace(cmp.Or(object.GetNamespace(), metav1.NamespaceDefault))
		if object.GetName() == object.GetGenerateName() {
			object.SetName(fmt.Sprint(object.GetName(), len(objects)+1))
		}
		prepare(kind, object)
		objects = append(objects, object)
		if !Builtin(kind) || !addable.Has(kind.Kind) {
			return nil
		}
		field, count := countOf(object)
		if count < 0 {
			return fmt.Errorf("%s %s: %s must not be negative, and is %d", kind.Kind, object.GetName(), field, count)
		}
		if err := checkAmounts(object); err != nil {
			return fmt.Errorf("%s %s: %w", kind.Kind, object.GetName(), err)
		}
		useful, adds = true, adds || count > 0
		return nil
	})
	r.strict = true
	for i, path := range paths {
		useful = false
		if err := r.readFile(path); err != nil {
			return nil, err
		}
		if !useful || !adds && i == len(paths)-1 {
			return nil, r.describe(path, errAddsNothing)
		}
	}
	return objects, nil
}

// countOf says how many pods or nodes an addable object stands for, and which field says so. A DaemonSet and a budget count as one.
func countOf(object apiObject) (field string, count int32) {
	switch object := object.(type) {
	case *corev1.Pod, *corev1.Node, *appsv1.DaemonSet, *policyv1.PodDisruptionBudget:
		return "", 1
	case *appsv1.Deployment:
		return "spec.replicas", *object.Spec.Replicas
	case *appsv1.ReplicaSet:
		return "spec.replicas", *object.Spec.Replicas
	case *appsv1.StatefulSet:
		return "spec.replicas", *object.Spec.Replicas
	case *batchv1.Job:
		return "spec.parallelism", *object.Spec.Parallelism
	case *batchv1.CronJob:
		return "spec.jobTemplate.spec.parallelism", ptr.Deref(object.Spec.JobTemplate.Spec.Parallelism, 1)
	default:
		return "", 0
	}
}

// checkAmounts refuses resources that a scheduler would count wrongly.
func checkAmounts(object apiObject) error {
	var lists []corev1.ResourceList
	if node, ok := object.(*corev1.Node); ok {
		lists = append(lists, node.Status.Allocatable)
	} else if spec := podSpecOf(object); spec != nil {
		pod := &corev1.Pod{Spec: *spec.DeepCopy()}
		DefaultPod(pod)
		lists = append(guard.ResourceLists(spec), resourcehelpers.PodRequests(pod, resourcehelpers.PodResourcesOptions{}))
	}
	for _, list := range lists {
		for _, name := range slices.Sorted(maps.Keys(list)) {
			quantity, limit := list[name], float64(maxAmount)
			if name == corev1.ResourceCPU {
				limit /= 1000 // It is counted in thousandths.
			}
			if quantity.Sign() < 0 {
				return fmt.Errorf("%s must not be negative, and is %s", name, &quantity)
			}
			if quantity.AsApproximateFloat64() > limit {
				return fmt.Errorf("%s is %s, which is more than any node can have", name, &quantity)
			}
		}
	}
	return nil
}
