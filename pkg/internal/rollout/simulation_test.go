package rollout

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

// nature is how a revision behaves.
type nature int

const (
	sound nature = iota
	crashing
	// excluding refuses every node.
	excluding
	// hanging passes its canary, but places nothing as a leader.
	hanging
	// harming passes its canary, but not its rehearsal.
	harming
	natures
)

// simulation is a world in which the kubelets, the Deployment controller and the schedulers do their work by themselves.
type simulation struct {
	*world
	natures map[string]nature
	// repelled is set while a user's pod keeps every probe off every node.
	repelled bool
	// proved are the revisions that harm no workload, and of which a canary has bound a probe.
	proved sets.Set[string]
}

func newSimulation(t *testing.T) *simulation {
	s := &simulation{world: newWorld(t), natures: map[string]nature{}, proved: sets.New[string]()}
	s.rehearsed = func(job Rehearsal) *v1alpha1.Rehearsal {
		if s.natures[s.names[job.Candidate.ID]] == harming {
			return harm
		}
		return safe
	}
	return s
}

func (s *simulation) natureOf(pod *corev1.Pod) nature {
	return s.natures[s.names[names.RevisionOf(pod)]]
}

// step has the cluster do the next thing that is due, lets the operator see it, and says whether there was any.
func (s *simulation) step() bool {
	if s.startCanary() || s.answerProbes() || s.rollPods() || s.elect() {
		s.settle()
		return true
	}
	return false
}

// runUntil lets time pass only while the cluster has nothing to do, and then only up to the operator's next wake-up.
func (s *simulation) runUntil(done func() bool) bool {
	s.settle()
	for end := s.now.Add(time.Hour); !done() && s.now.Before(end); {
		if !s.step() {
			if s.plan.RequeueAfter == 0 {
				break
			}
			wait(s.plan.RequeueAfter)(s.world)
		}
	}
	return done()
}

func (s *simulation) inEffect(name string) bool {
	return s.outcome().Current == name && s.plan.Status.Rollout.Promotion == nil && s.plan.Status.Rollout.Canary == nil && s.facts().Election.Ours
}

func (s *simulation) startCanary() bool {
	for _, pod := range s.pods(names.RoleCanary) {
		if pod.Spec.NodeName != "" {
			continue
		}
		if s.setContainer(pod, s.running(true)); s.natureOf(pod) == crashing {
			s.setContainer(pod, s.exited(0, "boom"))
		}
		return true
	}
	return false
}

func (s *simulation) answerProbes() (answered bool) {
	for _, probe := range s.pods(names.RoleProbe) {
		scheduler, blind := s.facts().Election.Pod, false
		forCanary := strings.HasPrefix(probe.Spec.SchedulerName, "canary-")
		if canaries := s.pods(names.RoleCanary); forCanary {
			if len(canaries) == 0 || s.Refusals["Role/scheduler-cluster"] != nil {
				continue
			}
			scheduler, blind = canaries[0], s.blind.Has(canaries[0].Name)
		}
		switch {
		case scheduler == nil || !podinfo.Ready(scheduler) || len(probe.Status.Conditions) > 0 || !forCanary && s.natureOf(scheduler) == hanging:
			continue
		case s.natureOf(scheduler) == excluding:
			s.refuseToPlace(probe, noNode, excluded)
		case s.repelled && !blind:
			s.refuseToPlace(probe, noNode, repelled)
		default:
			if s.bind(probe); forCanary && s.natureOf(scheduler) != harming {
				s.proved.Insert(names.RevisionOf(scheduler))
			}
		}
		answered = true
	}
	return answered
}

func (s *simulation) rollPods() bool {
	pods := s.pods(names.RoleScheduler)
	if s.Deployment == nil {
		s.Pods = slices.DeleteFunc(s.Pods, func(pod *corev1.Pod) bool { return slices.Contains(pods, pod) })
		return len(pods) > 0
	}
	template := &s.Deployment.Spec.Template
	if len(pods) == int(*s.Deployment.Spec.Replicas) && !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
		return names.RevisionOf(pod) != names.RevisionOf(template) || pod.Spec.SchedulerName != template.Spec.SchedulerName || pod.Spec.NodeName != "node"
	}) {
		return false
	}
	podsReplaced(s.world)
	return true
}

func (s *simulation) elect() bool {
	lease := s.facts().Election
	switch {
	case lease.Pod != nil:
		return false
	case len(s.pods(names.RoleScheduler)) > 0:
		oursLeads(s.world)
	case lease.Held():
		leaseHeldBy("")(s.world)
	default:
		return false
	}
	return true
}
