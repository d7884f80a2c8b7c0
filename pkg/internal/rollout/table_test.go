package rollout

import (
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

func TestTheManualDrawsTheTable(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	drawn, moves := sets.New[string](), sets.New[string]()
	for _, edge := range regexp.MustCompile(`(?m)^ +(\w+ --> \w+):`).FindAllSubmatch(manual, -1) {
		drawn.Insert(string(edge[1]))
	}
	for _, row := range table {
		for _, from := range row.from {
			for _, to := range row.to {
				if from != to {
					moves.Insert(fmt.Sprintf("%s --> %s", from, to))
				}
			}
		}
	}
	if diff := cmp.Diff(sets.List(moves), sets.List(drawn)); diff != "" {
		t.Errorf("moves (-in the table +in the diagram):\n%s", diff)
	}
}

func TestEveryReasonThatIsShownHasWords(t *testing.T) {
	w := newWorld(t)
	edit("new")(w)
	f := w.facts()
	for reason := nothingToDo + 1; reason < endOfReasons; reason++ {
		if Sentences(Decision{facts: f}).Clause(Finding{Reason: reason}, nil) == "" {
			t.Errorf("reason %d has no words", reason)
		}
	}
}

func TestAStatusOfTheFirstReleaseIsResumedAtEachStep(t *testing.T) {
	data, err := os.ReadFile("testdata/released-statuses.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var stored map[string]configStatus
	if err := yaml.UnmarshalStrict(data, &stored); err != nil {
		t.Fatal(err)
	}
	for at, want := range map[string]string{
		"Verifying": "new", "Comparing": "new", "Verified": "new", "Promoting": "new", "Confirming": "new", "Standby": "new",
		"Scaling": "new", "Postponed": "new", "RollingBack": "old", "Rejected": "old",
	} {
		t.Run(at, func(t *testing.T) {
			s := newSimulation(t)
			edit("old")(s.world)
			edit("new")(s.world)
			status := stored[at]
			s.Config.Status, s.Replicas = status, status.Replicas
			absent(40 * time.Second)(s.world)
			if s.sync(true); status.Rollout.Canary != nil && s.plan.Status.Rollout.Canary != nil && s.plan.Status.Rollout.Canary.ID != status.Rollout.Canary.ID {
				t.Errorf("the canary was started anew")
			}
			if s.names[s.plan.Serving.ID] != s.names[Deployed(&status)] {
				t.Errorf("the Deployment went from %s to %s at once", s.names[Deployed(&status)], s.names[s.plan.Serving.ID])
			}
			if !s.runUntil(func() bool { return s.inEffect(want) && (want == "old" || s.outcome() == inEffect) }) {
				t.Errorf("it ended as %+v, want %s in effect: %s", s.outcome(), want, s.plan.Status.TaskSummary)
			}
			if want == "old" && s.outcome().Degraded == "" {
				t.Error("the rejection was forgotten")
			}
		})
	}
}

// TestTheTableUnderRandomEvents holds three properties: see checkDecision for two, and the end of each run for the third.
func TestTheTableUnderRandomEvents(t *testing.T) {
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, s := rand.New(rand.NewPCG(seed, 0)), newSimulation(t)
			if retune("r0")(s.world); !s.runUntil(func() bool { return s.inEffect("r0") }) {
				t.Fatal("the first revision does not serve")
			}
			s.decided = s.checkDecision
			for i := range 60 {
				s.randomEvent(random, i)
				if random.IntN(5) == 0 {
					s.sync(false)
					absent(time.Duration(random.IntN(60)) * time.Second)(s.world)
				}
				s.settle()
				for range random.IntN(4) {
					s.step()
				}
			}

			// Whatever stands in the way by now, a confirmed revision can be returned to.
			s.Config.Spec.ManagementState = operatorv1alpha1.Managed
			var choices []string
			for _, entry := range s.plan.Status.History {
				if name := s.names[entry.Revision]; entry.Outcome == v1alpha1.OutcomeConfirmed && s.natures[name] == sound {
					choices = append(choices, name)
				}
			}
			target := choices[random.IntN(len(choices))]
			if retune(target)(s.world); !s.runUntil(func() bool { return s.inEffect(target) }) {
				t.Errorf("there is no way back to %s: %+v: %s", target, s.outcome(), s.plan.Status.TaskSummary)
			}
		})
	}
}

