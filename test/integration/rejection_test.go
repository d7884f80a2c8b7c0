package integration_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

const stopCasesDir = "../cases/testdata"

// stopCaseWords has what kube-scheduler says of each case whose verdict is stop.
var stopCaseWords = map[string]string{
	"extender-unreachable":           "connection refused",
	"extender-missing-ca-file":       "/nonexistent/ca.crt: no such file or directory",
	"added-affinity-matches-no-node": "didn't match scheduler-enforced node affinity",
	"affinity-tainted-only":          "didn't match scheduler-enforced node affinity",
	"hard-spread-unknown-key":        "didn't match pod topology spread constraints (missing required label)",
}

func TestBadEditsAreRejected(t *testing.T) {
	t.Parallel()
	c := newClusterWithoutOperator(t, sandbox.Options{
		Nodes:       slices.Concat(sandbox.ControlPlane(2), sandbox.Workers(1)),
		Controllers: []string{"resourcequota-controller"},
	})
	c.StartOperator(sandbox.OperatorOptions{})
	c.MapScript("example.com/scheduler:crashes", `echo "cannot load libplacement.so" >&2; exit 3`)
	c.MapScript("example.com/scheduler:plain", `exec "$KUBE_SCHEDULER" "$@"`)
	c.create(primary, "")
	c.serving(primary)
	c.stream(defaultScheduler)

	for _, name := range stopCaseNames(c) {
		c.step(name, func(t *testing.T, c *cluster) {
			words, known := stopCaseWords[name]
			if !known {
				t.Fatal("stopCaseWords lacks this case")
			}
			c.wantCanaryRejects(stopCaseSpec(c, name), words)
		})
	}
	for _, test := range []struct {
		name, spec string
		words      []string
	}{
		{"an image that cannot be pulled", "imagePullSpec: example.com/scheduler:absent", []string{"ImagePull", "example.com/scheduler:absent"}},
		{"an image that crashes", "imagePullSpec: example.com/scheduler:crashes", []string{"code 3", "cannot load libplacement.so"}},
		{"a feature gate that a custom image lacks", c.crashingSpec(), []string{"unrecognized feature gate: NoSuchGate"}},
		{
			"a plugin that a custom image lacks",
			`{imagePullSpec: "example.com/scheduler:plain", kubeSchedulerConfig: {profiles: [{plugins: {multiPoint: {enabled: [{name: Coscheduling}]}}}]}}`,
			[]string{"Coscheduling", "does not exist"},
		},
		{"a crash under Unverified", `{rolloutPolicy: Unverified, imagePullSpec: "example.com/scheduler:crashes"}`, []string{"cannot load libplacement.so"}},
	} {
		c.step(test.name, func(_ *testing.T, c *cluster) { c.wantCanaryRejects(test.spec, test.words...) })
	}

	c.step("an ignorable extender that never answers", func(t *testing.T, c *cluster) {
		// Nothing accepts its connections, which wait in the backlog.
		mute, err := net.Listen("tcp", c.vacantAddress())
		c.must(err)
		t.Cleanup(func() { _ = mute.Close() })
		c.wantCanaryRejects(fmt.Sprintf("kubeSchedulerConfig: {extenders: [{urlPrefix: 'http://%s', filterVerb: filter, ignorable: true}]}", mute.Addr()),
			"httpTimeout of 5s", "tried again")
	})
	c.step("Unverified lets through what the probes reject", func(t *testing.T, c *cluster) {
		rejected := c.wantCanaryRejects(stopCaseSpec(c, "affinity-tainted-only"))
		c.edit(primary, "rolloutPolicy: Unverified")
		if got, want := c.serving(primary).Status.CurrentRevision, rejected.Status.RequestedRevision; got != want {
			t.Errorf("revision %s serves, want %s", got, want)
		}
		c.must(c.replaceSpec(primary, "{}"))
		c.serving(primary)
	})
	c.step("a missing permission is quoted from the log", testCanaryLacksPermission)
	c.step("a quota on probes is waited for", func(_ *testing.T, c *cluster) {
		c.wantWaitForProbes(noProbesQuota, "exceeded quota: no-probes", "resourcequota")
	})
	c.step("a policy against probes is waited for", func(_ *testing.T, c *cluster) {
		c.wantWaitForProbes(noProbesPolicy, "probes need approval", "validatingadmissionpolicybinding")
	})
}

