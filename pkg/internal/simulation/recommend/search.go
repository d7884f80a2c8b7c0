package recommend

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

const (
	// generation is how many candidates share one process.
	generation = 4
	// One run of a candidate must be this much cheaper to count as better, since ties between nodes move a cost as much.
	// A restart starts each workload from where the ties have left the others.
	repackNoise, restartNoise = 0.004, 0.01
	// harmPenalty is what each harmed workload adds to a candidate's cost.
	harmPenalty = 0.02
)

// candidate is some settings on top of the serving config.
type candidate struct {
	settings
	config   *v1alpha1.KubeSchedulerOperatorConfig
	revision *revisions.Revision
	trial    report.Trial
	// squeezed is a guess at the cost with as few nodes as can hold the pods, or 0.
	squeezed float64
}

// score counts first what can be removed now, and then what a restart would leave in use.
func (c *candidate) score() float64 {
	const inUseWeight = 0.25
	return (cmp.Or(c.squeezed, c.trial.MonthlyCost) + inUseWeight*c.trial.MonthlyCost) * (1 + harmPenalty*float64(c.trial.Harmed))
}

// beats prefers the shorter file among equals.
func (c *candidate) beats(other *candidate, scenario report.Scenario) bool {
	noise := restartNoise
	if scenario == report.Repack {
		noise = repackNoise
	}
	return other == nil || c.score() < other.score()*(1-noise) || c.score() <= other.score() && len(c.revision.Config) < len(other.revision.Config)
}

// compile returns nil for settings that this cluster's scheduler would refuse.
func (st *study) compile(sp space, s settings) (*candidate, error) {
	override, err := schedconfig.Tune(st.Serving.Config, st.profile, sp.tuning(s))
	if err != nil {
		return nil, err
	}
	c := &candidate{settings: s, config: st.config.DeepCopy(), trial: report.Trial{Settings: sp.describe(s)}}
	c.config.Spec.KubeSchedulerConfig.Raw = override
	// The override has all that the present preset gave. Only where the platform chooses one must the plain one be named.
	if c.config.Spec.Preset = ""; st.Env.PrimaryPreset != "" {
		c.config.Spec.Preset = v1alpha1.PresetLowNodeUtilization
	}
	if c.revision, _ = revisions.Compile(c.config, st.Env); c.revision == nil {
		return nil, nil
	}
	return c, nil
}

// search climbs from a good guess, one setting at a time. It returns the best so far when no neighbour is left, or when
// the checks of the result need the rest of the time.
func (st *study) search(ctx context.Context) (best *candidate, tried []*candidate, err error) {
	seen := map[settings]bool{}
	for next := []settings{st.space.start()}; len(next) > 0; {
		var candidates []*candidate
		for _, s := range next[:min(len(next), generation)] {
			c, err := st.compile(st.space, s)
			if err != nil {
				return nil, nil, err
			}
			if seen[s] = true; c != nil {
				candidates = append(candidates, c)
			}
		}
		done, err := st.try(ctx, candidates, best != nil)
		for _, c := range done {
			if tried = append(tried, c); c.beats(best, st.Scenario) {
				best = c
			}
		}
		if errors.Is(err, simulation.ErrOutOfTime) {
			err = nil
		}
		if err != nil || len(done) < len(candidates) || best == nil {
			return best, tried, err
		}
		next = slices.DeleteFunc(st.space.neighbours(best.settings), func(s settings) bool { return seen[s] })
	}
	return best, tried, nil
}

// try runs candidates as profiles of one scheduler, and returns those for which there was time.
func (st *study) try(ctx context.Context, candidates []*candidate, optional bool) (done []*candidate, err error) {
	if len(candidates) == 0 || optional && !st.mayTry() {
		return nil, nil
	}
	variants := make([]string, len(candidates))
	for i, c := range candidates {
		variants[i] = c.revision.Config
	}
	name := func(n int) string { return "rehearsal.candidate-" + strconv.Itoa(n) }
	config, err := schedconfig.WithVariants(st.Serving.Config, st.profile, variants, name)
	if err != nil {
		return nil, err
	}
	s, err := st.open(ctx, config)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	for i, c := range candidates {
		if optional && !st.mayTry() {
			break
		}
		start := time.Now()
		s.side.Schedulers[0] = s.Processes[0].Renaming(st.profile, name(i))
		placement, err := simulation.ForecastOnce(ctx, s.Cluster, s.side, st.Scenario, st.every)
		if err == nil && st.Scenario == report.Restart && st.every == 1 {
			c.trial.LeftOver, c.squeezed, err = s.newConsolidation(tolerated{}).squeeze(ctx)
		}
		if err != nil {
			return done, err
		}
		c.trial.MonthlyCost, c.trial.Harmed = placement.MonthlyCost, len(st.harmed(placement))
		st.noteTrial(time.Since(start))
		done = append(done, c)
	}
	return done, nil
}

// harmed returns the workloads that a placement leaves worse off than they are today.
func (st *study) harmed(p report.Placement) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(st.troubled(p), p.LostRedundancy(st.today)))))
}

// troubled returns the workloads that have more pods without a node than today, or that cannot roll although all theirs run.
func (st *study) troubled(p report.Placement) (workloads []string) {
	waiting := map[string]int{}
	for _, note := range st.today.Unplaced {
		waiting[note.Workload] = note.Pods
	}
	for _, note := range p.Unplaced {
		if note.Pods > waiting[note.Workload] || st.Scenario == report.Repack {
			workloads = append(workloads, note.Workload)
		}
	}
	return append(workloads, slices.DeleteFunc(slices.Clone(p.Stalled), func(name string) bool { return waiting[name] > 0 })...)
}
