// Package schedconfig merges a sparse override over the built-in scheduler configuration, and checks the
// result for all that would make kube-scheduler crash, bind nothing, or ignore what the user meant.
package schedconfig

import (
	"bytes"
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/bindata"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

const (
	newestMinor = 36

	maxBytes    = 256 << 10
	maxProfiles = 100
	maxDepth    = 32
)

// Options are all that the result depends on, besides the override.
type Options struct {
	// Name is the config's name. v1alpha1.PrimaryName is the primary.
	Name string
	// Preset is LowNodeUtilization if empty.
	Preset v1alpha1.Preset
	// Lease is the one that the scheduler's pods compete for.
	Lease types.NamespacedName
	// LongLease picks OpenShift's lease timings.
	LongLease bool
	// Minor is the Kubernetes minor of the stock image. Zero stands for the newest that we know.
	Minor uint
	// CustomImage, like a Minor newer than we know, makes unknown plugins and fields mere warnings.
	CustomImage bool
	// FeatureGates are those given to the scheduler.
	FeatureGates map[string]bool
	// Path is the prefix of every problem's path, or nil for a bare file.
	Path *field.Path
}

func (o Options) primary() bool      { return o.Name == v1alpha1.PrimaryName }
func (o Options) minor() uint        { return cmp.Or(o.Minor, newestMinor) }
func (o Options) unknownImage() bool { return o.CustomImage || o.Minor > newestMinor }

func (o Options) mainProfile() string {
	if o.primary() {
		return corev1.DefaultSchedulerName
	}
	return o.Name
}

func (o Options) gateOn(gate string) bool {
	if on, set := o.FeatureGates[gate]; set {
		return on
	}
	since, known := gateOnSince[gate]
	return known && since <= o.minor()
}

// Effective is the file that a scheduler runs with.
type Effective struct {
	// YAML is the same for overrides that differ only in the order of keys or profiles.
	YAML string
	// Profiles are the scheduler names that the file serves, sorted.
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

// builtIn returns the top-level defaults, and the profile that every profile starts from.
func builtIn(opts Options) (defaults, preset object, err error) {
	if defaults, err = readBuiltIn("defaults.yaml"); err != nil {
		return nil, nil, err
	}
	if opts.LongLease {
		longLease, err := readBuiltIn("long-lease.yaml")
		if err != nil {
			return nil, nil, err
		}
		defaults = mergeObjects(defaults, longLease)
	}
	name := string(cmp.Or(opts.Preset, v1alpha1.PresetLowNodeUtilization))
	if preset, err = readBuiltIn("presets/" + name + ".yaml"); err != nil {
		return nil, nil, fmt.Errorf("cannot be merged over the unknown preset %q", name)
	}
	return mergeObjects(defaults, leaseFields(opts.Lease)), preset, nil
}

func readBuiltIn(name string) (object, error) {
	data, err := bindata.Files.ReadFile(name)
	if err != nil {
		return nil, err
	}
	var content object
	err = utilyaml.Unmarshal(data, &content)
	return content, err
}
