package simulation

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scheduler"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/session"
)

// operatorsForecast bounds each of the operator's forecasts. Nothing waits for them, but their pod holds its memory.
const operatorsForecast = time.Minute

// forecastForOperator hands the verdict over first. It restarts the workloads under the baseline only to see whether the
// edit is why some would share a node or a zone.
func (r *rehearsal) forecastForOperator(ctx context.Context, result *report.Report) {
	if r.Decided != nil {
		r.Decided(result)
	}
	under := func(side session.Side) report.Forecast {
		ctx, cancel := context.WithTimeoutCause(ctx, operatorsForecast, ErrOutOfTime)
		defer cancel()
		forecast, _ := r.planForecasts(ctx).make(ctx, side, nil) // One that fails is unfinished, and changes no verdict.
		return forecast
	}
	candidate := &result.Candidates[0]
	coverage := candidate.Coverage
	candidate.Forecast = under(r.candidates[0])
	candidate.Coverage = coverage
	if len(candidate.Placement.OnOneNode)+len(candidate.Placement.InOneZone) > 0 {
		result.Baseline = under(r.baseline)
	}
}

// asDefault has a scheduler's default profile answer for other profiles. The default preset of a secondary has no
// default-scheduler, and any of its profiles stands for that.
type asDefault struct {
	scheduler.Scheduler
	profiles []string
}

func (a asDefault) profile() string {
	if own := a.Scheduler.Describe(); !own.Serves(corev1.DefaultSchedulerName) {
		return own.Profiles[0]
	}
	return corev1.DefaultSchedulerName
}

func (a asDefault) Describe() scheduler.Description {
	description := a.Scheduler.Describe()
	filtering := description.Filtering[a.profile()]
	description.Profiles, description.Filtering = a.profiles, map[string]schedconfig.Filtering{}
	for _, profile := range a.profiles {
		description.Filtering[profile] = filtering
	}
	return description
}

func (a asDefault) Ask(ctx context.Context, questions ...scheduler.Question) ([]scheduler.Answer, error) {
	questions = slices.Clone(questions)
	for i := range questions {
		pod := *questions[i].Pod
		pod.Spec.SchedulerName, questions[i].Pod = a.profile(), &pod
	}
	return a.Scheduler.Ask(ctx, questions...)
}
