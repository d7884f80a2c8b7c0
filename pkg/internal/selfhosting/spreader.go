package selfhosting

import (
	"context"
	"slices"
	"strings"
	"time"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	"github.com/openshift/library-go/pkg/controller/factory"
	"github.com/openshift/library-go/pkg/operator/events"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/selfhosting/rescue"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/predicate"
)

// operatorKey stands for the operator's own pods. Every other key is a config's name, which has no slash.
const operatorKey = "/operator"

type spreader struct {
	kube     kubernetes.Interface
	caches   *cluster.Caches
	recorder record.EventRecorder
	// self is the pod of this process.
	self string
	// paces belongs to the one worker.
	paces map[string]pace
}

// NewSpreader moves a replica of the operator or of a scheduler when all of them have come to share one node, as after some
// drains: no scheduler moves a running pod. It takes one worker, and must be called before the caches start.
func NewSpreader(kube kubernetes.Interface, caches *cluster.Caches, self string, recorder record.EventRecorder, log events.Recorder) factory.Controller {
	s := &spreader{kube: kube, caches: caches, recorder: recorder, self: self, paces: map[string]pace{}}
	operator := func(runtime.Object) []string { return []string{operatorKey} }
	all := func(runtime.Object) []string {
		return append(caches.Configs.Informer().GetStore().ListKeys(), operatorKey)
	}
	return factory.New().
		WithInformersQueueKeysFunc(cluster.KeysBy(cluster.ConfigKeys), caches.SchedulerPods.Informer()).
		WithInformersQueueKeysFunc(cluster.KeysBy(func(config metav1.Object) []string { return []string{config.GetName()} }), caches.Configs.Informer()).
		WithInformersQueueKeysFunc(operator, caches.OperatorPods.Informer()).
		WithInformersQueueKeysFunc(all, predicate.Filter(caches.Nodes.Informer(), predicate.NodePredicate{Labels: true, Taints: true, Readiness: true})).
		WithSync(s.sync).
		ToController("Spreader", log)
}

func (s *spreader) sync(ctx context.Context, sync factory.SyncContext) error {
	key := sync.QueueKey()
	pods, leader, config := s.observe(key)
	if podinfo.SharedNode(pods) == "" {
		// While the pod that was moved has no node, it is not known whether the move has helped.
		if !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" || pod.DeletionTimestamp != nil }) {
			delete(s.paces, key)
		}
		return nil
	}
	pod, nodes := movable(pods, leader), s.caches.AllNodes()
	if pod == nil || config != nil && !atRest(config) {
		return nil
	}
	others := rescue.OtherNodes(pod, nodes)
	if len(others) == 0 {
		delete(s.paces, key)
		return nil
	}
	next, due := s.paces[key].at(time.Now())
	s.paces[key] = next
	sync.Queue().AddAfter(key, time.Until(next.tryAt))
	if !due {
		return nil
	}
	if room, err := rescue.AnyHasRoom(ctx, s.kube, pod, others); err != nil || !room {
		return err
	}
	if err := s.kube.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewPreconditionDeleteOptions(string(pod.UID))); err != nil {
		return err
	}
	klog.InfoS("Moving a pod, since all replicas share its node", "pod", klog.KObj(pod), "node", pod.Spec.NodeName)
	if config != nil {
		s.recorder.Eventf(config, corev1.EventTypeNormal, "PodMoved", "All pods ran on node %s, so the operator replaces pod %s, which does not lead.", pod.Spec.NodeName, pod.Name)
	}
	return nil
}

// observe returns no config for the operator's pods, and no pods for a config that is gone.
func (s *spreader) observe(key string) (pods []*corev1.Pod, leader string, config *v1alpha1.KubeSchedulerOperatorConfig) {
	if key == operatorKey {
		pods, leader = cluster.All(s.caches.OperatorPods.Lister()), s.self
	} else if config, _ = s.caches.Configs.Lister().Get(key); config != nil {
		pods = s.caches.PodsOf(key)
		if lease := s.caches.LeaseOf(key); lease != nil {
			leader, _, _ = strings.Cut(ptr.Deref(lease.Spec.HolderIdentity, ""), "_")
		}
	}
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		return !podinfo.IsOwnPod(pod) || pod.Namespace == names.Namespace && names.RoleOf(pod) != names.RoleScheduler
	}), leader, config
}

func atRest(config *v1alpha1.KubeSchedulerOperatorConfig) bool {
	status := &config.Status
	return status.State == operatorv1alpha1.Managed && status.ObservedGeneration == config.Generation && !rollout.IsTrue(status, v1alpha1.ConditionProgressing)
}

const (
	// settleTime lets a round of drains go on to its next node.
	settleTime = 10 * time.Second
	// A scheduler may put the replacement back, and a full node may stay full.
	firstPause, longestPause = 30 * time.Second, time.Hour
)

// movable returns a pod that does not lead, provided that all are ready and of one template.
func movable(pods []*corev1.Pod, leader string) (found *corev1.Pod) {
	var set string
	for _, pod := range pods {
		switch {
		case !podinfo.IsReplica(pod):
		case !podinfo.Ready(pod) || set != "" && set != podinfo.TemplateOf(pod):
			return nil
		case pod.Name == leader:
			set = podinfo.TemplateOf(pod)
		default:
			set, found = podinfo.TemplateOf(pod), pod
		}
	}
	return found
}

// pace is when to try a move. Its zero value is for pods that have only just been found on one node.
type pace struct {
	tryAt time.Time
	pause time.Duration
}

func (p pace) at(now time.Time) (next pace, due bool) {
	switch {
	case p.tryAt.IsZero():
		return pace{now.Add(settleTime), firstPause}, false
	case now.Before(p.tryAt):
		return p, false
	default:
		return pace{now.Add(p.pause), min(4*p.pause, longestPause)}, true
	}
}
