package status

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/connect"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/exit"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/advice"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/history"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/liveness"
)

// patience is how long a working operator may take to see an edit, or to get past a failed write. A forecast is
// waited for as long.
const patience = 10 * time.Second

// follow prints the steps of a config's latest edit until it has ended, and returns the config as last seen.
func follow(ctx context.Context, clients *connect.Clients, poller *poller, config *v1alpha1.KubeSchedulerOperatorConfig, timeout time.Duration, w io.Writer) (*v1alpha1.KubeSchedulerOperatorConfig, error) {
	waiting, cancel := watchtools.ContextWithOptionalTimeout(ctx, timeout)
	defer cancel()
	events := watchConfig(clients, config.Name)
	defer events.Stop()
	ticker := time.NewTicker(lookInterval)
	defer ticker.Stop()

	story := narrator{w: w, started: time.Now()}
	for {
		live := poller.look(ctx, config)
		if ctx.Err() != nil {
			return config, errors.New("interrupted; the operator carries on")
		}
		story.observe(config, live, time.Now())
		if ended, err := story.tell(config, assess(ctx, clients, config, live), time.Now()); ended {
			return config, err
		}
		if story.timedOut {
			printer.Line(w, "%s", timeIsUp(config, live, timeout))
			return config, exit.ErrReported
		}
		select {
		case <-ticker.C:
		case event := <-events.ResultChan():
			if event.Type == watch.Deleted {
				return config, fmt.Errorf("config %s was deleted", config.Name)
			}
			// A lagging API server may start the watch from before the edit.
			if seen, ok := event.Object.(*v1alpha1.KubeSchedulerOperatorConfig); ok && (seen.UID != config.UID || seen.Generation >= config.Generation) {
				config = seen
			}
		case <-waiting.Done():
			// A short timeout must not fail an edit that has ended, only because no renewal fell into it.
			_, _ = poller.settle(ctx, config) // Its error is ctx's, which the next round reports.
			story.timedOut = true
		}
	}
}

func timeIsUp(config *v1alpha1.KubeSchedulerOperatorConfig, live liveness.Report, timeout time.Duration) string {
	if outage := advice.Outage(config, live); outage != "" {
		return fmt.Sprintf("The wait has run out after %s. %s", timeout, outage)
	}
	return fmt.Sprintf("The edit has not ended after %s: wait again with %s, and if nothing moves, %s.", timeout, advice.Command(config, "status --wait"), advice.CheckOperator)
}

// watchConfig returns a watch that outlives restarts of the API server.
func watchConfig(clients *connect.Clients, name string) watch.Interface {
	byName := fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()
	_, _, events, _ := watchtools.NewIndexerInformerWatcher(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.FieldSelector = byName
			return clients.Configs.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = byName
			return clients.Configs.Watch(ctx, options)
		},
	}, &v1alpha1.KubeSchedulerOperatorConfig{})
	return events
}

// narrator prints what is new in each status that it is given.
type narrator struct {
	w       io.Writer
	started time.Time

	lastStep, lastRehearsal string
	lastLive                []string
	// These are zero while the config is not so.
	staleSince, blockedSince, forecastingSince time.Time
	// timedOut is true once a forecast may not be waited for.
	timedOut bool
}

// observe prints each line about who runs when it becomes true, so that a warning comes before the rollout that it is about.
func (n *narrator) observe(config *v1alpha1.KubeSchedulerOperatorConfig, live liveness.Report, now time.Time) {
	lines := liveLines(config, live)
	for _, line := range lines {
		if !slices.Contains(n.lastLive, line) {
			n.print(now, line)
		}
	}
	n.lastLive = lines
}

func (n *narrator) tell(config *v1alpha1.KubeSchedulerOperatorConfig, result advice.Assessment, now time.Time) (ended bool, err error) {
	status := &config.Status
	degraded := rollout.Condition(status, v1alpha1.ConditionDegraded).Message
	staleFor, blockedFor := lasted(&n.staleSince, history.Stale(config), now), lasted(&n.blockedSince, result.Standing == advice.Blocked, now)
	forecasting := result.Standing == advice.Succeeded && advice.Forecasting(config)
	forecastingFor := lasted(&n.forecastingSince, forecasting, now)
	n.rehearsal(now, config)

	switch {
	case result.Standing == advice.Blocked:
		if n.step(now, degraded); blockedFor < patience {
			return false, nil
		}
	case history.Stale(config):
		if staleFor >= patience {
			n.step(now, "The operator has not taken up the edit, and may be down: "+advice.CheckOperator+".")
		}
		return false, nil
	case result.Standing == advice.Unconfirmed:
		return false, nil
	case result.Standing == advice.Underway:
		n.step(now, currentStep(config, result))
		return false, nil
	case result.Standing == advice.Refused:
		n.step(now, degraded)
	default:
		if n.step(now, rollout.Condition(status, v1alpha1.ConditionProgressing).Message); forecasting && forecastingFor < patience && !n.timedOut {
			return false, nil
		}
	}

	if !history.Stale(config) {
		for _, warning := range advice.Warnings(config) {
			printer.Line(n.w, "warning: %s", warning)
		}
	}
	for _, line := range closingLines(config, result) {
		printer.Line(n.w, "%s", line)
	}
	if result.Standing != advice.Succeeded {
		return true, exit.ErrReported
	}
	return true, nil
}

// rehearsal prints each result once. The steps have the progress before it, and a rejection has its own words.
func (n *narrator) rehearsal(now time.Time, config *v1alpha1.KubeSchedulerOperatorConfig) {
	message := advice.Rehearsal(config)
	if message != n.lastRehearsal && history.Rehearsal(config) != nil && advice.Assess(config, nil).Standing != advice.Refused {
		n.print(now, message)
	}
	n.lastRehearsal = message
}

func (n *narrator) step(now time.Time, message string) {
	if message != n.lastStep {
		n.lastStep = message
		n.print(now, message)
	}
}

func (n *narrator) print(now time.Time, message string) {
	elapsed := fmt.Sprintf("%.0fs", now.Sub(n.started).Seconds())
	for line := range strings.SplitSeq(message, "\n") {
		printer.Line(n.w, "%4s  %s", elapsed, line)
		elapsed = ""
	}
}

func currentStep(config *v1alpha1.KubeSchedulerOperatorConfig, result advice.Assessment) string {
	status := &config.Status
	progressing := rollout.Condition(status, v1alpha1.ConditionProgressing).Message
	switch rejection := history.Rejection(config); {
	case !rollout.IsTrue(status, v1alpha1.ConditionProgressing) && history.StoppedByRehearsal(config):
		return result.Advice // It waits for an approval to be seen, or for another config.
	case !rollout.IsTrue(status, v1alpha1.ConditionProgressing):
		return "Waiting for a ready pod to hold the lease."
	case rejection != nil && status.Rollout.Canary != nil:
		return fmt.Sprintf("%s This is try %d.", progressing, rejection.Attempts+1)
	default:
		return progressing
	}
}

// lasted returns for how long something has held without a break, keeping its start in since.
func lasted(since *time.Time, holds bool, now time.Time) time.Duration {
	if !holds {
		*since = time.Time{}
		return 0
	}
	if since.IsZero() {
		*since = now
	}
	return now.Sub(*since)
}
