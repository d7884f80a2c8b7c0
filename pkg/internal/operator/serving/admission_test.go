package serving

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestWebhook(t *testing.T) {
	webhook := Webhook[corev1.Pod](func(request Request[corev1.Pod]) Verdict {
		switch {
		case request.New == nil:
			return Verdict{Refusal: apierrors.NewForbidden(corev1.Resource("pods"), request.Old.Name, errors.New("it stays"))}
		case request.Old == nil:
			return Verdict{Patch: []PatchOperation{{Op: "add", Path: "/a", Value: false}}}
		default:
			return Verdict{Warnings: []string{request.Namespace + "/" + request.New.Name}}
		}
	})
	review := func(request string) string { return `{"request":{"uid":"1","namespace":"n",` + request + `}}` }
	const pod = `{"metadata":{"name":"p"}}`

	for name, tc := range map[string]struct {
		body string
		code int
		want string
	}{
		"an update is allowed with warnings": {review(`"object":` + pod + `,"oldObject":` + pod), http.StatusOK, `{"uid":"1","allowed":true,"warnings":["n/p"]}`},
		// This is [{"op":"add","path":"/a","value":false}].
		"a creation is patched":           {review(`"object":` + pod), http.StatusOK, `"patch":"W3sib3AiOiJhZGQiLCJwYXRoIjoiL2EiLCJ2YWx1ZSI6ZmFsc2V9XQ==","patchType":"JSONPatch"`},
		"a deletion is refused":           {review(`"object":null,"oldObject":` + pod), http.StatusOK, `"allowed":false,"status":{"metadata":{},"status":"Failure","message":"pods \"p\" is forbidden: it stays"`},
		"a quantity out of range":         {review(`"object":{"spec":{"overhead":{"cpu":"1e-1000000000"}}}`), http.StatusOK, `is invalid: spec.overhead[cpu]`},
		"a label like such a quantity":    {review(`"object":{"metadata":{"labels":{"commit":"1e5839201"}}}`), http.StatusOK, `"allowed":true`},
		"what is not JSON":                {"request: {}", http.StatusBadRequest, "decoding the AdmissionReview"},
		"a review without a request":      {"{}", http.StatusBadRequest, "no request"},
		"a request without an object":     {review(`"object":null`), http.StatusBadRequest, "no object"},
		"an object of another shape":      {review(`"object":{"spec":1}`), http.StatusBadRequest, "decoding the object"},
		"a body that is beyond the limit": {strings.Repeat(" ", maxReviewBytes+1), http.StatusRequestEntityTooLarge, "at most"},
	} {
		t.Run(name, func(t *testing.T) {
			response := httptest.NewRecorder()
			webhook.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(tc.body)))
			if response.Code != tc.code || !strings.Contains(response.Body.String(), tc.want) {
				t.Errorf("got %d %s, want %d with %s", response.Code, response.Body, tc.code, tc.want)
			}
		})
	}
}
