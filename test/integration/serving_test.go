package integration_test

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/kubebin"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

const (
	ownCertSecret = "kube-scheduler-operator-self-signed-cert"
	typoPatch     = `{"spec":{"kubeSchedulerConfig":{"percentageOfNodeToScore":30}}}`
)

func TestServing(t *testing.T) {
	t.Parallel()
	c := newClusterWithoutOperator(t, sandbox.Options{Heartbeat: heartbeat})
	c.StartOperator(sandbox.OperatorOptions{Serve: true, LeaderElect: true})
	c.create(primary, "{replicas: 1, kubeSchedulerConfig: {percentageOfNodesToScore: 20}}")
	c.serving(primary)
	c.awaitWebhook()

	c.step("oc edit refuses a typo and saves a good edit", testOCEdit)
	c.step("a dry run is refused or warned", testDryRun)
	c.step("removing the active primary needs confirmation", testRemovalRefused)
	c.step("health is open and metrics are not", testMetrics)
	c.step("a changed registration is put back", testRegistrationDrift)
	c.step("one that cannot be put back is reported", testRegistrationRefused)
	c.step("a new certificate is trusted before it is served", testRotation)
	c.step("the service CA takes over once it has issued a certificate", testServiceCA)
	c.step("at rest there is only the lease and watches", testRest)
	c.step("edits are stored while the operator is down", testFailsOpen)
	c.step("an uninstall collects the registration", func(_ *testing.T, c *cluster) {
		c.Kubectl("delete", "clusterrole", "kube-scheduler-operator")
		c.awaitGone(object{resource: admissionregistrationv1.SchemeGroupVersion.WithResource("validatingwebhookconfigurations"), name: webhookConfiguration})
	})
}

func testOCEdit(t *testing.T, c *cluster) {
	program := kubebin.Tool(t, "oc")
	// edit returns what oc printed, and the file as the editor last found it.
	edit := func(substitution string) (sandbox.Result, string) {
		dir := t.TempDir()
		editor := filepath.Join(dir, "editor")
		c.must(os.WriteFile(editor, fmt.Appendf(nil, "cp \"$1\" \"$HOME/shown\"\nsed '%s' \"$HOME/shown\" >\"$1\"\n", substitution), 0o600))
		oc := exec.CommandContext(t.Context(), program, "--kubeconfig", c.Kubeconfig, "edit", "ksoc", primary)
		oc.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "KUBE_EDITOR=sh " + editor}
		result, err := sandbox.Run(oc)
		c.must(err)
		shown, err := os.ReadFile(filepath.Join(dir, "shown"))
		c.must(err)
		header, _, _ := strings.Cut(string(shown), "apiVersion:")
		t.Logf("%s: %+v\n%s", substitution, result, header)
		return result, header
	}
	before := c.serving(primary)

	result, header := edit("s/ percentageOfNodesToScore:/ percentageOfNodeToScore:/")
	if result.ExitCode == 0 || !strings.Contains(header, "spec.kubeSchedulerConfig.percentageOfNodeToScore: ") || !strings.Contains(header, typoAdvice) {
		t.Error("a typo in the override should fail, and reopen the editor with its path and the suggestion")
	}
	// oc asks the API server to keep quiet about unknown fields.
	for substitution, advice := range map[string]string{
		"s/^  replicas:/  replica:/":                    "spec.replica: unknown field; did you mean replicas?",
		"s/^spec:$/spec:\\n  resources: {request: {}}/": "spec.resources.request: unknown field; did you mean requests?",
		"s/^spec:$/specs:/":                             "specs: unknown field; did you mean spec?",
	} {
		if result, header = edit(substitution); result.ExitCode == 0 || !strings.Contains(header, advice) {
			t.Errorf("%s should fail with %q", substitution, advice)
		}
	}
	if now := c.serving(primary); now.Generation != before.Generation {
		t.Fatalf("a typo was stored: %+v", now.Spec)
	}

	if result, _ = edit("s/ percentageOfNodesToScore: 20/ percentageOfNodesToScore: 30/"); result.ExitCode != 0 {
		t.Fatal("a good edit failed")
	}
	if after := c.serving(primary); after.Status.CurrentRevision == before.Status.CurrentRevision {
		t.Error("a good edit made no new revision")
	}
}

