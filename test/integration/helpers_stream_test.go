package integration_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// stream offers four pods a second until stop is called or the test ends, and then fails the test if any
// of them stays unbound. stop returns how many there were.
func (c *cluster) stream(schedulerName string) (stop func() int) {
	// The test's own context is cancelled before its cleanups run.
	ctx := context.WithoutCancel(c.t.Context())
	s := newPodStream(c, schedulerName)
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
	labels        labels.Set
	offered       int
	// waiting has the pods that were not yet seen bound.
	waiting sets.Set[string]
	lastErr error
}

func newPodStream(c *cluster, schedulerName string) *podStream {
	return &podStream{cluster: c, schedulerName: schedulerName, labels: labels.Set{"stream": string(uuid.NewUUID())}, waiting: sets.New[string]()}
}

func (s *podStream) offer(ctx context.Context) error {
	pod := podFor(s.schedulerName)
	pod.Labels = s.labels
	pod, err := s.Kube.CoreV1().Pods(metav1.NamespaceDefault).Create(ctx, pod, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	s.offered++
	s.waiting.Insert(pod.Name)
	return nil
}

// reap deletes every pod that is bound, so that the nodes never stay full, and fails while any is not.
// A new leader takes a backlog in no fixed order, so the oldest pod may be the one that finds no room.
func (s *podStream) reap(ctx context.Context) error {
	pods := s.Kube.CoreV1().Pods(metav1.NamespaceDefault)
	// The API server's cache is cheap to read beside thousands of other pods, and what it lacks is seen next time.
	list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: s.labels.String(), ResourceVersion: "0"})
	if err != nil {
		return err
	}
	var unbound error
	for _, pod := range list.Items {
		if pod.Spec.NodeName == "" {
			unbound = fmt.Errorf("pod %s is not bound: %+v", pod.Name, pod.Status.Conditions)
			continue
		}
		s.waiting.Delete(pod.Name)
		if err := pods.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0)); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	if unbound == nil && len(s.waiting) > 0 {
		return fmt.Errorf("pods %v are missing, and were never seen bound", sets.List(s.waiting))
	}
	return unbound
}