func stopCaseNames(c *cluster) (names []string) {
	c.t.Helper()
	table, err := os.ReadFile(filepath.Join(stopCasesDir, "expected.tsv"))
	c.must(err)
	for line := range strings.Lines(string(table)) {
		if name, rest, _ := strings.Cut(line, "\t"); strings.HasPrefix(rest, "stop\t") {
			names = append(names, name)
		}
	}
	if len(names) != len(stopCaseWords) {
		c.t.Fatalf("the stop cases are %v, but stopCaseWords has %d", names, len(stopCaseWords))
	}
	return names
}

// stopCaseSpec returns a spec with the case as its override. An absent extender is moved to the sandbox's
// own address, so that the scheduler calls nothing else on this host.
func stopCaseSpec(c *cluster, name string) string {
	c.t.Helper()
	file, err := os.ReadFile(filepath.Join(stopCasesDir, name+".yaml"))
	c.must(err)
	override, err := yaml.YAMLToJSON(file)
	c.must(err)
	return `{"kubeSchedulerConfig":` + strings.ReplaceAll(string(override), "//127.0.0.1:1/", "//"+c.vacantAddress()+"/") + "}"
}

func testCanaryLacksPermission(t *testing.T, c *cluster) {
	// Like a plugin with an informer of its own, this never becomes ready until it may list its resource. In a rehearsal it
	// reads the copy of the cluster.
	c.MapScript("example.com/scheduler:reads-quotas", `
account=/var/run/secrets/kubernetes.io/serviceaccount
case $(uname -n) in
*-rehearsal-*) cluster=--kubeconfig=/etc/rehearsal/kubeconfig ;;
*) cluster="--kubeconfig=/dev/null --server=https://$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT
  --certificate-authority=$account/ca.crt --token=$(cat $account/token)" ;;
esac
until "${KUBE_SCHEDULER%/*}/kubectl" $cluster get --raw /api/v1/resourcequotas; do sleep 3; done
exec "$KUBE_SCHEDULER" "$@"`)
	const words = "resourcequotas is forbidden"
	rejected := c.wantCanaryRejects("imagePullSpec: example.com/scheduler:reads-quotas", words, schedulerUser(primary), "tried again")

	c.Kubectl("create", "clusterrole", "read-quotas", "--verb=list", "--resource=resourcequotas")
	c.Kubectl("create", "clusterrolebinding", "read-quotas", "--clusterrole=read-quotas", "--user="+schedulerUser(primary))
	c.wantHeld(words, rehearsalUser)

	c.Kubectl("create", "clusterrolebinding", "rehearse-quotas", "--clusterrole=read-quotas", "--user="+rehearsalUser)
	if got, want := c.serving(primary).Status.CurrentRevision, rejected.Status.RequestedRevision; got != want {
		t.Errorf("revision %s serves once it has the permission, want %s", got, want)
	}
}

const probePriorityClassName = "kube-scheduler-operator-probe"

const noProbesQuota = `
apiVersion: v1
kind: ResourceQuota
metadata: {name: no-probes, namespace: ` + sandbox.SchedulerNamespace + `}
spec:
  hard: {pods: "0"}
  scopeSelector:
    matchExpressions: [{scopeName: PriorityClass, operator: In, values: [` + probePriorityClassName + `]}]
`

const noProbesPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-probes}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations:
  - expression: object.spec.?priorityClassName.orValue("") != "` + probePriorityClassName + `"
    message: probes need approval
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-probes}
spec: {policyName: no-probes, validationActions: [Deny]}
`

// wantWaitForProbes makes an edit while an obstacle denies probes, and then deletes its object of the given kind.
func (c *cluster) wantWaitForProbes(obstacle, words, kind string) {
	c.t.Helper()
	c.ApplyYAML(obstacle)
	c.Eventually("admission to deny probes", func(ctx context.Context) error {
		// Pod security admission comes first.
		pod := restricted(sandbox.Pod("trial", "0", "0"))
		pod.Namespace, pod.Spec.PriorityClassName = sandbox.SchedulerNamespace, probePriorityClassName
		_, err := c.Kube.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if answer := fmt.Sprint(err); !strings.Contains(answer, words) {
			return fmt.Errorf("it answers %s", answer)
		}
		return nil
	})
	pods := c.restartCounts(primary)
	c.must(c.replaceSpec(primary, "forceRedeploymentReason: "+kind))
	c.awaitVerifyingWith(words)
	c.wantPrimaryUndisturbed(pods)

	c.Kubectl("delete", kind, "no-probes", "--namespace", sandbox.SchedulerNamespace)
	c.wantConfirmedAtFirstTry()
}
