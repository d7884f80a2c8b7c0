package rollout

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

const maxStranded = 20

// state is the facts with leave to write the status, and the words for that. Only the table has one.
type state struct {
	facts
	words Wording
}

func (s state) say() Writer { return s.words(Decision{facts: s.facts}) }

func (s state) startCanary(Verdict) {
	canary := s.newAttempt(s.Requested, v1alpha1.StepVerifying)
	canary.Swapping = len(s.blockers()) > 0
	s.Status.Rollout.Canary = canary
	// An approved revision is not rehearsed again, so what it was approved against stays on show.
	if last := s.Status.Rehearsal; last != nil && (!s.approved() || last.Revision != canary.Revision) {
		s.Status.Rehearsal = nil
	}
}

func (s state) dropCanary(Verdict) { s.Status.Rollout.Canary = nil }

func (s state) replaceCanary(Verdict) {
	canary := s.canary()
	canary.ID, canary.Probes, canary.Evictions = names.Hash(canary.ID), nil, canary.Evictions+1
}

func (s state) ignoreOtherPods(Verdict) {
	canary := s.canary()
	canary.ID, canary.Probes, canary.IgnoresOtherPods = names.Hash(canary.ID), nil, true
}

func (s state) passCanary(v Verdict) {
	canary := s.canary()
	canary.Unproven = !s.proved()
	canary.Approved = slices.ContainsFunc(v.doubts, func(found Finding) bool { return found.Reason == ApprovedAnyway })
	if byRehearsal(s.Rejection()) {
		s.forgetRejection(v)
	}
	s.enter(canary, v1alpha1.StepVerified, v)
}

func (s state) rejectCanary(v Verdict) {
	canary, outcome := s.canary(), v1alpha1.OutcomeRejected
	if v.Reason == NotShownSafe {
		outcome = v1alpha1.OutcomeHeld
	}
	s.reject(canary, outcome, s.say().Clause(v.Finding, canary), v.Outcome == Retry)
	rejection := s.Status.Rollout.Rejection
	switch v.Reason {
	case NotShownSafe:
		rejection.Reason = v1alpha1.ReasonRehearsalInconclusive
	case RehearsalSays, HarmStands:
		rejection.Reason, rejection.Nodes = v1alpha1.ReasonRehearsalFailed, s.NodesDigest
	}
	if result := s.Status.Rehearsal; result != nil && result.Verdict == v1alpha1.RehearsalHarmful {
		harmed := Workloads(result)
		if rejection.HarmedWorkloads = &harmed; len(harmed) == 0 || len(harmed) < int(result.HarmedWorkloads) {
			rejection.HarmedWorkloads = nil // Only a full list can show later that the harm is gone.
		}
	}
	s.Status.Rollout.Canary = nil
}

func (s state) forgetRejection(Verdict) { s.Status.Rollout.Rejection = nil }

// undoEdit needs no proof: the revision is the one that the promotion in flight would have replaced.
func (s state) undoEdit(Verdict) {
	s.supersedeTrial()
	s.returnTo(s.Requested)
}

// giveWay stops the pods, so that the configs that wait for their profiles can go first.
func (s state) giveWay(v Verdict) {
	s.supersedeTrial()
	s.Status.History = s.creditedHistory()
	s.switchOff(v)
}

func (s state) promote(v Verdict) {
	s.supersedeTrial()
	attempt := s.canary()
	s.enter(attempt, v1alpha1.StepPromoting, v)
	attempt.ID, attempt.PreviousReplicas = names.Hash(attempt.ID, string(attempt.Step)), s.settledReplicas()
	attempt.Swapping, attempt.IgnoresOtherPods, attempt.Rehearsal = false, false, ""
	s.Status.Rollout.Canary, s.Status.Rollout.Promotion, s.Status.Replicas = nil, attempt, s.Replicas
}

func (s state) startConfirming(v Verdict) { s.enter(s.promotion(), v1alpha1.StepConfirming, v) }

func (s state) confirm(v Verdict) {
	s.Status.Rollout.StrandingWatch = s.watchAfter(s.promotion().Revision)
	if watch := s.ruleWatch(); watch != nil && !watch.Checking {
		// What was found of another revision's refusals says nothing of this one's.
		watch.Checks, watch.CheckedAt, watch.NextCheckAt = 0, metav1.Time{}, s.Stamp()
	}
	s.finish(v1alpha1.OutcomeConfirmed, v)
}

func (s state) standBy(v Verdict) {
	s.endWatch(v)
	s.finish(v1alpha1.OutcomeStandby, v)
}

func (s state) takeTurn(Verdict) {
	id := s.Status.CurrentRevision
	s.Status.Rollout.Promotion = s.newAttempt(s.Revisions[id], v1alpha1.StepConfirming)
	last, attempt := s.GoodOutcome(id), s.promotion()
	attempt.Warning, attempt.Approved, attempt.Unproven = last.Message, last.Approved, last.Unproven
}

