package schedconfig

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/upstream"
)

// CheckFields holds untyped JSON against the Go type T, and returns every unknown field and every value of
// the wrong type, where a decoder would stop at the first. It removes the latter, so that the rest decodes.
func CheckFields[T any](document map[string]any) []Problem {
	c := newChecker(Options{})
	c.document = reflect.TypeFor[T]()
	c.checkValue(nil, document, c.document)
	return c.problems.Errors
}

// RemoveUnreadable is [CheckFields] for what an API server has stored. An unknown field of the metadata or the status
// is no mistake there: it comes from a newer release.
func RemoveUnreadable[T any](document map[string]any) []Problem {
	c := newChecker(Options{})
	c.document = reflect.TypeFor[T]()
	c.checkValue(nil, document, c.document)
	return slices.DeleteFunc(c.problems.Errors, func(problem Problem) bool {
		return !c.unreadable.Has(problem.Path) && problem.within(sets.New("metadata", "status"))
	})
}

// JoinProblems returns what [CheckFields] found, and then what later checks add to it. Those see an unreadable
// value as missing, so their complaints about it are left out.
func JoinProblems(ofFields, later []Problem) []Problem {
	reported := sets.New[string]()
	for _, problem := range ofFields {
		reported.Insert(problem.Path)
	}
	joined := slices.Clone(ofFields)
	for _, problem := range later {
		if !problem.within(reported) {
			joined = append(joined, problem)
		}
	}
	return joined
}

// fieldSince returns the first minor that has a field of a struct, or zero if all have it.
func fieldSince(t reflect.Type, key string) (first uint) {
	switch {
	case t == reflect.TypeFor[configv1.Plugins]():
		first, _ = upstream.Minors(func(s upstream.Scheduler) bool { return slices.Contains(s.Points, key) })
	case key == "bindingTimeout":
		first = 35
	}
	if first == upstream.OldestMinor {
		return 0
	}
	return first
}

// checkValue reports whether the value can be decoded into t, once its unreadable parts have been removed.
func (c *checker) checkValue(path *field.Path, value any, t reflect.Type) bool {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	fields, isObject := value.(object)
	items, isList := value.([]any)
	custom := reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
	switch {
	case !custom && isObject && t.Kind() == reflect.Struct:
		c.checkStruct(path, fields, t)
	case !custom && isObject && t.Kind() == reflect.Map:
		for _, key := range sortedKeys(fields) {
			if fields[key] != nil && !c.checkValue(path.Key(key), fields[key], t.Elem()) {
				delete(fields, key)
			}
		}
	case !custom && isList && t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		for i, item := range items {
			if !c.checkValue(path.Index(i), item, t.Elem()) {
				items[i] = nil
			}
		}
	case value == nil || convert(value, reflect.New(t).Interface()) != nil:
		if t == reflect.TypeFor[[]byte]() {
			// The value may be a private key.
			c.unreadablef(path, "must be base64 text")
		} else {
			c.unreadablef(path, "must be %s, not %s", expectation(t, value), describe(value))
		}
		return false
	}
	return true
}

func (c *checker) checkStruct(path *field.Path, value object, t reflect.Type) {
	known := JSONFields(t)
	for _, key := range sortedKeys(value) {
		fieldType, found := known[key]
		if !found {
			c.unknownf(path.Child(key), "unknown field%s", c.hintForField(key, known))
			continue
		}
		if since := fieldSince(t, key); since > c.opts.minor() {
			c.unknownf(path.Child(key), "needs Kubernetes 1.%d, and the scheduler is 1.%d", since, c.opts.minor())
		}
		if value[key] != nil && !c.checkValue(path.Child(key), value[key], fieldType) {
			delete(value, key)
		}
	}
}

// JSONFields returns a struct's fields by their names in JSON.
func JSONFields(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for f := range t.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch {
		case f.Anonymous && name == "" && f.Type.Kind() == reflect.Struct:
			maps.Copy(fields, JSONFields(f.Type))
		case name != "" && name != "-":
			fields[name] = f.Type
		}
	}
	return fields
}

func expectation(t reflect.Type, got any) string {
	if t == reflect.TypeFor[metav1.Duration]() {
		return "a duration with a unit, such as 15s"
	}
	if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return "a valid " + strings.ToLower(t.Name())
	}
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return "a map"
	case reflect.Slice:
		return "a list (each item starts with a dash)"
	case reflect.String:
		return "a string (put it in quotes)"
	case reflect.Bool:
		return "true or false"
	case reflect.Float32, reflect.Float64:
		return "a number"
	default:
		if n, ok := got.(int64); ok && (n > math.MaxInt32 || n < math.MinInt32) {
			return "a whole number that fits in 32 bits"
		}
		return "a whole number"
	}
}

func describe(value any) string {
	switch value := value.(type) {
	case nil:
		return "empty"
	case object:
		return "a map"
	case []any:
		return "a list"
	case string:
		return fmt.Sprintf("the string %.40q", value)
	default:
		return fmt.Sprint(value)
	}
}
