package integration_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// An API server such as 1.34's takes a number that is within a rounding error of a whole one for an integer. Go does not.
const (
	nearlyOne      = "1.0000000000000002"
	nearlyThirty   = "30.000000000000004"
	unreadableSpec = "{replicas: " + nearlyOne + "}"
	unreadableRule = "{priority: " + nearlyThirty + ", scheduling: {nodeSelector: {from: unreadable}}}"
)

func groupNamed(name string) object {
	return object{resource: assignmentsv1alpha1.GroupVersion.WithResource("nodeassignmentgroups"), name: name}
}

func groupYAML(name, count string) string {
	return fmt.Sprintf("apiVersion: assignments.kube-valet.io/v1alpha1\nkind: NodeAssignmentGroup\nmetadata: {name: %s}\nspec: {assignments: [{name: a, numDesired: %s}]}\n", name, count)
}

func TestAnUnreadableObjectCostsOnlyItself(t *testing.T) {
	t.Parallel()
	c := newClusterWithoutOperator(t, sandbox.Options{})
	c.StartOperator(sandbox.OperatorOptions{Serve: true})
	c.CreateNamespace(optedIn)
	c.Kubectl("label", "namespace", optedIn, metav1.NamespaceDefault, "kube-valet.io/enabled=true")
	c.create(primary, "{replicas: 1, pendingWorkloadsAPI: Enabled}")
	c.create("batch", "replicas: 1")
	c.ApplyYAML(groupYAML("pools", "2"))
	c.ApplyYAML(ruleYAML(clusterRule, "good", "{targetLabels: {case: good}, scheduling: {nodeSelector: {from: good}}}"))
	c.serving(primary)
	c.awaitGroup("pools", "Satisfied=True/AsExpected")
	revision, pods, marks := c.serving("batch").Status.CurrentRevision, c.restartCounts("batch"), c.marks(poolsKey)
	c.awaitWebhook()

	c.scenario("the webhook names the field", testUnreadableRefused)
	c.scenario("a pod with oversized text hides no other", testOversizedPod)

	c.step("the operator starts beside objects that were stored while it was down", func(_ *testing.T, c *cluster) {
		c.StopOperator()
		c.allowUnreadable()
		c.ApplyYAML(configYAML("batch", unreadableSpec))
		c.ApplyYAML(configYAML("stillborn", unreadableSpec))
		c.ApplyYAML(groupYAML("pools", nearlyOne))
		c.ApplyYAML(ruleYAML(localRule, "local", unreadableRule) + ruleYAML(clusterRule, "wide", unreadableRule))
		c.StartOperator(sandbox.OperatorOptions{Serve: true})
		c.awaitWebhook()
		c.must(differs(http.StatusOK, c.askOperator("/readyz", "").code))
	})
	c.step("a config says what is wrong, and its scheduler is kept", func(_ *testing.T, c *cluster) {
		c.awaitDegraded(configNamed("batch"), "InvalidConfig", "spec.replicas", nearlyOne, "Revision "+revision+" keeps serving")
		c.awaitDegraded(configNamed("stillborn"), "InvalidConfig", "spec.replicas", "runs no scheduler")
		service := besideSchedulers(services, "scheduler-batch")
		c.delete(service)
		c.Eventually("the Service to return", func(ctx context.Context) error {
			_, err := service.in(c).Get(ctx, service.name, metav1.GetOptions{})
			return err
		})
		c.wantBoundBy("batch", "batch")
		c.must(differs(pods, c.restartCounts("batch")))
	})
	c.step("a group leaves its nodes as they are, and others are served", func(_ *testing.T, c *cluster) {
		c.awaitDegraded(groupNamed("pools"), "InvalidSpec", "spec.assignments[0].numDesired", nearlyOne)
		c.ApplyYAML(groupYAML("other", "1"))
		c.awaitGroup("other", "Satisfied=True/AsExpected")
		c.must(differs(marks, c.marks(poolsKey)))
	})
	c.step("rules are skipped with a warning, and others apply", func(_ *testing.T, c *cluster) {
		pod := c.rulePod(optedIn, "metadata: {labels: {case: good}}")
		c.must(differs(map[string]string{"from": "good"}, c.awaitRules(pod, "cpar/good").Spec.NodeSelector))
		c.awaitPodWarning(pod, "rule par/local is invalid and was skipped: spec.priority")
		c.awaitPodWarning(pod, "rule cpar/wide is invalid and was skipped: spec.priority")
	})
	c.step("the commands work", testCommandsBesideUnreadable)
	c.step("an unreadable status is rebuilt", testUnreadableStatus)
	c.step("objects can be fixed", func(_ *testing.T, c *cluster) {
		c.commandSays("rollback batch", 0, "has the spec of revision "+revision+" again")
		c.awaitDegraded(configNamed("batch"), "AsExpected")
		c.must(differs(pods, c.restartCounts("batch")))
		c.ApplyYAML(groupYAML("pools", "2"))
		c.awaitDegraded(groupNamed("pools"), "AsExpected")
		c.ApplyYAML(ruleYAML(localRule, "local", "{priority: 30, scheduling: {nodeSelector: {from: local}}}"))
		c.awaitRules(c.rulePod(optedIn, "{}"), "par/local")
	})
	c.step("objects that arrive in a watch are reported, and can be deleted", func(_ *testing.T, c *cluster) {
		// Without its server the operator registers no webhook, and the one that is left fails open.
		c.StopOperator()
		c.StartOperator(sandbox.OperatorOptions{})
		c.ApplyYAML(groupYAML("other", "2"))
		c.awaitGroup("other", "Satisfied=True/AsExpected")
		c.ApplyYAML(configYAML("batch", unreadableSpec))
		c.ApplyYAML(groupYAML("pools", nearlyOne))
		c.awaitDegraded(configNamed("batch"), "InvalidConfig", "spec.replicas")
		c.awaitDegraded(groupNamed("pools"), "InvalidSpec", "numDesired")

		c.StopOperator()
		c.StartOperator(sandbox.OperatorOptions{Serve: true})
		c.awaitWebhook()
		c.Kubectl("delete", "cpar", "wide")
		for _, o := range []object{configNamed("batch"), configNamed("stillborn"), groupNamed("pools")} {
			c.delete(o)
			c.awaitGone(o)
		}
		c.awaitGone(besideSchedulers(deployments, "scheduler-batch"))
		c.awaitMarks(poolsKey, "")
	})
}