// rollBack returns the Deployment to the last good revision. Where there is none, the pods are removed,
// because one that hangs with the lease keeps any other scheduler from leading.
func (s state) rollBack(v Verdict) {
	attempt := s.trial()
	if attempt == nil {
		last := s.GoodOutcome(s.Status.CurrentRevision)
		attempt = &v1alpha1.Attempt{Revision: last.Revision, StartedAt: last.StartedAt, Approved: last.Approved, Unproven: last.Unproven}
	}
	fallback := s.fallback(attempt.Revision)
	s.reject(attempt, v1alpha1.OutcomeRolledBack, s.say().Clause(v.Finding, nil), v.Outcome == Retry || fallback == nil)
	if fallback == nil {
		s.switchOff(v)
		return
	}
	s.returnTo(fallback)
	s.promotion().Urgent = v.Reason == LeaderHangs
}

func (s state) resume(Verdict) { s.returnTo(s.fallback("")) }

func (s state) settle(Verdict) { s.Status.Rollout.Promotion = nil }

func (s state) startScaling(v Verdict) {
	s.setReplicas(v)
	s.Status.Rollout.Promotion = s.newAttempt(s.Requested, v1alpha1.StepScaling)
}

func (s state) setReplicas(Verdict) { s.Status.Replicas = s.Replicas }

func (s state) switchOff(Verdict) {
	s.Status.Rollout.Promotion, s.Status.Rollout.StrandingWatch, s.Status.Rollout.RuleWatch = nil, nil, nil
	s.Status.CurrentRevision, s.Status.Profiles, s.Status.Replicas = "", nil, 0
}

func (s state) startCheck(Verdict) { s.watch().Checking, s.watch().CheckedAt = true, s.Stamp() }

// endCheck pauses for twice as long as the check took, so that no user's pods can keep checks running.
func (s state) endCheck(v Verdict) {
	watch, result := s.watch(), v.learnt.result
	pause := max(checkGap, 2*s.Stamp().Sub(watch.CheckedAt.Time))
	if watch.Checking, watch.Error = false, s.say().CheckDoubt(result); result.Error != "" || watch.Error != "" && (result.OutOfTime || result.Verdict == v1alpha1.RehearsalHarmful) {
		watch.CheckedAt, pause = metav1.Time{}, max(pause, time.Minute)
	}
	if s.Reached(watch.Until.Time) {
		pause = lastRetry
	}
	watch.NextCheckAt = metav1.NewTime(s.Stamp().Add(min(pause, lastRetry)))
	watch.Stranded = withFindings(watch.Stranded, result)
	s.forgetPlaced()
}

func withFindings(known []v1alpha1.StrandedWorkload, result *v1alpha1.Rehearsal) []v1alpha1.StrandedWorkload {
	for _, found := range result.Findings {
		if stranded := (v1alpha1.StrandedWorkload{Workload: found.Workload, Owner: found.Owner}); !slices.Contains(known, stranded) && len(known) < maxStranded {
			known = append(known, stranded)
		}
	}
	return known
}

func (s state) endWatch(Verdict) { s.Status.Rollout.StrandingWatch = nil }

func (s state) startRuleCheck(Verdict) {
	watch := cmp.Or(s.ruleWatch(), &v1alpha1.RuleWatch{})
	if s.Reached(watch.NextCheckAt.Add(ruleMemory)) {
		watch.Checks = 0
	}
	watch.Checking, watch.CheckedAt, s.Status.Rollout.RuleWatch = true, s.Stamp(), watch
}

// endRuleCheck doubles the pause whatever the check has found, since users decide that too.
func (s state) endRuleCheck(v Verdict) {
	const enoughDoublings = 10
	watch, result := s.ruleWatch(), v.learnt.result
	pause := max(checkGap<<min(max(watch.Checks, 0), enoughDoublings), 2*s.Stamp().Sub(watch.CheckedAt.Time))
	if watch.Checking, watch.Error = false, s.say().CheckDoubt(result); watch.Error != "" && cutShort(result) {
		watch.CheckedAt, pause = metav1.Time{}, max(pause, time.Minute)
	}
	watch.Checks, watch.NextCheckAt = watch.Checks+1, metav1.NewTime(s.Stamp().Add(min(pause, longestRuleGap)))
	watch.Stranded = withFindings(watch.Stranded, result)
	s.forgetSent()
}

func (s state) endRuleWatch(Verdict) { s.Status.Rollout.RuleWatch = nil }

func (s state) startStandbyCheck(Verdict) {
	revision, _ := s.successor()
	check := cmp.Or(s.standbyCheck(), &v1alpha1.StandbyCheck{Revision: revision.ID})
	check.Checking, check.CheckedAt, s.Status.Rollout.StandbyCheck = true, s.Stamp(), check
}

