package integration_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

var plainPaths = []string{"/admission/configs", "/admission/rules", "/admission/groups", "/admission/pods"}

// The peer leads, and the API server calls the other replica, so every change reaches it only through its watches.
func TestAdmissionPaths(t *testing.T) {
	t.Parallel()
	c := newClusterWithoutOperator(t, sandbox.Options{Nodes: sandbox.Workers(1)})
	c.addRuleForAll()
	leader, err := c.StartPeer(t.Context())
	c.must(err)
	keyed := c.awaitPaths(areKeyed)
	c.StartOperator(sandbox.OperatorOptions{Serve: true, LeaderElect: true})
	c.awaitRules(c.rulePod(optedIn, "{}"), "par/all")

	c.step("only the registered paths answer, and each token opens only its own", func(t *testing.T, c *cluster) {
		tokens := sets.New[string]()
		for _, registered := range keyed {
			tokens.Insert(path.Base(registered))
		}
		c.must(differs(len(keyed), tokens.Len()))
		c.must(differs(http.StatusMethodNotAllowed, c.askOperator(keyed[0], "").code))
		for _, guess := range []string{plainPaths[0], path.Join(plainPaths[3], path.Base(keyed[4]))} {
			if code := c.askOperator(guess, "").code; code != http.StatusNotFound {
				t.Errorf("%s answers %d", guess, code)
			}
		}
	})
	c.step("no change of path fails a pod", func(t *testing.T, c *cluster) {
		defer c.admitPods()()
		earlier := restricted(sandbox.Pod("earlier-release", "1m", "1Mi"))
		earlier.Namespace, earlier.Labels = sandbox.OperatorNamespace, map[string]string{"app": "kube-scheduler-operator"}
		earlier.Spec.ServiceAccountName = "kube-scheduler-operator"
		c.addPod(earlier)
		c.awaitPaths(func(paths []string) error { return differs(plainPaths, paths) })
		c.Kubectl("delete", "pod", "--namespace", sandbox.OperatorNamespace, earlier.Name)
		c.awaitPaths(func(paths []string) error { return differs(keyed, paths) })

		t.Log("a registration is restored from another cluster")
		c.patch(podWebhook, fmt.Sprintf(`[{"op": "replace", "path": "/webhooks/0/clientConfig/url", "value": "https://%s/admission/pods/other"}]`, c.OperatorAddress()))
		c.awaitPaths(func(paths []string) error { return differs(keyed, paths) })

		t.Log("the certificate is renewed, and the key stays")
		key := func() string {
			return c.Kubectl("get", "secret", "--namespace", sandbox.OperatorNamespace, ownCertSecret, "--ignore-not-found", "-o", `jsonpath={.data.paths\.key}`)
		}
		before := key()
		c.Kubectl("delete", "secret", "--namespace", sandbox.OperatorNamespace, ownCertSecret)
		c.Eventually("the key to be stored again", func(context.Context) error { return differs(before, key()) })

		t.Log("the key is replaced")
		c.Kubectl("patch", "secret", "--namespace", sandbox.OperatorNamespace, ownCertSecret, "--patch", `{"stringData": {"paths.key": "a key that was restored from a backup"}}`)
		old := keyed
		keyed = c.awaitPaths(func(paths []string) error {
			return errors.Join(areKeyed(paths), differs(false, sets.New(old...).HasAny(paths...)))
		})
	})
	c.step("a pod that misses its rules is refused, and its creator learns no path that tells anything", func(t *testing.T, c *cluster) {
		// With annotations of its own or without, a pod that no rule targets passes.
		c.Kubectl("label", "namespace", metav1.NamespaceDefault, "kube-valet.io/enabled=true")
		for _, overlay := range []string{"{}", "{metadata: {annotations: {own: kept}}}"} {
			pod := c.rulePod(metav1.NamespaceDefault, overlay)
			c.Eventually("a pod without rules to be marked", func(ctx context.Context) error {
				stored, _, err := c.dryRunPod(ctx, pod)
				if err != nil {
					return err
				}
				return errors.Join(differs(true, metav1.HasAnnotation(stored.ObjectMeta, appliedRules)), differs(pod.Annotations["own"], stored.Annotations["own"]))
			})
		}

		// Without a leader that has the lease, nobody repairs the registration.
		leader.Kill()
		c.patch(object{leases, sandbox.OperatorNamespace, "kube-scheduler-operator"}, `[{"op": "replace", "path": "/spec/leaseDurationSeconds", "value": 3600}]`)
		c.patch(podWebhook, fmt.Sprintf(`[{"op": "replace", "path": "/webhooks/0/clientConfig/url", "value": "https://%s%s"}]`, c.vacantAddress(), keyed[3]))
		c.Eventually("a refusal", func(ctx context.Context) error {
			_, _, err := c.dryRunPod(ctx, c.rulePod(optedIn, "{}"))
			if said := fmt.Sprint(err); !strings.Contains(said, "the pod rules could not be applied") {
				return errors.New("the error is " + said)
			}
			return nil
		})

		c.KillOperator()
		_, _, err := c.dryRunPod(t.Context(), c.rulePod(optedIn, "{}"))
		if said := fmt.Sprint(err); !strings.Contains(said, keyed[4]) || strings.Contains(said, keyed[3]) {
			t.Errorf("the error is %v; want it to have only the path %s", err, keyed[4])
		}
	})
}

