// Package salvage reads what it can of our own objects. The API server stores some values that Go refuses, such as
// 1.0000000000000002 for an integer, and a decoder that stopped there would lose every other object of the list or
// the watch. It is pure.
package salvage

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/guard"
)

const (
	// lostAnnotation lists what an object has lost. The API server refuses a key with a space, so no stored object
	// has this one, and an object that has lost something cannot be written back by mistake.
	lostAnnotation = v1alpha1.GroupName + "/unreadable fields"

	maxProblems, maxPathLength = 20, 400
)

// Unmarshal decodes JSON as the API server does. One of our objects, alone or in a list, is decoded even if some
// of its values cannot be. Such a value of its spec is left out, and [Problems] names it, as it does an unknown field.
// A status with such a value is left out whole, since it can be rebuilt and a part of it would mislead.
func Unmarshal(data []byte, into any) error {
	var unknown []error
	err := guard.Quantities(data, into)
	if err == nil {
		unknown, err = kjson.UnmarshalStrict(data, into, kjson.DisallowUnknownFields)
	}
	if err == nil && len(unknown) == 0 {
		return nil
	}
	switch into := into.(type) {
	case *v1alpha1.KubeSchedulerOperatorConfig:
		return object(data, into)
	case *v1alpha1.KubeSchedulerOperatorConfigList:
		return list(data, &into.TypeMeta, &into.ListMeta, &into.Items)
	case *assignmentsv1alpha1.NodeAssignmentGroup:
		return object(data, into)
	case *assignmentsv1alpha1.NodeAssignmentGroupList:
		return list(data, &into.TypeMeta, &into.ListMeta, &into.Items)
	case *assignmentsv1alpha1.PodAssignmentRule:
		return object(data, into)
	case *assignmentsv1alpha1.PodAssignmentRuleList:
		return list(data, &into.TypeMeta, &into.ListMeta, &into.Items)
	case *assignmentsv1alpha1.ClusterPodAssignmentRule:
		return object(data, into)
	case *assignmentsv1alpha1.ClusterPodAssignmentRuleList:
		return list(data, &into.TypeMeta, &into.ListMeta, &into.Items)
	default:
		return err
	}
}

func list[T any](data []byte, typeMeta *metav1.TypeMeta, listMeta *metav1.ListMeta, items *[]T) error {
	var raw metav1.List
	if err := utiljson.Unmarshal(data, &raw); err != nil {
		return err
	}
	*typeMeta, *listMeta, *items = raw.TypeMeta, raw.ListMeta, make([]T, len(raw.Items))
	for i, item := range raw.Items {
		if err := Unmarshal(item.Raw, &(*items)[i]); err != nil {
			return fmt.Errorf("item %d: %w", i, err)
		}
	}
	return nil
}

func object[T any, P interface {
	*T
	metav1.Object
}](data []byte, into P) error {
	var document map[string]any
	if err := utiljson.Unmarshal(data, &document); err != nil {
		return err
	}
	problems := schedconfig.RemoveUnreadable[T](document)
	if slices.ContainsFunc(problems, inStatus) {
		delete(document, "status")
	}
	readable, err := json.Marshal(document)
	if err != nil {
		return err
	}
	*into = *new(T)
	if err := utiljson.Unmarshal(readable, into); err != nil {
		return err
	}
	return mark(into, slices.DeleteFunc(problems, inStatus))
}

func inStatus(problem schedconfig.Problem) bool {
	return problem.Path == "status" || strings.HasPrefix(problem.Path, "status.")
}

func mark(object metav1.Object, problems []schedconfig.Problem) error {
	if len(problems) == 0 {
		return nil
	}
	problems = problems[:min(len(problems), maxProblems)]
	for i := range problems {
		// A map's key is part of the path, and can be of any length.
		problems[i].Path = fmt.Sprintf("%.*s", maxPathLength, problems[i].Path)
	}
	encoded, err := json.Marshal(problems)
	if err != nil {
		return err
	}
	annotations := object.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[lostAnnotation] = string(encoded)
	object.SetAnnotations(annotations)
	return nil
}

// Problems names the values that [Unmarshal] left out of an object. A spec that has any must not take effect.
func Problems(object metav1.Object) (problems []schedconfig.Problem) {
	if encoded, found := object.GetAnnotations()[lostAnnotation]; found {
		_ = json.Unmarshal([]byte(encoded), &problems) // Only mark writes it.
	}
	return problems
}

// FieldErrors is [Problems] in the form of the API server's own validation.
func FieldErrors(object metav1.Object) (errs field.ErrorList) {
	for _, problem := range Problems(object) {
		errs = append(errs, &field.Error{Type: field.ErrorTypeInvalid, Field: problem.Path, BadValue: field.OmitValueType{}, Detail: problem.Message})
	}
	return errs
}
