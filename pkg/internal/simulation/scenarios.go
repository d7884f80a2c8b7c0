package simulation

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

const (
	// batchSize bounds how many decoded pods are in flight.
	batchSize = 500
	// afterFinding is how long a run that only wants a verdict goes on, to name more of the harm.
	afterFinding = 3 * time.Second
)

var errOutOfTime = errors.New("out of time")

// play is one run of one scheduler through a scenario.
type play struct {
	*session
	player *player
	// referee is the baseline, or nil while that plays itself.
	referee *player
	options Options
	run     int

	tally     tally
	placement report.Placement
	// proved are the reasons for refusals that have outlasted a long pause.
	proved sets.Set[string]
	// paced is true once a slow answer has been compared with the baseline's.
	paced bool
	// found, if set, is called for each finding.
	found func()
}

func (p *play) perform(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit, deadline := time.AfterFunc(p.options.Limit, func() { cancel(errOutOfTime) }), time.Now().Add(p.options.Limit)
	defer limit.Stop()
	if p.options.VerdictOnly {
		p.found = func() {
			limit.Reset(min(afterFinding, time.Until(deadline)))
			p.found = nil
		}
	}

	p.proved, p.tally = sets.New[string](), newTally()
	// A scheduler that fills its caches after the reset needs no time to follow it.
	if p.world.reset(p.options.Scenario, p.profiles()); p.player.client != nil {
		p.pause(ctx, shortPause)
	}
	p.player.start()
	cast, spares := p.cast()
	err := p.placeAll(ctx, cast)
	if p.placement = p.world.placement(); err == nil {
		err = p.scaleUp(ctx, spares)
	}
	if errors.Is(err, errOutOfTime) {
		p.tally.outOfTime, err = true, nil
	}
	return err
}

// profiles are the player's, and those that it drops and nobody else provides.
func (p *play) profiles() []string {
	profiles := slices.Clone(p.player.Profiles)
	if p.referee != nil {
		for _, profile := range p.referee.Profiles {
			if !slices.Contains(p.elsewhere, profile) {
				profiles = append(profiles, profile)
			}
		}
	}
	return profiles
}

// cast returns the pods to offer, by workload, and a spare of each. Those that a what-if has left without a node come
// first. Then comes one workload with each set of constraints, so that a run that is cut short has met every kind.
func (p *play) cast() (cast [][]*pod, spares []*pod) {
	profiles, met := p.profiles(), sets.New[string]()
	var daemons, displaced, firsts, repeats [][]*pod
	for _, load := range p.world.workloads {
		var pods, homeless []*pod
		for _, one := range load.pods {
			switch {
			case !p.enlist(one, profiles):
			case one.displaced:
				homeless = append(homeless, one)
			default:
				pods = append(pods, one)
			}
		}
		if spare := load.spare; spare != nil && p.options.Scenario == report.Restart && p.referee != nil && slices.Contains(profiles, spare.profile) {
			if len(load.pods) == 0 && p.enlist(spare, profiles) || (len(pods)+len(homeless) > 0 || spare.gated) && spare.obstacle == "" {
				spares = append(spares, spare)
			}
		}
		if load.kind == daemon {
			daemons = append(daemons, homeless)
		} else {
			displaced = append(displaced, homeless)
		}
		// A pod that is pending today must not take the room that a running one has freed.
		slices.SortStableFunc(pods, func(a, b *pod) int { return compareTruth(a.home == nil, b.home == nil) })
		if met.Has(load.constraints) {
			repeats = append(repeats, pods)
		} else if len(pods) > 0 {
			met.Insert(load.constraints)
			firsts = append(firsts, pods)
		}
	}
	return slices.Concat(daemons, displaced, firsts, repeats), spares
}

// enlist counts a pod, and says whether it is to be offered.
func (p *play) enlist(one *pod, profiles []string) bool {
	served := slices.Contains(profiles, one.profile)
	takesPart := served && moves(p.options.Scenario, one)
	if !takesPart && !one.displaced {
		p.tally.stay(one, served)
		return false
	}
	switch p.tally.expect(one); {
	case !takesPart:
		p.tally.cannotCover(one, "it needs a node, but not from this scheduler")
	case one.obstacle != "" && !p.abandons(one):
		p.tally.cannotCover(one, one.obstacle)
	default:
		return true
	}
	return false
}

// abandons says whether a pod has a node today, and the player drops its profile. It takes no scheduler to judge that.
func (p *play) abandons(one *pod) bool {
	return one.home != nil && !p.player.serves(one.profile) && p.referee.serves(one.profile)
}

func (p *play) placeAll(ctx context.Context, cast [][]*pod) error {
	if p.options.Scenario == report.Pending {
		return p.offerPending(ctx, cast)
	}
	if p.options.Scenario == report.Repack {
		all := slices.Concat(cast...)
		slices.SortStableFunc(all, func(a, b *pod) int {
			return cmp.Or(compareTruth(a.workload.kind != daemon, b.workload.kind != daemon), cmp.Compare(b.priority, a.priority), cmp.Compare(a.created, b.created))
		})
		cast = [][]*pod{all}
	}
	for _, pods := range cast {
		for _, one := range pods {
			p.world.takeOut(one)
		}
		for batch := range slices.Chunk(pods, batchSize) {
			start := time.Now()
			err := p.place(ctx, batch, keep)
			if err == nil && !p.paced && time.Since(start) > slowAnswer*time.Duration(len(batch)) && p.referee.serves(batch[0].profile) && p.player.serves(batch[0].profile) {
				err = p.judgePace(ctx, batch[0])
			}
			if err != nil {
				p.leaveUnanswered(pods)
				return err
			}
			p.progress()
		}
	}
	return nil
}

// offerPending asks about the newest few pods of each workload, so that a long queue hides no other workload.
func (p *play) offerPending(ctx context.Context, cast [][]*pod) error {
	const perWorkload = 10
	var sample []*pod
	for _, pods := range cast {
		slices.SortStableFunc(pods, func(a, b *pod) int { return cmp.Compare(b.created, a.created) })
		sample = append(sample, pods[:min(len(pods), perWorkload)]...)
	}
	for batch := range slices.Chunk(sample, batchSize) {
		if err := p.place(ctx, batch, dry); err != nil {
			return err
		}
	}
	return nil
}

// leaveUnanswered puts back what a restart that is cut short has taken out.
func (p *play) leaveUnanswered(pods []*pod) {
	for _, one := range pods {
		if one.at == nil && one.refusal == "" && one.home != nil && p.options.Scenario == report.Restart {
			p.world.put(one, one.home, one.original)
		}
	}
}

// scaleUp offers one more pod of each workload, and keeps none.
func (p *play) scaleUp(ctx context.Context, spares []*pod) error {
	spares = slices.DeleteFunc(spares, func(spare *pod) bool { return p.tally.concerns(spare.workload) })
	for batch := range slices.Chunk(spares, batchSize) {
		if err := p.place(ctx, batch, dry); err != nil {
			return err
		}
		p.progress()
	}
	return nil
}

func (p *play) progress() {
	if p.options.Progress != nil {
		p.options.Progress(Progress{Label: p.player.Label, Run: p.run, Done: p.tally.answered, Pods: p.tally.pods})
	}
}

// compareTruth puts false first.
func compareTruth(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	default:
		return 1
	}
}
