package kubelet

import (
	"context"
	"fmt"
	"net/netip"
	"path/filepath"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/process"
)

const (
	// A real kubelet backs off from 10 s to 5 minutes, which would only make tests slow.
	firstBackoff = 2 * time.Second
	maxBackoff   = 10 * time.Second
	// relistPeriod is how long a passing state, such as an exit or a failed pull, stays in the status.
	relistPeriod = 500 * time.Millisecond

	// These are the real kubelet's.
	minimumGrace     = 2 * time.Second
	fallbackLogLines = 80
	fallbackLogBytes = 2048
)

// runner lives one pod's life. It only records what happens; Kubelet.sync reports that to the API server.
type runner struct {
	kubelet   *Kubelet
	pod       *corev1.Pod
	container *corev1.Container
	ip        netip.Addr
	dir       string
	// stop asks for SIGTERM and kill for SIGKILL.
	stop, kill context.CancelFunc

	mu    sync.Mutex
	state podState
}

type podState struct {
	phase     corev1.PodPhase
	container corev1.ContainerStatus
	process   *process.Process
	// finished is set once nothing runs and nothing will.
	finished bool
}

func (k *Kubelet) startRunner(ctx context.Context, pod *corev1.Pod) {
	killed, kill := context.WithCancel(ctx)
	stopped, stop := context.WithCancel(killed)
	container := &pod.Spec.Containers[0]
	r := &runner{
		kubelet: k, pod: pod, container: container, ip: k.nextPodIP(), stop: stop, kill: kill,
		dir: filepath.Join(k.config.Dir, fmt.Sprintf("%s_%.100s_%s", pod.Namespace, pod.Name, pod.UID)),
		state: podState{
			phase:     corev1.PodPending,
			container: corev1.ContainerStatus{Name: container.Name, Image: container.Image, Started: ptr.To(false)},
		},
	}
	r.setWaiting("ContainerCreating", "")
	k.mu.Lock()
	k.runners[cache.MetaObjectToName(pod)] = r
	k.mu.Unlock()
	k.running.Go(func() {
		defer kill()
		r.run(stopped, killed)
		r.update(func(s *podState) {
			s.finished, s.phase = true, corev1.PodFailed
			if exit := s.container.State.Terminated; exit != nil && exit.ExitCode == 0 {
				s.phase = corev1.PodSucceeded
			}
		})
	})
}

// terminate may be called again and again: the earliest deadline wins.
func (r *runner) terminate(grace time.Duration) {
	r.stop()
	time.AfterFunc(max(grace, minimumGrace), r.kill)
}

func (r *runner) snapshot() podState {
	r.mu.Lock()
	defer r.mu.Unlock()
	state := r.state
	state.container = *state.container.DeepCopy()
	return state
}

func (r *runner) update(change func(*podState)) {
	r.mu.Lock()
	change(&r.state)
	r.mu.Unlock()
	r.kubelet.enqueue(r.pod)
}

func (r *runner) setWaiting(reason, message string) {
	r.update(func(s *podState) {
		s.enter(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}})
	})
}

func (s *podState) enter(state corev1.ContainerState) {
	if s.container.State.Terminated != nil {
		s.container.LastTerminationState = s.container.State
	}
	s.container.State, s.container.Ready, s.container.Started = state, false, ptr.To(false)
}

func (r *runner) warn(reason, message string) {
	r.kubelet.events.Event(r.pod, corev1.EventTypeWarning, reason, message)
}

func (r *runner) run(stopped, killed context.Context) {
	if !r.awaitVolumes(stopped) {
		return
	}
	program, pulled := r.pull(stopped)
	if !pulled {
		return
	}
	if r.kubelet.config.NeverStart(r.pod) {
		<-stopped.Done()
		return
	}
	spec, err := r.containerSpec(program)
	if err != nil {
		r.setWaiting("CreateContainerConfigError", err.Error())
		<-stopped.Done()
		return
	}

	var backoff time.Duration
	for attempt := int32(0); stopped.Err() == nil; attempt++ {
		exitCode := r.runOnce(stopped, killed, spec, attempt)
		policy := r.pod.Spec.RestartPolicy
		if policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure && exitCode == 0 || !sleep(stopped, relistPeriod) {
			return
		}
		if backoff > 0 {
			r.setWaiting("CrashLoopBackOff", fmt.Sprintf("back-off %s restarting failed container=%s pod=%s_%s(%s)",
				backoff, r.container.Name, r.pod.Name, r.pod.Namespace, r.pod.UID))
			sleep(stopped, backoff)
		}
		backoff = longer(backoff)
	}
}

