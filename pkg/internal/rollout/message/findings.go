package message

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

const exempt = ", so the probe proves nothing; exempt namespace " + names.Namespace + " from that webhook or policy"

// clauses call the revision in question "it". Clause fills in the braces.
var clauses = map[rollout.Reason]string{
	rollout.CanaryStarting:     "its canary is starting",
	rollout.CanaryPlacing:      "its canary is placing probe pods",
	rollout.LookingForRival:    "making sure that no scheduler without a lease provides default-scheduler",
	rollout.RivalHasLease:      "another scheduler provides default-scheduler under a lease of its own",
	rollout.FirstUnconfirmed:   "revision {subject} is confirmed first, so that there is one to return to",
	rollout.RevisionUnstored:   "its ConfigMap cannot be stored yet",
	rollout.SwapWaits:          "waiting for config {subject} to give up profile {profile}",
	rollout.TakerUnverified:    "config {subject}, which takes over one of its profiles, is verified first",
	rollout.DeploymentUpdating: "updating the Deployment",
	rollout.PodsUnready:        "{pods}",
	rollout.LeaseAwaited:       "waiting for one of its pods to take the lease{lostNode}",
	rollout.LeaderPlacing:      "its leader is placing probe pods{lostNode}",
	rollout.RehearsalStarting:  "its rehearsal is starting",
	rollout.RehearsalReading:   "its rehearsal is reading the cluster",
	rollout.RehearsalRunning:   "its rehearsal has judged {progress} pods",

	rollout.CanaryRefused:         "its canary cannot be created yet",
	rollout.CanaryInvalid:         "its pod is not valid, as spec or admission (such as a LimitRange) made it",
	rollout.CanaryUnplaced:        "its canary is waiting for a node",
	rollout.CanaryKeptLosingNodes: "its canary lost its node " + wording.Count(rollout.MaxEvictions, "time") + ", the last being {subject}",
	rollout.PermissionRefused:     "its canary cannot be given permission to hold its lease",
	rollout.ProbeDenied:           "a probe pod cannot be offered yet",
	rollout.ProbeGated:            "a probe pod cannot be offered yet: admission gave it the scheduling gate {subject}",
	rollout.ComparisonUnanswered:  "profile {profile} cannot place {probe}, and the serving scheduler does not show whether it can: {refusal}",
	rollout.ProbeRedirected:       "admission changed a probe pod's schedulerName to {subject}" + exempt,
	rollout.ProbePreassigned:      "admission set a probe pod's nodeName to {subject}" + exempt,

	rollout.ImageUnpullable:      "its image cannot be pulled: {subject}",
	rollout.ContainerUnstartable: "its container cannot start: {subject}",
	rollout.ContainerLate:        "its container had not started on node {subject} after {limit}",
	rollout.AccessMissing:        "it does not become ready",
	rollout.NeverReady:           "it was not ready after {limit}",
	rollout.Exited:               "it exited with code {code}{exitReason}",
	rollout.OutOfMemory:          "it exited with code {code} (OOMKilled)",
	rollout.OutOfImposedMemory:   "it exited with code {code} (OOMKilled) under a memory limit of {subject}, which admission (such as a LimitRange) gave it",
	rollout.ProbeUnanswered:      "profile {profile} left a probe pod unanswered for {limit}",
	rollout.ProbeFails:           "profile {profile} fails on a probe pod",
	rollout.ProbeSlow:            "profile {profile} twice took longer over a probe pod than an extender's httpTimeout of {timeout}; if that extender does not answer, every pod would wait as long in turn",
	rollout.ProbeRefused:         "profile {profile} cannot place {probe}, which the serving scheduler can",
	rollout.ProbeRefusedForMore:  "profile {profile} cannot place {probe}, which only other pods keep the serving scheduler from placing",
	rollout.SwapLate:             "config {subject} had not given up profile {profile} after {limit}",
	rollout.PodsLate:             "after {limit} only {pods}",
	rollout.LeaseUnheld:          "its pods are ready, but left the lease unheld for {limit}{lostNode}",
	rollout.LeaseLate:            "none of its pods had taken the lease after {limit}{lostNode}",
	rollout.LeaderHangs:          "its leader attempted no pod for {limit}, though a probe pod was waiting",

	rollout.NobodyPlaces:     "profile {profile} could not place {probe}, and no serving scheduler did better: {refusal}",
	rollout.OtherPodsIgnored: "other pods left no node for a probe pod, so its canary ran without the filters that say \"Too many pods\" or refuse a pod for anti-affinity",
	rollout.CanarySkipped:    "it had been good before, so it went ahead without a canary",
	rollout.LeaderBusy:       "its leader had not reached a probe pod after {limit}, but was not seen to hang",
	rollout.LeaderUnasked:    "its leader could not be offered a probe pod",

	rollout.SchedulesAlike:   "it needs no rehearsal, because it changes nothing that decides where pods go",
	rollout.ProfilesUnused:   "it needs no rehearsal, because no pod names its profiles, nor does a pod rule",
	rollout.RehearsalSays:    "{result}",
	rollout.HarmStands:       "an earlier rehearsal found harm, and this time {result}",
	rollout.NotShownSafe:     "{result}",
	rollout.ApprovedAnyway:   "it was approved, although {result}",
	rollout.ServedBefore:     "it went ahead as a return to what had served before, although {result}",
	rollout.OnlyFollows:      "it went ahead because it only follows the cluster or a Secret, although {result}",
	rollout.NoOtherScheduler: "it went ahead because the cluster had no scheduler, although {result}",

	rollout.BaselineLost:      "the revision to compare with is lost",
	rollout.ImageUnknown:      "the operator runs outside a pod, and OPERATOR_IMAGE does not name its image",
	rollout.RehearsalTooLarge: "its file and the serving one are too large for one Secret",
	rollout.RehearsalRefused:  "the rehearsal's pod cannot be created",
	rollout.RehearsalUnplaced: "the rehearsal's pod got no node",
	rollout.RehearsalNodeLost: "the rehearsal's node is not ready",
	rollout.RehearsalDeleted:  "the rehearsal's pod was deleted",
	rollout.RehearsalBroke:    "the rehearsal broke off",
	rollout.RehearsalStuck:    "the rehearsal had no result after {limit} without progress",
	rollout.RehearsalLate:     "the rehearsal had no result after {limit}",
}

