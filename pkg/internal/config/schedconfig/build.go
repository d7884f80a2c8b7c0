// Package schedconfig merges a sparse override over the built-in scheduler configuration, and checks the
// result for all that would make kube-scheduler crash, bind nothing, or ignore what the user meant.
package schedconfig

import (
	"bytes"
	"fmt"

	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

const (
	maxBytes    = 256 << 10
	maxProfiles = 100
	maxDepth    = 32
)

// Effective is the file that a scheduler runs with.
type Effective struct {
	// YAML is the same for overrides that differ only in the order of keys or profiles.
	YAML string
	// Profiles are the scheduler names that the file provides, sorted.
	Profiles []string
	// HasExtenders says whether the scheduler calls any extender.
	HasExtenders bool
}

// Build merges an override, which is JSON and may be empty or null, over the built-in defaults, and checks
// the result. Effective is empty if there are errors.
func Build(override []byte, opts Options) (Effective, Problems) {
	c := newChecker(opts)
	effective, err := c.build(override)
	if err != nil {
		c.problems.Errors = append(c.problems.Errors, Problem{Path: pathString(opts.Path), Message: err.Error()})
	}
	return effective, c.problems
}

// build returns an error for what leaves nothing to check.
func (c *checker) build(data []byte) (Effective, error) {
	defaults, preset, err := builtIn(c.opts)
	if err != nil {
		return Effective{}, err
	}
	override, err := parse(data)
	if err != nil {
		return Effective{}, err
	}
	file, err := c.mergeAndCheck(defaults, preset, override)
	if err != nil || len(c.problems.Errors) > 0 {
		return Effective{}, err
	}

	normalise(file)
	text, err := yaml.Marshal(file)
	if err != nil {
		return Effective{}, fmt.Errorf("cannot be written as YAML: %w", err)
	}
	effective := Effective{YAML: string(text), HasExtenders: len(listAt(file, "extenders")) > 0}
	for _, profile := range objectsAt(file, "profiles") {
		effective.Profiles = append(effective.Profiles, stringAt(profile, "schedulerName"))
	}
	return effective, nil
}

func parse(data []byte) (object, error) {
	if len(data) > maxBytes {
		return nil, fmt.Errorf("is %d bytes long; the limit is %d KiB", len(data), maxBytes>>10)
	}
	var value any
	if len(bytes.TrimSpace(data)) > 0 {
		duplicates, err := kjson.UnmarshalStrict(data, &value, kjson.DisallowDuplicateFields)
		if err != nil {
			return nil, fmt.Errorf("is not valid JSON: %w", err)
		}
		if len(duplicates) > 0 {
			return nil, fmt.Errorf("has a %w", duplicates[0])
		}
	}
	if value == nil {
		return object{}, nil
	}
	override, ok := value.(object)
	if !ok {
		return nil, fmt.Errorf("must be a map of the scheduler's settings, not %s", describe(value))
	}
	if levels := depth(override); levels > maxDepth {
		return nil, fmt.Errorf("is nested %d levels deep; the limit is %d", levels, maxDepth)
	}
	if profiles := len(listAt(override, "profiles")); profiles > maxProfiles {
		return nil, fmt.Errorf("has %d profiles; the limit is %d", profiles, maxProfiles)
	}
	dropNulls(override)
	return override, nil
}
