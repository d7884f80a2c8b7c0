// Package assignments has the checks of single fields that node groups and pod rules share. Their errors read
// like the API server's.
package assignments

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// OneOf refuses a value that is not among the supported ones.
func OneOf[T ~string](value T, path *field.Path, supported ...T) field.ErrorList {
	if slices.Contains(supported, value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, string(value), supported)}
}

// OptionalOneOf is [OneOf] for a field whose empty value stands for the default.
func OptionalOneOf[T ~string](value T, path *field.Path, supported ...T) field.ErrorList {
	if value == "" {
		return nil
	}
	return OneOf(value, path, supported...)
}

// Name requires a name, and reports the first complaint of apimachinery's string validators about it.
func Name(name string, path *field.Path, validators ...func(string) []string) field.ErrorList {
	if name == "" {
		return field.ErrorList{field.Required(path, "")}
	}
	for _, validate := range validators {
		if complaints := validate(name); len(complaints) > 0 {
			return field.ErrorList{field.Invalid(path, name, complaints[0])}
		}
	}
	return nil
}
