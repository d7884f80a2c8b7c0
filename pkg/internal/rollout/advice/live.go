package advice

import (
	"fmt"
	"strings"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/version"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/history"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/liveness"
)

// AssessLive is Assess, held against who really runs.
func AssessLive(config *v1alpha1.KubeSchedulerOperatorConfig, stored history.Specs, live liveness.Report) Assessment {
	result, outage := assess(config, stored, caveat(live)), Outage(config, live)
	ended := result.Standing == Succeeded || result.Standing == Refused
	switch {
	case ended && live.Undecided():
		return Assessment{Unconfirmed, "The leases keep changing, so it is not certain what runs: try again with " + Command(config, "status --wait") + "."}
	case outage != "" && result.Standing == Succeeded:
		return Assessment{Unconfirmed, outage}
	case outage != "" && result.Standing == Underway:
		return Assessment{Underway, outage}
	case outage != "":
		return Assessment{result.Standing, outage + " " + result.Advice}
	case result.Standing == Succeeded && live.Interrupted():
		return Assessment{Unconfirmed, "A lease could not be read, so it is not certain what runs: try again with " + Command(config, "status --wait") + "."}
	case result.Standing == Succeeded && live.Scheduler.State == liveness.Foreign && isActive(config):
		return Assessment{Succeeded, noEffectYet(config, live.Scheduler.Host)}
	default:
		return result
	}
}

// caveat is a clause on why a revision that is in effect by its status may not be, or may not stay so.
func caveat(live liveness.Report) string {
	switch {
	case live.Scheduler.State == liveness.Unknown:
		return "if its scheduler still runs, which could not be checked"
	case len(live.StockNodes) > 0:
		return "but only until the stock scheduler takes the lease"
	case live.Operator.State != liveness.Renewed || live.StockErr != nil:
		return "but not everything could be checked"
	default:
		return ""
	}
}

// Outage says who has stopped, what follows from that and what to do. It is empty if nobody is known to have.
func Outage(config *v1alpha1.KubeSchedulerOperatorConfig, live liveness.Report) string {
	var sentences, looks []string
	add := func(namespace, sentence string) {
		if sentence != "" {
			sentences, looks = append(sentences, sentence), append(looks, "'kubectl get pods -o wide -n "+namespace+"'")
		}
	}
	add(names.Namespace, map[liveness.State]string{
		liveness.Down:   "No scheduler holds this config's lease, so new pods stay Pending.",
		liveness.Silent: "The leading scheduler is not renewing its lease, and may be down; a follower can take over only when the lease runs out.",
	}[live.Scheduler.State])
	add(names.OperatorNamespace, map[liveness.State]string{
		liveness.Down:   "No operator is running, so edits have no effect, and the status of config " + config.Name + " may be out of date.",
		liveness.Silent: "The operator is not renewing its lease, and may be down, so the status of config " + config.Name + " may be out of date.",
	}[live.Operator.State])
	if len(sentences) == 0 {
		return ""
	}
	return fmt.Sprintf("%s Look at %s, and if pods there are Pending, run '%s rescue'.", strings.Join(sentences, " "), strings.Join(looks, " and "), version.Program())
}

// LiveWarnings say what could not be checked, and what the stock scheduler does to the config.
func LiveWarnings(live liveness.Report) (warnings []string) {
	if live.Scheduler.State == liveness.Unknown {
		warnings = append(warnings, fmt.Sprintf("could not tell whether the scheduler runs: %v", live.Scheduler.Err))
	}
	switch live.Operator.State {
	case liveness.Unknown:
		warnings = append(warnings, fmt.Sprintf("could not tell whether the operator runs: %v", live.Operator.Err))
	case liveness.Leaseless:
		warnings = append(warnings, "could not tell whether the operator runs: it takes no lease, as with --leader-elect=false, or is not deployed")
	}
	switch {
	case live.Scheduler.State == liveness.Foreign:
		warnings = append(warnings, fmt.Sprintf("this config's settings do not apply, because the scheduler on %s holds the lease%s", live.Scheduler.Host, stockRemedy(live)))
	case len(live.StockNodes) > 0:
		warnings = append(warnings, "the stock scheduler waits for this config's lease, and can take it at the next rollout or restart; this config's settings then stop applying"+stockRemedy(live))
	case live.StockErr != nil:
		warnings = append(warnings, fmt.Sprintf("could not tell whether the stock scheduler waits for this config's lease: %v", live.StockErr))
	}
	return warnings
}

func stockRemedy(live liveness.Report) string {
	switch {
	case len(live.StockNodes) == 0:
		return ""
	case live.OpenShift:
		return ". OpenShift's own operator keeps that scheduler running, so put settings that must always apply in a secondary config"
	default:
		return ". Unless you are upgrading the cluster or handing back to it, move kube-scheduler.yaml out of /etc/kubernetes/manifests on " + strings.Join(live.StockNodes, ", ")
	}
}
