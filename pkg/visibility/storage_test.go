package visibility

import (
	"errors"
	"math"
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
)

func twoNamespaces() fixedSource {
	return sourceOf(
		newPod("a", "gated", "batch", gated),
		newPod("a", "new", "batch"),
		newPod("b", "full", "batch", unplaced(corev1.PodReasonUnschedulable, "no room")),
		newPod("b", "lost", "secret"),
	)
}

func statusCode(err error) int32 {
	var status apierrors.APIStatus
	switch {
	case err == nil:
		return http.StatusOK
	case errors.As(err, &status):
		return status.Status().Code
	default:
		return http.StatusInternalServerError
	}
}

func TestPages(t *testing.T) {
	type answer struct {
		Code, Total int32
		Pods        []string
	}
	for name, tc := range map[string]struct {
		namespace, queue string
		offset, limit    int64
		want             answer
	}{
		"a cluster queue spans namespaces":   {"", "batch", 0, 10, answer{200, 3, []string{"new", "full", "gated"}}},
		"a local queue has its own only":     {"a", "batch", 0, 10, answer{200, 2, []string{"new", "gated"}}},
		"offset and limit cut a page":        {"", "batch", 1, 1, answer{200, 3, []string{"full"}}},
		"a limit of 0 gives the total":       {"", "batch", 0, 0, answer{200, 3, nil}},
		"a huge limit does not overflow":     {"", "batch", 2, math.MaxInt64, answer{200, 3, []string{"gated"}}},
		"a huge offset gives no items":       {"", "batch", math.MaxInt64, math.MaxInt64, answer{200, 3, nil}},
		"a served name exists without pods":  {"c", "idle", 0, 10, answer{Code: 200}},
		"an unknown name is not found":       {"", "nobody", 0, 10, answer{Code: 404}},
		"another namespace's name is hidden": {"a", "secret", 0, 10, answer{Code: 404}},
		"a negative offset is refused":       {"", "batch", -1, 10, answer{Code: 400}},
		"a negative limit is refused":        {"a", "batch", 0, -1, answer{Code: 400}},
	} {
		t.Run(name, func(t *testing.T) {
			page, err := getPage(t.Context(), twoNamespaces(), tc.namespace, tc.queue, tc.offset, tc.limit)
			got := answer{Code: statusCode(err)}
			if err == nil {
				got.Total = page.Total
				for _, item := range page.Items {
					got.Pods = append(got.Pods, item.Name)
				}
			}
			same(t, tc.want, got)
		})
	}
}

func TestARequestWithoutAQueryHasTheDefaultLimit(t *testing.T) {
	options, _, _ := NewPendingWorkloadsInCqREST(sourceOf()).NewGetOptions()
	same[runtime.Object](t, &v1alpha1.PendingWorkloadOptions{Limit: 1000}, options)
}

func TestGetQueue(t *testing.T) {
	for name, tc := range map[string]struct {
		resource, namespace, queue string
		want                       int32
	}{
		"a served name exists":                      {clusterQueues, "", "idle", 200},
		"a name that a pod uses exists":             {clusterQueues, "", "secret", 200},
		"it exists in that pod's namespace":         {localQueues, "b", "secret", 200},
		"it is hidden from other namespaces":        {localQueues, "a", "secret", 404},
		"an unused default does not exist":          {clusterQueues, "", "default-scheduler", 404},
		"a local queue has to be in some namespace": {localQueues, "", "batch", 400},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := queuesRoute(twoNamespaces(), tc.resource).Get(request.WithNamespace(t.Context(), tc.namespace), tc.queue, nil)
			same(t, tc.want, statusCode(err))
		})
	}
}

func TestListQueues(t *testing.T) {
	field := func(selector string) *metainternalversion.ListOptions {
		return &metainternalversion.ListOptions{FieldSelector: fields.ParseSelectorOrDie(selector)}
	}
	for name, tc := range map[string]struct {
		resource, namespace string
		options             *metainternalversion.ListOptions
		want                []string
	}{
		"the cluster has served and used names": {clusterQueues, "", nil, []string{"/batch", "/idle", "/secret"}},
		"a namespace sees no other's names":     {localQueues, "a", nil, []string{"a/batch", "a/idle"}},
		"all namespaces have queues with pods":  {localQueues, "", nil, []string{"a/batch", "b/batch", "b/secret"}},
		"a name selects":                        {clusterQueues, "", field("metadata.name=idle"), []string{"/idle"}},
		"a namespace selects":                   {localQueues, "", field("metadata.namespace!=b"), []string{"a/batch"}},
		"a selector does not widen a namespace": {localQueues, "a", field("metadata.namespace=b"), nil},
		"no queue has a label":                  {clusterQueues, "", &metainternalversion.ListOptions{LabelSelector: labels.Set{"a": "b"}.AsSelector()}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			list, err := queuesRoute(twoNamespaces(), tc.resource).List(request.WithNamespace(t.Context(), tc.namespace), tc.options)
			must(t, err)
			var got []string
			must(t, meta.EachListItem(list, func(obj runtime.Object) error {
				queue := obj.(metav1.Object)
				got = append(got, queue.GetNamespace()+"/"+queue.GetName())
				return nil
			}))
			same(t, tc.want, got)
		})
	}
}

func TestTable(t *testing.T) {
	list, err := queuesRoute(twoNamespaces(), clusterQueues).List(t.Context(), nil)
	must(t, err)
	table, err := toTable(list, nil, epoch.Add(5*time.Minute))
	must(t, err)
	got := [][]any{nil}
	for _, column := range table.ColumnDefinitions {
		got[0] = append(got[0], column.Name)
	}
	for _, row := range table.Rows {
		got = append(got, row.Cells)
	}
	const none, one, three int64 = 0, 1, 3
	same(t, [][]any{
		{"Name", "Config", "Pending", "Unschedulable", "Error", "Nominated", "Waiting", "Gated", "NoKnownScheduler", "Oldest"},
		{"batch", "jobs", three, one, none, none, one, one, none, "5m"},
		{"idle", "spare", none, none, none, none, none, none, none, "<none>"},
		{"secret", "<none>", one, none, none, none, none, none, one, "5m"},
	}, got)
}

func TestEveryRouteIsUnavailableWithoutAnIndex(t *testing.T) {
	for resource, namespace := range map[string]string{clusterQueues: "", localQueues: "a"} {
		ctx, route := request.WithNamespace(t.Context(), namespace), queuesRoute(fixedSource{}, resource)
		_, getErr := route.Get(ctx, "batch", nil)
		_, listErr := route.List(ctx, nil)
		_, pageErr := getPage(ctx, fixedSource{}, namespace, "batch", 0, 1)
		same(t, []int32{503, 503, 503}, []int32{statusCode(getErr), statusCode(listErr), statusCode(pageErr)})
	}
}
