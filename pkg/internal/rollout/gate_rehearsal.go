package rollout

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// maxRehearsedBytes lets both schedulers' files fit in one Secret.
const maxRehearsedBytes = 900 << 10

// Rehearsal is a pod that offers real pods to a candidate, and has a baseline judge what it makes of them.
type Rehearsal struct {
	Name                string
	Baseline, Candidate *revisions.Revision
	// BaselineOf is the config to which Baseline belongs, if that is another.
	BaselineOf string
	// OnlyPending offers the pods that are pending now, in place of restarting every workload.
	OnlyPending bool
	// OnlySent offers only those that pod rules have sent to the candidate, and the baseline's default profile judges them.
	OnlySent bool
	// Forecast has the pod go on after a Safe verdict.
	Forecast bool
	// Elsewhere are the profiles that other configs provide, or are about to.
	Elsewhere []string
}

// Time is how long the rehearsal may run.
func (r Rehearsal) Time() time.Duration {
	if r.OnlyPending {
		return checkTime
	}
	return rehearsalTime
}

// NeedsDefault says whether a decision may compare with the default preset, which costs a compilation. A primary that
// does not lead may take over in this very decision.
func (s Seen) NeedsDefault() bool {
	status := &s.Config.Status
	if status.Rollout.RuleWatch != nil && status.Rollout.RuleWatch.Checking || len(s.sentPods(status.Profiles)) > 0 {
		return true
	}
	if s.Config.Name != v1alpha1.PrimaryName {
		return s.Requested != nil && !s.Revisions[status.CurrentRevision].Runnable()
	}
	atRest := s.Requested != nil && s.Requested.ID == status.CurrentRevision && status.Rollout.Promotion == nil &&
		status.Rollout.StrandingWatch == nil && IsTrue(status, v1alpha1.ConditionActive)
	return !atRest
}

// NeedsProfileUse says whether a decision may ask if any pod or rule names a new secondary's profiles, which costs a request.
func (s Seen) NeedsProfileUse() bool {
	canary := s.Config.Status.Rollout.Canary
	return s.Config.Name != v1alpha1.PrimaryName && s.Config.Status.CurrentRevision == "" && s.Requested != nil &&
		canary != nil && canary.Revision == s.Requested.ID && canary.Step == v1alpha1.StepVerifying && canary.Rehearsal == ""
}

// baseline returns a revision to compare with. Where there is none, a primary is compared with the default preset.
func (f facts) baseline(id string) *revisions.Revision {
	if revision := f.Revisions[id]; revision.Runnable() {
		return revision
	}
	if !f.primary() {
		return nil
	}
	return f.Default
}

// besideCanary runs the rehearsal while the canary starts. Where both fail, the canary speaks, so that an edit
// is not rejected for one reason or another by chance. A hold waits even for a canary that cannot run, whose
// obstacle is likely to be the rehearsal's too.
func besideCanary(canary, rehearsal gate) gate {
	return func(f facts) Verdict {
		first, second := canary(f), rehearsal(f)
		if second.ends() && first.Outcome == Pending && (!first.Reason.clustersDoing() || second.Reason == NotShownSafe) {
			second = Verdict{Outcome: Passed, learnt: second.learnt}
		}
		both := first.and(second)
		if first.Outcome == Pending && second.Outcome == Pending {
			both.Alongside = second.Finding
		}
		return both
	}
}

// rehearsalSafe passes when the cluster's real workloads come to no harm under the requested revision.
func rehearsalSafe(f facts) Verdict {
	attempt, job := f.canary(), f.rehearsalOf(f.canary())
	ended := attempt.Rehearsal == v1alpha1.RehearsalEnded && f.Status.Rehearsal != nil
	safe, takers := &v1alpha1.Rehearsal{Verdict: v1alpha1.RehearsalSafe}, takersReady(f)
	switch {
	case f.rehearsalPolicy() == v1alpha1.RehearsalPolicySkip, ended && f.Status.Rehearsal.Verdict == v1alpha1.RehearsalSafe:
		return pass()
	case f.provedBefore(attempt.Revision) && (len(f.leaving()) == 0 || f.approved()):
		return pass() // Its verdict says nothing of the pods that have come to name a later profile.
	case !ended && f.Requested.SchedulesLike(job.Baseline):
		return f.concluded(safe, Finding{Reason: SchedulesAlike})
	case f.approved():
		return doubt(Finding{Reason: ApprovedAnyway})
	case ended:
		return f.judgeRehearsal(f.Status.Rehearsal)
	case attempt.Rehearsal != "" || f.pod(job.Name) != nil:
	case !f.primary() && f.Status.CurrentRevision == "" && !f.NeedsProfileUse():
		return pendingOn(configChanges, Finding{Reason: RehearsalStarting})
	case f.NeedsProfileUse() && f.ProfilesUnused:
		// A rule that comes in the same file is saved a moment after the config.
		return f.until(attempt.StartedAt.Add(recheck), Finding{Reason: RehearsalStarting}, f.concluded(safe, Finding{Reason: ProfilesUnused}))
	case f.inCanaryGap():
		return pendingOn(podChanges, Finding{Reason: RehearsalStarting})
	case takers.Reason == TakerUnverified:
		return takers
	}

	// The canary pulls the same image, and has its own deadline for that.
	since := f.now
	if canary := f.pod(f.canaryName()); canary != nil && ContainerStatus(canary).Ready {
		since = PodCondition(canary, corev1.PodReady).LastTransitionTime.Time
	}
	verdict := f.follow(job, attempt.StartedAt.Time, since, attempt.Rehearsal != "")
	if attempt.Rehearsal == "" && takers.Outcome == Pending {
		// A taker would only remove findings, so a Safe verdict need not wait for one that has yet to be saved.
		switch {
		case verdict.Outcome == Pending:
			return verdict.and(takers)
		case takers.Reason != TakerUnverified && verdict.learnt.result.Verdict == v1alpha1.RehearsalSafe:
		case f.pod(job.Name) != nil:
			return takers.needing(needs{rehearsals: []Rehearsal{job}})
		default:
			return takers
		}
	}
	if verdict.Outcome != Pending {
		if f.Rehearsals[job.Name].Forecasting {
			verdict.learnt.result.ForecastPod = job.Name
		}
		return f.concluded(verdict.learnt.result, verdict.learnt.why)
	}
	if f.pod(job.Name) != nil {
		verdict.learnt.rehearsal = v1alpha1.RehearsalStarted
	}
	return verdict
}

