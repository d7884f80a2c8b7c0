package simulation

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/refusal"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

// maxRounds keeps pods that each wait for the next from using up the time of all other workloads.
const maxRounds = 20

// maxAlternatives is how many nodes the referee is offered in place of an unsuitable one.
const maxAlternatives = 5

// These read kube-scheduler's errors, which have no codes.
var (
	unreachable = regexp.MustCompile(`(?i)\bPost "http`)
	pluginError = regexp.MustCompile(`(?i)running .*plugin`)
	// timeless are the reasons for a refusal that no other pod has any part in.
	timeless = regexp.MustCompile(`nodes are available$|node affinity|satisfy plugin\(s\) \[NodeAffinity\]|untolerated taint|missing required label|terms conflict`)
)

// place offers pods to the player, and has the referee judge what is doubtful. A finding has to prove itself twice.
func (p *play) place(ctx context.Context, pods []*pod, isDry bool) error {
	var served []*pod
	var refused, misplaced []answer
	for _, one := range pods {
		if p.player.serves(one.profile) {
			served = append(served, one)
			continue
		}
		message := fmt.Sprintf("no scheduler would provide profile %s any more", one.profile)
		if p.abandons(one) {
			one.refusal = message
			p.find(one, report.Unschedulable, message)
		} else {
			refused = append(refused, answer{pod: one, message: message})
		}
	}
	offer := func(pods []*pod) (unplaced []answer, err error) {
		answers, err := p.ask(ctx, p.player, questionsFor(pods), isDry)
		for _, a := range answers {
			if a.node == nil {
				unplaced = append(unplaced, a)
			} else if a.misfit != (misfit{}) {
				misplaced = append(misplaced, a)
			}
		}
		return unplaced, err
	}
	unplaced, err := offer(served)
	if err == nil {
		err = p.judgeRefusals(ctx, unplaced, refused, offer, isDry)
	}
	if err == nil && p.referee != nil && p.options.Scenario != report.Pending {
		err = p.judgeMisplaced(ctx, misplaced)
	}
	if err == nil {
		p.tally.answer(pods)
	}
	return err
}

// judgeRefusals repeats the offers until the player refuses all that are left. The virtual cluster is then in one
// state for its last refusal and for the referee's answer. unserved are the pods that it cannot be offered.
func (p *play) judgeRefusals(ctx context.Context, refused, unserved []answer, offer func([]*pod) ([]answer, error), isDry bool) error {
	for pause, round := shortPause, 0; len(refused)+len(unserved) > 0; round++ {
		if round == maxRounds && !isDry {
			for _, a := range refused {
				p.tally.cannotCover(a.pod, fmt.Sprintf("it waits for other pods, which were still being placed after %d rounds: %s", maxRounds, a.message))
			}
			p.leaveUnanswered(podsOf(refused))
			refused = nil
		}
		p.pause(ctx, pause)
		again, err := offer(podsOf(refused))
		if err != nil {
			return err
		}
		progressed := len(again) < len(refused)
		if refused = again; progressed {
			continue
		}
		doubts := slices.Concat(refused, unserved)
		stranded, err := p.placedByReferee(ctx, doubts)
		if err != nil {
			return err
		}
		if pause == shortPause && p.needsLongPause(stranded) {
			pause = longPause
			continue
		}
		for _, a := range doubts {
			a.pod.refusal = a.message
		}
		for _, a := range stranded {
			p.proved.Insert(reasonsOf(a)...)
			p.find(a.pod, report.Unschedulable, a.message)
		}
		break
	}
	return nil
}

// placedByReferee returns the refusals that the referee contradicts, and notes those of which it can say nothing.
func (p *play) placedByReferee(ctx context.Context, refused []answer) (stranded []answer, err error) {
	var asked []answer
	for _, a := range refused {
		switch {
		case a.erred && p.player.declines(a.message):
			p.tally.cannotCover(a.pod, "an extender answered with an error, perhaps because it does not know the rehearsal's pod: "+a.message)
		case p.referee.serves(a.pod.profile):
			asked = append(asked, a)
		case p.referee != nil && a.pod.home != nil:
			p.tally.cannotCover(a.pod, fmt.Sprintf("it was refused, but the baseline has no profile %s to compare with: %s", a.pod.profile, a.message))
		}
	}
	answers, err := p.ask(ctx, p.referee, questionsFor(podsOf(asked)), dry)
	for i, verdict := range answers {
		placed := verdict.node != nil
		if placed && verdict.misfit != (misfit{}) {
			if placed, err = p.placedElsewhere(ctx, verdict); err != nil {
				break
			}
		}
		if verdict.erred {
			p.tally.cannotCover(verdict.pod, "it was refused, and the baseline fails on it: "+verdict.message)
		} else if placed {
			stranded = append(stranded, asked[i])
		}
	}
	return stranded, err
}

// placedElsewhere follows the referee's choice of a node that does not suit a pod, by asking for one that does. Only a
// pod that has no node today, and that no node suits, loses nothing by the player's refusal.
func (p *play) placedElsewhere(ctx context.Context, misplaced answer) (bool, error) {
	one := misplaced.pod
	spec, err := p.copyOf(question{pod: one}, p.referee)
	if err != nil {
		return false, err
	}
	suitable := slices.DeleteFunc(slices.Clone(p.world.nodes), func(n *node) bool { return p.world.misfitOf(one, spec, n) != misfit{} })
	if i := slices.Index(suitable, one.home); i > 0 {
		suitable[0], suitable[i] = suitable[i], suitable[0]
	}
	// A pod that may go to only one node is always spread evenly, so that answer would prove nothing.
	if !slices.ContainsFunc(spec.Spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable == corev1.DoNotSchedule }) {
		for _, n := range suitable[:min(len(suitable), maxAlternatives)] {
			answers, err := p.ask(ctx, p.referee, []question{{pod: one, only: n}}, dry)
			if err != nil || answers[0].node != nil {
				return err == nil, err
			}
		}
	}
	if len(suitable) > 0 || one.home != nil {
		p.tally.cannotCover(one, fmt.Sprintf("it was refused, and the baseline puts it on node %s, which %s", misplaced.node.Name, misplaced.misfit.clause))
	}
	return false, nil
}

// declines says whether an error is an extender's own answer.
func (p *player) declines(message string) bool {
	return p.HasExtenders && !unreachable.MatchString(message) && !pluginError.MatchString(message)
}

// needsLongPause is true for a refusal that late news of other pods could explain. Once an edit has proved to refuse
// pods for some reason, more of the same are no surprise, and a long pause for each would take minutes.
func (p *play) needsLongPause(doubts []answer) bool {
	return slices.ContainsFunc(doubts, func(a answer) bool { return !p.proved.HasAll(reasonsOf(a)...) })
}

func reasonsOf(a answer) []string {
	return slices.DeleteFunc(refusal.Reasons(a.message), timeless.MatchString)
}

func (p *play) find(one *pod, problem report.Problem, message string) {
	key := findingKey{workload: one.workload.name, problem: problem}
	if p.options.Scenario == report.Pending {
		key.owner = one.owner
	}
	if p.tally.find(key, one, message); p.found != nil {
		p.found()
	}
}

func podsOf(answers []answer) []*pod {
	pods := make([]*pod, len(answers))
	for i, a := range answers {
		pods[i] = a.pod
	}
	return pods
}
