package snapshot

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes/scheme"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/guard"
)

var (
	errNoKind = errors.New("has an object without a kind")
	errIsList = errors.New("has a list where an object is expected")
)

// unread are the built-in kinds that fill dumps, or are private, and have no bearing on scheduling.
var unread = sets.New("Event", "Secret", "Endpoints", "EndpointSlice", "ControllerRevision")

// header is what can be read of an object before its kind is known.
type header struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        struct {
		Name string `json:"name"`
	} `json:"metadata"`
}

// decode uses one object. If that states no kind, it has the implied one.
func (s *scanner) decode(one item, implied schema.GroupVersionKind) error {
	if one.object != nil {
		if stated := cmp.Or(one.object.GetObjectKind().GroupVersionKind(), implied); current(stated) == one.kind {
			return s.accept(stated, one.object)
		}
	}
	data := []byte(one.data)
	var head header
	// A field of the wrong type stays empty, and is reported below if the object matters.
	_ = kjson.UnmarshalCaseSensitivePreserveInts(data, &head)
	stated := head.GroupVersionKind()
	if stated.Kind == "" || stated.Kind == implied.Kind && head.APIVersion == "" {
		stated = implied
	}
	kind := current(stated)
	_, matters := known(kind.GroupKind())
	meant, similar := findKind(func(k knownKind) bool { return k.group == kind.Group && strings.EqualFold(k.kind, kind.Kind) })
	switch {
	case kind.Kind == "":
		return errNoKind
	case isList(kind.Kind) && head.Metadata.Name == "":
		return errIsList
	case similar && !matters:
		return fmt.Errorf("has the kind %s, which must be written %s", kind.Kind, meant.kind)
	case kind.Version != "" && scheme.Scheme.IsGroupRegistered(kind.Group) && len(validation.IsDNS1035Label(strings.ToLower(kind.Kind))) > 0:
		// A newer cluster has kinds that we do not know, but none with such a name. This may be a damaged one that matters.
		return fmt.Errorf("has the kind %q, which no API server has", kind.Kind)
	case s.strict && !Builtin(kind) && (kind.Version == "" || scheme.Scheme.IsGroupRegistered(kind.Group)):
		return fmt.Errorf("%s %s: there is no such kind in apiVersion %q", kind.Kind, head.Metadata.Name, head.APIVersion)
	case !s.strict && (kind.Version == "" || Builtin(kind) && unread.Has(kind.Kind)):
		s.previous, s.found = kind, s.found || kind.Version != ""
		return nil
	}
	object, err := unmarshal(kind, data, s.strict)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped && !s.strict && guard.Quantities(data, object) == nil && onlyLacksQuotes(kind, data, object) {
		err = nil
	}
	switch {
	case err == nil:
		return s.accept(stated, object)
	case matters || s.strict:
		return fmt.Errorf("%s %s: %w", kind.Kind, head.Metadata.Name, err)
	}
	return nil
}

func (s *scanner) accept(stated schema.GroupVersionKind, object apiObject) error {
	kind := current(stated)
	if s.strict && object.GetName() == "" {
		object.SetName(object.GetGenerateName())
	}
	_, matters := known(kind.GroupKind())
	// Pods are named after their controllers. A scheduler's client would refuse to bind such a pod, and the rehearsal would wait.
	switch problems := slices.Concat(content.IsPathSegmentName(object.GetName()), content.IsPathSegmentName(object.GetNamespace())); {
	case object.GetName() == "" && (matters || s.strict):
		return fmt.Errorf("has a %s without metadata.name", kind.Kind)
	case object.GetName() == "":
		return nil
	case len(problems) > 0 && matters:
		return fmt.Errorf("has a %s %q, whose name and namespace %s", kind.Kind, object.GetName(), problems[0])
	}
	switch object := object.(type) {
	case *corev1.Pod:
		if len(object.Spec.Containers) == 0 {
			return fmt.Errorf("has a Pod %s without containers; is it cut short?", object.Name)
		}
	case *policyv1.PodDisruptionBudget:
		// An empty selector matched no pod in v1beta1, and matches all in v1.
		if selector := object.Spec.Selector; stated.Version == "v1beta1" && selector != nil && selector.Size() == 0 {
			object.Spec.Selector = nil
		}
	}
	s.previous, s.found = kind, true
	object.GetObjectKind().SetGroupVersionKind(kind)
	return s.use(kind, object)
}

// onlyLacksQuotes says whether all that could not be read into an object is text that looks like a number or a boolean, in
// fields that no scheduler reads. Sanitisers leave such values, as a machineID of zeros. In a label, 010 or yes would be misread.
func onlyLacksQuotes(kind schema.GroupVersionKind, data []byte, object apiObject) bool {
	lenient, err := scheme.Scheme.New(kind)
	whole, ok := lenient.(apiObject)
	if err != nil || !ok || yaml.Unmarshal(data, whole) != nil {
		return false
	}
	partial, _ := object.DeepCopyObject().(apiObject)
	trim(whole)
	trim(partial)
	return equality.Semantic.DeepEqual(whole, partial)
}

// unmarshal reads JSON as an object of a kind, whichever it states.
func unmarshal(kind schema.GroupVersionKind, data []byte, strict bool) (apiObject, error) {
	if !Builtin(kind) {
		object := &unstructured.Unstructured{}
		return object, kjson.UnmarshalCaseSensitivePreserveInts(data, &object.Object)
	}
	typed, err := scheme.Scheme.New(kind)
	if err != nil {
		return nil, err
	}
	object, ok := typed.(apiObject)
	if !ok {
		return nil, errors.New("is not an object that a cluster stores")
	}
	// One tenant's object must not make a cluster's dump unreadable.
	if k, _ := known(kind.GroupKind()); strict || k.is(clusterScoped) {
		err = guard.Quantities(data, object)
	} else {
		data, err = guard.Lower(data, object)
	}
	if err != nil {
		return nil, err
	}
	if !strict {
		return object, kjson.UnmarshalCaseSensitivePreserveInts(data, object)
	}
	problems, err := kjson.UnmarshalStrict(data, object)
	return object, errors.Join(append(problems, err)...)
}