// allowUnreadable loosens the CRDs for an API server that refuses such numbers. It still serves those that an older one stored.
func (c *cluster) allowUnreadable() {
	c.t.Helper()
	documents := strings.Join([]string{
		configYAML("new", unreadableSpec), groupYAML("new", nearlyOne), ruleYAML(localRule, "new", unreadableRule), ruleYAML(clusterRule, "new", unreadableRule),
	}, "\n---\n")
	stores := func(ctx context.Context) error {
		result, err := c.RunKubectl(ctx, documents, "apply", "--dry-run=server", "--filename=-")
		if err == nil && result.ExitCode != 0 {
			return errors.New(result.Stderr)
		}
		return err
	}
	if stores(c.t.Context()) == nil {
		return
	}
	integers := regexp.MustCompile(`(?s)("(?:replicas|priority|numDesired|numMatched)": \{[^{}]*?)"format": "int\d+",([^{}]*?"type": )"integer"`)
	result, err := c.RunKubectl(c.t.Context(), integers.ReplaceAllString(c.Kubectl("get", "crds", "--output=json"), `$1$2"number"`), "replace", "--filename=-")
	c.must(err)
	c.must(differs("", result.Stderr))
	c.Eventually("the API server to take any number", stores)
}

func testUnreadableRefused(t *testing.T, c *cluster) {
	for document, path := range map[string]string{
		configYAML("new", unreadableSpec):                                                "spec.replicas",
		configYAML("batch", unreadableSpec):                                              "spec.replicas",
		configYAML("batch", "{managementState: Unmanaged, replicas: "+nearlyOne+"}"):     "spec.replicas",
		configYAML("new", "{tolerations: [{key: a, tolerationSeconds: "+nearlyOne+"}]}"): "spec.tolerations[0].tolerationSeconds",
		configYAML("new", "{resources: {requests: {cpu: '1e-1000000000'}}}"):             "spec.resources.requests",
		groupYAML("new", nearlyOne):                                                      "spec.assignments[0].numDesired",
		groupYAML("new", "4294967296"):                                                   "spec.assignments[0].numDesired",
		ruleYAML(localRule, "new", unreadableRule):                                       "spec.priority",
		ruleYAML(clusterRule, "new", unreadableRule):                                     "spec.priority",
		ruleYAML(localRule, "new", "{priority: 4294967296}"):                             "spec.priority",
	} {
		result, err := c.RunKubectl(t.Context(), document, "apply", "--dry-run=server", "--filename=-")
		c.must(err)
		if result.ExitCode == 0 || !strings.Contains(result.Stderr, path) {
			t.Errorf("got %+v, want a refusal that names %s, of:\n%s", result, path, document)
		}
	}
}

