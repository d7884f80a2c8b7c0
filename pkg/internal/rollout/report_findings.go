package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// clause says a finding of the revision in question, which it calls "it". It is empty for a reason that only steers.
func (f facts) clause(found Finding) string {
	text := cmp.Or(f.waitClause(found), obstacleClause(found), f.failureClause(found), doubtClause(found), rehearsalClause(found))
	if words := wording.Clip(found.Words); words != "" {
		text += ": " + words
	}
	if (found.Reason == ProbeRefused || found.Reason == ProbeRefusedForMore) && f.Requested.HasExtenders() {
		text += " (nodes that this does not account for were dropped by an extender)"
	}
	return text
}

func (f facts) waitClause(found Finding) string {
	switch found.Reason {
	case CanaryStarting:
		return "its canary is starting"
	case CanaryPlacing:
		return "its canary is placing probe pods"
	case LookingForRival:
		return "making sure that no scheduler without a lease provides default-scheduler"
	case RivalHasLease:
		return "another scheduler provides default-scheduler under a lease of its own"
	case FirstUnconfirmed:
		return fmt.Sprintf("revision %s is confirmed first, so that there is one to return to", found.Subject)
	case RevisionUnstored:
		return "its ConfigMap cannot be stored yet"
	case SwapWaits:
		return fmt.Sprintf("waiting for config %s to give up profile %s", found.Subject, found.Probe.Profile)
	case TakerUnverified:
		return fmt.Sprintf("config %s, which takes over one of its profiles, is verified first", found.Subject)
	case DeploymentUpdating:
		return "updating the Deployment"
	case PodsUnready:
		return f.podsClause()
	case LeaseAwaited:
		return "waiting for one of its pods to take the lease" + f.lostNodeClause()
	case LeaderPlacing:
		return "its leader is placing probe pods" + f.lostNodeClause()
	}
	return ""
}

func obstacleClause(found Finding) string {
	const exempt = "; exempt namespace " + names.Namespace + " from that webhook or policy"
	switch found.Reason {
	case CanaryRefused:
		return "its canary cannot be created yet"
	case CanaryInvalid:
		return "its pod is not valid, as spec or admission (such as a LimitRange) made it"
	case CanaryUnplaced:
		return "its canary is waiting for a node"
	case CanaryKeptLosingNodes:
		return fmt.Sprintf("its canary lost its node %d times, the last being %s", MaxEvictions, found.Subject)
	case PermissionRefused:
		return "its canary cannot be given permission to hold its lease"
	case ProbeDenied:
		if found.Subject != "" {
			return "a probe pod cannot be offered yet: admission gave it the scheduling gate " + wording.Clip(found.Subject)
		}
		return "a probe pod cannot be offered yet"
	case ComparisonUnanswered:
		return fmt.Sprintf("profile %s cannot place %s, and the serving scheduler does not show whether it can: %s", found.Probe.Profile, describe(found.Probe), found.Probe.Message)
	case ProbeRedirected:
		return fmt.Sprintf("admission changed a probe pod's schedulerName to %s, so the probe proves nothing%s", wording.Clip(found.Subject), exempt)
	case ProbePreassigned:
		return fmt.Sprintf("admission set a probe pod's nodeName to %s, so the probe proves nothing%s", found.Subject, exempt)
	}
	return ""
}

