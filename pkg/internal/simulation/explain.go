package simulation

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

// ExplainOptions say what Explain has besides its stage.
type ExplainOptions struct {
	// Scores gets the log of the first scheduler, which for a placed pod runs with ScoreLogFlag.
	Scores *ScoreLog
	// Previous names the second scheduler, if the stage has one. It is asked only for a pending pod that the first does not place.
	Previous report.PreviousChoice
	// Warn is told if the second scheduler fails, which does not spoil the explanation.
	Warn func(error)
}

// inquiry is the questions about one pod. They are put one at a time, since a scheduler holds a node's room
// for a dry offer until its binding has been turned down.
type inquiry struct {
	*session
	pod    *pod
	spec   *corev1.Pod
	result *report.Explanation
}

// Explain asks the first scheduler of a stage about a pod for which WithoutRehearsal has no explanation.
func Explain(ctx context.Context, stage Stage, subject Subject, options ExplainOptions) (*report.Explanation, error) {
	s, err := open(ctx, stage)
	if err != nil {
		return nil, err
	}
	defer s.close()
	p := s.world.podNamed(subject.Pod.Namespace, subject.Pod.Name)
	switch {
	case p == nil && transient(subject.Pod):
		return subject.notRehearsed("it is part of a rollout of the operator's"), nil
	case p == nil:
		return subject.notRehearsed(fmt.Sprintf("its node, %s, was not found", subject.Pod.Spec.NodeName)), nil
	case p.obstacle != "":
		return subject.notRehearsed(p.obstacle), nil
	case p.workload.kind == pinned && subject.Pod.Namespace != names.Namespace:
		return subject.notRehearsed("its controller's template names its node, so no scheduler is asked"), nil
	}

	q := &inquiry{session: s, pod: p, spec: subject.Pod, result: subject.explanation()}
	q.result.Workload, q.result.Scheduler = p.workload.name, s.player(0).Label
	switch {
	case !s.player(0).serves(p.profile):
		q.result.Outcome, q.result.Message = report.NotRehearsed, subject.unserved()
	case p.home != nil:
		return q.result, q.explainPlaced(ctx, options.Scores)
	default:
		if err := q.explainPending(ctx); err != nil {
			return nil, err
		}
	}
	if p.home == nil && q.result.Outcome != report.FitsNow {
		if err := q.askPrevious(ctx, options.Previous); err != nil {
			options.Warn(err)
		}
	}
	return q.result, nil
}

func (w *world) podNamed(namespace, name string) *pod {
	for _, load := range w.workloads {
		for _, p := range load.pods {
			if p.original.Name == name && p.original.Namespace == namespace {
				return p
			}
		}
	}
	return nil
}

// offer has the first scheduler try a copy. only and change are those of a question.
func (q *inquiry) offer(ctx context.Context, only *node, change func(*corev1.Pod)) (answer, error) {
	answers, err := q.ask(ctx, q.player(0), []question{{pod: q.pod, only: only, change: change}}, dry)
	if err != nil {
		return answer{}, err
	}
	return answers[0], nil
}

func (q *inquiry) explainPending(ctx context.Context) error {
	a, err := q.offer(ctx, nil, nil)
	if err != nil {
		return err
	}
	if a.node != nil {
		q.result.Outcome, q.result.Choice = report.FitsNow, a.node.Name
		return nil
	}
	// An error, such as that of an extender that is down, is no fault of the nodes or the pod.
	if q.result.Outcome, q.result.Message = report.Refused, a.message; a.erred {
		return nil
	}
	groups := q.groupNodes()
	if q.result.Groups, err = q.describeGroups(ctx, groups); err != nil {
		return err
	}
	q.result.Changes, err = q.proveChanges(ctx, groups)
	return err
}

func (q *inquiry) askPrevious(ctx context.Context, previous report.PreviousChoice) error {
	if len(q.players) < 2 || !q.player(1).serves(q.pod.profile) {
		return nil
	}
	q.player(0).stop()
	answers, err := q.ask(ctx, q.player(1), []question{{pod: q.pod}}, dry)
	if err == nil && answers[0].node != nil && answers[0].misfit == (misfit{}) {
		previous.Node = answers[0].node.Name
		q.result.Previous = &previous
	}
	return err
}
