package rollout

import (
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

func (f facts) standbyCheck() *v1alpha1.StandbyCheck { return f.Status.Rollout.StandbyCheck }

// successor returns the revision that takes over when the stock scheduler stops, and when it was last judged. It is
// nil if there is none, or nothing to rehearse.
func (f facts) successor() (revision *revisions.Revision, since time.Time) {
	switch last := f.GoodOutcome(f.Status.CurrentRevision); {
	case !f.primary() || f.rehearsalPolicy() == v1alpha1.RehearsalPolicySkip:
	case f.editStep() == verified && f.KeptOff():
		revision, since = f.Requested, f.canary().StepStartedAt.Time
	case last != nil && !f.Election.Ours && (last.Outcome == v1alpha1.OutcomeStandby || f.Election.Foreign()):
		revision, since = f.Revisions[last.Revision], last.FinishedAt.Time
	}
	if revision.SchedulesLike(f.Default) {
		return nil, since
	}
	return revision, since
}

// stillStandsBy diverts when the last check is of a revision that has taken over, or been replaced.
func stillStandsBy(f facts) Verdict {
	if revision, _ := f.successor(); f.standbyCheck() != nil && (revision == nil || revision.ID != f.standbyCheck().Revision) {
		return divert(standbyOver)
	}
	return pass()
}

// standbyCheckDue passes each day, since the workloads change while a revision waits for its turn.
func standbyCheckDue(f facts) Verdict {
	revision, since := f.successor()
	if revision == nil || f.editStep() == verifying || f.promotion() != nil {
		return atRest(f)
	}
	due := since.Add(standbyPeriod)
	if check := f.standbyCheck(); check != nil {
		due = check.NextCheckAt.Time
	}
	return f.until(due, Finding{Reason: nothingToDo}, pass())
}

// standbyCheckEnds passes when the revision has been compared with the default preset, which stands for the stock
// scheduler. The result never keeps it from taking over, since the cluster then has no other scheduler.
func standbyCheckEnds(f facts) Verdict {
	check := f.standbyCheck()
	revision, _ := f.successor()
	job := Rehearsal{
		Name:     names.RehearsalName(f.Config.Name, names.Hash(check.Revision, check.CheckedAt.UTC().String(), string(standby))),
		Baseline: f.Default, Candidate: revision, Elsewhere: f.elsewhere(),
	}
	return f.follow(job, check.CheckedAt.Time, check.CheckedAt.Time, false)
}