func (s state) endStandbyCheck(v Verdict) {
	check, result, pause := s.standbyCheck(), v.learnt.result, standbyRetry
	if result.Verdict == v1alpha1.RehearsalSafe {
		pause = standbyPeriod
	}
	if result.Verdict != v1alpha1.RehearsalInconclusive || check.Verdict != v1alpha1.RehearsalHarmful {
		check.Verdict, check.Message = result.Verdict, result.Message
	}
	check.Checking, check.NextCheckAt = false, metav1.NewTime(s.Stamp().Add(pause))
}

func (s state) forgetStandbyCheck(Verdict) { s.Status.Rollout.StandbyCheck = nil }

func (f facts) newAttempt(revision *revisions.Revision, step v1alpha1.Step) *v1alpha1.Attempt {
	// The stored status is part of the ID, so a decision that is made twice names the same pods.
	id := names.Hash(string(f.Config.UID), strconv.FormatInt(f.Config.Generation, 10), f.Config.ResourceVersion, revision.ID, string(step))
	return &v1alpha1.Attempt{
		Revision: revision.ID, ID: id, Step: step, Profiles: revision.Profiles,
		StartedAt: f.Stamp(), StepStartedAt: f.Stamp(),
	}
}

func (s state) enter(attempt *v1alpha1.Attempt, step v1alpha1.Step, v Verdict) {
	s.recordDoubts(attempt, v)
	attempt.Step, attempt.StepStartedAt, attempt.Probes = step, s.Stamp(), nil
}

func (s state) recordDoubts(attempt *v1alpha1.Attempt, v Verdict) {
	clauses := []string{attempt.Warning}
	for _, found := range v.doubts {
		clauses = append(clauses, s.say().Clause(found, attempt))
	}
	attempt.Warning = strings.Join(slices.DeleteFunc(clauses, func(clause string) bool { return clause == "" }), "; ")
}

func (s state) finish(outcome v1alpha1.Outcome, v Verdict) {
	attempt := s.promotion()
	s.recordDoubts(attempt, v)
	s.Status.History = s.creditedHistory()
	s.Status.History = s.historyWith(attempt, outcome, attempt.Warning)
	s.Status.Rollout.Promotion = nil
	if attempt.Revision != s.Status.CurrentRevision && !s.Revisions[attempt.Revision].SchedulesLike(s.Revisions[s.Status.CurrentRevision]) {
		s.Status.Rollout.HarmfulSettings = nil // The harm was measured against what is now replaced.
	}
	s.Status.CurrentRevision, s.Status.Profiles = attempt.Revision, attempt.Profiles
}

// reject records a failure, and bars the revision until spec asks for another. An invalid spec asks for none.
func (s state) reject(attempt *v1alpha1.Attempt, outcome v1alpha1.Outcome, cause string, retried bool) {
	s.Status.History = s.historyWith(attempt, outcome, cause)
	if s.Requested != nil && !s.Asks(attempt.Revision) {
		return
	}
	rejection := &v1alpha1.Rejection{Revision: attempt.Revision, Policy: s.policy(), Reason: v1alpha1.ReasonCanaryFailed, Message: cause, Attempts: 1}
	if outcome == v1alpha1.OutcomeRolledBack {
		rejection.Reason = v1alpha1.ReasonRolledBack
	}
	if earlier := s.Status.Rollout.Rejection; earlier != nil && earlier.Revision == attempt.Revision {
		rejection.Attempts, rejection.HarmedWorkloads = earlier.Attempts+1, earlier.HarmedWorkloads
	}
	if retried {
		rejection.RetryAt = new(metav1.NewTime(s.Stamp().Add(backoff(rejection))))
	}
	s.Status.Rollout.Rejection = rejection
}

func (s state) returnTo(revision *revisions.Revision) {
	if revision.ID != s.Status.CurrentRevision {
		s.Status.Rollout.StrandingWatch = nil
	}
	s.Status.Replicas = cmp.Or(s.settledReplicas(), s.Replicas, 1)
	s.Status.CurrentRevision, s.Status.Profiles = revision.ID, revision.Profiles
	s.Status.Rollout.Promotion = s.newAttempt(revision, v1alpha1.StepRollingBack)
}

// settledReplicas is the number of pods from before any promotion in flight.
func (f facts) settledReplicas() int32 {
	if promotion := f.promotion(); promotion != nil && promotion.PreviousReplicas > 0 {
		return promotion.PreviousReplicas
	}
	return f.Status.Replicas
}

func (s state) supersedeTrial() {
	if trial := s.trial(); trial != nil && trial.Revision != s.Status.CurrentRevision {
		s.Status.History = s.historyWith(trial, v1alpha1.OutcomeSuperseded, "")
	}
}
