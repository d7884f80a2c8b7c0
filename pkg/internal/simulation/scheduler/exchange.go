package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

const (
	// silenceLimit is how long a scheduler that has filled its caches may leave all offers unanswered.
	silenceLimit = 30 * time.Second
	// After doubtAfter without an answer, a probe finds out whether the scheduler is idle. If it is, a pod that still
	// has no answer after holdLimit is being held by a plugin. Binding an existing volume takes a second.
	doubtAfter = 2 * time.Second
	holdLimit  = 5 * time.Second
)

// exchange is some offers, and the scheduler's writes until it has answered them.
type exchange struct {
	*Process
	open map[types.NamespacedName]*offer
	// idleSince is when the scheduler answered a probe that was queued behind the offers.
	idleSince time.Time
	probe     *offer
}

type offer struct {
	Question
	*Answer
	encoded snapshot.Object
	since   time.Time
	// bindsVolumes is true once the scheduler has claimed an existing volume for the pod.
	bindsVolumes bool
}

func (p *Process) exchange(ctx context.Context, questions []Question) ([]Answer, error) {
	e, answers := &exchange{Process: p, open: map[types.NamespacedName]*offer{}}, make([]Answer, len(questions))
	defer func() {
		for key := range e.open {
			p.client.Hide(snapshot.Pods, key)
		}
	}()
	for i, question := range questions {
		if _, err := e.offer(question, &answers[i]); err != nil {
			return nil, err
		}
	}
	return answers, e.await(ctx)
}

func (e *exchange) offer(question Question, answer *Answer) (*offer, error) {
	encoded, err := snapshot.Encode(e.copyOf(question))
	if err != nil {
		return nil, fmt.Errorf("encoding pod %s: %w", question.Pod.Name, err)
	}
	o := &offer{Question: question, Answer: answer, encoded: encoded, since: time.Now()}
	o.Copy = apiserver.KeyOf(encoded)
	e.open[o.Copy] = o
	e.client.Show(snapshot.Pods, encoded)
	return o, nil
}

// copyOf has a name and a UID of its own, since extenders are really called.
func (p *Process) copyOf(question Question) *corev1.Pod {
	const maxPrefix = 200
	c := *question.Pod
	suffix, uid := p.store.Identify()
	c.Name, c.UID = strings.TrimRight(c.Name[:min(len(c.Name), maxPrefix)], ".-")+suffix, uid
	c.Finalizers, c.DeletionTimestamp, c.Spec.NodeName, c.Spec.SchedulingGates = nil, nil, "", nil
	// Among victims of one priority, the scheduler spares the pod that has run longest.
	c.Status = corev1.PodStatus{Phase: corev1.PodPending, NominatedNodeName: c.Status.NominatedNodeName, StartTime: new(metav1.Now())}
	if question.Kind != Preempt {
		c.Spec.PreemptionPolicy = new(corev1.PreemptNever)
	}
	listing := afterExtenders
	switch question.Kind {
	case ListUpstream:
		c.Spec.SchedulerName, listing = upstreamProfile, beforeExtenders
	case ListAll:
		c.Spec.SchedulerName = wideProfile(c.Spec.SchedulerName)
	case ListSome:
	default:
		return &c
	}
	c.Spec.Containers = append(slices.Clip(c.Spec.Containers), corev1.Container{
		Name: "rehearsal", Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{listing: resource.Quantity{}}},
	})
	return &c
}

func (e *exchange) close(o *offer) {
	delete(e.open, o.Copy)
	e.client.Hide(snapshot.Pods, o.Copy)
	if o.Took = time.Since(o.since); o == e.probe {
		e.idleSince = time.Now()
	}
}

func (e *exchange) waiting() int {
	if e.probe != nil && e.open[e.probe.Copy] != nil {
		return len(e.open) - 1
	}
	return len(e.open)
}

func (e *exchange) await(ctx context.Context) error {
	tick, answeredAt := time.NewTicker(doubtAfter/4), time.Now()
	defer tick.Stop()
	for e.waiting() > 0 {
		var err error
		select {
		case write := <-e.client.Writes():
			before := e.waiting()
			if err = e.handle(write); e.waiting() < before {
				answeredAt = time.Now()
			}
		case <-tick.C:
			err = e.checkSilence(answeredAt)
		case <-e.exited:
			err = cmp.Or(context.Cause(ctx), fmt.Errorf("the scheduler of %s stopped: %w", e.description.Label, e.exit))
		case err = <-e.client.Failed():
			err = fmt.Errorf("reading the cluster for the scheduler: %w", err)
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkSilence tells a scheduler that hangs from one that holds a pod back, as gang plugins do.
func (e *exchange) checkSilence(answeredAt time.Time) (err error) {
	loadingAt := e.client.LoadingAt()
	quiet := min(time.Since(answeredAt), time.Since(loadingAt))
	switch {
	case e.exited == nil && loadingAt.IsZero(): // Whoever starts it may still be pulling its image.
	case !e.idleSince.IsZero() && min(quiet, time.Since(e.idleSince)) >= holdLimit:
		for _, o := range e.open {
			o.Unanswered, o.Message = true, "a plugin holds it back, as one for gang scheduling does until the whole group is there"
			e.close(o)
		}
	case quiet >= silenceLimit:
		return fmt.Errorf("the scheduler of %s hangs: it has answered nothing for %s", e.description.Label, silenceLimit)
	case quiet >= doubtAfter && e.probe == nil && !e.fence.busy:
		e.probe, err = e.offer(Question{Kind: Try, Pod: e.fence.probe()}, &Answer{})
	}
	return err
}
