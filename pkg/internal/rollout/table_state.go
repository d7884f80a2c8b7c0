package rollout

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

// maxCurrentSpec keeps a config and its status well within what etcd stores.
const maxCurrentSpec = 256 << 10

const maxHarmfulSettings = 10

// remember stores what the gates of a step have learnt.
func (s state) remember(at step, news learnt) {
	if news.result != nil {
		s.say().Rehearsal(news.result, news.why)
	}
	switch {
	case news.probes == nil:
	case at == verifying:
		s.canary().Probes = news.probes
	case at == confirming:
		s.promotion().Probes = news.probes
	}
	if at == verifying && news.rehearsal != "" {
		s.canary().Rehearsal, s.Status.Rehearsal = news.rehearsal, news.result
		switch {
		case news.result == nil:
		case news.result.Verdict == v1alpha1.RehearsalHarmful:
			s.rememberHarm()
		case s.disprovesHarm(news.result):
			digest := s.Requested.SchedulingDigest()
			s.Status.Rollout.HarmfulSettings = slices.DeleteFunc(s.Status.Rollout.HarmfulSettings, func(known string) bool { return known == digest })
		}
	}
	if news.rival {
		s.Status.Rollout.OtherSchedulerSeenAt = new(s.Stamp())
	}
}

func (s state) rememberHarm() {
	if known, digest := s.Status.Rollout.HarmfulSettings, s.Requested.SchedulingDigest(); !slices.Contains(known, digest) {
		s.Status.Rollout.HarmfulSettings = slices.Concat(known[max(0, len(known)+1-maxHarmfulSettings):], []string{digest})
	}
}

// forgetPlaced has all pods judged again when the list runs empty, however late that is. A check names only its worst
// findings, and a workload that is deployed again has pods with a new owner.
func (s state) forgetPlaced() {
	watch := s.watch()
	if watch == nil {
		return
	}
	if s.WaitingKnown && len(s.unplacedPods()) == 0 {
		watch.Error = ""
	}
	if len(watch.Stranded) == 0 {
		return
	}
	if watch.Stranded = s.stillStranded(watch.Stranded, s.unplacedPods()); len(watch.Stranded) > 0 {
		return
	}
	if !watch.Checking {
		watch.CheckedAt.Reset()
	}
	if until := s.Stamp().Add(checkAgainAfter); until.After(watch.Until.Time) {
		watch.Until.Time = until
	}
}

// forgetSent is forgetPlaced for the pods that rules have sent. The pause before the next check stays.
func (s state) forgetSent() {
	watch := s.ruleWatch()
	if watch == nil {
		return
	}
	if s.WaitingKnown && len(s.suspects()) == 0 {
		watch.Error = ""
	}
	if len(watch.Stranded) == 0 {
		return
	}
	if watch.Stranded = s.stillStranded(watch.Stranded, s.sentPods(s.Status.Profiles)); len(watch.Stranded) == 0 && !watch.Checking {
		watch.CheckedAt.Reset()
	}
}

// windDownWatch is for a config that may run no checks. It reports what was found for as long as that is true, and
// keeps the watch for its time, in case the config is managed again.
func (s state) windDownWatch() (waits Verdict) {
	if s.forgetSent(); s.ruleWatch() != nil && len(s.ruleWatch().Stranded) == 0 {
		s.endRuleWatch(waits)
	}
	switch s.forgetPlaced(); {
	case s.watch() == nil || len(s.watch().Stranded) > 0:
	case s.Reached(s.watch().Until.Time):
		s.Status.Rollout.StrandingWatch = nil
	default:
		waits.WakeAt = s.watch().Until.Time
	}
	return waits
}

// updateDerived updates the state that follows from the steps, and is none itself.
func (s state) updateDerived(mode Mode) {
	state := &s.Status.Rollout
	state.DroppedProfiles, state.StrandedProfiles = s.droppedProfiles()
	state.ConfigUID, state.CurrentSpec = s.Config.UID, s.currentSpec()
	// A status that was restored, or that an older release wrote, has only the rejection.
	if rejection := state.Rejection; rejection != nil && rejection.Reason == v1alpha1.ReasonRehearsalFailed && s.Asks(rejection.Revision) && state.Canary == nil {
		s.rememberHarm()
	}
	if mode == Managed && (s.Requested == nil || !s.mayHaveRival()) {
		state.OtherSchedulerSeenAt = nil
	}
	switch {
	case mode != Managed || s.Status.CurrentRevision == "" || s.CountReady(s.WantedSchedulers()) >= s.Status.Replicas:
		state.ShortSince = nil
	case state.ShortSince == nil:
		state.ShortSince = new(s.Stamp())
	}
}

// currentSpec keeps to the stored bytes, since the API server orders their keys in its own way.
func (f facts) currentSpec() *runtime.RawExtension {
	id, stored := f.Status.CurrentRevision, &f.Config.Status
	switch revision := f.Revisions[id]; {
	case id == "" || f.Asks(id):
		return nil
	case id == stored.CurrentRevision && stored.Rollout.CurrentSpec != nil:
		return f.Status.Rollout.CurrentSpec
	case revision == nil || len(revision.SpecJSON()) > maxCurrentSpec:
		return nil
	default:
		return &runtime.RawExtension{Raw: revision.SpecJSON()}
	}
}

func (s state) restartDeadlines() {
	for _, attempt := range []*v1alpha1.Attempt{s.canary(), s.promotion()} {
		if attempt != nil {
			attempt.StepStartedAt = s.Stamp()
		}
	}
}