func testDryRun(t *testing.T, c *cluster) {
	for name, tc := range map[string]struct {
		name, spec, want string
		refused          bool
	}{
		"a typo in the override":  {"batch", "{kubeSchedulerConfig: {percentageOfNodeToScore: 30}}", typoAdvice, true},
		"a typo in spec":          {"batch", "{presett: NoScoring}", "spec.presett: unknown field; did you mean preset?", true},
		"a field that is ignored": {"batch", "{kubeSchedulerConfig: {clientConnection: {kubeconfig: /x}}}", "Warning: spec.kubeSchedulerConfig.clientConnection.kubeconfig: ", false},
		"a Secret still to come":  {"batch", "{secretMounts: [later]}", `Warning: spec.secretMounts[0]: there is no Secret "later"`, false},
		"an unmanaged config":     {primary, "{managementState: Unmanaged}", "Warning: this spec has no effect while spec.managementState is Unmanaged", false},
	} {
		result, err := c.RunKubectl(t.Context(), configYAML(tc.name, tc.spec), "apply", "--dry-run=server", "-f", "-")
		c.must(err)
		t.Logf("%s: %s", name, result.Stderr)
		if refused := result.ExitCode != 0; refused != tc.refused || !strings.Contains(result.Stderr, tc.want) {
			t.Errorf("%s: got %+v, want refused=%t and %q", name, result, tc.refused, tc.want)
		}
	}
}

func testRemovalRefused(t *testing.T, c *cluster) {
	ctx := t.Context()
	_, removeErr := c.configs().Patch(ctx, primary, types.MergePatchType, []byte(`{"spec":{"managementState":"Removed"}}`), metav1.PatchOptions{})
	for what, err := range map[string]error{
		"Removed":    removeErr,
		"delete":     c.configs().Delete(ctx, primary, metav1.DeleteOptions{}),
		"delete all": c.configs().DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}),
	} {
		if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), confirmRemoval+"=true") {
			t.Errorf("%s: got %v, want a refusal that names the annotation", what, err)
		}
	}
	c.Kubectl("annotate", "ksoc", primary, confirmRemoval+"=true")
	c.must(c.configs().Delete(ctx, primary, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}))
}

func testMetrics(t *testing.T, c *cluster) {
	c.allowScraping()
	c.Kubectl("create", "serviceaccount", "stranger")
	registration, err := c.registration(t.Context())
	c.must(err)
	admission := strings.TrimPrefix(*registration.Webhooks[0].ClientConfig.URL, "https://"+c.OperatorAddress())

	for name, tc := range map[string]struct {
		path, token string
		want        int
	}{
		"liveness":                   {"/healthz", "", http.StatusOK},
		"readiness":                  {"/readyz", "", http.StatusOK},
		"admission with a bad token": {admission, "expired", http.StatusMethodNotAllowed},
		"metrics without a token":    {"/metrics", "", http.StatusForbidden},
		"metrics with a bad token":   {"/metrics", "expired", http.StatusUnauthorized},
		"metrics without the right":  {"/metrics", c.token("stranger"), http.StatusForbidden},
	} {
		if response := c.askOperator(tc.path, tc.token); response.code != tc.want {
			t.Errorf("%s: got %d %s, want %d", name, response.code, response.body, tc.want)
		}
	}

	scraper := c.token("scraper")
	c.create("batch", "{managementState: Unmanaged}")
	current := c.serving(primary)
	c.Eventually("the series", func(context.Context) error {
		body := c.askOperator("/metrics", scraper).body
		for _, series := range []string{
			fmt.Sprintf(`rollouts_total{config="cluster",outcome="Confirmed"} %d`, len(current.Status.History)),
			`rollouts_total{config="batch",outcome="Rejected"} 0`,
			fmt.Sprintf(`rollout_duration_seconds_count{outcome="Confirmed"} %d`, len(current.Status.History)),
			`config_condition{condition="Available",config="cluster",reason="AsExpected"} 1`,
			`config_condition{condition="Degraded",config="cluster",reason="AsExpected"} 0`,
			fmt.Sprintf(`config_revision_info{config="cluster",revision=%q} 1`, current.Status.CurrentRevision),
		} {
			if !strings.Contains(body, "\nkube_scheduler_operator_"+series+"\n") {
				return fmt.Errorf("there is no %s", series)
			}
		}
		return nil
	})
	c.Kubectl("delete", "ksoc", "batch")
	c.Eventually("the series of a deleted config to go", func(context.Context) error {
		if response := c.askOperator("/metrics", scraper); response.code != http.StatusOK || strings.Contains(response.body, `config="batch"`) {
			return fmt.Errorf("got status %d, or the series", response.code)
		}
		return nil
	})
}

func testRegistrationDrift(_ *testing.T, c *cluster) {
	c.Kubectl("patch", "validatingwebhookconfiguration", webhookConfiguration, "--type=json", `--patch=[{"op":"replace","path":"/webhooks/0/failurePolicy","value":"Fail"}]`)
	c.Eventually("the failure policy", func(ctx context.Context) error {
		registration, err := c.registration(ctx)
		if err == nil && *registration.Webhooks[0].FailurePolicy != admissionregistrationv1.Ignore {
			return errors.New("it is not Ignore")
		}
		return err
	})
	// A webhook may have a service or a url, but not both.
	c.Kubectl("patch", "validatingwebhookconfiguration", webhookConfiguration, "--type=json",
		`--patch=[{"op":"replace","path":"/webhooks/0/clientConfig","value":{"service":{"namespace":"default","name":"absent"}}}]`)
	c.Eventually("the address", func(ctx context.Context) error {
		registration, err := c.registration(ctx)
		if err != nil {
			return err
		}
		return differs(true, registration.Webhooks[0].ClientConfig.Service == nil)
	})
	c.Kubectl("delete", "validatingwebhookconfiguration", webhookConfiguration)
	c.awaitWebhook()
}

