package main

import (
	"encoding/json"
	"io/fs"
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/upstream"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// schema is a JSON Schema of draft 4, which every editor reads.
type schema = map[string]any

// choices has the values of those of kube-scheduler's string types that allow only some.
var choices = map[string][]string{
	"ScoringStrategyType":                    {"LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"},
	"PodTopologySpreadConstraintsDefaulting": {"System", "List"},
	"UnsatisfiableConstraintAction":          {"DoNotSchedule", "ScheduleAnyway"},
	"NodeInclusionPolicy":                    {"Honor", "Ignore"},
	"NodeSelectorOperator":                   {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"},
}

// configSchema is the CRD's schema, closed to unknown fields, with kube-scheduler's own types in place of the open override.
func configSchema(payload fs.FS) ([]byte, error) {
	var crd struct {
		Spec struct {
			Versions []struct {
				Schema struct{ OpenAPIV3Schema schema }
			}
		}
	}
	text, err := fs.ReadFile(payload, "0000_25_scheduler-operator_01_config.crd.yaml")
	if err == nil {
		err = yaml.Unmarshal(text, &crd)
	}
	if err != nil {
		return nil, err
	}
	root := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	closeObjects(root)
	fields := root["properties"].(schema)
	fields["apiVersion"], fields["kind"] = schema{"enum": []string{v1alpha1.GroupVersion.String()}}, schema{"enum": []string{names.ConfigKind}}
	fields["status"] = schema{"type": "object"}
	override := fields["spec"].(schema)["properties"].(schema)["kubeSchedulerConfig"].(schema)
	maps.Copy(override, schemaOf(reflect.TypeFor[configv1.KubeSchedulerConfiguration]()))
	override["type"] = []string{"object", "null"}
	root["$schema"], root["title"], root["required"] = "http://json-schema.org/draft-04/schema#", names.ConfigKind, []string{"apiVersion", "kind", "metadata"}
	text, err = json.MarshalIndent(root, "", "  ")
	return append(text, '\n'), err
}

// closeObjects also drops what only an API server understands.
func closeObjects(s schema) {
	for _, key := range []string{"nullable", "format", "x-kubernetes-preserve-unknown-fields", "x-kubernetes-validations", "x-kubernetes-list-type",
		"x-kubernetes-list-map-keys", "x-kubernetes-map-type", "x-kubernetes-int-or-string"} {
		delete(s, key)
	}
	fields, _ := s["properties"].(schema)
	for _, child := range append(slices.Collect(maps.Values(fields)), s["items"], s["additionalProperties"]) {
		if child, ok := child.(schema); ok {
			closeObjects(child)
		}
	}
	if fields != nil {
		s["additionalProperties"] = false
	}
}

func schemaOf(t reflect.Type) schema {
	switch t {
	case reflect.TypeFor[metav1.Duration]():
		return schema{"type": "string", "description": "A duration with a unit, such as 15s."}
	case reflect.TypeFor[[]byte]():
		return schema{"type": "string", "description": "Base64 text."}
	case reflect.TypeFor[runtime.RawExtension]():
		return schema{"type": "object"}
	case reflect.TypeFor[configv1.PluginConfig]():
		return pluginConfigSchema()
	}
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.Slice:
		return schema{"type": "array", "items": schemaOf(t.Elem())}
	case reflect.Map:
		return schema{"type": "object", "additionalProperties": schemaOf(t.Elem())}
	case reflect.Struct:
		fields := schema{}
		for name, field := range schedconfig.JSONFields(t) {
			fields[name] = schemaOf(field)
		}
		if t == reflect.TypeFor[configv1.Plugin]() {
			// Editors offer the stock plugins, and allow an image's own.
			fields["name"] = schema{"anyOf": []schema{{"enum": slices.Sorted(maps.Keys(upstream.Of(upstream.NewestMinor).Plugins))}, {"type": "string"}}}
		}
		return schema{"type": "object", "properties": fields, "additionalProperties": false}
	case reflect.String:
		if values := choices[t.Name()]; values != nil {
			return schema{"enum": values}
		}
		return schema{"type": "string"}
	case reflect.Bool:
		return schema{"type": "boolean"}
	case reflect.Float32, reflect.Float64:
		return schema{"type": "number"}
	default:
		return schema{"type": "integer"}
	}
}

// pluginConfigSchema chooses the args by the plugin's name.
func pluginConfigSchema() schema {
	entry := func(name, args schema) schema {
		return schema{"type": "object", "required": []string{"name"}, "additionalProperties": false, "properties": schema{"name": name, "args": args}}
	}
	types := schedconfig.ArgsTypes()
	plugins := slices.Sorted(maps.Keys(types))
	var entries []schema
	for _, plugin := range plugins {
		entries = append(entries, entry(schema{"enum": []string{plugin}}, schemaOf(types[plugin])))
	}
	return schema{"anyOf": append(entries, entry(schema{"type": "string", "not": schema{"enum": plugins}}, schema{"type": "object"}))}
}