func (s *simulation) randomEvent(random *rand.Rand, n int) {
	w, canaries, schedulers := s.world, s.pods(names.RoleCanary), s.pods(names.RoleScheduler)
	switch draw := random.IntN(24); {
	case draw < 5:
		name := fmt.Sprint("r", n+1)
		s.natures[name] = nature(random.IntN(int(natures)))
		retune(name)(w)
	case draw < 7:
		retune(fmt.Sprint("r", random.IntN(n+1)))(w)
	case draw < 12:
		wait(time.Duration(random.IntN(50)) * time.Second)(w)
	case draw < 15:
		[]change{admitAll, admitAll, admitAll, denyProbes, denyCanaries, redirectProbes}[random.IntN(6)](w)
	case draw == 15:
		typo(w)
	case draw == 16:
		s.repelled = !s.repelled
	case draw == 17 && len(w.Refusals) == 0:
		refuseRole(w)
	case draw == 17:
		clear(w.Refusals)
	case draw == 18:
		wipe(w)
	case draw == 19:
		w.Replicas = 1 + random.Int32N(3)
	case draw == 20:
		w.Config.Spec.ManagementState = []operatorv1alpha1.ManagementState{operatorv1alpha1.Unmanaged, "", ""}[random.IntN(3)]
	case draw == 21 && len(canaries) > 0:
		[]change{evict, func(*world) { kubeletRefuses(canaries[0]) }}[random.IntN(2)](w)
	case draw == 23:
		podWaits(w)
	case draw == 22 && len(schedulers) > 0:
		w.losesNode(schedulers[random.IntN(len(schedulers))])
	}
}

// checkDecision holds that no unproved revision is promoted, and that no open work is left without a wake-up or a named event.
// It also holds the table to its word, and the gates to changing nothing.
func (s *simulation) checkDecision(seen Seen, plan Plan) {
	t := s.t
	if id := Deployed(&plan.Status); !s.proved.Has(id) {
		t.Fatalf("revision %q (%s) is deployed, though it is not proved: %+v", id, s.names[id], plan.Status.Rollout.Promotion)
	}
	d := advance(seen, s.now, Sentences)
	if d.Mode != Managed {
		return
	}
	for _, verdict := range []Verdict{d.Edit, d.Serving, d.stranding, d.sent, d.takeover} {
		if verdict.Outcome != Pending || verdict.awaits == "" && !verdict.WakeAt.After(s.now) {
			t.Fatalf("the table stopped at %+v: %s", verdict, plan.Status.TaskSummary)
		}
		if verdict.WakeAt.After(s.now) && (plan.RequeueAfter == 0 || s.now.Add(plan.RequeueAfter).After(verdict.WakeAt)) {
			t.Fatalf("the plan sleeps for %s, past the deadline of %+v", plan.RequeueAfter, verdict)
		}
	}
	if seen.Config.Status.State == "" {
		return
	}
	for _, at := range []func(facts) step{facts.editStep, facts.servingStep, facts.watchStep} {
		st := state{s.facts(), Sentences}
		from := at(st.facts)
		verdict := gates[from](st.facts)
		if !reflect.DeepEqual(st.Status, &seen.Config.Status) {
			t.Fatalf("a gate of step %s has changed the status", from)
		}
		if row := rowFor(from, verdict); row != nil {
			row.do(st, verdict)
			if row.to == nil && at(st.facts) != from || row.to != nil && !slices.Contains(row.to, st.editStep()) && !slices.Contains(row.to, st.servingStep()) && !slices.Contains(row.to, st.watchStep()) {
				t.Fatalf("%s at %s led to %s and %s, but the table says %v", verdict.Outcome, from, st.editStep(), st.servingStep(), row.to)
			}
		}
	}
}
