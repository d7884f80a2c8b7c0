package integration_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

const (
	visibilityService = "v1alpha1.visibility.kubescheduler.operator.openshift.io"
	visibilityPath    = "/apis/visibility.kubescheduler.operator.openshift.io/v1alpha1"
	batchQueuePath    = visibilityPath + "/clusterqueues/batch/pendingworkloads"
)

var apiService = object{resource: apiregistrationv1.SchemeGroupVersion.WithResource("apiservices"), name: visibilityService}

func TestVisibility(t *testing.T) {
	t.Parallel()
	c := newClusterWithoutOperator(t, sandbox.Options{Nodes: sandbox.Workers(1)})
	c.StartOperator(sandbox.OperatorOptions{Serve: true})
	// The scheduler fails on a pod that asks for this extender's resource.
	extender := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(extender.Close)
	c.create("batch", fmt.Sprintf(`{replicas: 1, kubeSchedulerConfig: {extenders: [
  {urlPrefix: %q, filterVerb: filter, managedResources: [{name: example.com/dongle, ignoredByScheduler: true}]}]}}`, extender.URL))
	c.serving("batch")

	c.step("while disabled nothing is registered or watched", func(_ *testing.T, c *cluster) {
		c.must(c.gone(c.t.Context(), apiService))
		c.wantUnboundPodsFetched(0, false)
		c.wantNamespaceDeletable("before")
	})
	c.step("enabling registers a verified APIService", func(t *testing.T, c *cluster) {
		c.enableVisibility()
		got := c.Kubectl("get", "apiservice", visibilityService, "-o", "jsonpath={.spec.insecureSkipTLSVerify}{.metadata.ownerReferences[*].kind}")
		if got != "ClusterRole" {
			t.Errorf("insecureSkipTLSVerify and the owners are %q, want only a ClusterRole", got)
		}
		c.wantNamespaceDeletable("during")
		c.wantUnboundPodsFetched(0, true)
	})
	c.step("verification that was turned off is turned on again", func(_ *testing.T, c *cluster) {
		c.Kubectl("patch", "apiservice", visibilityService, "--type=merge", "-p", `{"spec":{"insecureSkipTLSVerify":true,"caBundle":null}}`)
		c.Eventually("the repair", func(context.Context) error {
			spec := c.Kubectl("get", "apiservice", visibilityService, "-o", "jsonpath={.spec}")
			return differs(true, strings.Contains(spec, "caBundle") && !strings.Contains(spec, "insecureSkipTLSVerify"))
		})
		c.awaitAPIService()
	})
	c.step("a real scheduler leaves pods in every state", leavePodsPending)
	c.step("kubectl, the client and pending agree", visibilityReadersAgree)
	c.step("a viewer sees one namespace", visibilityViewer)
	c.step("bad parameters get a 400 or the cap", visibilityParameters)
	c.step("OpenAPI resolves and explains", visibilityOpenAPI)
	c.step("disabling removes the APIService, then the watch", func(_ *testing.T, c *cluster) {
		watches := c.clusterPodWatches()
		c.edit("batch", "pendingWorkloadsAPI: Disabled")
		c.Eventually("the watch to end", func(context.Context) error {
			if now := c.clusterPodWatches(); now >= watches {
				return fmt.Errorf("there are %d watches of all pods, and were %d", now, watches)
			}
			return nil
		})
		c.must(c.gone(c.t.Context(), apiService))
		mark := c.Mark()
		c.wantNamespaceDeletable("after")
		c.wantUnboundPodsFetched(mark, false)
	})
	c.step("the last enabling config outlasts the APIService", func(t *testing.T, c *cluster) {
		// With no scheduler of its own, nothing else would hold this config.
		c.create("idle", "{managementState: Unmanaged, pendingWorkloadsAPI: Enabled}")
		c.awaitAPIService()
		c.Kubectl("patch", "apiservice", visibilityService, "--type=merge", "-p", `{"metadata":{"finalizers":["example.com/slow"]}}`)
		c.Kubectl("delete", "ksoc", "idle", "--wait=false")
		c.Kubectl("wait", "apiservice", visibilityService, "--for=jsonpath={.metadata.deletionTimestamp}", "--timeout=3m")
		c.wantNamespaceDeletable("meanwhile")
		c.Kubectl("get", "ksoc", "idle")
		if _, err := c.Client.VisibilityV1alpha1().ClusterQueues().Get(t.Context(), "batch", metav1.GetOptions{}); err != nil {
			t.Errorf("the index went before the APIService: %v", err)
		}
		c.Kubectl("patch", "apiservice", visibilityService, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
		c.Kubectl("wait", "ksoc", "idle", "--for=delete", "--timeout=3m")
	})
	c.step("a follower answers when the leading replica is killed", testKilledReplica)
	c.step("a dead operator's APIService goes with its ClusterRole", func(_ *testing.T, c *cluster) {
		c.enableVisibility()
		c.KillOperator()
		c.Kubectl("delete", "clusterrole", "kube-scheduler-operator")
		c.awaitGone(apiService)
		c.wantNamespaceDeletable("uninstalled")
	})
}

func testKilledReplica(t *testing.T, c *cluster) {
	lease := object{leases, sandbox.OperatorNamespace, "kube-scheduler-operator"}
	holder := func() string {
		identity, _, err := unstructured.NestedString(c.get(lease).Object, "spec", "holderIdentity")
		c.must(err)
		return identity
	}
	setLeaseSeconds := func(seconds int) {
		c.patch(lease, fmt.Sprintf(`[{"op": "replace", "path": "/spec/leaseDurationSeconds", "value": %d}]`, seconds))
	}

	c.StopOperator()
	leader, err := c.StartPeer(t.Context())
	c.must(err)
	c.must(c.RouteOperatorService(t.Context(), c.PeerAddress()))
	c.enableVisibility()
	killed, registered := holder(), c.get(apiService).GetUID()
	c.StartOperator(sandbox.OperatorOptions{Serve: true, LeaderElect: true})
	c.awaitWebhook() // Only the follower is at the webhook's address.

	leader.Kill()
	// However slow the machine, the survivor stays a follower until the test says otherwise.
	setLeaseSeconds(3600)
	// Until a kubelet reports the exit, the Service may lead to the dead replica. A change to it has the API server look now.
	c.Kubectl("annotate", "service", "--namespace", sandbox.OperatorNamespace, "kube-scheduler-operator", "example.com/look=now")
	c.Eventually("discovery to fail", func(context.Context) error {
		_, err := c.Kube.Discovery().ServerPreferredNamespacedResources()
		return differs(true, discovery.IsGroupDiscoveryFailedError(err))
	})
	c.Kubectl("create", "namespace", "blocked")
	c.Kubectl("delete", "namespace", "blocked", "--wait=false")
	c.Kubectl("wait", "namespace", "blocked", "--for=condition=NamespaceDeletionDiscoveryFailure", "--timeout=3m")

	c.must(c.RouteOperatorService(t.Context(), c.Address))
	c.awaitAPIService()
	c.awaitGone(object{resource: namespaces, name: "blocked"})
	c.wantQueued("the follower's queue", batchQueue, c.decodeSummary(c.Kubectl("get", "--raw", batchQueuePath)).Items)
	if now := holder(); now != killed {
		t.Fatalf("the lease went from %s to %s, so no follower was tested", killed, now)
	}

	setLeaseSeconds(1)
	// This edit changes nothing for the pods. Its observedGeneration shows that the survivor leads.
	c.edit("batch", "preset: LowNodeUtilization")
	c.serving("batch")
	c.wantNamespaceDeletable("taken-over")
	if c.get(apiService).GetUID() != registered {
		t.Error("the new leader replaced the APIService")
	}
}

func (c *cluster) enableVisibility() {
	c.t.Helper()
	c.edit("batch", "pendingWorkloadsAPI: Enabled")
	c.awaitAPIService()
}

func (c *cluster) awaitAPIService() {
	c.t.Helper()
	c.Eventually("the API to answer", func(ctx context.Context) error {
		_, err := c.Client.VisibilityV1alpha1().ClusterQueues().Get(ctx, "batch", metav1.GetOptions{})
		return err
	})
	c.Kubectl("wait", "apiservice", visibilityService, "--for=condition=Available", "--timeout=3m")
}

func (c *cluster) wantNamespaceDeletable(name string) {
	c.t.Helper()
	c.Kubectl("create", "namespace", name)
	c.Kubectl("delete", "namespace", name, "--timeout=3m")
}

// wantUnboundPodsFetched looks for a request that would fill a cache. A rollout may watch unbound pods too, but
// only for what happens next.
func (c *cluster) wantUnboundPodsFetched(since sandbox.AuditMark, want bool) {
	c.t.Helper()
	unbound := regexp.MustCompile(`^/api/v1/pods\?.*fieldSelector=spec.nodeName%3D(&|$)`)
	fetches := slices.DeleteFunc(c.Requests(sandbox.OperatorUser, since), func(request sandbox.Request) bool {
		return !unbound.MatchString(request.URI) || request.Verb != "list" && !strings.Contains(request.URI, "sendInitialEvents=true")
	})
	if (len(fetches) > 0) != want {
		c.t.Errorf("the operator's requests for all unbound pods are %v, want some: %t", fetches, want)
	}
}
