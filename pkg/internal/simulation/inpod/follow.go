package inpod

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

const (
	pollPeriod = 250 * time.Millisecond
	// placeLimit leaves time for the operator's binder, which steps in when a scheduler refuses the pod.
	placeLimit = 15 * time.Second
)

// follower waits for the report of a pod that exists.
type follower struct {
	job   Job
	pods  corev1client.PodInterface
	since time.Time
}

func (f follower) await(ctx context.Context) (*report.Report, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, f.job.deadline(), errors.New("the rehearsal's pod has not ended in time"))
	defer cancel()
	for {
		pod, err := f.look(ctx)
		if err != nil {
			return nil, err
		}
		if state := statusOf(pod, Container).State; state.Running != nil || state.Terminated != nil {
			// Proxies cut a connection that is quiet for long, and then the log is read again.
			if result, err := f.read(ctx); !errors.Is(err, ErrUnfinished) || state.Terminated != nil {
				return result, err
			}
		}
		if !pause(ctx) {
			return nil, context.Cause(ctx)
		}
	}
}

// look returns the pod, or why no report will come.
func (f follower) look(ctx context.Context) (*corev1.Pod, error) {
	pod, err := f.pods.Get(ctx, f.job.Name, metav1.GetOptions{})
	switch age := time.Since(f.since); {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case apierrors.IsNotFound(err):
		return nil, errDeleted
	case err != nil:
		return nil, fmt.Errorf("reading the rehearsal's pod: %w", err)
	case age > placeLimit && Unplaced(pod) != "":
		return nil, fmt.Errorf("no node takes the rehearsal's pod: %s", Unplaced(pod))
	case age > time.Minute && pod.Spec.NodeName == "":
		return nil, errors.New("neither a scheduler nor the operator has given the rehearsal's pod a node")
	case age > startLimit && pod.Status.Phase == corev1.PodPending:
		return nil, fmt.Errorf("the rehearsal's pod has not started on node %s within %s", pod.Spec.NodeName, startLimit)
	default:
		return pod, f.job.Trouble(pod)
	}
}

// read watches the pod meanwhile, since the log shows nothing of a scheduler that exits.
func (f follower) read(ctx context.Context) (*report.Report, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for pause(ctx) {
			if _, err := f.look(ctx); err != nil {
				cancel(err)
			}
		}
	}()
	var result *report.Report
	log, err := f.pods.GetLogs(f.job.Name, &corev1.PodLogOptions{Container: Container, Follow: true}).Stream(ctx)
	if err == nil {
		defer func() { _ = log.Close() }()
		result, err = Read(log, f.job.Options.Progress)
	} else {
		err = fmt.Errorf("reading the rehearsal's log: %w", err)
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return result, err
}

// pause returns false if ctx ends first.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pollPeriod):
		return true
	}
}
