package integration_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	visibility "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/clientset/versioned"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// queued is what every way of asking says of a pod.
type queued struct {
	Pod                string
	State              visibility.State
	InCluster, InLocal int32
}

// batchQueue is what leavePodsPending leaves for the scheduler batch.
var batchQueue = []queued{
	{"shop/preemptor", visibility.StateNominated, 0, 0},
	{"payroll/huge", visibility.StateUnschedulable, 1, 0},
	{"shop/unjudged", visibility.StateError, 2, 1},
	{"shop/gated", visibility.StateGated, 3, 2},
}

func leavePodsPending(_ *testing.T, c *cluster) {
	c.CreateNamespace("shop")
	c.CreateNamespace("payroll")
	c.Kubectl("create", "priorityclass", "high", "--value=100")
	c.Kubectl("create", "priorityclass", "middle", "--value=50")
	create := func(namespace, name, spec string) {
		c.ApplyYAML(fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %s}, spec: {%s}}", namespace, name, spec))
	}
	const (
		plain    = "containers: [{name: main, image: app}]"
		hostPort = "containers: [{name: main, image: app, ports: [{containerPort: 80, hostPort: 80}]}]"
	)
	// A finalizer keeps the victim on its node, and so the preemptor nominated.
	create("shop", "victim", "schedulerName: batch, "+hostPort)
	c.AwaitBound("shop", "victim")
	c.Kubectl("patch", "pod", "victim", "-n", "shop", "-p", `{"metadata":{"finalizers":["example.com/slow"]}}`)
	create("shop", "preemptor", "schedulerName: batch, priorityClassName: high, "+hostPort)
	create("payroll", "huge", "schedulerName: batch, priorityClassName: middle, containers: [{name: main, image: app, resources: {requests: {cpu: 9000}}}]")
	create("shop", "unjudged", "schedulerName: batch, containers: [{name: main, image: app, resources: {limits: {example.com/dongle: 1}}}]")
	create("shop", "gated", "schedulerName: batch, priorityClassName: high, schedulingGates: [{name: example.com/quota}], "+plain)
	create("shop", "typo", "schedulerName: bacth, "+plain)
	create("payroll", "stock", plain)

	c.Eventually("the queue of batch", func(ctx context.Context) error {
		page, err := c.Client.VisibilityV1alpha1().ClusterQueues().PendingWorkloads(ctx, "batch", visibility.PendingWorkloadOptions{})
		if err != nil {
			return err
		}
		if diff := cmp.Diff(batchQueue, queuedOf(page.Items)); diff != "" {
			return fmt.Errorf("(-want +got):\n%s", diff)
		}
		_, err = c.Client.VisibilityV1alpha1().ClusterQueues().Get(ctx, defaultScheduler, metav1.GetOptions{})
		return err
	})
}

func queuedOf(items []visibility.PendingWorkload) (pods []queued) {
	for _, item := range items {
		pods = append(pods, queued{item.Namespace + "/" + item.Name, item.State, item.PositionInClusterQueue, item.PositionInLocalQueue})
	}
	return pods
}