func (f facts) failureClause(found Finding) string {
	profile, limit := found.Probe.Profile, seconds(found.Limit)
	switch found.Reason {
	case ImageUnpullable:
		return "its image cannot be pulled: " + found.Subject
	case ContainerUnstartable:
		return "its container cannot start: " + found.Subject
	case ContainerLate:
		return fmt.Sprintf("its container had not started on node %s after %s", found.Subject, limit)
	case AccessMissing:
		return "it does not become ready"
	case NeverReady:
		return "it was not ready after " + limit
	case Exited:
		if found.Subject != "" && found.Subject != "Error" {
			return fmt.Sprintf("it exited with code %d (%s)", found.ExitCode, found.Subject)
		}
		return fmt.Sprintf("it exited with code %d", found.ExitCode)
	case OutOfMemory:
		return fmt.Sprintf("it exited with code %d (OOMKilled)", found.ExitCode)
	case OutOfImposedMemory:
		return fmt.Sprintf("it exited with code %d (OOMKilled) under a memory limit of %s, which admission (such as a LimitRange) gave it", found.ExitCode, found.Subject)
	case ProbeUnanswered:
		return fmt.Sprintf("profile %s left a probe pod unanswered for %s", profile, limit)
	case ProbeFails:
		return fmt.Sprintf("profile %s fails on a probe pod", profile)
	case ProbeSlow:
		return fmt.Sprintf("profile %s twice took longer over a probe pod than an extender's httpTimeout of %s; "+
			"if that extender does not answer, every pod would wait as long in turn", profile, found.Limit)
	case ProbeRefused:
		return fmt.Sprintf("profile %s cannot place %s, which the serving scheduler can", profile, describe(found.Probe))
	case ProbeRefusedForMore:
		return fmt.Sprintf("profile %s cannot place %s, which only other pods keep the serving scheduler from placing", profile, describe(found.Probe))
	case SwapLate:
		return fmt.Sprintf("config %s had not given up profile %s after %s", found.Subject, profile, limit)
	case PodsLate:
		return fmt.Sprintf("after %s only %s", limit, f.podsClause())
	case LeaseUnheld:
		return "its pods are ready, but left the lease unheld for " + limit + f.lostNodeClause()
	case LeaseLate:
		return "none of its pods had taken the lease after " + limit + f.lostNodeClause()
	case LeaderHangs:
		return fmt.Sprintf("its leader attempted no pod for %s, though a probe pod was waiting", limit)
	}
	return ""
}

func doubtClause(found Finding) string {
	switch found.Reason {
	case NobodyPlaces:
		return fmt.Sprintf("profile %s could not place %s, and no serving scheduler did better: %s", found.Probe.Profile, describe(found.Probe), found.Probe.Message)
	case OtherPodsIgnored:
		return "other pods left no node for a probe pod, so its canary ran without the filters that say \"Too many pods\" or refuse a pod for anti-affinity"
	case CanarySkipped:
		return "it had been good before, so it went ahead without a canary"
	case LeaderBusy:
		return "its leader had not reached a probe pod after " + seconds(found.Limit) + ", but was not seen to hang"
	case LeaderUnasked:
		return "its leader could not be offered a probe pod"
	}
	return ""
}

// podsClause says how far the Deployment has come, and what holds it up.
func (f facts) podsClause() string {
	pods := f.Schedulers(Deployed(f.Status))
	text := fmt.Sprintf("%d of %d pods are ready", f.CountReady(pods), f.Status.Replicas)
	if i := slices.IndexFunc(pods, unplaced); i >= 0 {
		text += ", and one " + whyUnplaced(pods[i])
	}
	if fault := f.replicaFailure(); fault != "" {
		text += ": " + fault
	}
	return text + f.lostNodeClause()
}

func (f facts) lostNodeClause() string {
	if node := f.LostNode(); node != "" {
		return fmt.Sprintf("; node %s, which has one of the pods, is not ready", node)
	}
	return ""
}

func unplaced(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && PodCondition(pod, corev1.PodScheduled).Message != ""
}

func whyUnplaced(pod *corev1.Pod) string {
	return "is waiting for a node: " + wording.Clip(PodCondition(pod, corev1.PodScheduled).Message)
}

func describe(probe v1alpha1.Probe) string {
	if probe.Tolerant {
		return "a probe pod that tolerates every taint"
	}
	return "a probe pod without tolerations"
}

// withRealProfiles names, in a canary's words, the profiles as the administrator knows them.
func withRealProfiles(words string, attempt *v1alpha1.Attempt) string {
	// Backward, since the name of the first profile starts that of the eleventh.
	for n, profile := range slices.Backward(attempt.Profiles) {
		words = strings.ReplaceAll(words, names.CanaryProfile(attempt.ID, n), profile)
	}
	return words
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.0f s", d.Seconds()) }
