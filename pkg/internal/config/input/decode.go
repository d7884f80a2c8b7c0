package input

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
)

// decode returns what can be read of a document, and what is wrong with the rest.
func decode[T any](document map[string]any, version schema.GroupVersion) (*T, []schedconfig.Problem, error) {
	// A status comes with kubectl get, perhaps from a newer operator, and applying the file ignores it.
	delete(document, "status")
	problems := schedconfig.CheckFields[T](document)
	if got, _ := document["apiVersion"].(string); got != version.String() {
		wrong := schedconfig.Problem{Path: "apiVersion", Message: fmt.Sprintf("must be %s, not %q", version, got)}
		problems = schedconfig.JoinProblems(problems, []schedconfig.Problem{wrong})
	}
	readable, err := json.Marshal(document)
	if err != nil {
		return nil, nil, err
	}
	object := new(T)
	return object, problems, utiljson.Unmarshal(readable, object)
}

func decodeAssignment[T any, P interface {
	*T
	Object
}](document map[string]any) (Assignment, error) {
	object, problems, err := decode[T](document, v1alpha1.GroupVersion)
	return Assignment{Object: P(object), Errors: problems}, err
}
