package rollout

import (
	"regexp"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// maxPodPrefix is the length to which the API server cuts a generated name before it adds the suffix.
const maxPodPrefix = 58

// The ends of a Deployment's pod's name: the template's hash, which is a number in other characters, and a random suffix.
var (
	templateHash = regexp.MustCompile(`^[4-9bcdf]{6,10}-$`)
	randomSuffix = regexp.MustCompile(`^(.*)[bcdfghjklmnpqrstvwxz2456789]{5}$`)
)

// leaseState is who leads.
type leaseState struct {
	// Holder is the holder's host name. It is empty if the lease was released or has run out.
	Holder string
	// Ours is true if the holder is one of the config's pods, even one that is gone.
	Ours bool
	// Pod is the holder's pod, if it exists.
	Pod               *corev1.Pod
	acquired, expires time.Time
	// abandonedFor is the lease's duration if it ran out unreleased. A new follower waits that long again.
	abandonedFor time.Duration
}

func (l leaseState) Held() bool    { return l.Holder != "" }
func (l leaseState) Foreign() bool { return l.Held() && !l.Ours }

// OtherLeader returns the host of a scheduler that holds a config's lease and is not one of its pods, or "".
func OtherLeader(config *v1alpha1.KubeSchedulerOperatorConfig, lease *coordinationv1.Lease, now time.Time) string {
	if state := readLease(Seen{Config: config, Lease: lease}, now); state.Foreign() {
		return state.Holder
	}
	return ""
}

func readLease(seen Seen, now time.Time) leaseState {
	if seen.Lease == nil || seen.Lease.Spec.RenewTime == nil {
		return leaseState{}
	}
	spec := &seen.Lease.Spec
	identity := ptr.Deref(spec.HolderIdentity, "")
	if identity == "" {
		return leaseState{expires: spec.RenewTime.Time}
	}
	duration := time.Duration(ptr.Deref(spec.LeaseDurationSeconds, 0)) * time.Second
	state := leaseState{expires: spec.RenewTime.Add(duration)}
	if !now.Before(state.expires) {
		state.abandonedFor = duration
		return state
	}

	if spec.AcquireTime != nil {
		state.acquired = spec.AcquireTime.Time
	}
	// The identity is HOSTNAME_UUID, and a pod's host name is its own.
	state.Holder, _, _ = strings.Cut(identity, "_")
	state.Pod = facts{Seen: seen}.pod(state.Holder)
	state.Ours = state.Pod != nil || isPodName(seen.Config.Name, state.Holder)
	return state
}

// isPodName recognises a pod that is gone, or too new for the cache. A host's name may start like one.
func isPodName(config, holder string) bool {
	parts, prefix := randomSuffix.FindStringSubmatch(holder), names.Name(config)+"-"
	if parts == nil {
		return false
	}
	if generated := parts[1]; len(generated) == maxPodPrefix {
		return strings.HasPrefix(generated, prefix) || strings.HasPrefix(prefix, generated)
	}
	hash, found := strings.CutPrefix(parts[1], prefix)
	return found && templateHash.MatchString(hash)
}

// holderExited says whether the kubelet has seen the very process that holds the lease exit. A later
// container of the same pod would have acquired or renewed the lease after that exit.
func holderExited(lease *coordinationv1.Lease, holder *corev1.Pod) bool {
	exit := LastExit(holder)
	if exit == nil || exit.Reason == "ContainerStatusUnknown" || lease.Spec.AcquireTime == nil {
		return false
	}
	finished := exit.FinishedAt.Time // It is truncated to seconds.
	successor := finished
	if running := ContainerStatus(holder).State.Running; running != nil && running.StartedAt.After(finished) {
		// A leader that crashes on its first pod acquires the lease and exits within one second.
		successor = running.StartedAt.Time
	}
	return lease.Spec.AcquireTime.Time.Before(successor) && lease.Spec.RenewTime.Time.Before(finished.Add(time.Second))
}
