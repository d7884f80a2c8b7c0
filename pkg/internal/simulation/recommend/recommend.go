// Package recommend searches for the scheduler settings that make a cluster cheapest, and for the nodes that it could then
// spare. Arithmetic chooses what to try, and every figure comes from the real scheduler.
package recommend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/price"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/session"
)

// Platform is whose settings are searched.
type Platform string

// The platforms.
const (
	Operator Platform = "operator"
	EKS      Platform = "eks"
	AKS      Platform = "aks"
)

// Survival is the drills that a result must not make worse.
type Survival string

// A drain of each node, or an outage of each zone.
const (
	SurviveNode Survival = "node"
	SurviveZone Survival = "zone"
)

// Options say what is searched, and how.
type Options struct {
	For      Platform
	Scenario report.Scenario
	// Survive may be empty.
	Survive Survival
	Budget  time.Duration
	Prices  price.List
	// Serving is the revision in use of the config Name, and Env what a new one is made in.
	Name    string
	Serving *revisions.Revision
	Env     revisions.Environment
	// Setup returns a new one each time, on the same cluster. Its first scheduler has the given file, and the rest run beside it.
	Setup func(config string) (simulation.Setup, error)
	// Progress, if set, is told what is going on.
	Progress func(doing string)
}

const (
	// A config is worth an edit if it saves this much, with the spare nodes removed or by the nodes that a restart leaves in use.
	leastSaving, leastSavingInUse = 0.02, 0.03
	// checkTrials is the time that the checks of a result take, in trials of one candidate.
	checkTrials, checkRepackTrials = 7, 3
	// podsASecond is a cautious guess at what a trial restarts. Larger clusters are searched on a sample.
	podsASecond, leastTrials = 250, 10
	leastSample              = 60
)

// study is one run of recommend.
type study struct {
	Options
	config *v1alpha1.KubeSchedulerOperatorConfig
	// profile is the one with most pods. Only it is tuned.
	profile string
	space   space
	today   report.Placement
	zoned   bool
	// every nth node takes part in a forecast.
	every    int
	deadline time.Time

	mu     sync.Mutex
	trials []time.Duration
}

// copyOfCluster has schedulers of its own, so that several can be at work at once.
type copyOfCluster struct {
	*simulation.Simulation
	study   *study
	side    session.Side
	session *session.Session
	budgets *cluster.Budgets
	prices  report.Prices
}

func (st *study) open(ctx context.Context, config string) (*copyOfCluster, error) {
	setup, err := st.Setup(config)
	if err != nil {
		return nil, err
	}
	setup.Beside = len(setup.Schedulers) - 1
	s, err := simulation.Start(ctx, setup)
	if err != nil {
		return nil, err
	}
	c := &copyOfCluster{Simulation: s, study: st, side: s.Side(0, cluster.Edit{}), prices: s.Price(st.Prices)}
	c.session = &session.Session{Cluster: s.Cluster, Side: c.side}
	c.budgets, err = s.Budgets()
	if err = cmp.Or(err, s.Use(c.side.Assignments)); err != nil {
		s.Close()
		return nil, err
	}
	return c, nil
}

// Run returns the best that it has found when the budget ends, or sooner if nothing is left to try.
func Run(ctx context.Context, options Options) (*report.Recommendation, error) {
	st := &study{Options: options, deadline: time.Now().Add(options.Budget)}
	timed, cancel := context.WithDeadlineCause(ctx, st.deadline, simulation.ErrOutOfTime)
	defer cancel()
	result, err := st.run(timed)
	if errors.Is(err, simulation.ErrOutOfTime) {
		err = fmt.Errorf("a budget of %s is too short to try even one config on this cluster; allow more with --budget", options.Budget.Round(time.Second))
	}
	return result, cmp.Or(context.Cause(ctx), err)
}

