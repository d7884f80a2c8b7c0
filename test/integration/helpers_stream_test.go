package integration_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// stream offers four pods a second until stop is called or the test ends, and then fails the test if any
// of them stays unbound. stop returns how many there were.
func (c *cluster) stream(schedulerName string) (stop func() int) {
	// The test's own context is cancelled before its cleanups run.
	ctx := context.WithoutCancel(c.t.Context())
	s := &podStream{cluster: c, schedulerName: schedulerName}
	stopping := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		ticker := time.NewTicker(250 * time.Millisecond)
		defer ticker.Stop()
		for {
			// A test may take the API server away. What counts is that every pod which it accepted is bound.
			s.lastErr = errors.Join(s.offer(ctx), s.reap(ctx))
			select {
			case <-stopping:
				return
			case <-ticker.C:
			}
		}
	})
	stop = sync.OnceValue(func() int {
		close(stopping)
		running.Wait()
		if s.offered == 0 {
			c.t.Errorf("the stream for %s created no pod: %v", schedulerName, s.lastErr)
		}
		if c.t.Failed() {
			return s.offered
		}
		if err := sandbox.Poll(ctx, s.reap); err != nil {
			c.t.Errorf("%s left %d of %d pods unbound: %v", schedulerName, len(s.waiting), s.offered, err)
		}
		return s.offered
	})
	c.t.Cleanup(func() { stop() })
	return stop
}

type podStream struct {
	*cluster
	schedulerName string
	offered       int
	// waiting has the pods that were not yet seen bound, oldest first.
	waiting []string
	lastErr error
}

func (s *podStream) offer(ctx context.Context) error {
	pod, err := s.Kube.CoreV1().Pods(metav1.NamespaceDefault).Create(ctx, podFor(s.schedulerName), metav1.CreateOptions{})
	if err != nil {
		return err
	}
	s.offered++
	s.waiting = append(s.waiting, pod.Name)
	return nil
}

// reap deletes the pods that are bound, so that the nodes never fill up. It fails at the first that is not.
func (s *podStream) reap(ctx context.Context) error {
	pods := s.Kube.CoreV1().Pods(metav1.NamespaceDefault)
	for len(s.waiting) > 0 {
		pod, err := pods.Get(ctx, s.waiting[0], metav1.GetOptions{})
		if err != nil {
			return err
		}
		if pod.Spec.NodeName == "" {
			return fmt.Errorf("pod %s is not bound: %+v", pod.Name, pod.Status.Conditions)
		}
		s.waiting = s.waiting[1:]
		if err := pods.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0)); err != nil {
			return err
		}
	}
	return nil
}
