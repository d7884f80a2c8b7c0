package drill

import (
	"cmp"
	"slices"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

// effect is what a trial has seen of one workload.
type effect struct {
	workload string
	kind     cluster.Kind
	weight   report.Weight
	// first is the first pod that it has lost, and pool that of the pod's node.
	first *cluster.Pod
	pool  string
	// Of its replicas, before were ready at the start, fewest at the worst moment, and left once all had settled.
	replicas, before, fewest, left int

	// refusal is why a replacement has no node. returns is true if it has found one at a later step.
	refusal string
	returns bool
	// stuck is why a pod is not replaced, and stays why one is still on its node.
	stuck, stays string
	// blocked is why a pod is not evicted, and bare true if a drain has met it without a controller.
	blocked string
	bare    bool
	// shortOf is a budget that an outage breaks, and shortBy the pods that it lacks.
	shortOf string
	shortBy int
	// unknown is true if one of its pods could not be simulated.
	unknown bool
	// loosened is true once a remedy has changed its budget.
	loosened bool
}

// judge returns the first problem that applies. A damage without a problem fails no drill, and one without a message is none.
func judge(kind report.DrillKind, e effect) report.Damage {
	damage := func(problem report.Problem, remaining int, message string) report.Damage {
		return report.Damage{Workload: e.workload, Problem: problem, Remaining: remaining, Replicas: e.replicas, Message: message, Weight: e.weight}
	}
	// The pods of a Job are no replicas: nobody waits for their answer.
	stops := e.before > 0 && e.fewest == 0 && e.kind != cluster.Job
	single := e.replicas == 1
	switch hindrance := cmp.Or(e.refusal, e.stuck); {
	// That a pod is not ready just now makes its loss for good no better.
	case single && e.fewest == 0 && e.kind != cluster.Job && hindrance != "" && !e.returns:
		return damage(report.Down, 0, "its only replica cannot come back: "+hindrance)
	case stops && !single && kind == report.Outage && hindrance != "":
		return damage(report.Down, 0, "all its ready replicas are on these nodes, and not all can come back: "+hindrance)
	case stops && !single && kind == report.Outage:
		return damage(report.Down, 0, "all its ready replicas are on these nodes")
	case e.shortOf != "" && e.fewest < e.before && (!single || !stops):
		return damage(report.BelowBudget, e.fewest, e.shortOf)
	case e.returns:
		return damage(report.Unschedulable, e.left, "it has no node until a later step of the upgrade: "+e.refusal)
	case e.refusal != "":
		return damage(report.Unschedulable, e.left, e.refusal)
	case e.blocked != "":
		return damage(report.BudgetBlocks, e.left, e.blocked)
	case e.bare:
		return damage(report.NoController, 0, "it has no controller, so a drain refuses it, and --force would lose it")
	case e.stuck != "":
		return damage("", e.left, e.stuck)
	case e.stays != "":
		return damage("", e.left, e.stays)
	case stops && single && !e.unknown:
		return damage("", e.left, "its only replica restarts on another node")
	case stops && !e.unknown:
		return damage("", e.left, "all its replicas are evicted at once, and restart on other nodes")
	default:
		return report.Damage{}
	}
}

// Severity has the problems, worst first.
var Severity = []report.Problem{report.Down, report.BelowBudget, report.Unschedulable, report.BudgetBlocks, report.NoController}

// Worse orders damages, the worst first. Services come before Jobs and pods without a controller, whatever their problem is.
func Worse(a, b report.Damage) int {
	return cmp.Or(
		compareFlags(a.Weight.Passing, b.Weight.Passing), cmp.Compare(slices.Index(Severity, a.Problem), slices.Index(Severity, b.Problem)),
		compareFlags(b.Weight.Stateful, a.Weight.Stateful), cmp.Compare(a.Remaining*b.Replicas, b.Remaining*a.Replicas),
		cmp.Compare(b.Weight.Priority, a.Weight.Priority), cmp.Compare(a.Workload, b.Workload),
	)
}

// compareFlags puts false first.
func compareFlags(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	default:
		return 1
	}
}

var outcomes = []report.DrillVerdict{report.Fails, report.CannotTell, report.Passes}

func worseDrill(a, b report.Drill) int {
	if a.Verdict == report.Fails && b.Verdict == report.Fails {
		return Worse(a.Problems[0], b.Problems[0])
	}
	return cmp.Compare(slices.Index(outcomes, a.Verdict), slices.Index(outcomes, b.Verdict))
}

// damages judges all workloads that the trial has touched.
func (t *trial) damages() (problems, disturbed []report.Damage) {
	problems = []report.Damage{}
	for _, e := range t.effects {
		if damage := judge(t.kind, *e); damage.Problem != "" {
			problems = append(problems, damage)
		} else if damage.Message != "" {
			disturbed = append(disturbed, damage)
		}
	}
	slices.SortFunc(problems, Worse)
	slices.SortFunc(disturbed, Worse)
	return problems, disturbed
}