func (r *runner) awaitVolumes(ctx context.Context) bool {
	for {
		err := r.writeVolumes(ctx)
		if err == nil || ctx.Err() != nil {
			return err == nil
		}
		r.warn("FailedMount", err.Error())
		sleep(ctx, relistPeriod)
	}
}

func (r *runner) pull(ctx context.Context) (program string, pulled bool) {
	image := r.container.Image
	for backoff := firstBackoff; ctx.Err() == nil; backoff = longer(backoff) {
		if program := r.kubelet.program(image); program != "" {
			return program, true
		}
		if r.container.ImagePullPolicy == corev1.PullNever {
			r.setWaiting("ErrImageNeverPull", fmt.Sprintf("Container image %q is not present with pull policy of Never", image))
		} else {
			cause := fmt.Sprintf("failed to pull and unpack image %[1]q: failed to resolve reference %[1]q: %[1]s: not found", image)
			r.warn("Failed", fmt.Sprintf("Failed to pull image %q: %s", image, cause))
			r.setWaiting("ErrImagePull", cause)
			sleep(ctx, relistPeriod)
			r.setWaiting("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q: ErrImagePull: %s", image, cause))
		}
		sleep(ctx, backoff)
	}
	return "", false
}

// runOnce runs the container until it exits, and returns its exit code.
func (r *runner) runOnce(stopped, killed context.Context, spec containerSpec, attempt int32) int32 {
	id := fmt.Sprintf("sandbox://%s-%d", r.pod.UID, attempt)
	exit := corev1.ContainerStateTerminated{ContainerID: id, StartedAt: now(), Reason: "Completed"}
	p, err := spec.start(r.logPath(attempt))
	r.update(func(s *podState) {
		s.phase, s.process = corev1.PodRunning, p
		s.container.ContainerID, s.container.RestartCount = id, attempt
		s.enter(corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: exit.StartedAt}})
	})
	if err != nil {
		exit.ExitCode, exit.Reason, exit.Message = startErrorCode, "StartError", err.Error()
	} else if exit.ExitCode = r.supervise(stopped, killed, p); exit.ExitCode != 0 {
		exit.Reason = "Error"
		if r.container.TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError {
			tail := process.Tail(r.logPath(attempt), fallbackLogLines)
			exit.Message = strings.ToValidUTF8(tail[max(0, len(tail)-fallbackLogBytes):], "")
		}
	}
	exit.FinishedAt = now()
	r.update(func(s *podState) { s.enter(corev1.ContainerState{Terminated: &exit}) })
	return exit.ExitCode
}

// supervise probes the process, and ends it when the pod is deleted or a probe condemns it.
func (r *runner) supervise(stopped, killed context.Context, p *process.Process) int32 {
	defer context.AfterFunc(killed, p.Kill)()
	wanted, unwanted := context.WithCancel(stopped)
	var helpers sync.WaitGroup
	helpers.Go(func() {
		r.probe(wanted)
		r.update(func(s *podState) { s.container.Ready = false })
		grace := time.Duration(ptr.Deref(r.pod.Spec.TerminationGracePeriodSeconds, 0)) * time.Second
		p.Stop(max(grace, minimumGrace))
	})
	exitCode := p.ExitCode()
	unwanted()
	helpers.Wait()
	return int32(exitCode)
}

func longer(backoff time.Duration) time.Duration {
	return min(max(2*backoff, firstBackoff), maxBackoff)
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return ctx.Err() == nil
	}
}
