package snapshot

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

// pagedServer has pods on two pages, of which the second expires once.
func pagedServer(t *testing.T) Source {
	var expired atomic.Bool
	answer := func(w http.ResponseWriter, code int, body string) {
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/pods", func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.Header.Get("Accept"), runtime.ContentTypeProtobuf) || r.FormValue("limit") == "" {
			t.Errorf("got the request %s for %s", r.URL, r.Header.Get("Accept"))
		}
		name, next := "b", "more"
		if r.FormValue("continue") != "" {
			if name, next = "a", ""; !expired.Swap(true) {
				answer(w, http.StatusGone, `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410}`)
				return
			}
		}
		page := &corev1.PodList{ListMeta: metav1.ListMeta{Continue: next}, Items: []corev1.Pod{{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Args: []string{"run"}}}},
		}}}
		page.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PodList"))
		w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
		if err := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme).Encode(page, w); err != nil {
			t.Error(err)
		}
	})
	mux.HandleFunc("GET /apis/example.com/v1/mice", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, `{"apiVersion":"example.com/v1","kind":"MouseList","items":[{"metadata":{"name":"x","managedFields":[{}]}}]}`)
	})
	mux.HandleFunc("GET /apis/batch/v1/jobs", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no", http.StatusForbidden) })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return must(Live(&rest.Config{Host: server.URL}))
}

func TestALiveListIsWholeSortedAndTrimmedThoughItExpires(t *testing.T) {
	pods := objectsOf(t, pagedServer(t), "v1", "Pod")
	if got := inventory(pods); got != "Pod/shop/a Pod/shop/b" {
		t.Fatalf("got %s", got)
	}
	if pod := pods[0].(*corev1.Pod); pod.Spec.Containers[0].Args != nil || pod.UID == "" {
		t.Errorf("got %v", pod)
	}
}

func TestALiveCustomResourceIsJSON(t *testing.T) {
	list := must(pagedServer(t).List(t.Context(), schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "mice"}))
	if mouse := must(Decode(list.Kind, list.Objects[0])).(apiObject); list.Kind.Kind != "Mouse" || mouse.GetName() != "x" || mouse.GetManagedFields() != nil {
		t.Errorf("got %v of %s", mouse, list.Kind)
	}
}

func TestALiveResourceIsEmptyIfUnservedAndAnErrorIfForbidden(t *testing.T) {
	source := pagedServer(t)
	list, err := source.List(t.Context(), schema.GroupVersionResource{Group: "resource.k8s.io", Version: "v1", Resource: "deviceclasses"})
	if err != nil || list.Kind.Kind != "DeviceClass" || len(list.Objects) > 0 {
		t.Errorf("got %v and %v, want no DeviceClasses", list, err)
	}
	_, err = source.List(t.Context(), schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "jobs"})
	if wantError(t, err, "jobs.batch"); !apierrors.IsForbidden(err) {
		t.Errorf("got %v, want Forbidden", err)
	}
}
