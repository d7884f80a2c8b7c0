//go:build compat

package integration_test

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/released"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// The secondaries, named after the state in which the release leaves them.
const (
	leftSettled   = "settled"
	leftRejected  = "rejected"
	leftVerifying = "verifying"
	leftPromoting = "promoting"
)

// An upgrade may restart the schedulers' pods, so nothing here asks that they stay.
func TestUpgradeFromTheRelease(t *testing.T) {
	c := &cluster{Fixture: sandbox.New(t, sandbox.Options{Nodes: slices.Concat(sandbox.ControlPlane(2), sandbox.Workers(6))}), t: t}
	examples := filepath.Join(released.Tree(t), "examples")
	c.installWith(released.Binary(t), "v1")
	// The sandbox puts a Service in its place that reaches the operator's process.
	c.Kubectl("delete", "service", "kube-scheduler-operator", "--namespace", sandbox.OperatorNamespace)
	c.StartOperator(sandbox.OperatorOptions{Binary: released.Binary(t), Serve: true, LeaderElect: true})
	c.awaitWebhook()
	c.allowScraping()

	c.create(primary, "preset: HighNodeUtilization")
	oldest := c.serving(primary).Status.CurrentRevision
	streams := []func() int{c.stream(defaultScheduler)}
	c.rollOut("{kubeSchedulerConfig: {percentageOfNodesToScore: 40}}")
	held := newSwitchedImage(c, "example.com/held:v1")
	secondaries := []string{leftSettled, leftRejected, leftVerifying, leftPromoting}
	for _, name := range secondaries {
		c.create(name, "replicas: 1")
	}
	for _, name := range secondaries {
		c.serving(name)
	}
	streams = append(streams, c.stream(leftSettled), c.stream(leftPromoting))
	ruled := c.storeAssignments(filepath.Join(examples, "assignments"))
	c.leaveEditsUnfinished(held)
	c.addUncoveredWorkload()

	before := map[string]*config{}
	for _, name := range append(secondaries, primary) {
		before[name] = c.AwaitConfig(name)
	}
	pools, stored, metrics := c.marks(poolsKey), c.storedRevisions(before), metricShapes(c.scrape())
	placed := c.awaitRules(ruled, "par/local,cpar/ingress").Spec

	upgraded := c.Mark()
	binary, err := sandbox.OperatorBinary()
	c.must(err)
	c.installWith(binary, "v2")
	c.StopOperator()
	c.StartOperator(sandbox.OperatorOptions{Serve: true, LeaderElect: true})
	held.set(holdCanaries, false)
	held.set(holdSchedulers, false)
	c.awaitWebhook()

	c.step("the release's rollouts finish", func(_ *testing.T, c *cluster) {
		for _, name := range []string{leftVerifying, leftPromoting} {
			confirmed := c.awaitStatus(name, "the edit of "+name+" is confirmed", isConfirmed)
			c.must(differs(before[name].Status.RequestedRevision, confirmed.Status.CurrentRevision))
		}
	})
	c.step("no config gets another revision, or loses its history", func(t *testing.T, c *cluster) {
		for name, old := range before {
			now := c.resynced(name)
			c.must(differs(old.Status.RequestedRevision, now.Status.RequestedRevision))
			history := now.Status.History
			if name == leftVerifying || name == leftPromoting {
				history = history[1:]
			} else {
				c.must(differs(old.Status.CurrentRevision, now.Status.CurrentRevision))
			}
			// An entry learns for how long its revision served when the next one takes over.
			if diff := cmp.Diff(old.Status.History, history, cmpopts.IgnoreFields(v1alpha1.RevisionOutcome{}, "ServedSeconds")); diff != "" {
				t.Errorf("the history of %s (-before +after):\n%s", name, diff)
			}
		}
		c.must(differs(stored, c.storedRevisions(before)))
	})
	c.step("the rejection stands", func(_ *testing.T, c *cluster) {
		now := c.settled(leftRejected, "Degraded=True/CanaryFailed", "Available=True", "Active=True")
		c.must(differs(before[leftRejected].Status.Rollout.Rejection, now.Status.Rollout.Rejection))
	})
	c.step("nodes keep their labels and taints, and groups still follow new nodes", func(_ *testing.T, c *cluster) {
		c.AddNodes(sandbox.Node{Name: "worker-7", Labels: map[string]string{}})
		c.awaitMarks(poolsKey, pools+" 7=general")
		c.must(differs("6=Use", c.marks(packedKey)))
		c.must(differs([]string{}, sets.List(sets.New(c.markedNodes(upgraded)...).Delete("7"))))
	})
	c.step("rules do to a pod what they did", func(_ *testing.T, c *cluster) {
		now := c.awaitRules(ruled, "par/local,cpar/ingress").Spec
		c.must(differs(placed.NodeSelector, now.NodeSelector))
		c.must(differs(placed.Tolerations, now.Tolerations))
	})
	c.step("metrics keep their names, types and labels", func(t *testing.T, c *cluster) {
		if len(metrics) == 0 {
			t.Fatal("the release reported no metric")
		}
		c.Eventually("every metric of the release", func(context.Context) error {
			return differs([]string{}, sets.List(metrics.Difference(metricShapes(c.scrape()))))
		})
	})
	c.step("the release's examples are accepted", func(_ *testing.T, c *cluster) {
		c.Kubectl("apply", "--server-side", "--force-conflicts", "--dry-run=server", "--recursive", "--filename", examples)
	})
	c.step("rollback returns to a revision that the release stored", func(_ *testing.T, c *cluster) {
		c.commandSays("rollback --to "+oldest, 0, oldest)
		c.must(differs(oldest, c.awaitConfirmed().Status.CurrentRevision))
		c.commandSays("status --wait", 0, "Revision "+oldest+" is in effect")
	})
	c.step("every pod is bound", func(t *testing.T, c *cluster) {
		for _, stop := range streams {
			t.Logf("a stream offered %d pods", stop())
		}
		for _, name := range secondaries {
			c.must(differs(schedulerUser(name), c.offer(name).User))
		}
	})
}

