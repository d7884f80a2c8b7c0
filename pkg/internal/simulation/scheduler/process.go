package scheduler

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// maxRepeats bounds how often a pod is offered again because one of the scheduler's caches of volumes was behind.
const maxRepeats = 20

// Process is a real kube-scheduler.
type Process struct {
	description Description
	store       *apiserver.Store
	client      *apiserver.Client
	controllers Controllers
	fence       fence
	admitted    bool
	// victims are the pods that the scheduler has asked to delete.
	victims []types.NamespacedName

	// run is nil once the process has been launched, or if somebody else does that.
	run    func()
	cancel context.CancelFunc
	// exited is nil until the process has been launched, and is closed after exit has been set.
	exited chan struct{}
	exit   error
}

// NewProcess starts nothing. launch, unless it is nil because the process runs already, runs it until its context ends.
func NewProcess(ctx context.Context, description Description, store *apiserver.Store, client *apiserver.Client, launch func(context.Context) error) *Process {
	p := &Process{description: description, store: store, client: client}
	if ctx, p.cancel = context.WithCancel(ctx); launch != nil {
		p.run = func() {
			p.exit = launch(ctx)
			close(p.exited)
		}
	}
	return p
}

// Describe implements Scheduler.
func (p *Process) Describe() Description { return p.description }

// Launch starts the process, which waits for Admit before it fills its caches.
func (p *Process) Launch() {
	if p.run != nil {
		p.exited = make(chan struct{})
		go p.run()
		p.run = nil
	}
}

// Admit lets the process fill its caches ahead of the first question.
func (p *Process) Admit() {
	if p.Launch(); !p.admitted {
		p.admitted = true
		p.showDriver()
		p.client.Admit()
	}
}

// ReportTo must be called before the first question.
func (p *Process) ReportTo(controllers Controllers) { p.controllers = controllers }

// Stop returns when a process that was launched here has gone.
func (p *Process) Stop() {
	if p.cancel(); p.exited != nil {
		<-p.exited
	}
}

// Ask implements Scheduler.
func (p *Process) Ask(ctx context.Context, questions ...Question) ([]Answer, error) {
	if len(questions) == 1 && questions[0].Kind == Preempt {
		answer, err := p.preempt(ctx, questions[0])
		return []Answer{answer}, err
	}
	answers, err := p.askOnce(ctx, questions)
	for repeat := 0; err == nil && len(answers) == 1 && repeat < maxRepeats && p.missedAVolume(answers[0], questions[0].Pod); repeat++ {
		answers, err = p.askOnce(ctx, questions)
	}
	return answers, err
}

// missedAVolume finds the one lag that the fence cannot see: up to 1.34, each profile has caches of its own for volumes.
func (p *Process) missedAVolume(answer Answer, pod *corev1.Pod) bool {
	if !strings.Contains(answer.Message, "error getting PVC") && !strings.Contains(answer.Message, "non-existent pv") {
		return false
	}
	return !slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
		claim := &corev1.PersistentVolumeClaim{}
		return volume.PersistentVolumeClaim != nil &&
			(!p.store.Get(snapshot.Claims, types.NamespacedName{Namespace: pod.Namespace, Name: volume.PersistentVolumeClaim.ClaimName}, claim) ||
				claim.Spec.VolumeName != "" && !p.store.Get(snapshot.Volumes, types.NamespacedName{Name: claim.Spec.VolumeName}, &corev1.PersistentVolume{}))
	})
}

func (p *Process) askOnce(ctx context.Context, questions []Question) ([]Answer, error) {
	p.Admit()
	if err := p.catchUp(ctx); err != nil {
		return nil, err
	}
	if versions := p.client.Listed(snapshot.DeviceClaims.GroupResource()); len(versions) > 0 && !slices.Contains(versions, snapshot.DeviceClaims.Version) &&
		len(questions) == 1 && len(questions[0].Pod.Spec.ResourceClaims) > 0 {
		return []Answer{{Unanswered: true, Message: fmt.Sprintf("it has a ResourceClaim, and the scheduler reads those at %s, not at v1", versions[0])}}, nil
	}
	return p.exchange(ctx, questions)
}

// preempt has the scheduler choose victims, deletes them, and offers the pod again. The scheduler may still be naming
// victims when it has nominated a node. It needs every one of them, so the pod fits once the last has been named.
func (p *Process) preempt(ctx context.Context, question Question) (Answer, error) {
	p.victims = nil
	answers, err := p.askOnce(ctx, []Question{question})
	if err != nil || answers[0].nominated == "" || answers[0].Node != "" {
		return first(answers), err
	}
	again := question
	again.Kind, again.Pod = Place, question.Pod.DeepCopy()
	again.Pod.Status.NominatedNodeName = answers[0].nominated
	for answers[0].Node == "" {
		if err := p.awaitVictim(ctx); err != nil || len(p.victims) == 0 {
			return answers[0], err
		}
		for _, victim := range p.victims {
			p.controllers.Preempted(victim)
		}
		p.victims = nil
		if answers, err = p.Ask(ctx, again); err != nil {
			return Answer{}, err
		}
	}
	return answers[0], nil
}

func (p *Process) awaitVictim(ctx context.Context) error {
	for limit := time.After(holdLimit); len(p.victims) == 0; {
		select {
		case write := <-p.client.Writes():
			if err := (&exchange{Process: p}).handle(write); err != nil {
				return err
			}
		case <-limit:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func first(answers []Answer) Answer {
	if len(answers) == 0 {
		return Answer{}
	}
	return answers[0]
}

// Guest returns the scheduler whose profiles the process serves besides its own.
func (p *Process) Guest(description Description) Scheduler {
	return guest{p, description, guestProfile}
}

// Renaming returns the scheduler that gives the pods of one profile to another, which the process has besides.
func (p *Process) Renaming(profile, other string) Scheduler {
	return guest{p, p.description, func(name string) string {
		if name == profile {
			return other
		}
		return name
	}}
}

type guest struct {
	host        *Process
	description Description
	rename      func(profile string) string
}

func (g guest) Describe() Description { return g.description }

func (g guest) Ask(ctx context.Context, questions ...Question) ([]Answer, error) {
	questions = slices.Clone(questions)
	for i := range questions {
		pod := *questions[i].Pod
		pod.Spec.SchedulerName, questions[i].Pod = g.rename(pod.Spec.SchedulerName), &pod
	}
	return g.host.Ask(ctx, questions...)
}
