package liveness

import (
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/history"
)

// Seen is what was read of the cluster.
type Seen struct {
	OpenShift           bool
	Scheduler, Operator Trail
	// OperatorPods is empty if they could not be read.
	OperatorPods []corev1.Pod
	// StockPods are those that StockSelector matches beside the primary's lease, unless there is a StockErr.
	StockPods []corev1.Pod
	StockErr  error
}

// Report says who runs.
type Report struct {
	OpenShift           bool
	Scheduler, Operator Leader
	// StockNodes are the nodes on which the stock scheduler competes with the config's pods for the lease.
	StockNodes []string
	// StockErr says why they are not known.
	StockErr error
}

// Undecided says whether more samples are needed.
func (r Report) Undecided() bool {
	return r.Scheduler.State == Watching || r.Operator.State == Watching
}

// Interrupted says whether a lease could not be read for a cause that may pass, unlike a missing permission.
func (r Report) Interrupted() bool {
	return slices.ContainsFunc([]Leader{r.Scheduler, r.Operator}, func(l Leader) bool { return l.State == Unknown && !apierrors.IsForbidden(l.Err) })
}

// StockSelector matches the stock scheduler's pods, which are in the namespace of its lease.
func StockSelector(openShift bool) string {
	if openShift {
		return "app=openshift-kube-scheduler"
	}
	return "component=kube-scheduler"
}

// Judge says who runs for a config.
func Judge(config *v1alpha1.KubeSchedulerOperatorConfig, seen Seen) Report {
	report := Report{OpenShift: seen.OpenShift, Scheduler: Leader{State: NotWanted}, Operator: operator(seen)}
	if wantsScheduler(config) {
		report.Scheduler = scheduler(config, seen.Scheduler)
		report.StockNodes, report.StockErr = stockNodes(seen.StockPods), seen.StockErr
	}
	return report
}

func wantsScheduler(config *v1alpha1.KubeSchedulerOperatorConfig) bool {
	available := rollout.Condition(&config.Status, v1alpha1.ConditionAvailable)
	return config.Status.CurrentRevision != "" && available.Reason != v1alpha1.ReasonRemoved && !history.Yielding(config)
}

func scheduler(config *v1alpha1.KubeSchedulerOperatorConfig, trail Trail) Leader {
	leader := trail.leader()
	// Whether the lease has run out is judged already, so OtherLeader is asked about a time before any renewal.
	if leader.State == Down || rollout.OtherLeader(config, trail.last.Lease, time.Time{}) == "" {
		return leader
	}
	// Another scheduler may renew seldom, as OpenShift's does, so it counts for as long as its lease lasts.
	if leader.Age < time.Duration(ptr.Deref(trail.last.spec().LeaseDurationSeconds, 0))*time.Second {
		leader.State = Foreign
	}
	return leader
}

func operator(seen Seen) Leader {
	leader := seen.Operator.leader()
	switch {
	case leader.State == Renewed || leader.State == Unknown:
		return leader
	case slices.ContainsFunc(seen.OperatorPods, runsWithoutLease):
		return Leader{State: Leaseless}
	// An operator outside the cluster has no pod to show its flags.
	case seen.Operator.last.Lease == nil && len(seen.OperatorPods) == 0:
		return Leader{State: Leaseless}
	default:
		return leader
	}
}

func runsWithoutLease(pod corev1.Pod) bool {
	return podinfo.Ready(&pod) && slices.ContainsFunc(pod.Spec.Containers, func(container corev1.Container) bool {
		return slices.ContainsFunc(slices.Concat(container.Command, container.Args), func(arg string) bool {
			value, found := strings.CutPrefix(arg, "--leader-elect=")
			elects, err := strconv.ParseBool(value)
			return found && err == nil && !elects
		})
	})
}

// stockNodes counts a pod that is not ready too: it may be at any moment.
func stockNodes(pods []corev1.Pod) []string {
	nodes := sets.New[string]()
	for _, pod := range pods {
		if metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey) && pod.DeletionTimestamp == nil && !podinfo.Finished(&pod) {
			nodes.Insert(pod.Spec.NodeName)
		}
	}
	return sets.List(nodes)
}
