// Package explain asks a simulation why one pod has no node and what would make it fit, or how its node scores.
package explain

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/refusal"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/drill"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scheduler"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/session"
)

// Options say what Run has besides its setup.
type Options struct {
	// Pod is the one to explain.
	Pod types.NamespacedName `json:"pod"`
	// Previous names the second scheduler, if the setup has one. It is asked only for a pending pod that the first does not place.
	Previous report.PreviousChoice `json:"previous"`
	// Scores gets the log of the first scheduler, which for a placed pod runs with ScoreLogFlag. Where the log can be
	// read only afterwards, it is nil.
	Scores *ScoreLog `json:"-"`
}

// inquiry is the questions about one pod.
type inquiry struct {
	*session.Session
	serving *scheduler.Process
	pod     *cluster.Pod
	// spec is the pod as the cluster has it.
	spec    *corev1.Pod
	volumes []tiedVolume
	result  *report.Explanation
}

// Run asks the first scheduler of a setup about a pod for which WithoutRehearsal has no explanation. ScoreLog.Rank completes the result.
func Run(ctx context.Context, setup simulation.Setup, options Options) (*report.Explanation, error) {
	subject, err := FindSubject(ctx, setup.Source, options.Pod)
	if err != nil {
		_ = setup.Listener.Close()
		return nil, err
	}
	setup.Source = subject.Source
	s, err := simulation.Start(ctx, setup)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	p := s.Find(options.Pod)
	switch {
	case p == nil && cluster.IsTransient(subject.Pod):
		return subject.notRehearsed("it is part of a rollout of the operator's"), nil
	case p == nil:
		return subject.notRehearsed(fmt.Sprintf("its node, %s, was not found", subject.Pod.Spec.NodeName)), nil
	case p.Obstacle != "":
		return subject.notRehearsed(p.Obstacle), nil
	case p.Stays == cluster.StaysByCreator:
		return subject.notRehearsed(p.Stays), nil
	}

	q := &inquiry{
		Session: &session.Session{Cluster: s.Cluster, Side: s.Side(0, cluster.Edit{})}, serving: s.Processes[0],
		pod: p, spec: subject.Pod, volumes: tiedVolumes(s.Cluster, subject.Pod), result: subject.explanation(),
	}
	q.result.Workload, q.result.Scheduler, q.result.Notes = p.Workload.Name, q.serving.Describe().Label, s.Assumptions()
	switch {
	case !q.serving.Describe().Serves(p.Profile):
		q.result.Outcome, q.result.Message = report.NotRehearsed, subject.unserved()
	case p.Node != nil:
		return q.result, q.explainPlaced(ctx, options.Scores)
	default:
		if err := q.explainPending(ctx); err != nil {
			return nil, err
		}
	}
	if slices.Equal(refusal.Reasons(q.result.Recorded), refusal.Reasons(q.result.Message)) {
		q.result.Recorded = ""
	}
	if p.Node == nil && q.result.Outcome != report.FitsNow && len(s.Processes) > 1 {
		if err := q.askPrevious(ctx, s.Processes[1], options.Previous); err != nil {
			q.result.Notes = append(q.result.Notes, fmt.Sprintf("The previous revision could not be asked: %v.", err))
		}
	}
	return q.result, nil
}

// offer has the serving scheduler try a copy. only, if set, is the one node that it may go to, and change alters it.
func (q *inquiry) offer(ctx context.Context, only *cluster.Node, change func(*corev1.Pod)) (scheduler.Answer, error) {
	question := q.Question(scheduler.Try, q.pod)
	if change != nil {
		change(question.Pod)
	}
	if only != nil {
		podinfo.Pin(question.Pod, only.Name)
	}
	return q.Ask(ctx, q.serving, question)
}

func (q *inquiry) explainPending(ctx context.Context) error {
	revert := q.Mark()
	refusals, err := q.Schedule(ctx, q.pod)
	if err == nil && len(refusals) == 0 {
		q.result.Outcome, q.result.Choice, q.result.Victims = report.FitsNow, q.pod.Node.Name, namesOf(q.Victims)
	}
	if revert(); err != nil || len(refusals) == 0 {
		return err
	}
	if q.result.Outcome, q.result.Message = report.Refused, refusals[0].Message; refusals[0].Cause == session.NotCovered {
		q.result.Outcome = report.NotRehearsed
	}
	// An error, such as that of an extender that is down, is no fault of the nodes or the pod.
	if refusals[0].Cause != session.Refused || q.AbsentDeviceClaim(q.Spec(q.pod)) != "" {
		return nil
	}
	groups := q.groupNodes()
	if err := q.describeGroups(ctx, groups); err != nil {
		return err
	}
	if q.result.Rollout, err = q.tryRollout(ctx); err != nil {
		return err
	}
	if q.result.Changes, err = q.tryPriority(ctx); err != nil {
		return err
	}
	changes, err := q.proveChanges(ctx, groups)
	if q.result.Changes = append(q.result.Changes, changes...); err != nil {
		return err
	}
	q.result.NodeToAdd, err = drill.NodeFor(ctx, q.Session, q.pod)
	return err
}

func namesOf(pods []*cluster.Pod) (names []string) {
	for _, p := range pods {
		names = append(names, p.Key().String())
	}
	slices.Sort(names)
	return names
}

func (q *inquiry) askPrevious(ctx context.Context, process *scheduler.Process, previous report.PreviousChoice) error {
	if !process.Describe().Serves(q.pod.Profile) || q.AbsentDeviceClaim(q.Spec(q.pod)) != "" {
		return nil
	}
	q.serving.Stop()
	answer, err := q.Ask(ctx, process, q.Question(scheduler.Try, q.pod))
	if n := q.Node(answer.Node); err == nil && n != nil && len(q.hindrances(n)) == 0 {
		previous.Node = n.Name
		q.result.Previous = &previous
	}
	return err
}