func testCommandsBesideUnreadable(_ *testing.T, c *cluster) {
	edit := c.commandFile(primary, "{replicas: 1, preset: NoScoring}")
	c.commandSays("status --wait", 0, "is in effect")
	c.commandSays("status batch --wait", 1, "spec.replicas")
	c.commandSays("diff "+edit, 1, "+")
	c.commandSays("assignments report", 0, "pools", "numDesired")
	c.awaitPending("pending -A", 0, "")
	c.commandSays("rollback --dry-run --to "+c.revisionOf(primary), 0, "Nothing was changed")
	c.commandSays("preview "+edit+" --scheduler-binary "+filepath.Join(c.BinDir, "kube-scheduler"), 2, "Rehearsed 0 of 0 pods")
}

func testUnreadableStatus(_ *testing.T, c *cluster) {
	revision, pods := c.revisionOf(primary), c.restartCounts(primary)
	// RFC 3339 allows a time in lower case, and Go does not.
	const lowerCaseTime = `{"op":"add","path":"/status/conditions/0/lastTransitionTime","value":"2026-01-01t00:00:00z"}`
	for _, operation := range []string{`{"op":"add","path":"/status/replicas","value":` + nearlyOne + `}`, lowerCaseTime} {
		c.Kubectl("patch", "ksoc", primary, "--subresource=status", "--type=json", "--patch=["+operation+"]")
		c.Eventually("a status that can be read", func(ctx context.Context) error {
			seen, err := c.configs().Get(ctx, primary, metav1.GetOptions{})
			return errors.Join(err, differs(revision, seen.Status.CurrentRevision))
		})
	}
	c.wantPrimaryUndisturbed(pods)

	c.Kubectl("patch", "nag", "other", "--subresource=status", "--type=json", `--patch=[{"op":"add","path":"/status/numMatched","value":`+nearlyOne+`}]`)
	c.awaitGroup("other", "Satisfied=True/AsExpected")
}

func testOversizedPod(t *testing.T, c *cluster) {
	huge := strings.Repeat("x", 1<<20)
	for name, change := range map[string]func(*corev1.Pod){
		"ordinary":  func(*corev1.Pod) {},
		"scheduler": func(pod *corev1.Pod) { pod.Spec.SchedulerName = huge },
		"slashed":   func(pod *corev1.Pod) { pod.Spec.SchedulerName = "/" + huge },
		"owner": func(pod *corev1.Pod) {
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "Unknown", Name: huge, UID: "1"}}
		},
		"gates": func(pod *corev1.Pod) {
			for i := range 2000 {
				pod.Spec.SchedulingGates = append(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: fmt.Sprintf("%.50s-%d", huge, i)})
			}
		},
	} {
		pod := sandbox.Pod("waits-"+name, "1m", "1Mi")
		pod.Spec.SchedulerName = "nobody"
		change(pod)
		c.addPod(pod)
	}
	c.awaitPending("pending -A -o json", 0, `"total": 4,`)
	for _, line := range []string{"pending -A", "pending -A --why", "pending -A -o json", "pending -n default"} {
		if result := c.RunCLI(strings.Fields(line)...); result.ExitCode != 0 || len(result.Stdout+result.Stderr) > 1<<15 {
			t.Errorf("%s exited with %d, and printed %d bytes", line, result.ExitCode, len(result.Stdout+result.Stderr))
		}
	}
	c.Kubectl("delete", "pods", "waits-scheduler", "waits-slashed", "waits-owner", "waits-gates")
}

func (c *cluster) revisionOf(name string) string {
	c.t.Helper()
	return c.Kubectl("get", "ksoc", name, "--output=jsonpath={.status.currentRevision}")
}

// awaitDegraded reads without a Go type, and waits for a reason of Degraded that is about the latest spec.
func (c *cluster) awaitDegraded(o object, reason string, parts ...string) {
	c.t.Helper()
	c.Eventually(fmt.Sprintf("%s to have the reason %s", o, reason), func(context.Context) error {
		live := c.get(o)
		observed, _, _ := unstructured.NestedInt64(live.Object, "status", "observedGeneration")
		conditions, _, _ := unstructured.NestedSlice(live.Object, "status", "conditions")
		for _, item := range conditions {
			if condition := item.(map[string]any); condition["type"] == "Degraded" {
				errs := []error{differs(live.GetGeneration(), observed), differs[any](reason, condition["reason"])}
				for _, part := range parts {
					if message := fmt.Sprint(condition["message"]); !strings.Contains(message, part) {
						errs = append(errs, fmt.Errorf("%q lacks %q", message, part))
					}
				}
				return errors.Join(errs...)
			}
		}
		return errors.New("it has no such condition")
	})
}
