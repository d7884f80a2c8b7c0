package schedconfig

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// Rename returns an effective file with other profile names and another lease, and nothing else changed.
func Rename(effectiveYAML string, rename func(profile string) string, lease types.NamespacedName) (string, error) {
	return rewrite(effectiveYAML, leaseFields(lease), func(file object) { renameProfiles(file, rename) })
}

func renameProfiles(file object, rename func(profile string) string) {
	for _, profile := range objectsAt(file, "profiles") {
		profile["schedulerName"] = rename(stringAt(profile, "schedulerName"))
	}
}

// WithoutFilters returns an effective file in which no profile runs the given plugins' filters.
func WithoutFilters(effectiveYAML string, plugins ...string) (string, error) {
	return rewrite(effectiveYAML, nil, func(file object) {
		for _, profile := range objectsAt(file, "profiles") {
			disableFilters(profile, plugins)
		}
	})
}

func disableFilters(profile object, plugins []string) {
	filter := objectAt(objectAt(profile, "plugins"), "filter")
	named := func(plugin object) bool { return slices.Contains(plugins, stringAt(plugin, "name")) }
	enabled, disabled := slices.DeleteFunc(objectsAt(filter, "enabled"), named), slices.DeleteFunc(objectsAt(filter, "disabled"), named)
	for _, name := range plugins {
		disabled = append(disabled, object{"name": name})
	}
	points := object{}
	maps.Copy(points, objectAt(profile, "plugins"))
	points["filter"], profile["plugins"] = object{"enabled": enabled, "disabled": disabled}, points
}

func rewrite(effectiveYAML string, over object, change func(file object)) (string, error) {
	file := object{}
	if err := utilyaml.Unmarshal([]byte(effectiveYAML), &file); err != nil {
		return "", fmt.Errorf("reading the scheduler configuration: %w", err)
	}
	file = mergeObjects(file, over)
	change(file)
	rewritten, err := yaml.Marshal(file)
	return string(rewritten), err
}