func testRegistrationRefused(_ *testing.T, c *cluster) {
	const kind = "ValidatingWebhookConfiguration"
	role := object{resource: rbacv1.SchemeGroupVersion.WithResource("clusterroles"), name: "kube-scheduler-operator"}
	stored, err := c.Kube.RbacV1().ClusterRoles().Get(c.t.Context(), role.name, metav1.GetOptions{})
	c.must(err)
	rule := slices.IndexFunc(stored.Rules, func(rule rbacv1.PolicyRule) bool {
		return slices.Contains(rule.Resources, "validatingwebhookconfigurations")
	})
	verb := fmt.Sprintf("/rules/%d/verbs/%d", rule, slices.Index(stored.Rules[rule].Verbs, "patch"))
	scraper := c.token("scraper")
	failing := func(value int) error {
		series := fmt.Sprintf("\nkube_scheduler_operator_registration_failing{kind=%q,name=%q} %d\n", kind, webhookConfiguration, value)
		return differs(true, strings.Contains(c.askOperator("/metrics", scraper).body, series))
	}

	c.patch(role, fmt.Sprintf(`[{"op": "remove", "path": %q}]`, verb))
	c.Eventually("the metric and the event", func(context.Context) error {
		c.Kubectl("patch", kind, webhookConfiguration, "--type=json", `--patch=[{"op":"replace","path":"/webhooks/0/timeoutSeconds","value":9}]`)
		events := c.Kubectl("get", "events", "--field-selector=reason=RegistrationFailed,involvedObject.kind="+kind, "-o", "jsonpath={.items[*].message}")
		return errors.Join(failing(1), differs(true, strings.Contains(events, "forbidden")))
	})
	c.patch(role, fmt.Sprintf(`[{"op": "add", "path": %q, "value": "patch"}]`, verb))
	c.Eventually("the repair", func(context.Context) error { return failing(0) })
}

func testRotation(_ *testing.T, c *cluster) {
	old := c.askOperator("/healthz", "").certificate
	c.Kubectl("delete", "secret", "--namespace", sandbox.OperatorNamespace, ownCertSecret)
	c.awaitCertificate(func(served *x509.Certificate) bool { return !served.Equal(old) })
}

func testServiceCA(t *testing.T, c *cluster) {
	ca, err := sandbox.NewCA("service-ca")
	c.must(err)
	cert, key, err := ca.ServingCert(c.Address.String())
	c.must(err)
	_, err = c.Kube.CoreV1().Secrets(sandbox.OperatorNamespace).Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "kube-scheduler-operator-serving-cert"},
		Data:       map[string][]byte{corev1.TLSCertKey: cert, corev1.TLSPrivateKeyKey: key},
	}, metav1.CreateOptions{})
	c.must(err)
	c.Kubectl("create", "configmap", "--namespace", sandbox.OperatorNamespace, "openshift-service-ca.crt", "--from-literal=service-ca.crt="+string(ca.CertPEM))
	c.awaitCertificate(func(served *x509.Certificate) bool { return served.Issuer.CommonName == "service-ca" })
}

func testFailsOpen(t *testing.T, c *cluster) {
	before, err := c.registration(t.Context())
	c.must(err)
	c.StopOperator()
	c.Kubectl("patch", "ksoc", primary, "--type=merge", "--patch", typoPatch)

	c.StartOperator(sandbox.OperatorOptions{Serve: true})
	c.settled(primary, "Available=True", "Degraded=True/InvalidConfig")
	c.awaitWebhook()
	c.Kubectl("label", "ksoc", primary, "stored=despite-the-typo")
	after, err := c.registration(t.Context())
	c.must(err)
	if !bytes.Equal(before.Webhooks[0].ClientConfig.CABundle, after.Webhooks[0].ClientConfig.CABundle) {
		t.Error("a restart changed the CA bundle")
	}
}

// awaitCertificate fails if the API server would at any look distrust the operator, or its webhook does not answer.
func (c *cluster) awaitCertificate(wanted func(*x509.Certificate) bool) {
	c.t.Helper()
	c.Eventually("another certificate", func(ctx context.Context) error {
		served := c.askOperator("/healthz", "").certificate
		c.must(c.webhookRefuses(ctx))
		if !wanted(served) {
			return fmt.Errorf("it serves one from %s", served.Issuer)
		}
		return nil
	})
}
