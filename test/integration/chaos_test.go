//go:build chaos

package integration_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

var (
	chaosSeed     = flag.Uint64("seed", 1, "picks the disturbances and their order")
	chaosDuration = flag.Duration("duration", 10*time.Minute, "no round starts after this long")
)

const (
	// badMark is in every bad edit, so that the revision which comes of one can be recognised.
	badMark     = "chaosbad"
	secondary   = "batch"
	roundLength = 8
)

var chaosConfigs = []string{primary, secondary}

// chaos disturbs a cluster in rounds, and after each lets it settle and checks it.
type chaos struct {
	*cluster
	random *rand.Rand
	// spareOperator is set for the last rounds, in which one process lives long enough to show a leak.
	spareOperator bool
}

func TestChaos(t *testing.T) {
	c := &chaos{
		cluster: newClusterWithoutOperator(t, sandbox.Options{Nodes: append(sandbox.ControlPlane(2), sandbox.Workers(3)...)}),
		random:  rand.New(rand.NewPCG(*chaosSeed, 0)),
	}
	newSwitchedImage(c.cluster, "localhost/"+badMark+":crash").set("crash-scheduler", true)
	c.allowScraping()
	c.StartOperator(sandbox.OperatorOptions{Serve: true})
	for _, name := range chaosConfigs {
		c.create(name, "")
	}
	for _, name := range chaosConfigs {
		c.serving(name)
	}
	go wait.UntilWithContext(t.Context(), c.checkOneSchedulerAProfile, 500*time.Millisecond)

	var usages []usage
	for round, start := 1, time.Now(); time.Since(start) < *chaosDuration || len(usages) < 2; round++ {
		c.spareOperator = time.Since(start) > *chaosDuration/2
		stopDefault, stopSecondary := c.stream(defaultScheduler), c.stream(secondary)
		for range roundLength {
			t.Logf("%4.0f s: %s", time.Since(start).Seconds(), c.disturb())
			<-time.After(time.Duration(500+c.random.IntN(4500)) * time.Millisecond)
		}
		for _, name := range chaosConfigs {
			c.checkNoBadRevisionStays(name)
		}
		t.Logf("round %d: %d pods, all bound", round, stopDefault()+stopSecondary())
		if t.Failed() {
			t.FailNow()
		}
		if c.spareOperator {
			usages = append(usages, c.usage())
		}
	}
	c.checkNoGrowth(usages)

	for _, name := range chaosConfigs {
		c.must(c.replaceSpec(name, "forceRedeploymentReason: the end"))
		c.serving(name)
		c.Eventually("no canary, probe or lease to be left of "+name, func(context.Context) error { return c.onlyServes(name) })
	}
	c.Kubectl("annotate", "ksoc", primary, confirmRemoval+"=true")
	c.Kubectl("delete", "ksoc", "--all", "--timeout=3m")
	c.checkNothingIsLeft()
}

// disturb does one thing, and says what.
func (c *chaos) disturb() string {
	name := chaosConfigs[c.random.IntN(len(chaosConfigs))]
	// All is drawn first, so that a seed gives the same draws whatever the cluster answers.
	kind, n, outage := c.random.IntN(20), c.random.IntN(1000), time.Duration(c.random.IntN(8000))*time.Millisecond
	switch {
	case kind < 6:
		return c.tryEdit(name, goodEdit(name, n))
	case kind < 11:
		return c.tryEdit(name, badEdit(name, n))
	case kind < 13 && !c.spareOperator:
		c.KillOperator()
		<-time.After(outage)
		c.StartOperator(sandbox.OperatorOptions{Serve: true})
		return fmt.Sprint("killed the operator for ", outage)
	case kind < 15:
		config, err := c.configs().Get(c.t.Context(), name, metav1.GetOptions{})
		if err == nil {
			err = c.Kubelet.Signal(sandbox.SchedulerNamespace, config.Status.Leader, syscall.SIGKILL)
		}
		return fmt.Sprint("killed the leader of ", name, ": ", err)
	case kind < 16:
		c.KillAPIServer()
		<-time.After(outage)
		c.StartAPIServer()
		return fmt.Sprint("killed the API server for ", outage)
	case kind < 17:
		c.KillEtcd()
		<-time.After(outage)
		c.StartEtcd()
		return fmt.Sprint("killed etcd for ", outage)
	default:
		kinds := []string{"deployments", "configmaps", "serviceaccounts", "services", "poddisruptionbudgets", "roles", "rolebindings", "clusterrolebindings", "pods"}
		_, err := c.Cluster.Kubectl(c.t.Context(), "delete", kinds[n%len(kinds)], "--all-namespaces", "--selector", configLabel+"="+name, "--wait=false")
		return fmt.Sprint("deleted the ", kinds[n%len(kinds)], " of ", name, ": ", err)
	}
}

