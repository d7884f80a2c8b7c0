package integration_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// profileServers follows every scheduler pod from its creation until it is gone.
type profileServers struct {
	configs sync.Map
}

// watchProfileServers fails the test if pods of two configs ever exist with a profile in common.
func watchProfileServers(c *cluster) *profileServers {
	ctx, servers := c.t.Context(), &profileServers{}
	watcher, err := c.Kube.CoreV1().Pods(sandbox.SchedulerNamespace).Watch(ctx, metav1.ListOptions{
		LabelSelector: roleLabel + "=scheduler", ResourceVersion: "0",
	})
	c.must(err)
	var running sync.WaitGroup
	running.Go(func() {
		live := map[string]*corev1.Pod{}
		var event watch.Event
		for event = range watcher.ResultChan() {
			pod, ok := event.Object.(*corev1.Pod)
			if !ok {
				break
			}
			switch event.Type {
			case watch.Added:
				if err := profileClash(pod, live); err != nil {
					c.t.Error(err)
				}
				live[pod.Name] = pod
				servers.configs.Store(pod.Labels[configLabel], true)
			case watch.Deleted:
				delete(live, pod.Name)
			default:
			}
		}
		if ctx.Err() == nil {
			c.t.Errorf("the watch on scheduler pods ended before the test, with %v", event.Object)
		}
	})
	c.t.Cleanup(func() {
		watcher.Stop()
		running.Wait()
	})
	return servers
}

func (s *profileServers) everRan(config string) bool {
	_, ran := s.configs.Load(config)
	return ran
}

func profileClash(pod *corev1.Pod, others map[string]*corev1.Pod) error {
	profilesOf := func(pod *corev1.Pod) []string {
		return strings.Split(pod.Annotations["kubescheduler.operator.openshift.io/profiles"], ",")
	}
	for _, profile := range profilesOf(pod) {
		if profile == "" {
			return fmt.Errorf("pod %s does not say which profiles it serves", pod.Name)
		}
		for _, other := range others {
			if other.Labels[configLabel] != pod.Labels[configLabel] && slices.Contains(profilesOf(other), profile) {
				return fmt.Errorf("pods %s and %s both serve profile %s", other.Name, pod.Name, profile)
			}
		}
	}
	return nil
}
