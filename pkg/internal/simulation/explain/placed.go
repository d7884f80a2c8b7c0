package explain

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scheduler"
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
	home := q.pod.Node
	q.Unplace(q.pod)
	if err := q.Reoffer(q.pod); err != nil {
		return err
	}
	q.result.Outcome = report.Placed
	first, err := q.offer(ctx, nil, nil)
	if err != nil {
		return err
	}
	if q.result.Message = first.Message; first.Erred {
		return nil
	}
	atHome, err := q.offer(ctx, home, nil)
	if err != nil {
		return err
	}
	if atHome.Node == "" || first.Node == "" {
		group := nodeGroup{{home, q.hindrances(home)}}.describe()
		if len(group.Obstacles) == 0 {
			group.Obstacles = []string{q.refusalOfOne(atHome)}
		}
		q.result.Groups = []report.NodeGroup{group}
	}
	if first.Node == "" {
		return nil
	}

	rounds := []scheduler.Answer{first}
	hasHome := func(a scheduler.Answer) bool { return log.hasScored(a.Copy, home.Name) }
	for atHome.Node != "" && len(rounds) < mostSamples(len(q.Nodes)) && !slices.ContainsFunc(rounds, hasHome) {
		a, err := q.offer(ctx, nil, nil)
		if err != nil {
			return err
		}
		rounds = append(rounds, a)
	}
	elsewhere, err := q.offer(ctx, nil, func(pod *corev1.Pod) { keepOff(pod, first.Node) })
	if err != nil {
		return err
	}

	// The log is whole only when the process has gone.
	q.serving.Stop()
	shown := rounds[max(0, slices.IndexFunc(rounds, func(a scheduler.Answer) bool { return a.Node != "" && hasHome(a) }))]
	ranking := log.ranking(shown.Copy)
	q.result.Choice, q.result.ScoredNodes, q.result.OnlyChoice = shown.Node, len(ranking), len(ranking) == 0 && elsewhere.Node == ""
	for i, score := range ranking {
		if i < bestNodes || score.Node == home.Name || score.Node == shown.Node {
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
	podinfo.Pin(pod, node)
	for _, term := range podinfo.RequiredNodeAffinity(pod).NodeSelectorTerms {
		term.MatchFields[len(term.MatchFields)-1] = corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpNotIn, Values: []string{node}}
	}
}
