package cluster

import (
	"bytes"
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// Kind says how a workload makes its pods.
type Kind int

// The kinds of workloads.
const (
	// Replicated stands for a ReplicaSet, a ReplicationController, and any controller that is not known here.
	Replicated Kind = iota
	// Deployment and the next three are Kubernetes' own. Job includes CronJobs.
	Deployment
	StatefulSet
	DaemonSet
	Job
	// Bare is one pod without a controller.
	Bare
	// Static is one pod that its kubelet runs.
	Static
)

// Workload is the pods of one top owner, or one pod without a controller.
type Workload struct {
	// Name is NAMESPACE/KIND/NAME.
	Name      string
	Namespace string
	Kind      Kind
	Pods      []*Pod
	Strategy  Strategy
	// Skipped is true if the workload or its namespace has opted out, or will make no pod any more.
	Skipped bool
	// Idle is how many pods it makes at once when it next has any.
	Idle int
	// Updated is true if a what-if has changed its template, and Added if it has made or changed the workload at all.
	Updated, Added bool

	// wanted is the number of replicas of the top owner, if that is known, and found the number of pods at the start.
	wanted *int
	found  int
	// ordered is true of a StatefulSet that creates a pod only once those before it are ready.
	ordered bool
	// awaitsFailure is true of a Job that does not replace a terminating pod.
	awaitsFailure bool
	// template is an encoded pod, or nil if the controller is not known. It is that of revision, the newest.
	template []byte
	revision int64
	// sibling is the newest pod. siblingTemplate is the one from which that was made, if it is known.
	sibling         *Pod
	siblingTemplate []byte
	// owner is what the pods name as their controller, before and after a restart.
	owners [2]metav1.OwnerReference
	// selected are the labels that every default spread constraint of its pods requires.
	selected map[string]string
	// hashes are the pods' revision labels, likewise.
	hashes    [2]string
	restarted int
	// claimTemplates, firstOrdinal and claims are a StatefulSet's. claims has the real names of those made here.
	claimTemplates []corev1.PersistentVolumeClaim
	firstOrdinal   int
	claims         map[string]string
	// lost pods have to be replaced, more have to be added, and targets lack their DaemonSet's pod.
	lost    []*Pod
	more    int
	targets []*Node
}

// Strategy is how a workload's pods are replaced in a rollout. Its zero value replaces one at a time.
type Strategy struct {
	Recreate                 bool
	MaxSurge, MaxUnavailable intstr.IntOrString
	// Partition is the lowest ordinal that a StatefulSet replaces.
	Partition int
}

// Limits resolves the strategy for a number of replicas, as the controllers round it.
func (s Strategy) Limits(replicas int) (surge, unavailable int) {
	// The API server has validated both.
	surge, _ = intstr.GetScaledValueFromIntOrPercent(&s.MaxSurge, replicas, true)
	unavailable, _ = intstr.GetScaledValueFromIntOrPercent(&s.MaxUnavailable, replicas, false)
	if surge <= 0 && unavailable <= 0 {
		return 0, 1
	}
	return max(surge, 0), max(unavailable, 0)
}

// Replicas is how many pods the workload should have.
func (w *Workload) Replicas() int { return ptr.Deref(w.wanted, w.found) }

// Healthy counts the pods that serve.
func (w *Workload) Healthy() (healthy int) {
	for _, p := range w.Pods {
		if p.Healthy() {
			healthy++
		}
	}
	return healthy
}

// Halts says whether so many pending successors use up a DaemonSet's surge, so that its rollout reaches no further node.
func (s Strategy) Halts(pending, replicas int) bool {
	surge, _ := s.Limits(replicas)
	return pending >= surge
}

// Movable returns the pods about which a scheduler may be asked.
func (w *Workload) Movable() []*Pod {
	return slices.DeleteFunc(slices.Clone(w.Pods), func(p *Pod) bool { return p.Stays != "" })
}

// Scales says whether the workload can be given more pods than it has.
func (w *Workload) Scales() bool {
	switch {
	case w.Kind == DaemonSet || w.Kind == Bare || w.Kind == Static:
		return false
	case w.Kind == Job && len(w.Movable()) > 0:
		return false
	case w.sibling == nil:
		return w.template != nil
	default:
		return w.sibling.Stays == "" || w.sibling.gated
	}
}

// Alike says whether all the workload's new pods have one spec, but for their names and claims.
func (w *Workload) Alike() bool { return w.template != nil || len(w.Pods) <= 1 }

// Unseen is true if no pod shows what webhooks add to the workload's template.
func (w *Workload) Unseen() bool { return w.template != nil && w.siblingTemplate == nil }

// Due is how many pods CreateDue makes at most.
func (w *Workload) Due() int { return len(w.lost) + w.more + len(w.targets) }

// HasDue says whether CreateDue has anything to do.
func (w *Workload) HasDue() bool { return w.Due() > 0 }

// HasClaimTemplates says whether each of the workload's pods gets claims of its own.
func (w *Workload) HasClaimTemplates() bool { return len(w.claimTemplates) > 0 }

// SiblingProfile is the profile of a pod that was made from the workload's present template. It is empty if there is none.
func (w *Workload) SiblingProfile() string {
	if w.sibling == nil || w.Added || w.template != nil && !bytes.Equal(w.template, w.siblingTemplate) {
		return ""
	}
	return w.sibling.Profile
}

// DeletionOrder sorts pods as their controller would remove them. A StatefulSet begins with its highest ordinal. A
// ReplicaSet begins with pending pods, then those that share a node with most others, then the newest.
func (w *Workload) DeletionOrder(pods []*Pod) {
	together := map[*Node]int{}
	for _, p := range w.Pods {
		together[p.Node]++
	}
	together[nil] = len(w.Pods) + 1
	slices.SortStableFunc(pods, func(a, b *Pod) int {
		return cmp.Or(cmp.Compare(b.ordinal, a.ordinal), cmp.Compare(together[b.Node], together[a.Node]), cmp.Compare(b.Created, a.Created))
	})
}

// Restarts says whether a rollout replaces a pod.
func (w *Workload) Restarts(p *Pod) bool {
	return w.Kind != StatefulSet || p.ordinal-w.firstOrdinal >= w.Strategy.Partition
}

// Restart gives a workload's next pods another revision, as kubectl rollout restart does.
func (c *Cluster) Restart(w *Workload) { set(c, &w.restarted, 1-w.restarted) }
