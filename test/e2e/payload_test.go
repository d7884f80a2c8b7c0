package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// TestPayload must stay after TestCluster, which needs a cluster without OpenShift's CRDs.
func TestPayload(t *testing.T) {
	c := connect(t)
	c.needDisposable("it adds OpenShift's CRDs and replaces the stock scheduler")
	first, second := c.newRelease("4.99.0"), c.newRelease("4.99.1")

	c.step("OpenShift's APIs", addOpenShiftAPIs)
	c.step("beside OpenShift's scheduler operator it starts no scheduler", func(c *cluster) {
		c.applyRelease(first)
		c.wantRestricted()
		c.settled(primary, "Available=True/Standby", "Degraded=False")
		if found := c.kubectl("get", "pods", "--namespace", sandbox.SchedulerNamespace, "--output=name"); found != "" {
			c.t.Errorf("these pods run:\n%s", found)
		}
	})
	c.step("alone it schedules", func(c *cluster) {
		c.node("mv", "/etc/kubernetes/manifests/kube-scheduler.yaml", "/etc/kubernetes/")
		c.awaitNoStockScheduler()
		// Standalone OpenShift has no such lease, and the primary would stay off beside it.
		c.kubectl("delete", "lease", "kube-scheduler", "--namespace=kube-system")
		c.kubectl("delete", "clusteroperator", "kube-scheduler")
		leader := c.serving(primary).Status.Leader
		c.wantBoundBy(primary, corev1.DefaultSchedulerName)
		c.wantWords(c.kubectl("get", "lease", "kube-scheduler", "--namespace=openshift-kube-scheduler", "--output=jsonpath={.spec.holderIdentity}"), leader)
	})
	c.step("the cluster's profile is the primary's preset", func(c *cluster) {
		before := c.serving(primary)
		c.addWorkload(corev1.DefaultSchedulerName)
		if strings.Contains(c.mounted(before), "MostAllocated") {
			c.t.Fatal("the primary packs already")
		}
		c.kubectl("patch", "scheduler.config.openshift.io", "cluster", "--type=merge", "--patch", "spec: {profile: HighNodeUtilization}")
		c.eventually("another revision", func(context.Context) error {
			if now := c.serving(primary).Status.CurrentRevision; now == before.Status.CurrentRevision {
				return fmt.Errorf("%s still serves", now)
			}
			return nil
		})
		c.wantWords(c.mounted(c.serving(primary)), "MostAllocated")
		c.wantRehearsed(primary)
	})
	c.step("an upgrade beside a pod that cannot be rehearsed stays healthy, and reports its version last", func(c *cluster) { upgrade(c, first, second) })
}

// newRelease gives the node's two images further names, which are all that the operator can tell images apart by.
func (c *cluster) newRelease(version string) release {
	c.t.Helper()
	r := release{version: version, images: map[string]string{}}
	for tag, image := range map[string]string{operatorName: *operatorImage, "hyperkube": c.stockSchedulerPod().Spec.Containers[0].Image} {
		r.images[tag] = "localhost/release-" + version + ":" + tag
		c.node("ctr", "--namespace", "k8s.io", "images", "tag", "--force", image, r.images[tag])
	}
	return r
}

func addOpenShiftAPIs(c *cluster) {
	module := strings.TrimSpace(c.output("go", "list", "-m", "-f", "{{.Dir}}", "github.com/openshift/api"))
	for _, crd := range []string{
		"0000_00_cluster-version-operator_01_clusteroperators",
		"0000_10_config-operator_01_apiservers-Default",
		"0000_10_config-operator_01_featuregates",
		"0000_10_config-operator_01_schedulers-SelfManagedHA-Default",
	} {
		c.kubectl("create", "--filename", filepath.Join(module, "config/v1/zz_generated.crd-manifests", crd+".crd.yaml"))
	}
	c.eventually("OpenShift's objects to be accepted", func(context.Context) error {
		_, err := c.command(`---
{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: kube-scheduler}, spec: {}}
---
{apiVersion: config.openshift.io/v1, kind: Scheduler, metadata: {name: cluster}, spec: {}}
---
{apiVersion: config.openshift.io/v1, kind: FeatureGate, metadata: {name: cluster}, spec: {}}
---
{apiVersion: config.openshift.io/v1, kind: APIServer, metadata: {name: cluster}, spec: {}}`, "kubectl", "apply", "--filename", "-")
		return err
	})
}

