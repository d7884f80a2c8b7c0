package schedconfig

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// Rename returns an effective file with other profile names and another lease, and nothing else changed.
func Rename(effectiveYAML string, rename func(profile string) string, lease types.NamespacedName) (string, error) {
	file := object{}
	if err := utilyaml.Unmarshal([]byte(effectiveYAML), &file); err != nil {
		return "", fmt.Errorf("reading the scheduler configuration: %w", err)
	}
	for _, profile := range objectsAt(file, "profiles") {
		profile["schedulerName"] = rename(stringAt(profile, "schedulerName"))
	}
	renamed, err := yaml.Marshal(mergeObjects(file, leaseFields(lease)))
	return string(renamed), err
}
