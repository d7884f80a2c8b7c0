package configs

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	corev1listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/klog/v2"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
)

// activity notes when each profile last attempted a pod. It watches unbound pods and failed attempts only
// while some probe waits, and stores none of them.
type activity struct {
	kube    kubernetes.Interface
	ours    corev1listers.PodNamespaceLister
	changed chan struct{}

	mu       sync.Mutex
	wantedBy sets.Set[string]
	seen     rollout.Activity
}

func newActivity(kube kubernetes.Interface, ours corev1listers.PodNamespaceLister) *activity {
	return &activity{kube: kube, ours: ours, changed: make(chan struct{}, 1), wantedBy: sets.New[string]()}
}

func (a *activity) want(config string, wanted bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if wanted {
		a.wantedBy.Insert(config)
	} else {
		a.wantedBy.Delete(config)
	}
	select {
	case a.changed <- struct{}{}:
	default:
	}
}

func (a *activity) wanted() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.wantedBy) > 0
}

func (a *activity) snapshot() rollout.Activity {
	a.mu.Lock()
	defer a.mu.Unlock()
	seen := a.seen
	seen.LastAttempt, seen.LastReport = maps.Clone(seen.LastAttempt), maps.Clone(seen.LastReport)
	return seen
}

func (a *activity) reset(seen rollout.Activity) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.seen = seen
}

func (a *activity) run(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		for !a.wanted() {
			select {
			case <-ctx.Done():
				return
			case <-a.changed:
			}
		}
		if err := a.watch(ctx); err != nil && ctx.Err() == nil {
			klog.ErrorS(err, "Cannot see whether schedulers attempt pods")
		}
	}, time.Second)
}

func (a *activity) watch(ctx context.Context) error {
	pods := a.kube.CoreV1().Pods(metav1.NamespaceAll)
	const unbound = "spec.nodeName="
	// A name that no pod has makes the list empty. It is asked for its resourceVersion alone.
	now, err := a.kube.CoreV1().Pods(names.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=-"})
	if err != nil {
		return fmt.Errorf("listing pods: %w", err)
	}
	watcher, err := pods.Watch(ctx, metav1.ListOptions{FieldSelector: unbound, ResourceVersion: now.ResourceVersion})
	if err != nil {
		return fmt.Errorf("watching pods: %w", err)
	}
	defer watcher.Stop()
	failures, err := a.watchFailures(ctx)
	if err != nil {
		return err
	}
	defer failures.Stop()
	a.reset(rollout.Activity{Since: time.Now(), LastAttempt: map[string]time.Time{}, LastReport: map[string]time.Time{}})
	defer a.reset(rollout.Activity{})

	for a.wanted() {
		var event watch.Event
		var open bool
		select {
		case <-a.changed:
			continue
		case event, open = <-watcher.ResultChan():
		case event, open = <-failures.ResultChan():
		}
		if !open {
			return nil
		}
		switch object := event.Object.(type) {
		case *metav1.Status:
			return apierrors.FromObject(object)
		case *corev1.Pod:
			if attempted(event.Type, object, time.Now()) {
				a.noteAttempt(object.Spec.SchedulerName)
			}
		case *corev1.Event:
			if event.Type != watch.Deleted && object.Namespace != names.Namespace {
				a.noteReport(object)
			}
		}
	}
	return nil
}

// watchFailures watches for failed attempts, which kube-scheduler reports under the profile's name. A new leader
// first tries every pending pod again, and writes nothing to one that is unschedulable for the same cause as before.
func (a *activity) watchFailures(ctx context.Context) (watch.Interface, error) {
	events := a.kube.CoreV1().Events(metav1.NamespaceAll)
	// Events may have an etcd of their own, so a resourceVersion of pods does not serve.
	now, err := events.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return nil, fmt.Errorf("listing events: %w", err)
	}
	watcher, err := events.Watch(ctx, metav1.ListOptions{FieldSelector: "reason=FailedScheduling", ResourceVersion: now.ResourceVersion})
	if err != nil {
		return nil, fmt.Errorf("watching events: %w", err)
	}
	return watcher, nil
}

func (a *activity) noteAttempt(profile string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.seen.LastSign = time.Now()
	a.seen.LastAttempt[profile] = a.seen.LastSign
}

// noteReport credits an event to one of our pods only if it names that pod, whose name an ordinary user cannot list.
func (a *activity) noteReport(event *corev1.Event) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.seen.LastSign = time.Now()
	if pod, err := a.ours.Get(strings.TrimPrefix(event.ReportingInstance, event.ReportingController+"-")); err == nil {
		a.seen.LastReport[pod.Name] = a.seen.LastSign
	}
}

// attempted says whether an event of the watch on unbound pods is a scheduler's doing.
func attempted(event watch.EventType, pod *corev1.Pod, now time.Time) bool {
	if pod.Namespace == names.Namespace || pod.Namespace == names.OperatorNamespace || pod.DeletionTimestamp != nil {
		return false // The operator may have bound its own.
	}
	if event == watch.Deleted {
		return true // It has left the selection without being deleted, so it was bound.
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Reason != corev1.PodReasonSchedulingGated {
			return now.Sub(c.LastTransitionTime.Time) < 5*time.Second
		}
	}
	return false
}
