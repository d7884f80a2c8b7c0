// Package session schedules pods in a simulated cluster: it takes each pod to the scheduler of its profile, and enters the
// answer. It can mark a state, and go back to it by undoing only what has changed since.
package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/refusal"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scheduler"
)

const (
	// batchSize keeps a scheduler busy, and lets a refusal spare most of the pod's siblings their offers.
	batchSize = 100
	// maxRounds keeps pods that each wait for the next from using up the time of all others.
	maxRounds = 20
)

// Side is all that decides where pods go: before an edit, or after it.
type Side struct {
	// Schedulers has first the one that the edit is about.
	Schedulers  []scheduler.Scheduler
	Assignments *cluster.Assignments
}

// For returns the scheduler of a profile, or nil.
func (s Side) For(profile string) scheduler.Scheduler {
	if i := slices.IndexFunc(s.Schedulers, func(one scheduler.Scheduler) bool { return one.Describe().Serves(profile) }); i >= 0 {
		return s.Schedulers[i]
	}
	return nil
}

// Session is a cluster under one side.
type Session struct {
	*cluster.Cluster
	Side Side
	// NeverPreempt refuses a pod that would need others to go.
	NeverPreempt bool
	// Offering, if set, is called before a pod is first offered, and may put questions that change nothing. Every pod
	// is then offered alone.
	Offering func(ctx context.Context, pod *cluster.Pod) error
	// Answered, if set, is told of each answer, once it has been entered.
	Answered func(pod *cluster.Pod, answer scheduler.Answer)
}

// Open marks the cluster's state, and puts a side in charge until revert is called.
func Open(c *cluster.Cluster, side Side) (s *Session, revert func(), err error) {
	revert = c.Mark()
	return &Session{Cluster: c, Side: side}, revert, c.Use(side.Assignments)
}

// Cause is why a pod has no node.
type Cause int

const (
	// Refused means that the scheduler has found no node.
	Refused Cause = iota
	// Failed means that the scheduler has met an error.
	Failed
	// Unserved means that no scheduler has the pod's profile.
	Unserved
	// NotCovered means that the pod cannot be simulated.
	NotCovered
)

// Refusal is a pod that stays pending.
type Refusal struct {
	Pod     *cluster.Pod
	Cause   Cause
	Message string
	// Slot is the same for refusals that stand for the same loss in two runs of a scenario.
	Slot string
}

// Schedule offers pending pods in order, again while that places any, and lets those that may then preempt others.
func (s *Session) Schedule(ctx context.Context, pods ...*cluster.Pod) (refusals []Refusal, err error) {
	order := make(map[*cluster.Pod]int, len(pods))
	for i, p := range pods {
		order[p] = i
	}
	for round := 0; len(pods) > 0; round++ {
		refused, err := s.offer(ctx, pods, round == 0)
		if err != nil {
			return nil, err
		}
		progress := len(refused) < len(pods)
		pods = nil
		for _, refusal := range refused {
			switch {
			case !progress || !s.othersMayHelp(refusal):
			case round < maxRounds:
				pods = append(pods, refusal.Pod)
				continue
			default:
				refusal.Cause, refusal.Message = NotCovered, fmt.Sprintf("it waits for other pods, which were still being placed after %d rounds: %s", maxRounds, refusal.Message)
			}
			refusals = append(refusals, refusal)
		}
	}
	slices.SortStableFunc(refusals, func(a, b Refusal) int { return cmp.Compare(order[a.Pod], order[b.Pod]) })
	if refusals, err = s.preempt(ctx, refusals); err != nil {
		return nil, err
	}
	for _, refusal := range refusals {
		if refusal.Cause != NotCovered {
			s.Refuse(refusal.Pod, refusal.Message)
		}
	}
	return refusals, nil
}

// othersMayHelp says whether a pod could fit once more pods have been placed. Of upstream's filters, only those for affinity
// and spreading can change their minds that way, and a node that another has refused stays refused.
func (s *Session) othersMayHelp(r Refusal) bool {
	serving := s.Side.For(r.Pod.Profile)
	if serving == nil || r.Cause != Refused || r.Pod.HasClaims {
		return true
	}
	d := serving.Describe()
	return d.Custom || d.HasExtenders || refusal.ByAffinity(r.Message) || refusal.BySpreading(r.Message)
}

func (s *Session) offer(ctx context.Context, pods []*cluster.Pod, first bool) (refusals []Refusal, err error) {
	var batch []*cluster.Pod
	// final has the workloads of which a pod was refused for good.
	final := map[*cluster.Workload]string{}
	flush := func() error {
		if len(batch) == 0 {
			return nil
		}
		refused, err := s.ask(ctx, scheduler.Place, batch)
		for _, refusal := range refused {
			if refusal.Pod.LikeItsSiblings() && !s.othersMayHelp(refusal) && s.Offering == nil {
				final[refusal.Pod.Workload] = refusal.Message
			}
		}
		refusals, batch = append(refusals, refused...), nil
		return err
	}
	for _, p := range pods {
		// A scheduler hears of a pod's new volumes only afterwards, so no other pod may be offered meanwhile.
		if len(batch) > 0 && (s.Offering != nil || len(batch) == batchSize || batch[0].HasClaims || p.HasClaims || p.Profile != batch[0].Profile) {
			if err := flush(); err != nil {
				return nil, err
			}
		}
		if refusal, known := s.withoutAsking(p); known {
			refusals = append(refusals, refusal)
			continue
		}
		if message := final[p.Workload]; message != "" && p.LikeItsSiblings() {
			refusals = append(refusals, Refusal{Pod: p, Slot: p.Origin, Message: message})
			continue
		}
		if s.Offering != nil && first {
			if err := s.Offering(ctx, p); err != nil {
				return nil, err
			}
		}
		batch = append(batch, p)
	}
	err = flush()
	return refusals, err
}