func (c *cluster) wantQueued(what string, want []queued, got []visibility.PendingWorkload) {
	c.t.Helper()
	if diff := cmp.Diff(want, queuedOf(got)); diff != "" {
		c.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (c *cluster) decodeSummary(document string) (summary visibility.PendingWorkloadsSummary) {
	c.t.Helper()
	c.must(json.Unmarshal([]byte(document), &summary))
	return summary
}

func visibilityReadersAgree(t *testing.T, c *cluster) {
	var all []visibility.PendingWorkload
	for name, want := range map[string][]queued{
		"batch":          batchQueue,
		"bacth":          {{"shop/typo", visibility.StateNoKnownScheduler, 0, 0}},
		defaultScheduler: {{"payroll/stock", visibility.StateWaiting, 0, 0}},
	} {
		raw := c.decodeSummary(c.Kubectl("get", "--raw", visibilityPath+"/clusterqueues/"+name+"/pendingworkloads"))
		c.wantQueued("kubectl get --raw of "+name, want, raw.Items)
		c.wantQueued("pending of "+name, want, c.decodeSummary(c.RunCLI("pending", "-A", "--scheduler", name, "-o", "json").Stdout).Items)
		all = append(all, raw.Items...)
	}

	unbound, err := c.Kube.CoreV1().Pods(metav1.NamespaceAll).List(t.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName="})
	c.must(err)
	if len(unbound.Items) != len(all) {
		t.Errorf("%d pods are unbound, and %d listed", len(unbound.Items), len(all))
	}
	for _, item := range all {
		i := slices.IndexFunc(unbound.Items, func(pod corev1.Pod) bool { return pod.Name == item.Name })
		switch {
		case i < 0:
			t.Errorf("%s is listed, but not unbound", item.Name)
		case item.State == visibility.StateNoKnownScheduler && !strings.Contains(item.Message, "batch"):
			t.Errorf("%s has the message %q, want the name that was meant", item.Name, item.Message)
		case item.State == visibility.StateUnschedulable && !strings.Contains(item.Message, "Insufficient cpu"),
			item.State == visibility.StateError && !strings.Contains(item.Message, "404"):
			t.Errorf("%s has the message %q, want the scheduler's: %+v", item.Name, item.Message, unbound.Items[i].Status.Conditions)
		}
	}

	queues := c.Client.VisibilityV1alpha1().ClusterQueues()
	page, err := queues.PendingWorkloads(t.Context(), "batch", visibility.PendingWorkloadOptions{Offset: 1, Limit: 2})
	c.must(err)
	c.wantQueued("the client's page", batchQueue[1:3], page.Items)
	if _, err := queues.PendingWorkloads(t.Context(), "nobody", visibility.PendingWorkloadOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("a queue that nothing names gives %v, want not found", err)
	}
	c.must(c.Kube.Discovery().RESTClient().Get().AbsPath(batchQueuePath).
		SetHeader("Accept", runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON).Do(t.Context()).Error())

	table := c.Kubectl("get", "clusterqueues")
	t.Log("\n" + table)
	for _, row := range []string{`bacth\s.*\b1\s`, `batch\s.*\b4\s`, `default-scheduler\s.*\b1\s`} {
		if !regexp.MustCompile(`(?m)^` + row).MatchString(table) {
			t.Errorf("want a row like %s in:\n%s", row, table)
		}
	}
}

func visibilityViewer(t *testing.T, c *cluster) {
	c.Kubectl("create", "rolebinding", "viewer", "-n", "shop", "--clusterrole=view", "--user=viewer")
	kubeconfig, err := c.UserKubeconfig("viewer")
	c.must(err)
	config, err := sandbox.RESTConfig(kubeconfig)
	c.must(err)
	clients, err := versioned.NewForConfig(config)
	c.must(err)
	viewer, ctx, firstPage := clients.VisibilityV1alpha1(), t.Context(), visibility.PendingWorkloadOptions{}

	var page *visibility.PendingWorkloadsSummary
	c.Eventually("the viewer's own queue", func(ctx context.Context) (err error) {
		page, err = viewer.LocalQueues("shop").PendingWorkloads(ctx, "batch", firstPage)
		return err
	})
	c.wantQueued("the local queue", []queued{batchQueue[0], batchQueue[2], batchQueue[3]}, page.Items)
	list, err := viewer.LocalQueues("shop").List(ctx, metav1.ListOptions{})
	c.must(err)
	printed := c.RunCLI("pending", "-n", "shop", "--kubeconfig", kubeconfig)
	seen := fmt.Sprint(page, list, printed)
	if !strings.Contains(printed.Stdout, "typo") || regexp.MustCompile("payroll|huge|stock").MatchString(seen) {
		t.Errorf("want all of shop and nothing of payroll in: %s", seen)
	}

	errorOf := func(_ runtime.Object, err error) error { return err }
	for what, err := range map[string]error{
		"another namespace's pods":   errorOf(viewer.LocalQueues("payroll").PendingWorkloads(ctx, "batch", firstPage)),
		"another namespace's queues": errorOf(viewer.LocalQueues("payroll").List(ctx, metav1.ListOptions{})),
		"all local queues":           errorOf(viewer.LocalQueues(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})),
		"a cluster queue's pods":     errorOf(viewer.ClusterQueues().PendingWorkloads(ctx, "batch", firstPage)),
		"the cluster queues":         errorOf(viewer.ClusterQueues().List(ctx, metav1.ListOptions{})),
	} {
		if !apierrors.IsForbidden(err) {
			t.Errorf("asking for %s gives %v, want forbidden", what, err)
		}
	}

	c.Kubectl("create", "clusterrolebinding", "viewer", "--clusterrole=kube-scheduler-operator-cluster-queue-viewer", "--user=viewer")
	c.Eventually("the cluster route's own role to open it", func(context.Context) error {
		if result := c.RunCLI("pending", "-A", "--kubeconfig", kubeconfig); !strings.Contains(result.Stdout, "payroll") {
			return fmt.Errorf("pending gives %+v", result)
		}
		return nil
	})
}

func visibilityParameters(t *testing.T, c *cluster) {
	for _, query := range []string{"limit=-1", "offset=-1", "limit=ten", "offset=1.5", "offset=-99999999999999999999"} {
		for _, path := range []string{batchQueuePath, visibilityPath + "/namespaces/shop/localqueues/batch/pendingworkloads"} {
			if _, err := c.getRaw(t.Context(), path+"?"+query); !apierrors.IsBadRequest(err) {
				t.Errorf("%s?%s gives %v, want a bad request", path, query, err)
			}
		}
	}
	for query, want := range map[string][]queued{
		"limit=9223372036854775807":                            batchQueue,
		"limit=99999999999999999999&offset=3":                  batchQueue[3:],
		"limit=9223372036854775807&offset=9223372036854775807": nil,
	} {
		c.wantQueued(query, want, c.decodeSummary(c.Kubectl("get", "--raw", batchQueuePath+"?"+query)).Items)
	}
}

func visibilityOpenAPI(t *testing.T, c *cluster) {
	for _, uri := range []string{"/openapi/v2", "/openapi/v3" + visibilityPath} {
		var document []byte
		c.Eventually("our kinds in "+uri, func(ctx context.Context) (err error) {
			if document, err = c.getRaw(ctx, uri); err == nil && !strings.Contains(string(document), "v1alpha1.PendingWorkloadsSummary") {
				return errors.New("they are not merged yet")
			}
			return err
		})
		var root any
		c.must(json.Unmarshal(document, &root))
		references := regexp.MustCompile(`"\$ref":\s*"([^"]*)"`).FindAllSubmatch(document, -1)
		if len(references) == 0 {
			t.Errorf("%s has no reference", uri)
		}
		for _, reference := range references {
			target := root
			for key := range strings.SplitSeq(strings.TrimPrefix(string(reference[1]), "#/"), "/") {
				object, _ := target.(map[string]any)
				target = object[key]
			}
			if target == nil {
				t.Errorf("%s refers to %s, which it lacks", uri, reference[1])
			}
		}
	}
	for _, format := range []string{"plaintext", "plaintext-openapiv2"} {
		for _, kind := range []string{"clusterqueues", "localqueues"} {
			if text := c.Kubectl("explain", kind+".status.total", "--output", format); !strings.Contains(text, "number of pending pods") {
				t.Errorf("kubectl explain %s as %s prints:\n%s", kind, format, text)
			}
		}
	}
}
