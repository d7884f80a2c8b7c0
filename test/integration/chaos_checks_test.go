//go:build chaos

package integration_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// checkNoPodIsUnbound finds those too that a stream does not know of, since an outage lost the answer to their creation.
func (c *chaos) checkNoPodIsUnbound() {
	c.Eventually("every pod to be bound", func(context.Context) error {
		return differs(nil, c.podNamesWhere(metav1.NamespaceDefault, "spec.nodeName="))
	})
}

// checkWhoBound holds what happened against what the pods say they serve: only a config's schedulers bind its profile.
func (c *chaos) checkWhoBound(since sandbox.AuditMark) {
	bindings := c.Bindings(since)
	for _, name := range chaosConfigs {
		bound := 0
		for _, binding := range bindings {
			if !strings.HasPrefix(binding.Pod, podFor(mainProfile(name)).GenerateName) {
				continue
			}
			bound++
			if binding.User != schedulerUser(name) || strings.Contains(binding.ByPod, "-canary-") {
				c.t.Errorf("pod %s was bound by %s in pod %s", binding.Pod, binding.User, binding.ByPod)
			}
		}
		if bound == 0 {
			c.t.Errorf("the audit log has no binding for %s", name)
		}
	}
}

func (c *chaos) checkNoBadRevisionStays(name string) {
	c.Eventually("config "+name+" to settle on a good revision", func(ctx context.Context) error {
		config, err := c.Cluster.AwaitConfig(ctx, name, "Progressing=False", "Available=True", "Active=True")
		if err != nil {
			return err
		}
		revision := config.Status.CurrentRevision
		stored, err := c.Kube.CoreV1().ConfigMaps(sandbox.SchedulerNamespace).Get(ctx, "scheduler-"+name+"-"+revision, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if spec := stored.Data["spec.json"]; spec == "" || strings.Contains(spec, badMark) {
			return fmt.Errorf("revision %s serves, of the spec %q", revision, spec)
		}
		others, err := c.Kube.CoreV1().Pods(sandbox.SchedulerNamespace).List(ctx, metav1.ListOptions{
			LabelSelector: fmt.Sprintf("%s=%s,%s=scheduler,%s!=%s", configLabel, name, roleLabel, revisionLabel, revision),
		})
		if err == nil && len(others.Items) > 0 {
			err = fmt.Errorf("pod %s is not of revision %s", others.Items[0].Name, revision)
		}
		return err
	})
}

type usage struct{ goroutines, heapMiB float64 }

// usage takes the heap's goal, which follows what the last collection found alive.
func (c *chaos) usage() (u usage) {
	c.Eventually("the operator's metrics", func(context.Context) error {
		body := c.scrape()
		value := func(series string) (float64, error) {
			match := regexp.MustCompile(`(?m)^` + series + ` (\S+)$`).FindStringSubmatch(body)
			if match == nil {
				return 0, fmt.Errorf("there is no %s in %.200s", series, body)
			}
			return strconv.ParseFloat(match[1], 64)
		}
		goroutines, errGoroutines := value("go_goroutines")
		heap, errHeap := value("go_memstats_next_gc_bytes")
		u = usage{goroutines, heap / (1 << 20)}
		return errors.Join(errGoroutines, errHeap)
	})
	return u
}

func (c *chaos) checkNoGrowth(usages []usage) {
	c.t.Logf("goroutines and MiB of heap after each of the last rounds: %.0f", usages)
	first, last := usages[0], usages[len(usages)-1]
	if last.goroutines > first.goroutines+25 || last.heapMiB > first.heapMiB*1.25+4 {
		c.t.Errorf("the operator grew from %+v to %+v", first, last)
	}
}

// checkOnlyGoodRevisionsAreKept finds what piles up while a config lives, and would go unseen with its deletion.
func (c *chaos) checkOnlyGoodRevisionsAreKept(name string) {
	const confirmedLimit, replicaSetLimit = 10, 2
	c.Eventually("only good revisions to be kept of "+name, func(ctx context.Context) error {
		outcomes := map[v1alpha1.Outcome][]string{}
		for _, entry := range c.serving(name).Status.History {
			outcomes[entry.Outcome] = append(outcomes[entry.Outcome], entry.Revision)
		}
		ofConfig := metav1.ListOptions{LabelSelector: configLabel + "=" + name}
		stored, errStored := c.Kube.CoreV1().ConfigMaps(sandbox.SchedulerNamespace).List(ctx, ofConfig)
		sets, errSets := c.Kube.AppsV1().ReplicaSets(sandbox.SchedulerNamespace).List(ctx, ofConfig)
		if err := errors.Join(errStored, errSets); err != nil {
			return err
		}
		confirmed := outcomes[v1alpha1.OutcomeConfirmed]
		if len(confirmed) > confirmedLimit || len(sets.Items) > replicaSetLimit {
			return fmt.Errorf("there are %d confirmed revisions and %d ReplicaSets", len(confirmed), len(sets.Items))
		}
		for _, configMap := range stored.Items {
			if !slices.Contains(slices.Concat(confirmed, outcomes[v1alpha1.OutcomeStandby]), configMap.Labels[revisionLabel]) {
				return fmt.Errorf("ConfigMap %s is of no good revision in %v", configMap.Name, outcomes)
			}
		}
		return nil
	})
}

// checkNothingIsLeft goes by the inventory too, since what has leaked may have lost its label.
func (c *chaos) checkNothingIsLeft(before map[string]types.UID) {
	c.Eventually("nothing to be left", func(context.Context) error {
		left := c.Kubectl("get", "--all-namespaces", "--output=name", "--selector", configLabel,
			"deployments,replicasets,pods,configmaps,secrets,serviceaccounts,services,poddisruptionbudgets,roles,rolebindings,clusterrolebindings") +
			c.Kubectl("get", "leases", "--namespace", sandbox.SchedulerNamespace, "--output=name")
		if left != "" {
			return errors.New(left)
		}
		now := c.inventory()
		delete(now, chaosLeases[primary].String()) // It is the stock scheduler's, and only ever borrowed.
		return differs(before, now)
	})
}