// installWith applies the install that a binary prints, as the manual does. The operator's pods only pretend to run.
func (c *cluster) installWith(binary, tag string) {
	c.t.Helper()
	install, err := exec.CommandContext(c.t.Context(), binary, "manifests", "--image", "example.com/operator:"+tag).Output()
	c.must(err)
	c.ApplyYAML(string(install))
	c.Kubectl("wait", "--for=condition=Established", "--timeout=3m", "customresourcedefinitions", "--all")
}

// storeAssignments stores two groups and a rule of each kind, and returns a pod that both rules match.
func (c *cluster) storeAssignments(examples string) *corev1.Pod {
	c.t.Helper()
	c.Apply(filepath.Join(examples, "node-groups.yaml"), filepath.Join(examples, "pod-rules.yaml"))
	c.awaitGroup("pools", "Satisfied=True/AsExpected")
	c.applyGroup("packed", "{targetLabels: {kubernetes.io/hostname: worker-6}, defaultAssignment: {name: workers, schedulingMode: PackLeft}}")
	c.awaitMarks(packedKey, "6=Use")
	c.CreateNamespace(optedIn)
	c.Kubectl("label", "namespace", optedIn, "kube-valet.io/enabled=true")
	c.ApplyYAML(ruleYAML(localRule, "local", "{scheduling: {mergeStrategy: Merge, tolerations: [{key: local, operator: Exists}]}}"))
	return c.rulePod(optedIn, "{metadata: {labels: {workload: ingress}}}")
}

// leaveEditsUnfinished brings three secondaries into the states that they are named after.
func (c *cluster) leaveEditsUnfinished(held switchedImage) {
	c.t.Helper()
	const broken = "example.com/broken:v1"
	c.MapScript(broken, "echo 'panic: broken' >&2; exit 2")
	c.edit(leftRejected, "imagePullSpec: "+broken)
	c.settled(leftRejected, "Degraded=True/CanaryFailed")

	held.set(holdSchedulers, true)
	c.edit(leftPromoting, "imagePullSpec: "+held.name)
	c.awaitStatus(leftPromoting, "a promotion", func(seen *config) error { return isAt(seen.Status.Rollout.Promotion, v1alpha1.StepPromoting) })
	held.set(holdCanaries, true)
	c.edit(leftVerifying, "imagePullSpec: "+held.name)
	c.awaitStatus(leftVerifying, "a canary", func(seen *config) error { return isAt(seen.Status.Rollout.Canary, v1alpha1.StepVerifying) })
}

func isAt(attempt *v1alpha1.Attempt, step v1alpha1.Step) error {
	if attempt == nil || attempt.Step != step {
		return fmt.Errorf("the attempt is %+v", attempt)
	}
	return nil
}

// resynced returns a settled config whose status is the running operator's, and not just left over from the one before.
func (c *cluster) resynced(name string) *config {
	c.t.Helper()
	c.Kubectl("patch", "ksoc", name, "--subresource=status", "--type=merge", `--patch={"status":{"observedGeneration":0}}`)
	return c.settled(name, "Available=True", "Active=True")
}

// storedRevisions has the UID of the ConfigMap of each revision that the configs' histories call confirmed.
func (c *cluster) storedRevisions(configs map[string]*config) map[string]types.UID {
	c.t.Helper()
	stored := map[string]types.UID{}
	for name, config := range configs {
		for _, entry := range config.Status.History {
			if entry.Outcome == v1alpha1.OutcomeConfirmed {
				configMap, err := c.Kube.CoreV1().ConfigMaps(sandbox.SchedulerNamespace).Get(c.t.Context(), "scheduler-"+name+"-"+entry.Revision, metav1.GetOptions{})
				c.must(err)
				stored[configMap.Name] = configMap.UID
			}
		}
	}
	return stored
}

// metricShapes has "NAME TYPE" and "NAME{LABEL}" for the operator's own metrics in a scrape.
func metricShapes(scrape string) sets.Set[string] {
	const prefix = "kube_scheduler_operator_"
	shapes, label := sets.New[string](), regexp.MustCompile(`[{,](\w+)="`)
	for line := range strings.SplitSeq(scrape, "\n") {
		if typed, found := strings.CutPrefix(line, "# TYPE "+prefix); found {
			shapes.Insert(prefix + typed)
		} else if name, _, found := strings.Cut(line, "{"); found && strings.HasPrefix(name, prefix) {
			for _, match := range label.FindAllStringSubmatch(line, -1) {
				shapes.Insert(name + "{" + match[1] + "}")
			}
		}
	}
	return shapes
}
