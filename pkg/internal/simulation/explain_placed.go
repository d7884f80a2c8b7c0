package simulation

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

const (
	bestNodes = 3
	// leastSample is how many fitting nodes a scheduler looks for at least. It goes on from there for the next pod.
	leastSample = 100
	// spareSamples makes up for a scheduler checking nodes in parallel: a sample skips those of a worker that falls behind.
	spareSamples = 15
)

// explainPlaced takes the pod out before the scheduler starts, which therefore never sees it.
func (q *inquiry) explainPlaced(ctx context.Context, log *ScoreLog) error {
	home := q.pod.home
	q.world.takeOut(q.pod)
	q.result.Outcome = report.Placed
	first, err := q.offer(ctx, nil, nil)
	if err != nil {
		return err
	}
	if q.result.Message = first.message; first.erred {
		return nil
	}
	atHome, err := q.offer(ctx, home, nil)
	if err != nil {
		return err
	}
	if atHome.node == nil || first.node == nil {
		group := nodeGroup{{home, q.hindrances(home)}}.describe()
		if len(group.Obstacles) == 0 {
			group.Obstacles = []string{q.refusalOfOne(atHome)}
		}
		q.result.Groups = []report.NodeGroup{group}
	}
	if first.node == nil {
		return nil
	}

	rounds := []answer{first}
	hasHome := func(a answer) bool { return log.hasScored(a.copy, home.Name) }
	for atHome.node != nil && len(rounds) < mostSamples(len(q.world.nodes)) && !slices.ContainsFunc(rounds, hasHome) {
		a, err := q.offer(ctx, nil, nil)
		if err != nil {
			return err
		}
		rounds = append(rounds, a)
	}
	elsewhere, err := q.offer(ctx, nil, func(pod *corev1.Pod) { keepOff(pod, first.node.Name) })
	if err != nil {
		return err
	}

	// The log is whole only when the process has gone.
	q.player(0).stop()
	shown := rounds[max(0, slices.IndexFunc(rounds, func(a answer) bool { return a.node != nil && hasHome(a) }))]
	ranking := log.ranking(shown.copy)
	q.result.Choice, q.result.ScoredNodes, q.result.OnlyChoice = shown.node.Name, len(ranking), len(ranking) == 0 && elsewhere.node == nil
	for i, score := range ranking {
		if i < bestNodes || score.Node == home.Name || score.Node == shown.node.Name {
			q.result.Scores = append(q.result.Scores, score)
		}
	}
	return nil
}

// mostSamples is how often a pod is offered until a node that was never scored counts as ruled out.
func mostSamples(nodes int) int {
	if nodes <= leastSample {
		return 1
	}
	return nodes/leastSample + spareSamples
}

// keepOff is the opposite of pin.
func keepOff(pod *corev1.Pod, node string) {
	pin(pod, node)
	for _, term := range requiredNodeAffinity(pod).NodeSelectorTerms {
		term.MatchFields[len(term.MatchFields)-1] = corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpNotIn, Values: []string{node}}
	}
}