func mainProfile(config string) string {
	if config == primary {
		return defaultScheduler
	}
	return config
}

// goodEdit asks, half the time, for a profile that the other config may have.
func goodEdit(config string, n int) string {
	profiles := "{schedulerName: " + mainProfile(config) + "}"
	if n%2 == 0 {
		profiles += ", {schedulerName: roaming}"
	}
	presets := []string{"LowNodeUtilization", "HighNodeUtilization", "NoScoring"}
	return fmt.Sprintf("{preset: %s, kubeSchedulerConfig: {parallelism: %d, profiles: [%s]}}", presets[n%len(presets)], 1+n%32, profiles)
}

func badEdit(config string, n int) string {
	edits := []string{
		"kubeSchedulerConfig: {" + badMark + ": 1}",
		"featureGates: {" + badMark + ": true}",
		"imagePullSpec: localhost/" + badMark + ":absent",
		"imagePullSpec: localhost/" + badMark + ":crash",
		"kubeSchedulerConfig: {extenders: [{urlPrefix: 'http://127.0.0.1:1/" + badMark + "', filterVerb: filter}]}",
		"kubeSchedulerConfig: {profiles: [{schedulerName: " + mainProfile(config) + ", pluginConfig: [{name: NodeAffinity, args: {addedAffinity: " +
			"{requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: " + badMark + ", operator: Exists}]}]}}}}]}]}",
	}
	return edits[n%len(edits)]
}

// tryEdit does not mind a refusal: the webhook stops some edits, and the API server may not be back yet.
func (c *chaos) tryEdit(name, spec string) string {
	return fmt.Sprintf("edited %s to %.90s: %.60s", name, spec, fmt.Sprint(c.replaceSpec(name, spec)))
}

// checkOneSchedulerAProfile lists, because a watch that is cut off loses the order of events.
func (c *chaos) checkOneSchedulerAProfile(ctx context.Context) {
	pods, err := c.Kube.CoreV1().Pods(sandbox.SchedulerNamespace).List(ctx, metav1.ListOptions{LabelSelector: roleLabel + "=scheduler"})
	if err != nil {
		return // The API server is away.
	}
	others := map[string]*corev1.Pod{}
	for i := range pods.Items {
		pod := &pods.Items[i]
		if pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
			continue
		}
		if err := profileClash(pod, others); err != nil && ctx.Err() == nil {
			c.t.Error(err)
		}
		others[pod.Name] = pod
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
		if strings.Contains(stored.Data["spec.json"], badMark) {
			return fmt.Errorf("revision %s serves, of %s", revision, stored.Data["spec.json"])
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

func (c *chaos) checkNothingIsLeft() {
	c.Eventually("nothing to be left", func(context.Context) error {
		left := c.Kubectl("get", "--all-namespaces", "--output=name", "--selector", configLabel,
			"deployments,replicasets,pods,configmaps,secrets,serviceaccounts,services,poddisruptionbudgets,roles,rolebindings,clusterrolebindings") +
			c.Kubectl("get", "leases", "--namespace", sandbox.SchedulerNamespace, "--output=name")
		if left != "" {
			return errors.New(left)
		}
		return nil
	})
}
