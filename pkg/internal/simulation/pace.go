package simulation

import (
	"context"
	"fmt"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

const (
	// A candidate is too slow if it takes over slowAnswer for a pod, and over slowFactor times as long as the baseline.
	slowAnswer = 500 * time.Millisecond
	slowFactor = 10
	// paceTrials must all be slow, since a scheduler's start or a busy machine can delay one answer.
	paceTrials = 3
)

// judgePace times a pod alone, after an answer that took long.
func (p *play) judgePace(ctx context.Context, one *pod) error {
	if at, shown := one.at, one.shown; at != nil {
		p.world.takeOut(one)
		defer p.world.put(one, at, shown)
	}
	own, err := p.fastest(ctx, p.player, one, slowAnswer)
	if err != nil || own <= slowAnswer {
		return err
	}
	baseline, err := p.fastest(ctx, p.referee, one, own/slowFactor)
	if err == nil && baseline <= own/slowFactor {
		p.find(one, report.TooSlow, fmt.Sprintf("the scheduler takes %s for one pod, and the baseline %s", own.Round(100*time.Millisecond), baseline.Round(time.Millisecond)))
	}
	p.paced = true
	return err
}

// fastest stops at the first answer that is quick enough.
func (p *play) fastest(ctx context.Context, to *player, one *pod, enough time.Duration) (least time.Duration, err error) {
	for trial := 0; err == nil && trial < paceTrials && (trial == 0 || least > enough); trial++ {
		start := time.Now()
		_, err = p.ask(ctx, to, []question{{pod: one}}, dry)
		if took := time.Since(start); trial == 0 || took < least {
			least = took
		}
	}
	return least, err
}
