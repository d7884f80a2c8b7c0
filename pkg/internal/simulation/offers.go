package simulation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/ephemeral"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
)

// silenceLimit is how long a scheduler that has filled its caches may leave all offers unanswered.
const silenceLimit = 30 * time.Second

// question is a pod to offer.
type question struct {
	pod *pod
	// only, if set, is the one node that the copy may go to.
	only *node
	// change, if set, alters the copy.
	change func(*corev1.Pod)
}

// answer is what a scheduler made of a question.
type answer struct {
	pod *pod
	// copy is the pod that was offered.
	copy types.NamespacedName
	// node is nil for a refusal, or for an error of the scheduler's, which message has in its words.
	node    *node
	erred   bool
	message string
	misfit  misfit
}

// keep and dry say whether the pods that a scheduler places stay there.
const keep, dry = false, true

func questionsFor(pods []*pod) []question {
	questions := make([]question, len(pods))
	for i, p := range pods {
		questions[i].pod = p
	}
	return questions
}

// ask offers a copy of each pod, and returns the answers in the same order. The pods must not be on any node.
func (s *session) ask(ctx context.Context, to *player, questions []question, isDry bool) ([]answer, error) {
	if len(questions) == 0 {
		return nil, nil
	}
	to.start()
	replies, answers, index := make(chan apiserver.Answer, len(questions)), make([]answer, len(questions)), map[*corev1.Pod]int{}
	take := func(reply apiserver.Answer) {
		i := index[reply.Pod]
		answers[i] = s.enter(to, questions[i].pod, reply, isDry)
	}
	// After an error, our account must still agree with the bindings that came in.
	defer func() {
		for s.cluster.Withdraw(); len(replies) > 0; {
			take(<-replies)
		}
	}()
	for i, q := range questions {
		offered, err := s.copyOf(q, to)
		if err == nil {
			index[offered] = i
			err = s.cluster.Offer(apiserver.Offer{To: to.client, Pod: offered, Dry: isDry, Answers: replies})
		}
		if err != nil {
			return nil, err
		}
	}

	silence := time.NewTimer(silenceLimit)
	defer silence.Stop()
	for open := len(questions); open > 0; {
		select {
		case reply := <-replies:
			take(reply)
			open--
			silence.Reset(silenceLimit)
		case <-silence.C:
			quiet := time.Since(to.client.LoadingAt())
			if to.exited == nil && to.client.LoadingAt().UnixNano() == 0 {
				quiet = 0 // Whoever starts it may still be pulling its image.
			}
			if quiet >= silenceLimit {
				return nil, fmt.Errorf("the scheduler of %s hangs: it has answered nothing for %s", to.Label, silenceLimit)
			}
			silence.Reset(silenceLimit - quiet)
		case <-to.exited:
			return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("the scheduler of %s stopped: %w", to.Label, to.exit))
		case err := <-s.cluster.Failed():
			return nil, fmt.Errorf("reading the cluster for the scheduler: %w", err)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return answers, nil
}

// enter judges a reply against the nodes as they were before it, and then accounts for it.
func (s *session) enter(from *player, p *pod, reply apiserver.Answer, isDry bool) answer {
	a := answer{pod: p, copy: types.NamespacedName{Namespace: reply.Pod.Namespace, Name: reply.Pod.Name}, node: s.world.nodesByName[reply.Node]}
	switch {
	case a.node != nil:
		if a.misfit = s.world.misfitOf(p, reply.Pod, a.node); !isDry {
			s.world.settle(p, a.node, reply.Bound)
		}
	case reply.Node != "":
		if a.erred, a.message = true, "it chose node "+reply.Node+", which does not exist"; !isDry {
			s.cluster.Remove(reply.Bound)
		}
	default:
		a.erred = reply.Reason != corev1.PodReasonUnschedulable
		a.message = strings.ReplaceAll(from.inRealWords(reply.Message), reply.Pod.Name, p.original.Name)
	}
	return a
}

// copyOf has a name and a UID of its own, since extenders are really called. It never preempts.
func (s *session) copyOf(q question, to *player) (*corev1.Pod, error) {
	c := &corev1.Pod{}
	if err := c.Unmarshal(q.pod.original.Data); err != nil {
		return nil, fmt.Errorf("decoding pod %s: %w", q.pod.original.Name, err)
	}
	for i := range c.Spec.Volumes {
		// An ephemeral volume's claim is named after its pod, and serves no other.
		if volume := &c.Spec.Volumes[i]; volume.Ephemeral != nil {
			volume.VolumeSource = corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: ephemeral.VolumeClaimName(c, volume)}}
		}
	}
	if q.pod.workload.kind == daemon && q.pod.home != nil && c.Spec.Affinity == nil {
		pin(c, q.pod.home.Name) // Old DaemonSet controllers set nodeName themselves.
	}
	s.copies++
	const maxPrefix = 200
	c.Name = fmt.Sprintf("%s-rehearsal-%d", strings.TrimRight(c.Name[:min(len(c.Name), maxPrefix)], ".-"), s.copies)
	c.UID = types.UID(fmt.Sprintf("00000000-0000-4000-8000-%012d", s.copies))
	c.Finalizers, c.Status = nil, corev1.PodStatus{Phase: corev1.PodPending}
	c.Spec.NodeName, c.Spec.SchedulingGates, c.Spec.PreemptionPolicy = "", nil, new(corev1.PreemptNever)
	c.Spec.SchedulerName = alias(to.n, slices.Index(to.Profiles, q.pod.profile))
	if q.change != nil {
		q.change(c)
	}
	if q.only != nil {
		pin(c, q.only.Name)
		for i := range c.Spec.TopologySpreadConstraints {
			c.Spec.TopologySpreadConstraints[i].MinDomains = nil // The scheduler counts only the domain of that node.
		}
	}
	return c, nil
}

// pin lets a pod go to one node at most.
func pin(pod *corev1.Pod, node string) {
	affinity := cmp.Or(pod.Spec.Affinity, &corev1.Affinity{})
	affinity.NodeAffinity = cmp.Or(affinity.NodeAffinity, &corev1.NodeAffinity{})
	required := cmp.Or(affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{}}})
	for i := range required.NodeSelectorTerms {
		term := &required.NodeSelectorTerms[i]
		term.MatchFields = append(term.MatchFields, corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}})
	}
	affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, pod.Spec.Affinity = required, affinity
}

// A scheduler learns of placed and of unplaced pods in separate goroutines, so it may attempt a copy before it has
// seen the original go. Nothing shows from outside when it has caught up, so a doubt is repeated after a pause.
const (
	shortPause  = 10 * time.Millisecond
	longPause   = 200 * time.Millisecond
	pausePerPod = 100 * time.Microsecond
)

func (s *session) pause(ctx context.Context, least time.Duration) {
	flushing, cancel := context.WithTimeout(ctx, silenceLimit)
	defer cancel()
	s.cluster.Flush(flushing)
	select {
	case <-time.After(least + time.Duration(s.world.unsettled)*pausePerPod):
	case <-ctx.Done():
	}
	s.world.unsettled = 0
}
