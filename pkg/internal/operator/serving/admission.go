package serving

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/salvage"
)

// maxReviewBytes fits an object and its old state at the API server's limit of 3 MiB each.
const maxReviewBytes = 7 << 20

// Request is a change that is about to be stored.
type Request[T any] struct {
	// Namespace is given because an object that is being created may not name its own.
	Namespace string
	// Old is nil for a creation, and New for a deletion. Either may have [salvage.Problems].
	Old, New *T
}

// Verdict is a Webhook's answer. The zero value allows the change.
type Verdict struct {
	// Refusal stops the change. If it is of reason Invalid, kubectl edit reopens the editor with its causes.
	Refusal *apierrors.StatusError
	// Warnings are printed by the client, whether or not the change is stored.
	Warnings []string
	// Patch is only for a mutating webhook.
	Patch []PatchOperation
}

// PatchOperation is one step of a JSON patch (RFC 6902).
type PatchOperation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// Webhook validates or mutates objects of type T. It must have no side effects, since it also judges dry runs.
type Webhook[T any] func(Request[T]) Verdict

// ServeHTTP answers a review that it cannot read with an HTTP error, which leaves the change to the failure policy.
func (webhook Webhook[T]) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "an AdmissionReview must be posted", http.StatusMethodNotAllowed)
		return
	}
	review, err := webhook.review(http.MaxBytesReader(w, r.Body, maxReviewBytes))
	if tooLarge := new(http.MaxBytesError); errors.As(err, &tooLarge) {
		http.Error(w, fmt.Sprintf("an AdmissionReview may have at most %d bytes", tooLarge.Limit), http.StatusRequestEntityTooLarge)
		return
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	if err := json.NewEncoder(w).Encode(review); err != nil {
		klog.V(2).InfoS("Cannot answer an AdmissionReview", "err", err)
	}
}

func (webhook Webhook[T]) review(body io.Reader) (*admissionv1.AdmissionReview, error) {
	data, err := io.ReadAll(body)
	if err != nil {
		return nil, fmt.Errorf("reading the AdmissionReview: %w", err)
	}
	var review admissionv1.AdmissionReview
	if err := utiljson.Unmarshal(data, &review); err != nil {
		return nil, fmt.Errorf("decoding the AdmissionReview: %w", err)
	}
	if review.Request == nil {
		return nil, errors.New("the AdmissionReview has no request")
	}
	verdict, err := webhook.judge(review.Request)
	if err != nil {
		return nil, err
	}
	response := &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: verdict.Refusal == nil, Warnings: verdict.Warnings}
	if verdict.Refusal != nil {
		response.Result = &verdict.Refusal.ErrStatus
	} else if len(verdict.Patch) > 0 {
		response.PatchType = ptr.To(admissionv1.PatchTypeJSONPatch)
		if response.Patch, err = json.Marshal(verdict.Patch); err != nil {
			return nil, fmt.Errorf("encoding the patch: %w", err)
		}
	}
	return &admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response}, nil
}

func (webhook Webhook[T]) judge(asked *admissionv1.AdmissionRequest) (_ Verdict, err error) {
	request := Request[T]{Namespace: asked.Namespace}
	if request.Old, err = decode[T](asked.OldObject); err != nil {
		return Verdict{}, fmt.Errorf("decoding the old object: %w", err)
	}
	request.New, err = decode[T](asked.Object)
	// A quantity that is out of range is the user's mistake, and must not read as a failure of the webhook.
	if invalid, ok := errors.AsType[*field.Error](err); ok {
		kind := schema.GroupKind{Group: asked.Kind.Group, Kind: asked.Kind.Kind}
		return Verdict{Refusal: apierrors.NewInvalid(kind, asked.Name, field.ErrorList{invalid})}, nil
	}
	if err != nil {
		return Verdict{}, fmt.Errorf("decoding the object: %w", err)
	}
	if request.Old == nil && request.New == nil {
		return Verdict{}, errors.New("the AdmissionReview has no object")
	}
	return webhook(request), nil
}

// decode matches field names by case, as the API server does.
func decode[T any](raw runtime.RawExtension) (object *T, err error) {
	if len(raw.Raw) > 0 {
		object = new(T)
		err = salvage.Unmarshal(raw.Raw, object)
	}
	return object, err
}
