package integration_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

func TestOneSchedulerForEachProfile(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	servers := watchProfileServers(c)
	c.StartStockScheduler("--leader-elect=false")
	c.wantBoundByStock()
	c.stream(defaultScheduler)
	leaseless := []string{"Progressing=False/Standby", "Active=False/OtherSchedulerWithoutLease", "Available=False", "Degraded=False"}

	c.step("the primary stays off beside a scheduler without a lease", func(_ *testing.T, c *cluster) {
		c.create(primary, "replicas: 1")
		c.wantMessage(c.AwaitConfig(primary, leaseless...), "Active", "takes no lease", "Stop that scheduler")
	})
	firstSeen := c.AwaitConfig(primary).Status.Rollout.OtherSchedulerSeenAt

	var owner, rival string
	c.step("of two configs that ask for a profile at the same moment, one gets it", func(_ *testing.T, c *cluster) {
		// An operator that starts finds both at once.
		c.KillOperator()
		c.create("left", specWithProfiles("shared", "left"))
		c.create("right", specWithProfiles("shared", "right"))
		c.StartOperator(sandbox.OperatorOptions{})
		owner, rival = "left", "right"
		if c.settled(owner).Status.CurrentRevision == "" {
			owner, rival = rival, owner
		}
		c.serving(owner)
		c.wantMessage(c.settled(rival, "Degraded=True/ProfileConflict", "Available=False"), "Degraded", "Config "+owner, "shared")
		c.wantBoundBy(owner, "shared")
	})

	c.step("a profile moves only when the last pod that served it is gone", func(_ *testing.T, c *cluster) {
		c.stream("shared")
		// A frozen pod stays for all its grace period, and could bind again at any moment.
		old := c.servingPods(owner)[0]
		c.Signal(old.Namespace, old.Name, syscall.SIGSTOP)
		c.edit(owner, specWithProfiles(owner))
		c.Eventually("the frozen pod's deletion", func(context.Context) error {
			if _, serves := c.restartCounts(owner)[old.Name]; serves {
				return errors.New("it is not being deleted")
			}
			return nil
		})

		// A new operator has only the cluster to learn that from.
		c.KillOperator()
		c.StartOperator(sandbox.OperatorOptions{})
		c.serving(owner)
		c.serving(rival)
		c.wantBoundBy(rival, "shared")
		c.wantBoundBy(owner, owner)
	})

	c.step("a profile moves back by two edits at once", func(_ *testing.T, c *cluster) {
		c.stream("shared")
		c.edit(owner, specWithProfiles("shared", owner))
		c.edit(rival, specWithProfiles(rival))
		c.serving(rival)
		c.serving(owner)
		c.wantBoundBy(owner, "shared")
	})

	c.step("the primary looks again, and still stays off", func(t *testing.T, c *cluster) {
		c.Eventually("another look", func(context.Context) error {
			if c.AwaitConfig(primary, leaseless...).Status.Rollout.OtherSchedulerSeenAt.Equal(firstSeen) {
				return errors.New("there has been only one")
			}
			return nil
		})
		if servers.everRan(primary) {
			t.Error("the primary has had a scheduler pod")
		}
		c.wantBoundByStock()
	})

	c.step("the primary starts once that scheduler stops", func(_ *testing.T, c *cluster) {
		c.StopStockScheduler()
		c.serving(primary)
		c.wantBoundBy(primary, defaultScheduler)
		c.Eventually("the watch to have seen every pod", func(context.Context) error {
			if !servers.everRan(primary) {
				return errors.New("it has not seen the primary's")
			}
			return nil
		})
	})
}

func specWithProfiles(names ...string) string {
	return "{replicas: 1, kubeSchedulerConfig: {profiles: [{schedulerName: " + strings.Join(names, "}, {schedulerName: ") + "}]}}"
}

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