func (d writer) Clause(found rollout.Finding, attempt *v1alpha1.Attempt) string {
	probe, exitReason, result := "a probe pod without tolerations", "", "it was not rehearsed"
	if found.Probe.Tolerant {
		probe = "a probe pod that tolerates every taint"
	}
	if found.Subject != "" && found.Subject != "Error" {
		exitReason = " (" + found.Subject + ")"
	}
	if d.Status.Rehearsal != nil {
		result = cmp.Or(d.Status.Rehearsal.Message, result)
	}
	// A Replacer makes one pass, so braces in another program's words stay as they are.
	text := strings.NewReplacer(
		"{subject}", wording.Clip(found.Subject), "{profile}", found.Probe.Profile, "{probe}", probe, "{refusal}", found.Probe.Message,
		"{limit}", fmt.Sprintf("%.0f s", found.Limit.Seconds()), "{timeout}", found.Limit.String(), "{code}", fmt.Sprint(found.ExitCode), "{exitReason}", exitReason,
		"{pods}", d.podsClause(), "{lostNode}", d.lostNodeClause(), "{progress}", wording.Number(found.Done)+" of "+wording.Number(found.Total), "{result}", result,
	).Replace(clauses[found.Reason])
	if words := wording.Clip(found.Words); words != "" {
		text += ": " + words
	}
	if (found.Reason == rollout.ProbeRefused || found.Reason == rollout.ProbeRefusedForMore) && d.Requested.HasExtenders() {
		text += " (nodes that this does not account for were dropped by an extender)"
	}
	if attempt != nil {
		// Backward, since the name of the first profile starts that of the eleventh.
		for n, profile := range slices.Backward(attempt.Profiles) {
			text = strings.ReplaceAll(text, names.CanaryProfile(attempt.ID, n), profile)
		}
	}
	return text
}

// podsClause says how far the Deployment has come, and what holds it up.
func (d writer) podsClause() string {
	pods := d.Schedulers(rollout.Deployed(d.Status))
	text := fmt.Sprintf("%d of %d pods are ready", d.CountReady(pods), d.Status.Replicas)
	if i := slices.IndexFunc(pods, unplaced); i >= 0 {
		text += ", and one " + whyUnplaced(pods[i])
	}
	if fault := d.replicaFailure(); fault != "" {
		text += ": " + fault
	}
	return text + d.lostNodeClause()
}

func (d writer) lostNodeClause() string {
	if node := d.LostNode(); node != "" {
		return fmt.Sprintf("; node %s, which has one of the pods, is not ready", node)
	}
	return ""
}

func unplaced(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && rollout.PodCondition(pod, corev1.PodScheduled).Message != ""
}

func whyUnplaced(pod *corev1.Pod) string {
	return "is waiting for a node: " + wording.Clip(rollout.PodCondition(pod, corev1.PodScheduled).Message)
}
