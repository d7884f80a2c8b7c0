package simulation

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/judge"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/session"
)

// subject is a workload that an edit is about.
type subject struct {
	*cluster.Workload
	// pods are those that the verdict accounts for. A workload without any counts as one.
	pods []*cluster.Pod
	// affected are the pods for which the edit could matter, and grows says the same of one more pod.
	affected []*cluster.Pod
	grows    bool
	// lenient is true if the candidate may accept a node that the baseline refuses, and independent is judge.Independent.
	lenient, independent bool
	// spread, if set, is all that keeps it from being independent.
	spread *corev1.TopologySpreadConstraint
	// urgent is true if the edit changes the answer for a node on which the workload runs.
	urgent bool
}

func (s *subject) size() int { return max(1, len(s.pods)) }

func (s *subject) needsQuestions() bool { return len(s.affected) > 0 || s.grows }

// subjects returns the workloads that the edit is about. The candidate's assignments must be in use.
func (v *verdict) subjects() (subjects []*subject) {
	for _, w := range v.Workloads {
		s := &subject{Workload: w, pods: w.Movable()}
		if w.Skipped || len(s.pods) == 0 && !w.Scales() && !w.HasDue() || !v.classify(s) {
			v.coverage.StayingPods += len(w.Pods)
			continue
		}
		v.coverage.StayingPods += len(w.Pods) - len(s.pods)
		v.coverage.Pods, v.coverage.Workloads = v.coverage.Pods+s.size(), v.coverage.Workloads+1
		if subjects = append(subjects, s); w.Unseen() && s.needsQuestions() {
			v.unseen = append(v.unseen, w.Name)
		}
	}
	return subjects
}

// classify says whether the edit is about a workload, and fills in what it could change.
func (v *verdict) classify(s *subject) (about bool) {
	// Without rules, a running pod's profile is that of the next, and most edits need no more to be known.
	if profile := s.SiblingProfile(); profile != "" && s.Alike() && !v.ruled && v.change(profile, profile).None() {
		return v.concerns(profile, profile, false)
	}
	var after, before *corev1.Pod
	examine := func(p *cluster.Pod) (affected bool) {
		if after == nil || !s.Alike() {
			after = v.Prototype(s.Workload, p)
			if before = after; v.ruled {
				before = v.PrototypeUnder(v.baseline.Assignments, s.Workload, p)
			}
		}
		edited := v.candidate.Assignments.MarksNodes() || before != after && !sameConstraints(after, before)
		from, to := before.Spec.SchedulerName, after.Spec.SchedulerName
		var target *cluster.Node
		if p != nil {
			if target = p.Target; p.Node == nil && p.Profile != to {
				from, to = p.Profile, p.Profile
			}
		}
		if !v.concerns(from, to, edited) {
			return false
		}
		change, peers := v.change(from, to), v.Peers(s.Workload, after)+2*s.size()+s.Due()+s.Idle
		about, s.lenient, s.urgent = true, s.lenient || change.Lenient, s.urgent || p != nil && change.Excludes(p.Node)
		plain, filtering := s.Alike() && !s.HasClaimTemplates() && !v.BacksWithDevices(after), filteringOf(v.candidate, to)
		if s.independent, s.spread = plain && judge.Independent(after, filtering, peers), nil; plain && !s.independent {
			s.spread = judge.SoleSpread(after, filtering)
		}
		return edited || change.Affects(after, peers, target)
	}
	for i, p := range s.pods {
		// The pods of one template differ only in a DaemonSet's node.
		if i > 0 && s.Alike() && s.Kind != cluster.DaemonSet && p.Node != nil && len(s.affected) > 0 {
			s.affected, s.urgent = append(s.affected, p), s.urgent || v.change(p.Profile, p.Profile).Excludes(p.Node)
		} else if examine(p) {
			s.affected = append(s.affected, p)
		}
	}
	s.grows = (s.Scales() || s.HasDue()) && examine(nil)
	return about
}

// sameConstraints ignores which profile a pod names.
func sameConstraints(a, b *corev1.Pod) bool {
	spec := a.Spec
	spec.SchedulerName = b.Spec.SchedulerName
	return equality.Semantic.DeepEqual(spec, b.Spec)
}

// concerns says whether the edit is about a pod that names one profile before it and another afterwards.
func (v *verdict) concerns(from, to string, edited bool) bool {
	switch {
	case v.candidate.Schedulers[0].Describe().Serves(to):
		return true
	case v.candidate.For(to) != nil:
		return edited || from != to
	default:
		return v.baseline.For(from) != nil && !slices.Contains(v.elsewhere, to) && (from == to || to != corev1.DefaultSchedulerName)
	}
}

func filteringOf(side session.Side, profile string) schedconfig.Filtering {
	if serving := side.For(profile); serving != nil {
		return serving.Describe().Filtering[profile]
	}
	return schedconfig.Filtering{}
}

func (v *verdict) change(from, to string) judge.Change {
	change, known := v.changes[[2]string{from, to}]
	if known {
		return change
	}
	switch {
	case v.candidate.For(to) == nil:
		change = judge.Unknown(false)
	case v.baseline.For(from) == nil:
		change = judge.Unknown(!filteringOf(v.candidate, to).Stock)
	default:
		change = judge.Compare(filteringOf(v.candidate, to), filteringOf(v.baseline, from), v.Nodes)
	}
	v.changes[[2]string{from, to}] = change
	return change
}

// likeliestFirst begins with the workloads on the nodes that the edit is about, and then has one of each kind, so that harm
// is found early.
func likeliestFirst(subjects []*subject) {
	met, rank := map[string]bool{}, map[*subject]int{}
	for _, s := range subjects {
		switch kind := kindOf(s.Workload); {
		case s.urgent && s.Kind == cluster.DaemonSet:
		case s.urgent:
			rank[s] = 1
		case !met[kind]:
			met[kind], rank[s] = true, 2
		case !s.independent:
			rank[s] = 3
		default:
			rank[s] = 4
		}
	}
	slices.SortStableFunc(subjects, func(a, b *subject) int { return cmp.Compare(rank[a], rank[b]) })
}