// rehearsalOf takes an attempt at the requested revision. A config that serves nothing is compared with the config
// that provides its profiles, or else with the default preset.
func (f facts) rehearsalOf(attempt *v1alpha1.Attempt) Rehearsal {
	job := Rehearsal{Baseline: f.baseline(f.Status.CurrentRevision), Candidate: f.Requested, Elsewhere: f.takenOver(), Forecast: true}
	// A taker that turns up makes it another rehearsal.
	taken := slices.DeleteFunc(f.leaving(), func(profile string) bool { return !slices.Contains(job.Elsewhere, profile) })
	job.Name = names.RehearsalName(f.Config.Name, names.Hash(append([]string{attempt.Revision, attempt.StartedAt.UTC().String()}, taken...)...))
	if job.Baseline != nil {
		return job
	}
	job.Baseline = f.Default
	if config, serving := f.provider(); serving != nil {
		job.BaselineOf, job.Baseline = config, serving
		// What becomes of the provider's other profiles is for its own rehearsal to judge.
		job.Elsewhere = slices.Concat(job.Elsewhere, serving.Profiles)
	}
	return job
}

func (f facts) concluded(result *v1alpha1.Rehearsal, why Finding) Verdict {
	result.Revision = f.canary().Revision
	verdict := f.judgeRehearsal(result)
	verdict.learnt.rehearsal, verdict.learnt.result, verdict.learnt.why = v1alpha1.RehearsalEnded, result, why
	return verdict
}

// follow is Pending while a rehearsal runs. Then it has learnt a result, and is Passed if the pod gave it and else Inconclusive.
// Its time counts from since, and seen says whether its pod has existed.
func (f facts) follow(job Rehearsal, asked, since time.Time, seen bool) Verdict {
	pod, news, starting := f.pod(job.Name), f.Rehearsals[job.Name], Finding{Reason: RehearsalStarting}
	cannot := func(reason Reason, words string) Verdict {
		none := &v1alpha1.Rehearsal{Verdict: v1alpha1.RehearsalInconclusive, Error: "no result"} // The table has the cause put in.
		return Verdict{Outcome: Inconclusive, learnt: learnt{result: none, why: Finding{Reason: reason, Words: words, Limit: rehearsalLimit}}}
	}
	var verdict Verdict
	switch refusal := cmp.Or(f.Refusals["Secret/"+job.Name], f.Refusals["Pod/"+job.Name]); {
	case news.Result != nil:
		return Verdict{Outcome: Passed, learnt: learnt{result: news.Result.DeepCopy()}}
	case job.Baseline == nil:
		return cannot(BaselineLost, "")
	case f.OperatorImage == "":
		return cannot(ImageUnknown, "")
	case len(job.Baseline.Config)+len(job.Candidate.Config) > maxRehearsedBytes:
		return cannot(RehearsalTooLarge, "")
	case news.Trouble != "":
		return cannot(RehearsalBroke, news.Trouble)
	case pod == nil && seen:
		return cannot(RehearsalDeleted, "")
	case refusal != nil:
		verdict = f.until(f.Deadline(excuseAfter, asked), starting, cannot(RehearsalRefused, refusal.Error()))
	case pod == nil:
		verdict = pendingOn(podChanges, starting)
	case pod.Spec.NodeName == "":
		verdict = f.until(f.Deadline(roomLimit, pod.CreationTimestamp.Time), starting, cannot(RehearsalUnplaced, PodCondition(pod, corev1.PodScheduled).Message))
	case f.onLostNode(pod):
		return cannot(RehearsalNodeLost, pod.Spec.NodeName)
	default:
		running, look := starting, time.Second
		if news.Pods > 0 {
			running = Finding{Reason: RehearsalRunning, Done: news.Done, Total: news.Pods}
		} else if !news.MovedAt.IsZero() && f.Reached(pod.CreationTimestamp.Add(logAfter)) {
			running = Finding{Reason: RehearsalReading}
		}
		if !news.MovedAt.IsZero() && !f.Reached(pod.CreationTimestamp.Add(quickFor)) {
			look = quickLook
		}
		endless := cannot(RehearsalLate, "")
		endless.learnt.why.Limit = job.Time() + overtime
		verdict = f.until(f.Deadline(job.Time()+overtime, since, pod.CreationTimestamp.Time), running, endless)
		if verdict.Outcome == Pending {
			standstill := f.Deadline(rehearsalLimit, since, pod.CreationTimestamp.Time, news.MovedAt)
			verdict = f.until(sooner(standstill, f.now.Add(look)), running, cannot(RehearsalStuck, ""))
		}
	}
	if verdict.Outcome == Pending {
		verdict.needs.rehearsals = []Rehearsal{job}
	}
	return verdict
}

func (f facts) elsewhere() (profiles []string) {
	for _, claim := range f.Others {
		profiles = append(profiles, claim.Wants...)
	}
	slices.Sort(profiles)
	return profiles
}
