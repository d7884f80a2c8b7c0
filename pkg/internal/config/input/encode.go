package input

import (
	"maps"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

// Encode returns a config with another spec, as YAML. It leaves out what the API server adds, and the empty fields that spec inherits without omitempty.
func Encode(original *v1alpha1.KubeSchedulerOperatorConfig, spec *v1alpha1.KubeSchedulerOperatorConfigSpec) ([]byte, error) {
	meta := metav1.ObjectMeta{Name: original.Name, Labels: original.Labels, Annotations: original.Annotations}
	delete(meta.Annotations, corev1.LastAppliedConfigAnnotation)
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&v1alpha1.KubeSchedulerOperatorConfig{TypeMeta: original.TypeMeta, ObjectMeta: meta, Spec: *spec})
	if err != nil {
		return nil, err
	}
	delete(object, "status")
	fields, _ := object["spec"].(map[string]any)
	logging, _ := fields["logging"].(map[string]any)
	for _, level := range []map[string]any{logging, fields, object} {
		maps.DeleteFunc(level, func(_ string, value any) bool {
			children, isMap := value.(map[string]any)
			return value == nil || reflect.ValueOf(value).IsZero() || isMap && len(children) == 0
		})
	}
	return yaml.Marshal(object)
}