func upgrade(c *cluster, from, to release) {
	c.edit(primary, "{takeover: Always}")
	c.serving(primary)
	node := c.kubectl("get", "nodes", "--output=jsonpath={.items[0].metadata.name}")
	err := sandbox.AddUncoveredWorkload(c.t.Context(), c.kube, c.newNamespace(), idlePod(corev1.DefaultSchedulerName).Spec, node)
	if errors.Is(err, sandbox.ErrNoClaims) {
		c.t.Logf("SKIPPED the pod that cannot be rehearsed: %v", err)
	} else {
		c.must(err)
	}
	operators := c.dynamic.Resource(clusterOperators)
	start, err := operators.Get(c.t.Context(), "scheduler", metav1.GetOptions{})
	c.must(err)
	watcher, err := watchtools.NewRetryWatcherWithContext(c.t.Context(), start.GetResourceVersion(), &cache.ListWatch{WatchFuncWithContext: operators.Watch})
	c.must(err)
	defer watcher.Stop()

	c.applyRelease(to)
	if takeover := c.serving(primary).Spec.Takeover; takeover != "Always" {
		c.t.Errorf("the upgrade changed the create-only config's takeover to %s", takeover)
	}
	c.wantBoundBy(primary, corev1.DefaultSchedulerName)

	// The watch replays every state from the start, up to this mark.
	c.kubectl("label", "clusteroperator", "scheduler", "e2e=upgraded")
	var progressed, reported bool
	for event := range watcher.ResultChan() {
		seen, ok := event.Object.(*unstructured.Unstructured)
		if !ok || event.Type != watch.Modified {
			c.t.Fatalf("the watch gave %s: %v", event.Type, event.Object)
		}
		got, err := states(seen.Object)
		c.must(err)
		if !got.HasAll("Available=True", "Degraded=False") {
			c.t.Errorf("during the upgrade the status was %v", seen.Object["status"])
		}
		progressed = progressed || got.HasAll("Progressing=True", "operator="+from.version)
		if !reported && !got.Has("operator="+from.version) {
			reported = true
			c.wantOnlyImagesOf(to, seen.GetResourceVersion())
		}
		if seen.GetLabels()["e2e"] != "" {
			break
		}
	}
	if !progressed || !reported {
		c.t.Errorf("saw Progressing=True at the old version: %t; saw the new version: %t", progressed, reported)
	}
}

// wantOnlyImagesOf looks at the pods as they were at a resource version. With one etcd, all kinds share one sequence.
func (c *cluster) wantOnlyImagesOf(r release, resourceVersion string) {
	c.t.Helper()
	for namespace, image := range map[string]string{sandbox.OperatorNamespace: r.images[operatorName], sandbox.SchedulerNamespace: r.images["hyperkube"]} {
		list, err := c.kube.CoreV1().Pods(namespace).List(c.t.Context(), metav1.ListOptions{
			ResourceVersion: resourceVersion, ResourceVersionMatch: metav1.ResourceVersionMatchExact,
		})
		c.must(err)
		pods := slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
			return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		})
		if len(pods) == 0 {
			c.t.Errorf("version %s was reported while %s had no pod", r.version, namespace)
		}
		for _, pod := range pods {
			if got := pod.Spec.Containers[0].Image; got != image {
				c.t.Errorf("version %s was reported while pod %s ran %s", r.version, pod.Name, got)
			}
		}
	}
}
