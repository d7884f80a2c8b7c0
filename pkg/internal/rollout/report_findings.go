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
func (f facts) clause(found finding) string {
	text := cmp.Or(f.waitClause(found), obstacleClause(found), f.failureClause(found), doubtClause(found), rehearsalClause(found))
	if words := wording.Clip(found.words); words != "" {
		text += ": " + words
	}
	if (found.reason == probeRefused || found.reason == probeRefusedForMore) && f.Requested.HasExtenders() {
		text += " (nodes that this does not account for were dropped by an extender)"
	}
	return text
}

func (f facts) waitClause(found finding) string {
	switch found.reason {
	case canaryStarting:
		return "its canary is starting"
	case canaryPlacing:
		return "its canary is placing probe pods"
	case lookingForRival:
		return "making sure that no scheduler without a lease provides default-scheduler"
	case rivalHasLease:
		return "another scheduler provides default-scheduler under a lease of its own"
	case firstUnconfirmed:
		return fmt.Sprintf("revision %s is confirmed first, so that there is one to return to", found.subject)
	case revisionUnstored:
		return "its ConfigMap cannot be stored yet"
	case swapWaits:
		return fmt.Sprintf("waiting for config %s to give up profile %s", found.subject, found.probe.Profile)
	case takerUnverified:
		return fmt.Sprintf("config %s, which takes over one of its profiles, is verified first", found.subject)
	case deploymentUpdating:
		return "updating the Deployment"
	case podsUnready:
		return f.podsClause()
	case leaseAwaited:
		return "waiting for one of its pods to take the lease" + f.lostNodeClause()
	case leaderPlacing:
		return "its leader is placing probe pods" + f.lostNodeClause()
	}
	return ""
}

func obstacleClause(found finding) string {
	const exempt = "; exempt namespace " + names.Namespace + " from that webhook or policy"
	switch found.reason {
	case canaryRefused:
		return "its canary cannot be created yet"
	case canaryInvalid:
		return "its pod is not valid, as spec or admission (such as a LimitRange) made it"
	case canaryUnplaced:
		return "its canary is waiting for a node"
	case canaryKeptLosingNodes:
		return fmt.Sprintf("its canary lost its node %d times, the last being %s", maxEvictions, found.subject)
	case permissionRefused:
		return "its canary cannot be given permission to hold its lease"
	case probeDenied:
		if found.subject != "" {
			return "a probe pod cannot be offered yet: admission gave it the scheduling gate " + wording.Clip(found.subject)
		}
		return "a probe pod cannot be offered yet"
	case comparisonUnanswered:
		return fmt.Sprintf("profile %s cannot place %s, and the serving scheduler does not show whether it can: %s", found.probe.Profile, describe(found.probe), found.probe.Message)
	case probeRedirected:
		return fmt.Sprintf("admission changed a probe pod's schedulerName to %s, so the probe proves nothing%s", wording.Clip(found.subject), exempt)
	case probePreassigned:
		return fmt.Sprintf("admission set a probe pod's nodeName to %s, so the probe proves nothing%s", found.subject, exempt)
	}
	return ""
}

func (f facts) failureClause(found finding) string {
	profile, limit := found.probe.Profile, seconds(found.limit)
	switch found.reason {
	case imageUnpullable:
		return "its image cannot be pulled: " + found.subject
	case containerUnstartable:
		return "its container cannot start: " + found.subject
	case containerLate:
		return fmt.Sprintf("its container had not started on node %s after %s", found.subject, limit)
	case accessMissing:
		return "it does not become ready"
	case neverReady:
		return "it was not ready after " + limit
	case exited:
		if found.subject != "" && found.subject != "Error" {
			return fmt.Sprintf("it exited with code %d (%s)", found.exitCode, found.subject)
		}
		return fmt.Sprintf("it exited with code %d", found.exitCode)
	case outOfMemory:
		return fmt.Sprintf("it exited with code %d (OOMKilled)", found.exitCode)
	case outOfImposedMemory:
		return fmt.Sprintf("it exited with code %d (OOMKilled) under a memory limit of %s, which admission (such as a LimitRange) gave it", found.exitCode, found.subject)
	case probeUnanswered:
		return fmt.Sprintf("profile %s left a probe pod unanswered for %s", profile, limit)
	case probeFails:
		return fmt.Sprintf("profile %s fails on a probe pod", profile)
	case probeSlow:
		return fmt.Sprintf("profile %s twice took longer over a probe pod than an extender's httpTimeout of %s; "+
			"if that extender does not answer, every pod would wait as long in turn", profile, found.limit)
	case probeRefused:
		return fmt.Sprintf("profile %s cannot place %s, which the serving scheduler can", profile, describe(found.probe))
	case probeRefusedForMore:
		return fmt.Sprintf("profile %s cannot place %s, which only other pods keep the serving scheduler from placing", profile, describe(found.probe))
	case swapLate:
		return fmt.Sprintf("config %s had not given up profile %s after %s", found.subject, profile, limit)
	case podsLate:
		return fmt.Sprintf("after %s only %s", limit, f.podsClause())
	case leaseUnheld:
		return "its pods are ready, but left the lease unheld for " + limit + f.lostNodeClause()
	case leaseLate:
		return "none of its pods had taken the lease after " + limit + f.lostNodeClause()
	case leaderHangs:
		return fmt.Sprintf("its leader attempted no pod for %s, though a probe pod was waiting", limit)
	}
	return ""
}

func doubtClause(found finding) string {
	switch found.reason {
	case nobodyPlaces:
		return fmt.Sprintf("profile %s could not place %s, and no serving scheduler did better: %s", found.probe.Profile, describe(found.probe), found.probe.Message)
	case otherPodsIgnored:
		return "other pods left no node for a probe pod, so its canary ran without the filters that say \"Too many pods\" or refuse a pod for anti-affinity"
	case canarySkipped:
		return "it had been good before, so it went ahead without a canary"
	case leaderBusy:
		return "its leader had not reached a probe pod after " + seconds(found.limit) + ", but was not seen to hang"
	case leaderUnasked:
		return "its leader could not be offered a probe pod"
	}
	return ""
}

// podsClause says how far the Deployment has come, and what holds it up.
func (f facts) podsClause() string {
	pods := f.schedulers(deployed(f.status))
	text := fmt.Sprintf("%d of %d pods are ready", f.countReady(pods), f.status.Replicas)
	if i := slices.IndexFunc(pods, unplaced); i >= 0 {
		text += ", and one " + whyUnplaced(pods[i])
	}
	if fault := f.replicaFailure(); fault != "" {
		text += ": " + fault
	}
	return text + f.lostNodeClause()
}

func (f facts) lostNodeClause() string {
	if node := f.lostNode(); node != "" {
		return fmt.Sprintf("; node %s, which has one of the pods, is not ready", node)
	}
	return ""
}

func unplaced(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && podCondition(pod, corev1.PodScheduled).Message != ""
}

func whyUnplaced(pod *corev1.Pod) string {
	return "is waiting for a node: " + wording.Clip(podCondition(pod, corev1.PodScheduled).Message)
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
