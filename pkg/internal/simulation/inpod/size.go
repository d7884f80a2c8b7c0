package inpod

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	kib, mib = 1 << 10, 1 << 20

	// idleBytes is several times what a process takes in an empty cluster.
	idleBytes = 256 * mib
	// firstPods get four times the room of the others. Real pods are larger than a benchmark's, and in all but the
	// largest clusters the room for that costs little.
	firstPods = 10_000

	countLimit = 5 * time.Second
)

// appetite is the memory that a process is given for each object. With 150,000 pods and 5,000 nodes a scheduler was
// measured at 1.9 GiB and the server at 0.7 GiB, and this gives each about two and a half times that.
type appetite struct{ perPod, perNode int64 }

var (
	schedulerAppetite = appetite{perPod: 24 * kib, perNode: 64 * kib}
	serverAppetite    = appetite{perPod: 8 * kib, perNode: 32 * kib}
)

// Size is what the requests and limits of a rehearsal's pod follow from.
type Size struct {
	Pods, Nodes int64
	// Doublings is how often the memory is doubled, because earlier rehearsals ran out of it.
	Doublings int
}

// Measure counts a cluster's pods and nodes, and fetches only one of each.
func Measure(ctx context.Context, client corev1client.CoreV1Interface) (Size, error) {
	ctx, cancel := context.WithTimeout(ctx, countLimit)
	defer cancel()
	pods, err := client.Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return Size{}, fmt.Errorf("counting the pods: %w", err)
	}
	nodes, err := client.Nodes().List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return Size{}, fmt.Errorf("counting the nodes: %w", err)
	}
	size := Size{Pods: int64(len(pods.Items)), Nodes: int64(len(nodes.Items))}
	for count, page := range map[*int64]metav1.ListMeta{&size.Pods: pods.ListMeta, &size.Nodes: nodes.ListMeta} {
		if page.RemainingItemCount != nil {
			*count += *page.RemainingItemCount
		} else if page.Continue != "" {
			return Size{}, errUncounted
		}
	}
	return size, nil
}

var errUncounted = errors.New("the API server does not say how many objects a list has")

// Guess is for a cluster that cannot be measured. It takes each node to be as full as Kubernetes supports.
func Guess(nodes int) Size {
	const podsPerNode, mostPods = 110, 150_000
	return Size{Pods: min(int64(nodes)*podsPerNode, mostPods), Nodes: int64(nodes)}
}

// fit requests all the memory that a container may use, so that a node takes the pod only if it has room for the worst.
// CPU has no limit, which would only make a rehearsal run out of time.
func (s Size) fit(container *corev1.Container, a appetite) {
	bytes := (idleBytes + a.perPod*(s.Pods+3*min(s.Pods, firstPods)) + a.perNode*s.Nodes) << s.Doublings
	memory := *resource.NewQuantity(bytes/mib*mib, resource.BinarySI)
	container.Resources = corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(10+s.Pods/500, resource.DecimalSI), corev1.ResourceMemory: memory},
		Limits:   corev1.ResourceList{corev1.ResourceMemory: memory},
	}
	// Go does not see the limit, and would let garbage grow to the size of the live heap.
	container.Env = append(container.Env, corev1.EnvVar{Name: "GOMEMLIMIT", Value: strconv.FormatInt(memory.Value()/mib*4/5, 10) + "MiB"})
}

// OutOfMemory says whether a container of a rehearsal's pod was killed for its memory.
func OutOfMemory(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
		return status.State.Terminated != nil && status.State.Terminated.Reason == "OOMKilled"
	})
}
