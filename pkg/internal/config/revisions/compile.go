package revisions

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/salvage"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// Compile checks a config and returns the revision that it asks for, which is nil if there are errors.
func Compile(config *v1alpha1.KubeSchedulerOperatorConfig, env Environment) (*Revision, schedconfig.Problems) {
	spec := &config.Spec
	image, problems := chooseImage(spec, env)
	add := func(more schedconfig.Problems) {
		problems.Errors = append(problems.Errors, more.Errors...)
		problems.Warnings = append(problems.Warnings, more.Warnings...)
	}
	add(checkSpec(config))

	preset := spec.Preset
	if config.Name == v1alpha1.PrimaryName {
		preset = cmp.Or(preset, env.PrimaryPreset)
	}
	if !slices.Contains(presets, preset) {
		preset = "" // checkSpec has reported it.
	}
	gates := map[string]bool{}
	if !image.pinned {
		// Any other image would exit on a gate of the cluster that it does not know.
		maps.Copy(gates, env.FeatureGates)
	}
	maps.Copy(gates, spec.FeatureGates)

	options := buildOptions(config.Name, image, gates, env)
	options.Preset = preset
	add(checkGates(spec.FeatureGates, options, env.Image != "" && !image.pinned))
	effective, more := schedconfig.Build(spec.KubeSchedulerConfig.Raw, options)
	add(more)
	mounts, secrets, more := readSecrets(spec.SecretMounts, env)
	add(more)
	if problems.Errors = schedconfig.JoinProblems(salvage.Problems(config), problems.Errors); len(problems.Errors) > 0 {
		return nil, problems
	}

	revision, err := newRevision(effective.YAML, spec, record{
		Format:   recordFormat,
		Version:  image.String(),
		Profiles: effective.Profiles,
		Mounts:   mounts,
		Template: podTemplate(config, image, gates, env),
	})
	if err != nil {
		problems.Errors = append(problems.Errors, schedconfig.Problem{Path: "spec", Message: err.Error()})
		return nil, problems
	}
	revision.secrets = secrets
	return revision, problems
}

func buildOptions(config string, image image, gates map[string]bool, env Environment) schedconfig.Options {
	return schedconfig.Options{
		Name:          config,
		Lease:         names.Lease(config, env.OpenShift),
		LongLease:     env.OpenShift,
		Minor:         image.minor(),
		EmulatedMinor: image.emulated,
		CustomImage:   image.custom,
		FeatureGates:  gates,
		Path:          field.NewPath("spec", "kubeSchedulerConfig"),
	}
}

// Smallest returns the spec with the preset and the shortest override that give the same revision, which came from config.
func Smallest(config *v1alpha1.KubeSchedulerOperatorConfig, revision *Revision, env Environment) *v1alpha1.KubeSchedulerOperatorConfigSpec {
	spec := config.Spec.DeepCopy()
	image, _ := chooseImage(spec, env)
	options := buildOptions(config.Name, image, spec.FeatureGates, env)
	found := false
	// An unset preset stays so where it can, since on OpenShift it follows the cluster's.
	for _, options.Preset = range append([]v1alpha1.Preset{spec.Preset}, presets...) {
		if override, gives := schedconfig.Shrink(revision.Config, options); gives && (!found || len(override) < len(spec.KubeSchedulerConfig.Raw)) {
			spec.Preset, spec.KubeSchedulerConfig.Raw, found = options.Preset, override, true
		}
	}
	return spec
}

// checkGates leaves a doubtful gate to a vendor's image, which may have gates of its own.
func checkGates(gates map[string]bool, options schedconfig.Options, vendors bool) schedconfig.Problems {
	options.Path, options.CustomImage = field.NewPath("spec", "featureGates"), options.CustomImage || vendors
	wellFormed := maps.Clone(gates)
	maps.DeleteFunc(wellFormed, func(name string, _ bool) bool { return !gatePattern.MatchString(name) }) // checkSpec has reported the others.
	return schedconfig.CheckGates(wellFormed, options)
}

// Default returns the revision of a config that changes nothing. A secondary has the given profiles.
func Default(name string, profiles []string, env Environment) (*Revision, schedconfig.Problems) {
	config := &v1alpha1.KubeSchedulerOperatorConfig{}
	if config.Name = name; name != v1alpha1.PrimaryName {
		var list []map[string]string
		for _, profile := range profiles {
			list = append(list, map[string]string{"schedulerName": profile})
		}
		config.Spec.KubeSchedulerConfig.Raw, _ = json.Marshal(map[string][]map[string]string{"profiles": list}) // Strings cannot fail.
	}
	return Compile(config, env)
}

// readSecrets returns the mounts in name order, so that reordering them restarts nothing.
func readSecrets(listed []string, env Environment) (mounts []mount, secrets []secretData, problems schedconfig.Problems) {
	for _, name := range slices.Sorted(slices.Values(listed)) {
		if env.Secret == nil {
			mounts = append(mounts, mount{Name: name})
			continue
		}
		data, found := env.Secret(name)
		if !found {
			problems.Errors = append(problems.Errors, schedconfig.Problem{
				Path:    field.NewPath("spec", "secretMounts").Index(slices.Index(listed, name)).String(),
				Message: fmt.Sprintf("there is no Secret %q in namespace %s", name, names.Namespace),
			})
		}
		mounts = append(mounts, mount{Name: name, Digest: digest(data)})
		secrets = append(secrets, data)
	}
	return mounts, secrets, problems
}

func digest(data secretData) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(data)) {
		parts = append(parts, key, string(data[key]))
	}
	return names.Hash(parts...)
}

func newRevision(config string, spec *v1alpha1.KubeSchedulerOperatorConfigSpec, r record) (*Revision, error) {
	recordJSON, err := json.Marshal(r)
	if err != nil {
		return nil, fmt.Errorf("encoding the revision: %w", err)
	}
	specJSON, err := json.Marshal(spec)
	if err != nil {
		return nil, fmt.Errorf("encoding the spec: %w", err)
	}
	return decodeRevision(map[string]string{ConfigKey: config, recordKey: string(recordJSON), specKey: string(specJSON)})
}