func (c *cluster) addRuleForAll() {
	c.t.Helper()
	c.CreateNamespace(optedIn)
	c.Kubectl("label", "namespace", optedIn, "kube-valet.io/enabled=true")
	c.ApplyYAML(ruleYAML(localRule, "all", "{scheduling: {nodeSelector: {rule: x}}}"))
}

// awaitPaths returns the registered paths, those that validate first, once they pass a check.
func (c *cluster) awaitPaths(check func([]string) error) (paths []string) {
	c.t.Helper()
	c.Eventually("the registered paths", func(ctx context.Context) error {
		validating, err := c.registration(ctx)
		if err != nil {
			return err
		}
		mutating, err := c.Kube.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(ctx, webhookConfiguration, metav1.GetOptions{})
		if err != nil {
			return err
		}
		paths = nil
		add := func(config admissionregistrationv1.WebhookClientConfig) {
			address, err := url.Parse(*config.URL)
			c.must(err)
			paths = append(paths, address.Path)
		}
		for _, webhook := range validating.Webhooks {
			add(webhook.ClientConfig)
		}
		for _, webhook := range mutating.Webhooks {
			add(webhook.ClientConfig)
		}
		return check(paths)
	})
	return paths
}

func areKeyed(paths []string) error {
	var folders []string
	for _, registered := range paths {
		folders = append(folders, path.Dir(registered))
	}
	return differs(append(slices.Clone(plainPaths), "/admission/unruled"), folders)
}

// admitPods keeps offering pods until stop, and fails the test if one is refused or misses the rule of addRuleForAll.
func (c *cluster) admitPods() (stop func()) {
	ctx, cancel := context.WithCancel(c.t.Context())
	pod, admitted := c.rulePod(optedIn, "{}"), 0
	var offering sync.WaitGroup
	offering.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			stored, err := c.Kube.CoreV1().Pods(optedIn).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			switch {
			case ctx.Err() != nil:
			case err != nil:
				c.t.Errorf("a pod was refused: %v", err)
			case stored.Annotations[appliedRules] != "par/all":
				c.t.Errorf("a pod got the rules %q", stored.Annotations[appliedRules])
			default:
				admitted++
			}
		}, 10*time.Millisecond)
	})
	return func() {
		cancel()
		offering.Wait()
		c.t.Logf("%d pods were admitted", admitted)
		c.must(differs(true, admitted > 0))
	}
}
