package simulation

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

const (
	// leastSample is the fewest nodes from which a forecast is estimated.
	leastSample = 60
	// stepsPerPod is the time of a pod's restart, in answers of a scheduler: a pod is also deleted, and the scheduler catches up.
	stepsPerPod = 1.5
	// slack is kept in hand for what follows the restarts, and for a machine that gets busier.
	slack = 1.3
)

// errThinned ends a run that would not finish in time. The next has a smaller sample.
var errThinned = errors.New("the sample is too large for the time")

// planForecasts thins the cluster out if all forecasts would not fit the time.
func (r *rehearsal) planForecasts(ctx context.Context) *forecaster {
	f := &forecaster{rehearsal: r, every: 1}
	deadline, limited := ctx.Deadline()
	if !limited || r.Scenario != report.Restart {
		return f
	}
	pods, forecasts := 0, len(r.candidates)+1
	for _, w := range r.Workloads {
		if w.Kind != cluster.DaemonSet {
			pods += len(w.Pods)
		}
	}
	if r.ForOperator {
		forecasts = 1
	}
	f.runsLeft = forecasts * r.Runs
	whole := time.Duration(float64(pods*f.runsLeft) * stepsPerPod * float64(r.pace.median()))
	f.every = max(1, min(int(whole/max(time.Until(deadline), time.Millisecond))+1, len(r.Nodes)/leastSample))
	return f
}

// pacer returns what a run calls after each workload. The plan rests on a few answers, which the run's own pace corrects.
func (f *forecaster) pacer(ctx context.Context, nodes int) func(done, all int) error {
	deadline, limited := ctx.Deadline()
	var start time.Time
	var first int
	return func(done, all int) error {
		switch {
		case !limited || f.runsLeft <= 0:
		case start.IsZero(): // The first answer has waited for the scheduler to catch up.
			start, first = time.Now(), done
		default:
			share := deadline.Sub(start) / time.Duration(f.runsLeft)
			if every := min(thinner(f.every, done-first, all-first, time.Since(start), share), nodes/leastSample); every > f.every {
				f.every = every
				return errThinned
			}
		}
		return nil
	}
}

// thinner returns how much to thin a run that has restarted some of its pods, if it is to fit its share of the time.
func thinner(every, done, all int, took, share time.Duration) int {
	// Too early the pace says little, and too late a new start would gain nothing.
	if done == 0 || took < share/10 || took > share/2 {
		return every
	}
	needed := slack * float64(took) * float64(all) / float64(done)
	if needed <= float64(share) {
		return every
	}
	return int(math.Ceil(float64(every) * needed / float64(share-took)))
}

// thinOut keeps a sample of the nodes of each pool and zone, with their pods.
func (f *forecaster) thinOut() {
	nodes := slices.SortedStableFunc(slices.Values(f.Nodes), func(a, b *cluster.Node) int {
		return cmp.Or(cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Zone(), b.Zone()), cmp.Compare(a.Requested["cpu"], b.Requested["cpu"]))
	})
	var others []*cluster.Node
	for i, inGroup := 0, 0; i < len(nodes); i++ {
		if inGroup++; i == 0 || nodes[i].Pool != nodes[i-1].Pool || nodes[i].Zone() != nodes[i-1].Zone() {
			inGroup = 0
		}
		last := i+1 == len(nodes) || nodes[i].Pool != nodes[i+1].Pool || nodes[i].Zone() != nodes[i+1].Zone()
		// The middle one of each stretch stands for it, and no group goes without a node.
		if inGroup%f.every != f.every/2 && (!last || inGroup >= f.every/2) {
			others = append(others, nodes[i])
		}
	}
	f.RemoveNodes(others, f.Delete)
}
