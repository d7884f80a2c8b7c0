package schedconfig

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/bindata"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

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

func leaseFields(lease types.NamespacedName) object {
	return object{"leaderElection": object{"resourceNamespace": lease.Namespace, "resourceName": lease.Name}}
}
