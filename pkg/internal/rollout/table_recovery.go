package rollout

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// Record is the part of a status that the Deployment does not show. Backups usually leave the status out, so a copy
// is stored with the serving revision. Later releases have to read its JSON.
type Record struct {
	History         []v1alpha1.RevisionOutcome `json:"history,omitempty"`
	Rejection       *v1alpha1.Rejection        `json:"rejection,omitempty"`
	Misplacement    *v1alpha1.Misplacement     `json:"misplacement,omitempty"`
	HarmfulSettings []string                   `json:"harmfulSettings,omitempty"`
}

func (f facts) record() Record {
	state := &f.Status.Rollout
	return Record{History: f.Status.History, Rejection: state.Rejection, Misplacement: state.Misplacement, HarmfulSettings: state.HarmfulSettings}
}

// statusRestored says whether the status was written for an earlier config of this name. The first release did not say for which.
func (f facts) statusRestored() bool {
	if uid := f.Status.Rollout.ConfigUID; uid != "" {
		return uid != f.Config.UID
	}
	return f.Status.State != "" && f.InheritedDeployment
}

// recoverStatus takes the word of the revisions' ConfigMaps and the Deployment where the status has been wiped, comes
// from a backup, or was written before they came back from one. Otherwise they would be pruned or rolled back.
func (s state) recoverStatus() {
	restored, state := s.statusRestored(), &s.Status.Rollout
	lost := restored || s.Status.State == ""
	if restored {
		s.forgetWorkInFlight()
	}
	if lost || s.InheritedRevisions || len(s.Status.History) == 0 {
		s.Status.History = s.recoveredHistory()
	}
	if record := s.Record; record != nil && (lost || s.InheritedRevisions) {
		if lost {
			state.Rejection, state.Misplacement = nil, nil
		}
		state.Rejection, state.Misplacement = cmp.Or(state.Rejection, record.Rejection.DeepCopy()), cmp.Or(state.Misplacement, record.Misplacement.DeepCopy())
		if len(state.HarmfulSettings) == 0 {
			state.HarmfulSettings = slices.Clone(record.HarmfulSettings)
		}
	}
	if (lost || s.InheritedDeployment) && s.Deployment != nil && Deployed(s.Status) == "" {
		s.followDeployment()
	}
}

// forgetWorkInFlight keeps a restored status's revision only if there is no Deployment to say better.
func (s state) forgetWorkInFlight() {
	s.Status.Rollout.Canary, s.Status.Rollout.StrandingWatch, s.Status.Rollout.ShortSince = nil, nil, nil
	s.forgetStandbyCheck(Verdict{})
	s.endRuleWatch(Verdict{})
	if s.Deployment != nil {
		s.switchOff(Verdict{})
	}
	s.restartDeadlines()
}

// recoveredHistory joins all that is known, and keeps of each revision what historyWith would have.
func (f facts) recoveredHistory() (history []v1alpha1.RevisionOutcome) {
	recorded := slices.SortedFunc(slices.Values(f.Recorded), func(a, b v1alpha1.RevisionOutcome) int { return cmp.Compare(a.Revision, b.Revision) })
	known := slices.Concat(ptr.Deref(f.Record, Record{}).History, recorded, f.Status.History)
	slices.SortStableFunc(known, func(a, b v1alpha1.RevisionOutcome) int { return b.FinishedAt.Compare(a.FinishedAt.Time) })
	for _, entry := range known {
		if !slices.ContainsFunc(history, func(later v1alpha1.RevisionOutcome) bool { return replaces(later, entry) }) {
			history = append(history, entry)
		}
	}
	return history
}

func (s state) followDeployment() {
	template := &s.Deployment.Spec.Template
	id, fallback := names.RevisionOf(template), s.fallback("")
	s.Status.CurrentRevision, s.Status.Profiles = id, names.ProfilesOf(template)
	s.Status.Replicas = max(1, ptr.Deref(s.Deployment.Spec.Replicas, 1))
	if s.GoodOutcome(id) == nil && s.Revisions[id] != nil && fallback != nil {
		s.Status.CurrentRevision, s.Status.Profiles = fallback.ID, fallback.Profiles
		s.Status.Rollout.Promotion = s.newAttempt(s.Revisions[id], v1alpha1.StepPromoting)
		s.promotion().Unproven = true // Its verdict is lost.
	}
}
