package input

import (
	"io"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/schedconfig"
)

const groupKind = "NodeAssignmentGroup"

// Object is a pointer to an API type.
type Object interface {
	metav1.Object
	runtime.Object
}

// Assignment is one node group or pod rule found in a file.
type Assignment struct {
	// Object is never nil. With Errors it lacks the fields that could not be read.
	Object Object
	// Errors are unknown fields and wrong types.
	Errors []schedconfig.Problem
}

var assignmentKinds = map[string]func(map[string]any) (Assignment, error){
	groupKind:                  decodeAssignment[v1alpha1.NodeAssignmentGroup],
	"PodAssignmentRule":        decodeAssignment[v1alpha1.PodAssignmentRule],
	"ClusterPodAssignmentRule": decodeAssignment[v1alpha1.ClusterPodAssignmentRule],
}

// ReadAssignments returns the groups and rules of a file, or of stdin for "-": at least one group, or an error.
func ReadAssignments(name string, stdin io.Reader) ([]Assignment, error) {
	found, err := find(name, stdin, "")
	if err != nil {
		return nil, err
	}
	if !slices.Contains(found.kinds, groupKind) {
		return nil, found.lacks(groupKind)
	}
	return found.assignments, nil
}

func decodeAssignment[T any, P interface {
	*T
	Object
}](document map[string]any) (Assignment, error) {
	object, problems, err := decode[T](document, v1alpha1.GroupVersion)
	return Assignment{Object: P(object), Errors: problems}, err
}
