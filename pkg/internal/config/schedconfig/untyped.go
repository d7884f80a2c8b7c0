package schedconfig

import (
	"encoding/json"
	"maps"
	"slices"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/guard"
)

// object is untyped JSON. The accessors read a missing value, or one of another type, as empty.
type object = map[string]any

func objectAt(o object, keys ...string) object {
	for _, key := range keys {
		o, _ = o[key].(object)
	}
	return o
}

func stringAt(o object, key string) string {
	s, _ := o[key].(string)
	return s
}

func listAt(o object, key string) []any {
	list, _ := o[key].([]any)
	return list
}

// objectsAt keeps the list's indexes: an item that is no object reads as an empty one.
func objectsAt(o object, key string) []object {
	var objects []object
	for _, item := range listAt(o, key) {
		entry, ok := item.(object)
		if !ok {
			entry = object{}
		}
		objects = append(objects, entry)
	}
	return objects
}

// entryNamed returns the entry of a list that has the name, or nil.
func entryNamed(o object, key, name string) object {
	for _, item := range listAt(o, key) {
		if entry, ok := item.(object); ok && entry["name"] == name {
			return entry
		}
	}
	return nil
}

func sortedKeys[V any](m map[string]V) []string {
	return slices.Sorted(maps.Keys(m))
}

func depth(value any) int {
	var children []any
	switch value := value.(type) {
	case object:
		children = slices.Collect(maps.Values(value))
	case []any:
		children = value
	default:
		return 0
	}
	deepest := 0
	for _, child := range children {
		deepest = max(deepest, depth(child))
	}
	return deepest + 1
}

func dropNulls(value any) {
	switch value := value.(type) {
	case object:
		maps.DeleteFunc(value, func(_ string, child any) bool { return child == nil })
		for _, child := range value {
			dropNulls(child)
		}
	case []any:
		for _, item := range value {
			dropNulls(item)
		}
	}
}

// convert decodes untyped JSON into a Go type, matching keys by case as kube-scheduler does.
func convert(value, into any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := guard.Quantities(data, into); err != nil {
		return err
	}
	return utiljson.Unmarshal(data, into)
}
