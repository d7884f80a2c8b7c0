package rollout

import (
	"slices"
	"time"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

// step is where a config stands on one of five tracks, which run side by side.
type step string

// The steps of the requested revision, of the Deployment, of the watches for pods that an edit or a rule strands, and
// of a standby's daily rehearsal.
const (
	checking  step = "Checking"
	verifying step = step(v1alpha1.StepVerifying)
	verified  step = step(v1alpha1.StepVerified)
	rejected  step = "Rejected"

	off         step = "Off"
	promoting   step = step(v1alpha1.StepPromoting)
	confirming  step = step(v1alpha1.StepConfirming)
	confirmed   step = "Confirmed"
	standby     step = "Standby"
	rollingBack step = step(v1alpha1.StepRollingBack)
	scaling     step = step(v1alpha1.StepScaling)

	unwatched step = "Unwatched"
	watching  step = "Watching"
	judging   step = "Judging"

	idle      step = "Idle"
	comparing step = "Comparing"

	resting    step = "Resting"
	rehearsing step = "Rehearsing"
)

func (f facts) editStep() step {
	switch state := &f.Status.Rollout; {
	case state.Canary != nil && state.Canary.Step == v1alpha1.StepVerified:
		return verified
	case state.Canary != nil:
		return verifying
	case state.Rejection != nil:
		return rejected
	default:
		return checking
	}
}

func (f facts) servingStep() step {
	switch last := f.GoodOutcome(f.Status.CurrentRevision); {
	case f.trial() != nil:
		return step(f.trial().Step)
	case f.promotion() != nil && f.promotion().Step == v1alpha1.StepScaling:
		return scaling
	case f.promotion() != nil:
		return rollingBack
	case f.Status.CurrentRevision == "":
		return off
	case last != nil && last.Outcome == v1alpha1.OutcomeStandby:
		return standby
	default:
		return confirmed
	}
}

func (f facts) watchStep() step {
	switch {
	case f.watch() == nil:
		return unwatched
	case f.watch().Checking:
		return judging
	default:
		return watching
	}
}

func (f facts) ruleStep() step {
	if watch := f.ruleWatch(); watch != nil && watch.Checking {
		return comparing
	}
	return idle
}

func (f facts) standbyStep() step {
	if check := f.standbyCheck(); check != nil && check.Checking {
		return rehearsing
	}
	return resting
}

var gates = map[step]gate{
	checking:  editAsked,
	rejected:  all(rejectionStands, editAsked, retryDue),
	verifying: all(stillAsked, watchForRival, besideCanary(unlessReturning(all(canaryStarts, probesPlaced)), rehearsalSafe)),
	verified:  all(stillAsked, noRivalLease, aloneOnProfile, firstConfirmed, revisionStored, profilesFree),

	off:         all(wayBackOpen, noRivalLease),
	promoting:   all(revisionKept, replicasMatch, podsHold, podsReady),
	confirming:  all(revisionKept, replicasMatch, podsHold, leaderAnswers),
	confirmed:   all(revisionKept, replicasMatch, staysUp, atRest),
	standby:     all(revisionKept, replicasMatch, staysUp, ourTurn),
	rollingBack: all(revisionKept, replicasMatch, staysUp, podsSettle),
	scaling:     all(revisionKept, replicasMatch, staysUp, podsSettle),

	unwatched: atRest,
	watching:  checkDue,
	judging:   checkEnds,

	idle:      ruleCheckDue,
	comparing: ruleCheckEnds,

	resting:    all(stillStandsBy, standbyCheckDue),
	rehearsing: all(stillStandsBy, standbyCheckEnds),
}

// transition is a row of the table. It applies to any of from and any of on and, if Diverted, to one reason.
type transition struct {
	from    []step
	on      []Outcome
	because Reason
	// to is where do can lead, on either track.
	to []step
	do func(state, Verdict)
}

var (
	cleared, fault = []Outcome{Passed, Inconclusive}, []Outcome{Retry, Failed}
	proof, detour  = []Outcome{Passed}, []Outcome{Diverted}
)

// table has every move. A Pending verdict has no row: it leaves the step as it is. docs/architecture.md draws the table.
// Each row on cleared, which includes Inconclusive, says what other evidence covers the doubt.
var table = []transition{
	{from: []step{checking, rejected}, on: proof, to: []step{verifying}, do: state.startCanary},
	{from: []step{checking}, on: detour, because: undone, to: []step{rollingBack}, do: state.undoEdit},
	{from: []step{rejected}, on: detour, because: superseded, to: []step{checking}, do: state.forgetRejection},
	{from: []step{verifying, verified}, on: detour, because: superseded, to: []step{checking, rejected}, do: state.dropCanary},
	{from: []step{verifying}, on: detour, because: canaryLost, to: []step{verifying}, do: state.replaceCanary},
	{from: []step{verifying}, on: detour, because: crowdedOut, to: []step{verifying}, do: state.ignoreOtherPods},
	// A probe that the canary cannot place, or only by ignoring other pods: the serving scheduler does no better, and the
	// rehearsal has tried the real pods. No canary: the revision has served. A rehearsal that is not Safe: see judgeRehearsal.
	{from: []step{verifying}, on: cleared, to: []step{verified}, do: state.passCanary},
	{from: []step{verifying, verified}, on: fault, to: []step{rejected}, do: state.rejectCanary},
	{from: []step{verified}, on: detour, because: givesWay, to: []step{off}, do: state.giveWay},
	{from: []step{verified}, on: proof, to: []step{promoting}, do: state.promote},

	{from: []step{off}, on: proof, to: []step{rollingBack}, do: state.resume},
	// Too few pods, with nothing to return to: one is ready, and must still answer the probes as the leader.
	{from: []step{promoting}, on: cleared, to: []step{confirming}, do: state.startConfirming},
	// A leader that is busy is seen to attempt other pods. One that cannot be offered a probe holds the lease, and its
	// revision has answered probes as a canary, or has served.
	{from: []step{confirming}, on: cleared, to: []step{confirmed, watching}, do: state.confirm},
	{from: []step{confirming}, on: detour, because: otherLeads, to: []step{standby}, do: state.standBy},
	{from: []step{standby}, on: proof, to: []step{confirming}, do: state.takeTurn},
	{from: []step{promoting, confirming}, on: fault, to: []step{rollingBack, off}, do: state.rollBack},
	{from: []step{confirmed, standby, rollingBack, scaling}, on: fault, to: []step{rollingBack}, do: state.rollBack},
	// Too few pods: the revision is a good one, and ReplicasUnavailable goes on reporting them.
	{from: []step{rollingBack, scaling}, on: cleared, to: []step{confirmed, standby}, do: state.settle},
	{from: []step{confirmed, standby}, on: detour, because: replicasChanged, to: []step{scaling}, do: state.startScaling},
	{from: []step{promoting, confirming, rollingBack, scaling}, on: detour, because: replicasChanged, do: state.setReplicas},
	{from: []step{promoting, confirming, confirmed, standby, rollingBack, scaling}, on: detour, because: revisionLost, to: []step{off}, do: state.switchOff},

	{from: []step{watching}, on: proof, to: []step{judging}, do: state.startCheck},
	// A check that cannot tell lets nothing through: StrandingPods is Unknown, and the check is repeated.
	{from: []step{judging}, on: cleared, to: []step{watching}, do: state.endCheck},
	{from: []step{watching}, on: detour, because: watchOver, to: []step{unwatched}, do: state.endWatch},

	{from: []step{idle}, on: proof, to: []step{comparing}, do: state.startRuleCheck},
	// The same holds for this check.
	{from: []step{comparing}, on: cleared, to: []step{idle}, do: state.endRuleCheck},
	{from: []step{idle}, on: detour, because: watchOver, to: []step{idle}, do: state.endRuleWatch},

	{from: []step{resting}, on: proof, to: []step{rehearsing}, do: state.startStandbyCheck},
	// Nor does this one: SafeToTakeOver is Unknown or stays False, and the rehearsal is repeated.
	{from: []step{rehearsing}, on: cleared, to: []step{resting}, do: state.endStandbyCheck},
	{from: []step{resting, rehearsing}, on: detour, because: standbyOver, to: []step{resting}, do: state.forgetStandbyCheck},
}

func rowFor(from step, verdict Verdict) *transition {
	for i, row := range table {
		if slices.Contains(row.from, from) && slices.Contains(row.on, verdict.Outcome) && (verdict.Outcome != Diverted || row.because == verdict.Reason) {
			return &table[i]
		}
	}
	return nil
}

// advance moves a copy of the stored state as far as the facts allow.
func advance(seen Seen, now time.Time, words Wording) Decision {
	s := state{facts{Seen: seen, now: now, Election: readLease(seen, now), Status: seen.Config.Status.DeepCopy()}, words}
	s.recoverStatus()
	s.Status.Rollout.YieldHeld = s.yieldHeld()

	d := Decision{Mode: s.currentMode()}
	switch d.Mode {
	case Managed:
		if seen.Config.Status.State == operatorv1alpha1.Unmanaged {
			s.ConnectedAt = now
			s.restartDeadlines()
		}
		s.Status.Rollout.Misplacement = s.misplacement()
		d.Serving = s.walk(facts.servingStep)
		before := s.promotion()
		if d.Edit = s.walk(facts.editStep); s.promotion() != before {
			d.Serving = awaitDeployment
		}
		s.forgetPlaced()
		d.stranding = s.walk(facts.watchStep)
		s.forgetSent()
		d.sent = s.walk(facts.ruleStep)
		d.takeover = s.walk(facts.standbyStep)
	case Removed, Yielding:
		*s.Status = configStatus{OperatorStatus: s.Status.OperatorStatus}
	case Unmanaged:
		d.stranding = s.windDownWatch()
		s.Status.Rollout.StandbyCheck = nil
	}
	d.forecast = s.awaitForecast(d.Mode)
	s.updateDerived(d.Mode)
	d.facts = s.facts
	return d
}

// awaitDeployment follows a move that changes the Deployment's revision, which happens only once the move is stored.
var awaitDeployment = pendingOn(configChanges, Finding{Reason: DeploymentUpdating})

// walk follows the table along one track, and returns the verdict that stops it.
func (s state) walk(at func(facts) step) Verdict {
	// No step is passed more than twice; the bound only keeps a mistake in the table from hanging the operator.
	for range 2 * len(gates) {
		from, revision := at(s.facts), Deployed(s.Status)
		verdict := gates[from](s.facts)
		s.remember(from, verdict.learnt)
		row := rowFor(from, verdict)
		if row == nil {
			return verdict
		}
		if row.do(s, verdict); Deployed(s.Status) != revision {
			break
		}
	}
	return awaitDeployment
}
