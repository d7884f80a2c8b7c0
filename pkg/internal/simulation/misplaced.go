package simulation

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/refusal"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/judge"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scheduler"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/session"
)

// maxExamined bounds the pods of one scenario for which the nodes are listed. A pod with claims is always examined.
const maxExamined = 3

// misplacement says where the candidate could put a pending pod that cannot run there, and that the baseline refuses. It does
// not wait for the candidate to choose such a node.
func (v *verdict) misplacement(ctx context.Context, s *session.Session, p *cluster.Pod) (string, error) {
	serving := s.Side.For(p.Profile)
	if !serving.Describe().Lists {
		return "", nil
	}
	accepted, err := s.Ask(ctx, serving, s.Question(scheduler.ListAll, p))
	if err != nil || len(accepted.Nodes) == 0 {
		return "", err
	}
	return v.misplacementAmong(ctx, s, p, accepted.Nodes)
}

func (v *verdict) misplacementAmong(ctx context.Context, s *session.Session, p *cluster.Pod, nodes []string) (string, error) {
	question := s.Question(scheduler.ListAll, p)
	if v.ruled && v.baseline.For(p.Profile) == nil {
		question.Pod.Spec.SchedulerName = corev1.DefaultSchedulerName
	}
	if baseline := v.baseline.For(question.Pod.Spec.SchedulerName); baseline != nil {
		accepted, err := s.Ask(ctx, baseline, question)
		if nodes = judge.Without(nodes, accepted.Nodes); err != nil || len(nodes) == 0 || accepted.Erred || accepted.Unanswered {
			return "", err
		}
	}
	for _, name := range nodes {
		if system := judge.WrongSystem(question.Pod, v.Node(name).Node); system != "" {
			return fmt.Sprintf("could be bound to node %s, whose kubelet would reject it for the operating system, %s; the baseline refuses that node", name, system), nil
		}
	}
	upstream := v.upstreamQuestion(s, p)
	suitable, err := s.Ask(ctx, v.baseline.Schedulers[0], upstream)
	if nodes = judge.Without(nodes, suitable.Nodes); err != nil || len(nodes) == 0 || suitable.Erred || suitable.Unanswered {
		return "", err
	}
	podinfo.Pin(upstream.Pod, nodes[0])
	there, err := s.Ask(ctx, v.baseline.Schedulers[0], upstream)
	why := refusal.OfOneNode(there.Message)
	switch {
	case len(there.Nodes) > 0:
		// Spreading counts only the nodes that a pod may go to, so the pin hides that refusal.
		why = "node(s) didn't match pod topology spread constraints"
	case strings.Contains(there.Message, "terms conflict"):
		why = "node(s) didn't match Pod's node affinity/selector"
	}
	return fmt.Sprintf("could be bound to node %s, which upstream's filters and the baseline refuse: %s", nodes[0], why), err
}

// upstreamQuestion leaves out the extended resources that no node has, as a kubelet does. An extender may account for them.
func (v *verdict) upstreamQuestion(s *session.Session, p *cluster.Pod) scheduler.Question {
	question := s.Question(scheduler.ListUpstream, p)
	for _, container := range slices.Concat(question.Pod.Spec.InitContainers, question.Pod.Spec.Containers) {
		maps.DeleteFunc(container.Resources.Requests, func(name corev1.ResourceName, _ resource.Quantity) bool {
			return strings.Contains(string(name), "/") && !v.Advertises(name) && !question.Devices
		})
	}
	return question
}

// unsuitableOnly returns a check of whether a baseline that lacks some of upstream's filters has only nodes for a pod on
// which it cannot run. Such a pod loses nothing that is certain by a candidate's refusal. It is nil if the baseline has them all.
func (v *verdict) unsuitableOnly(ctx context.Context) func(*session.Session, *cluster.Pod) (string, error) {
	own := v.baseline.Schedulers[0]
	if !own.Describe().Lists || !slices.ContainsFunc(own.Describe().Profiles, func(profile string) bool { return !own.Describe().Filtering[profile].Stock }) {
		return nil
	}
	return func(s *session.Session, p *cluster.Pod) (string, error) {
		accepted, err := s.Ask(ctx, s.Side.For(p.Profile), s.Question(scheduler.ListAll, p))
		if err != nil || len(accepted.Nodes) == 0 {
			return "", err
		}
		suitable, err := s.Ask(ctx, own, v.upstreamQuestion(s, p))
		if unsuitable := judge.Without(accepted.Nodes, suitable.Nodes); err == nil && len(unsuitable) == len(accepted.Nodes) {
			return "the baseline has only nodes for it that upstream's filters refuse, such as " + unsuitable[0], nil
		}
		return "", err
	}
}

// boundWithoutClaims takes a pod that has just been placed.
func (v *verdict) boundWithoutClaims(p *cluster.Pod) string {
	spec := v.Spec(p)
	if v.UnboundClaim(spec) != "" {
		return fmt.Sprintf("could be bound to node %s, while its PersistentVolumeClaim gets no volume; the baseline binds both", p.Node.Name)
	}
	if v.UnallocatedClaim(spec) != "" {
		return fmt.Sprintf("could be bound to node %s, while its ResourceClaim gets no devices; the baseline allocates them first", p.Node.Name)
	}
	return ""
}
