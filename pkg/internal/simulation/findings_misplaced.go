package simulation

import (
	"context"
	"fmt"
	"slices"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

// judgeMisplaced asks the referee for each pod on the very node that it got, while the pod is not there.
func (p *play) judgeMisplaced(ctx context.Context, suspects []answer) error {
	for _, a := range suspects {
		if at, shown := a.pod.at, a.pod.shown; at != nil {
			p.world.takeOut(a.pod)
			defer p.world.put(a.pod, at, shown)
		}
	}
	suspects = slices.DeleteFunc(suspects, func(a answer) bool {
		if !p.referee.serves(a.pod.profile) {
			p.tally.cannotCover(a.pod, fmt.Sprintf("it went to node %s, which %s, but the baseline has no profile %s to compare with", a.node.Name, a.misfit.clause, a.pod.profile))
		}
		return !p.referee.serves(a.pod.profile)
	})
	for round := 0; len(suspects) > 0 && (round == 0 || round == 1 && p.needsLongPause(suspects)); round++ {
		if round == 0 {
			p.pause(ctx, shortPause)
		} else {
			p.pause(ctx, longPause)
		}
		var err error
		if suspects, err = p.confirmMisplaced(ctx, suspects); err != nil {
			return err
		}
	}
	for _, a := range suspects {
		p.proved.Insert(reasonsOf(a)...)
		p.find(a.pod, report.Misplaced, fmt.Sprintf("bound to node %s, which %s; the baseline refuses that node", a.node.Name, a.misfit.clause))
	}
	return nil
}

// confirmMisplaced returns the suspects whose nodes the referee refuses, with its words. Where the node was only too
// full, the player must choose it again.
func (p *play) confirmMisplaced(ctx context.Context, suspects []answer) (confirmed []answer, err error) {
	// Pods that are asked about together hold each other's room for a moment, so only a round that clears none counts.
	for {
		asked := len(suspects)
		if suspects, err = p.refusedByReferee(ctx, suspects); err != nil {
			return nil, err
		}
		if len(suspects) == asked || len(suspects) == 0 {
			break
		}
		p.pause(ctx, shortPause)
	}
	var crowded []answer
	for _, a := range suspects {
		if a.misfit.crowded {
			crowded = append(crowded, a)
		} else {
			confirmed = append(confirmed, a)
		}
	}
	repeats, err := p.ask(ctx, p.player, onTheirNodes(crowded), dry)
	for i, repeat := range repeats {
		if repeat.node == crowded[i].node {
			confirmed = append(confirmed, crowded[i])
		}
	}
	return confirmed, err
}

func (p *play) refusedByReferee(ctx context.Context, suspects []answer) (refused []answer, err error) {
	verdicts, err := p.ask(ctx, p.referee, onTheirNodes(suspects), dry)
	for i, verdict := range verdicts {
		a := suspects[i]
		switch a.message = verdict.message; {
		case verdict.erred:
			p.tally.cannotCover(a.pod, fmt.Sprintf("it went to node %s, which %s, and the baseline fails on it: %s", a.node.Name, a.misfit.clause, verdict.message))
		case verdict.node == nil:
			refused = append(refused, a)
		}
	}
	return refused, err
}

func onTheirNodes(answers []answer) (questions []question) {
	for _, a := range answers {
		questions = append(questions, question{pod: a.pod, only: a.node})
	}
	return questions
}