func (s *Session) withoutAsking(p *cluster.Pod) (Refusal, bool) {
	refusal := Refusal{Pod: p, Slot: p.Origin}
	switch {
	case s.Side.For(p.Profile) == nil:
		refusal.Cause, refusal.Message = Unserved, fmt.Sprintf("no scheduler would provide profile %s any more", p.Profile)
	case p.Obstacle != "":
		refusal.Cause, refusal.Message = NotCovered, p.Obstacle
	case p.HasClaims:
		if absent := s.AbsentDeviceClaim(s.Spec(p)); absent != "" {
			refusal.Message = "it waits for its ResourceClaim " + absent
		}
	}
	return refusal, refusal.Message != ""
}

// Question is about a pending pod.
func (s *Session) Question(kind scheduler.Kind, p *cluster.Pod) scheduler.Question {
	spec := s.Spec(p)
	spec.Status.NominatedNodeName = ""
	return scheduler.Question{Kind: kind, Pod: spec, Devices: len(spec.Spec.ResourceClaims) > 0 || s.BacksWithDevices(spec)}
}

// Ask puts a question that places nothing, and undoes what the scheduler has written for it.
func (s *Session) Ask(ctx context.Context, to scheduler.Scheduler, question scheduler.Question) (scheduler.Answer, error) {
	defer s.Mark()()
	answers, err := to.Ask(ctx, question)
	if err != nil {
		return scheduler.Answer{}, err
	}
	return answers[0], nil
}

func (s *Session) ask(ctx context.Context, kind scheduler.Kind, pods []*cluster.Pod) (refusals []Refusal, err error) {
	questions := make([]scheduler.Question, len(pods))
	for i, p := range pods {
		questions[i] = s.Question(kind, p)
	}
	answers, err := s.Side.For(pods[0].Profile).Ask(ctx, questions...)
	if err != nil {
		return nil, err
	}
	for i, answer := range answers {
		refusal := Refusal{Pod: pods[i], Slot: pods[i].Origin, Message: answer.Message}
		switch n := s.Node(answer.Node); {
		case n != nil:
			if s.Place(pods[i], n, answer.Bound, answer.Claims...); answer.WouldProvision {
				err = cmp.Or(err, s.Provision(questions[i].Pod, n.Name))
			}
		case answer.Node != "":
			refusal.Cause, refusal.Message = Failed, "it chose node "+answer.Node+", which does not exist"
		case answer.Unanswered:
			refusal.Cause = NotCovered
		case answer.Erred:
			refusal.Cause = Failed
		}
		if pods[i].Node == nil {
			refusals = append(refusals, refusal)
		}
		if s.Answered != nil {
			s.Answered(pods[i], answer)
		}
	}
	return refusals, err
}

// preempt returns the refusals that stand.
func (s *Session) preempt(ctx context.Context, refusals []Refusal) (standing []Refusal, err error) {
	hopeless := map[*cluster.Workload]bool{}
	for _, refusal := range refusals {
		p := refusal.Pod
		if _, known := s.withoutAsking(p); known || s.NeverPreempt || refusal.Cause != Refused || hopeless[p.Workload] || !s.mayFindVictims(p) {
			standing = append(standing, refusal)
			continue
		}
		again, err := s.ask(ctx, scheduler.Preempt, []*cluster.Pod{p})
		if err != nil {
			return nil, err
		}
		standing = append(standing, again...)
		hopeless[p.Workload] = len(again) > 0 && p.Workload.Alike() && !p.HasClaims && p.Target == nil
	}
	return standing, nil
}

// mayFindVictims is false if a pod must not preempt, or upstream's filters leave it no node with a pod of lower priority.
func (s *Session) mayFindVictims(p *cluster.Pod) bool {
	if p.Priority <= s.LowestPriority() {
		return false
	}
	spec, serving := &s.Spec(p).Spec, s.Side.For(p.Profile).Describe()
	if ptr.Deref(spec.PreemptionPolicy, "") == corev1.PreemptNever {
		return false
	}
	admits := podinfo.Admits(spec, func(*corev1.Taint) bool { return false })
	return serving.Custom || !serving.Filtering[p.Profile].Stock || slices.ContainsFunc(s.Nodes, func(n *cluster.Node) bool {
		return admits(n.Node) && slices.ContainsFunc(n.Pods, func(other *cluster.Pod) bool { return other.Priority < p.Priority })
	})
}
