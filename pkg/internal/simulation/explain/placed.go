package explain

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

const (
	// leastSample is how many fitting nodes a scheduler looks for at least. It goes on from there for the next pod.
	leastSample = 100
	// spareSamples makes up for a scheduler checking nodes in parallel: a sample skips those of a worker that falls behind.
	spareSamples = 15
	// blindSamples keep a container's log within the 10 MiB at which a kubelet starts another, and go once round 5,000 nodes.
	blindSamples = 10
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

	rounds := mostSamples(len(q.Nodes))
	if log == nil {
		rounds = min(rounds, blindSamples)
	}
	for a := first; ; {
		q.result.Attempts = append(q.result.Attempts, report.Attempt{Copy: a.Copy.String(), Node: a.Node})
		if atHome.Node == "" || len(q.result.Attempts) == rounds || log != nil && log.hasScoredAny(q.result.Attempts, home.Name) {
			break
		}
		if a, err = q.offer(ctx, nil, nil); err != nil {
			return err
		}
	}
	elsewhere, err := q.offer(ctx, nil, func(pod *corev1.Pod) { keepOff(pod, first.Node) })
	q.result.Choice, q.result.OnlyChoice = first.Node, elsewhere.Node == ""
	return err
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
