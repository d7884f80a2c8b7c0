// Package rescuer keeps doing what the rescue command does once. It runs in pods that need no scheduler, so that the
// operator and the schedulers come back when all of their pods are lost. Any number of rescuers can work side by side.
package rescuer

import (
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationinformers "k8s.io/client-go/informers/coordination/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/selfhosting/rescue"
)

const (
	// bindAfter leaves a scheduler and then the operator their turn.
	bindAfter  = 4 * time.Second
	retryAfter = 10 * time.Second
	// roundLimit ends the requests of a round that an API server does not answer.
	roundLimit = 10 * time.Second
)

// Options are a rescuer's settings.
type Options struct {
	// Lease is the primary's.
	Lease types.NamespacedName
	// NetworkPods has it bind the pods of the cluster's network too, until a scheduler first takes the lease.
	NetworkPods bool
}

type rescuer struct {
	kube  kubernetes.Interface
	lease cache.SharedIndexInformer
	// pods has the operator's first: where room is short, that keeps trying for the rest.
	pods []cache.SharedIndexInformer

	due     map[types.UID]time.Time
	silence silence
}

// Run works until ctx ends. While all is well, its only requests are its watches.
func Run(ctx context.Context, kube kubernetes.Interface, options Options) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	selecting := func(selector fields.Set) func(*metav1.ListOptions) {
		return func(list *metav1.ListOptions) { list.FieldSelector = selector.String() }
	}
	r := &rescuer{
		kube:  kube,
		lease: coordinationinformers.NewFilteredLeaseInformer(kube, options.Lease.Namespace, 0, nil, selecting(fields.Set{metav1.ObjectNameField: options.Lease.Name})),
		pods:  []cache.SharedIndexInformer{coreinformers.NewPodInformer(kube, names.OperatorNamespace, 0, nil), coreinformers.NewPodInformer(kube, names.Namespace, 0, nil)},
	}
	if options.NetworkPods {
		r.pods = append(r.pods, coreinformers.NewFilteredPodInformer(kube, metav1.NamespaceAll, 0, nil, selecting(fields.Set{"spec.nodeName": "", "spec.hostNetwork": "true"})))
	}
	for _, informer := range append([]cache.SharedIndexInformer{r.lease}, r.pods...) {
		if err := informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, reflector *cache.Reflector, err error) {
			if apierrors.IsUnauthorized(err) {
				stop(err) // Only a new process reads a kubeconfig whose certificate has been renewed.
			}
			cache.DefaultWatchErrorHandler(ctx, reflector, err)
		}); err != nil {
			return err
		}
		go informer.RunWithContext(ctx)
	}
	klog.InfoS("Watching for pods that no scheduler takes", "lease", options.Lease)
	wait.UntilWithContext(ctx, r.round, time.Second)
	if err := context.Cause(ctx); apierrors.IsUnauthorized(err) {
		return fmt.Errorf("the API server does not accept the credentials: %w", err)
	}
	return nil
}

func (r *rescuer) round(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, roundLimit)
	defer cancel()
	var lease *coordinationv1.Lease
	for _, object := range r.lease.GetStore().List() {
		lease = object.(*coordinationv1.Lease)
	}
	var pods []*corev1.Pod
	for _, informer := range r.pods {
		for _, object := range informer.GetStore().List() {
			pods = append(pods, object.(*corev1.Pod))
		}
	}
	neverScheduled := lease == nil && r.lease.HasSynced()
	if err := errors.Join(r.bind(ctx, r.overdue(pods, neverScheduled, time.Now())), r.replaceLost(ctx, lease, pods)); err != nil {
		klog.ErrorS(err, "Trying again shortly")
	}
}

// overdue returns the pods to try now, and notes when to try each next.
func (r *rescuer) overdue(pods []*corev1.Pod, neverScheduled bool, now time.Time) (found []*corev1.Pod) {
	due := map[types.UID]time.Time{}
	for _, pod := range pods {
		if wanted := rescue.Stuck(pod) || neverScheduled && rescue.StuckNetworkPod(pod); !wanted {
			continue
		}
		switch at, known := r.due[pod.UID]; {
		case !known:
			due[pod.UID] = now.Add(bindAfter)
		case now.Before(at):
			due[pod.UID] = at
		default:
			due[pod.UID], found = now.Add(retryAfter), append(found, pod)
		}
	}
	r.due = due
	return found
}

func (r *rescuer) bind(ctx context.Context, pods []*corev1.Pod) error {
	if len(pods) == 0 {
		return nil
	}
	list, err := r.kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return fmt.Errorf("listing the nodes: %w", err)
	}
	nodes := make([]*corev1.Node, len(list.Items))
	for i := range nodes {
		nodes[i] = &list.Items[i]
	}
	var errs []error
	for _, pod := range pods {
		switch node, err := rescue.Bind(ctx, r.kube, pod, nodes); {
		case err == nil:
			klog.InfoS("Bound a pod that no scheduler took", "pod", klog.KObj(pod), "node", node)
		case !apierrors.IsConflict(err) && !apierrors.IsNotFound(err):
			errs = append(errs, fmt.Errorf("pod %s: %w", klog.KObj(pod), err))
		}
	}
	return errors.Join(errs...)
}

// replaceLost deletes our pods on silent nodes while no scheduler renews the lease, so that their ReplicaSets make others.
// Kubernetes takes over a minute to notice such a node if its own controller manager was lost with it.
func (r *rescuer) replaceLost(ctx context.Context, lease *coordinationv1.Lease, pods []*corev1.Pod) error {
	var errs []error
	heartbeats := map[string]string{}
	for _, node := range r.silence.suspects(lease, pods, time.Now()) {
		heartbeat, err := r.kube.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, node, metav1.GetOptions{})
		if err == nil {
			heartbeats[node] = heartbeat.ResourceVersion
		} else if !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) { // The stock scheduler's user may not read them.
			errs = append(errs, fmt.Errorf("reading the lease of node %s: %w", node, err))
		}
	}
	for _, pod := range r.silence.lost(heartbeats, pods, time.Now()) {
		klog.InfoS("Deleting a pod whose node is silent", "pod", klog.KObj(pod), "node", pod.Spec.NodeName)
		err := r.kube.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewPreconditionDeleteOptions(string(pod.UID)))
		if err != nil && !apierrors.IsNotFound(err) {
			errs = append(errs, fmt.Errorf("deleting pod %s: %w", klog.KObj(pod), err))
		}
	}
	return errors.Join(errs...)
}
