package simulation

import (
	"fmt"
	"testing"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

func TestARunIsThinnedOnlyIfThatHelpsItFinish(t *testing.T) {
	for name, test := range map[string]struct {
		every, done int
		took        time.Duration
		want        int
	}{
		"it keeps its pace":       {every: 1, done: 200, took: 10 * time.Second, want: 1},
		"it would only just fit":  {every: 1, done: 100, took: 10 * time.Second, want: 2},
		"it is five times slower": {every: 2, done: 20, took: 10 * time.Second, want: 15},
		"it has hardly begun":     {every: 1, done: 1, took: time.Second, want: 1},
		"most of its time is up":  {every: 1, done: 500, took: time.Minute, want: 1},
	} {
		if got := thinner(test.every, test.done, 1000, test.took, 100*time.Second); got != test.want {
			t.Errorf("%s: one node in %d is kept, want one in %d", name, got, test.want)
		}
	}
}

func TestAnEstimateScalesItsSampleUpToTheCluster(t *testing.T) {
	var objects []string
	for i := range 32 {
		name := fmt.Sprintf("n%02d", i)
		objects = append(objects, node(name, 4), workload("StatefulSet", name, "", oneCPU, name))
	}
	fit := load(t, objects...)
	for _, every := range []int{1, 2, 4} {
		f := &forecaster{rehearsal: &rehearsal{Cluster: fit.Cluster, Options: Options{Scenario: report.Restart, Runs: 1}}, every: every}
		got, err := f.make(t.Context(), fit.side(), nil)
		if p := got.Placement; err != nil || got.Estimated != (every > 1) || p.Nodes != 32 || p.NodesUsed != 8 {
			t.Errorf("with one node in %d: %v; estimated: %t, with %d of %d nodes used", every, err, got.Estimated, p.NodesUsed, p.Nodes)
		}
	}
}