func (st *study) run(ctx context.Context) (*report.Recommendation, error) {
	present, err := st.open(ctx, st.Serving.Config)
	if err != nil {
		return nil, err
	}
	defer present.Close()
	if err := st.survey(present); err != nil {
		return nil, err
	}
	result := &report.Recommendation{
		Caveat: "All figures but today's are forecasts, from the real scheduler on a copy of the cluster. They count what pods request.",
		For:    string(st.For), Scenario: st.Scenario, Prices: present.prices, Today: present.estimate(st.today, nil, nil),
	}

	var baseline, proposed *assessment
	var best *candidate
	var tried []*candidate
	group, groupCtx := errgroup.WithContext(ctx)
	restarted := make(chan tolerated, 1)
	group.Go(func() (err error) {
		baseline, err = present.assessPresent(groupCtx, &result.Today, restarted)
		return err
	})
	group.Go(func() (err error) {
		if best, tried, err = st.search(groupCtx); err != nil || best == nil {
			return err
		}
		select {
		case known := <-restarted:
			proposed, err = st.assess(groupCtx, best, known)
		case <-groupCtx.Done():
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if proposed != nil {
		if err := cmp.Or(st.catchUp(ctx, best.revision.Config, proposed, baseline), st.catchUp(ctx, st.Serving.Config, baseline, proposed)); err != nil {
			return nil, err
		}
	}
	for _, c := range tried {
		result.Candidates = append(result.Candidates, c.trial)
	}
	result.Baseline, result.Recommended = baseline.Estimate, baseline.Estimate
	result.Changed, result.Notes = decide(baseline, proposed)
	if proposed != nil {
		result.Secondary = proposed.secondary
	}
	if result.Changed {
		result.Recommended, result.Settings, result.Descheduler = proposed.Estimate, best.trial.Settings, proposed.descheduler
		result.Candidates[slices.Index(tried, best)].Chosen = true
		result.File, err = st.fileOf(best)
	}
	return result, err
}

// survey looks at the cluster as it is.
func (st *study) survey(c *copyOfCluster) error {
	if gaps := slices.Concat(c.NodeGaps, c.PodGaps); len(gaps) > 0 {
		return fmt.Errorf("the snapshot is incomplete, so any saving would be false. %s", gaps[0])
	}
	spec, err := st.Serving.Spec()
	if err != nil {
		return err
	}
	st.config = &v1alpha1.KubeSchedulerOperatorConfig{Spec: *spec}
	st.config.Name = st.Name
	pods, all, waiting := map[string]int{}, 0, 0
	for _, w := range c.Workloads {
		for _, p := range w.Movable() {
			if !p.ComesWithNode() {
				if pods[p.Profile], all = pods[p.Profile]+1, all+1; p.Node == nil {
					waiting++
				}
			}
		}
	}
	st.profile = slices.MaxFunc(st.Serving.Profiles, func(a, b string) int { return cmp.Compare(pods[a], pods[b]) })
	switch {
	case pods[st.profile] == 0:
		return fmt.Errorf("no pod that could move belongs to a profile of config %s; choose another with --name", st.Name)
	case waiting == all && st.Scenario == report.Restart:
		return errors.New("no pod has a node yet; use --scenario repack for a snapshot of pending pods")
	}
	st.space, st.today, st.zoned = spaceOf(c.Cluster, st.For, st.profile), c.Placement(), len(byZone(c.Nodes)) > 1
	if st.every = 1; st.Scenario == report.Restart {
		st.every = max(1, min(int(float64(all)*leastTrials/podsASecond/st.Budget.Seconds())+1, len(c.Nodes)/leastSample))
	}
	return nil
}

func (st *study) progress(format string, args ...any) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.Progress != nil {
		st.Progress(fmt.Sprintf(format, args...))
	}
}

func (st *study) noteTrial(took time.Duration) {
	st.mu.Lock()
	st.trials = append(st.trials, took)
	tried := len(st.trials)
	st.mu.Unlock()
	st.progress("Tried %d configs, with %s left", tried, time.Until(st.deadline).Round(time.Second))
}

// trialTime is that of a restart of the whole cluster.
func (st *study) trialTime() time.Duration {
	st.mu.Lock()
	defer st.mu.Unlock()
	if len(st.trials) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(st.trials))[len(st.trials)/2] * time.Duration(st.every)
}

// mayTry says whether one more candidate leaves time for the checks. The search always has a tenth of the budget.
func (st *study) mayTry() bool {
	trials := time.Duration(checkTrials)
	if st.Scenario == report.Repack {
		trials = checkRepackTrials
	}
	return time.Until(st.deadline) > min(trials*st.trialTime(), st.Budget*9/10)
}

// decide says whether the proposed config is worth an edit, and why not.
func decide(baseline, proposed *assessment) (changed bool, notes []string) {
	for _, a := range []*assessment{baseline, proposed} {
		if a != nil && a.unconfirmed && len(notes) == 0 {
			notes = append(notes, "Time ran out before the removal of nodes was confirmed, so none is counted as removable. A longer --budget allows that.")
		}
	}
	saves := func(from, to, share float64) bool { return to <= from*(1-share) }
	switch {
	case proposed == nil:
		return false, append(notes, "Time ran out before another config could be checked. A longer --budget allows that.")
	case proposed.harms:
		return false, append(notes, "The cheapest config that was found would cost a workload a pod or its redundancy, so it is not recommended.")
	case baseline.unconfirmed || proposed.unconfirmed:
		return saves(baseline.InUse.Min, proposed.InUse.Max, leastSavingInUse), notes
	case saves(baseline.MonthlyCost, proposed.MonthlyCost, leastSaving):
		return true, notes
	case proposed.MonthlyCost > baseline.MonthlyCost*(1+leastSaving):
		return false, notes
	default:
		return baseline.harms || saves(baseline.InUse.Min, proposed.InUse.Max, leastSavingInUse), notes
	}
}
