package input

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

// A home is a document of another product that holds a scheduler's configuration, or points to it.
type home func(*finder, map[string]any) error

// homeOf returns nil for any other document.
func homeOf(document map[string]any) home {
	object := unstructured.Unstructured{Object: document}
	switch object.GroupVersionKind().GroupKind() {
	case schema.GroupKind{Group: "aks.azure.com", Kind: "SchedulerConfiguration"}:
		return (*finder).visitAKS
	case schema.GroupKind{Group: "config.openshift.io", Kind: "Scheduler"}:
		return (*finder).visitOpenShift
	case schema.GroupKind{Group: "operator.openshift.io", Kind: "SecondaryScheduler"}:
		return (*finder).visitSecondaryScheduler
	case schema.GroupKind{Group: "kops.k8s.io", Kind: "Cluster"}:
		return (*finder).visitKops
	case schema.GroupKind{Group: "kubeadm.k8s.io", Kind: kubeadmKind}, schema.GroupKind{Kind: kubeadmKind}:
		return (*finder).visitKubeadm
	case schema.GroupKind{Group: "kind.x-k8s.io", Kind: "Cluster"}:
		return (*finder).visitKind
	case schema.GroupKind{Group: "apps", Kind: "Deployment"}, schema.GroupKind{Kind: "Pod"}:
		return (*finder).visitWorkload
	case schema.GroupKind{Kind: "KubeSchedulerConfig"}:
		if object.GetAPIVersion() == "v1alpha1" {
			return func(f *finder, document map[string]any) error { return f.addTalos(document, "") }
		}
	case schema.GroupKind{}:
		return untypedHomeOf(document)
	}
	// Beside a scheduler's file, a misspelled kind would otherwise lose these settings without a word.
	if object.GroupVersionKind().Group == "kops.k8s.io" && len(mapAt(document, "spec", "kubeScheduler")) > 0 {
		return (*finder).visitKops
	}
	return nil
}

func untypedHomeOf(document map[string]any) home {
	switch {
	case eksSettings(document) != nil:
		return (*finder).visitEKS
	case mapAt(document, "cluster") != nil || mapAt(document, "machine") != nil:
		return (*finder).visitTalos
	case document["op"] != nil && textAt(document, "path") != "":
		return (*finder).visitTalosPatch
	case slices.ContainsFunc(rancherKeys, func(key string) bool { return document[key] != nil }):
		return (*finder).visitRancher
	default:
		return nil
	}
}

func (f *finder) visitTalos(document map[string]any) error {
	scheduler := mapAt(document, "cluster", "scheduler")
	if scheduler == nil {
		f.kinds = append(f.kinds, "a Talos configuration without cluster.scheduler")
		return nil
	}
	return f.addTalos(scheduler, "cluster.scheduler.")
}

// visitTalosPatch takes one operation of a JSON patch for the document that it would make.
func (f *finder) visitTalosPatch(operation map[string]any) error {
	value, path := operation["value"], textAt(operation, "path")
	if !strings.HasPrefix(path+"/", "/cluster/scheduler/") || value == nil {
		f.kinds = append(f.kinds, "a JSON patch")
		return nil
	}
	for _, key := range slices.Backward(strings.Split(path[1:], "/")) {
		value = map[string]any{key: value}
	}
	return f.visitTalos(value.(map[string]any))
}

func (f *finder) addTalos(scheduler map[string]any, prefix string) error {
	config, err := f.addBare(scheduler["config"], prefix+"config")
	if err != nil {
		return err
	}
	config.setImage(textAt(scheduler, "image"))
	config.setFlags(prefix+"extraArgs", flagsOf(scheduler["extraArgs"]))
	config.setResources(prefix+"resources", mapAt(scheduler, "resources"))
	config.warnOfOthers(prefix, scheduler, "apiVersion", "kind", "config", "image", "extraArgs", "resources", "enabled", "disabled")
	return nil
}

// eksSettings finds them as update-cluster-config takes them, in its input file, or in the output of describe-cluster.
func eksSettings(document map[string]any) map[string]any {
	for _, settings := range []map[string]any{document, mapAt(document, "kubeSchedulerConfig"), mapAt(document, "cluster", "kubeSchedulerConfig")} {
		if settings["nodeResourcesFit"] != nil {
			return settings
		}
	}
	return nil
}

func (f *finder) visitEKS(document map[string]any) error {
	settings := eksSettings(document)
	fit := map[string]any{"name": "NodeResourcesFit", "args": settings["nodeResourcesFit"]}
	config, err := f.addBare(map[string]any{"profiles": []any{map[string]any{"pluginConfig": []any{fit}}}}, "")
	if err == nil {
		config.warnOfOthers("", settings, "nodeResourcesFit")
	}
	return err
}

func (f *finder) visitAKS(document map[string]any) error {
	const path = "spec.rawConfig"
	files, err := f.decodeDocuments([]byte(textAt(document, "spec", "rawConfig")))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if len(files) != 1 {
		return fmt.Errorf("%s: must be text with one scheduler configuration", path)
	}
	_, err = f.addBare(files[0], path)
	return err
}

// visitOpenShift passes over defaultNodeSelector and mastersSchedulable, which other components go on reading there.
func (f *finder) visitOpenShift(document map[string]any) error {
	spec := mapAt(document, "spec")
	if textAt(spec, "policy", "name") != "" {
		return errors.New("spec.policy: a Policy was removed in Kubernetes 1.23; use spec.profile")
	}
	config, err := f.addBare(nil, "")
	if err != nil {
		return err
	}
	config.Object.Spec.Preset = v1alpha1.Preset(textAt(spec, "profile"))
	if textAt(spec, "profileCustomizations", "dynamicResourceAllocation") == "Enabled" {
		config.Object.Spec.FeatureGates = map[string]bool{"DynamicResourceAllocation": true}
	}
	config.warnOfOthers("spec.", spec, "profile", "profileCustomizations", "policy", "defaultNodeSelector", "mastersSchedulable")
	return nil
}

func (f *finder) visitSecondaryScheduler(document map[string]any) error {
	spec := mapAt(document, "spec")
	name := textAt(spec, "schedulerConfig")
	if name == "" {
		return errors.New("spec.schedulerConfig: must name the ConfigMap with the scheduler's configuration")
	}
	f.addCompanion(companion{configMap: name, missing: "this SecondaryScheduler only points to ConfigMap " + name + "; give that too", apply: func(c *Config) {
		c.separate, c.Object.Spec.ManagementState = true, operatorv1alpha1.ManagementState(textAt(spec, "managementState"))
		c.Object.Spec.Logging.Level = map[string]int64{"Debug": 4, "Trace": 6, "TraceAll": 8}[textAt(spec, "logLevel")]
		c.setImage(textAt(spec, "schedulerImage"))
		c.warnOfOthers("spec.", spec, "schedulerConfig", "schedulerImage", "managementState", "logLevel", "operatorLogLevel")
	}})
	return nil
}

// visitKops follows kops, which lays these settings over a KubeSchedulerConfiguration of the same manifest.
func (f *finder) visitKops(document map[string]any) error {
	const path = "spec.kubeScheduler"
	settings := mapAt(document, "spec", "kubeScheduler")
	if len(settings) == 0 {
		f.kinds = append(f.kinds, "a kops Cluster without "+path)
		return nil
	}
	flags := gateFlags(mapAt(settings, "featureGates"))
	for key, flag := range map[string]string{"logLevel": "v", "enableProfiling": "profiling", "enableContentionProfiling": "contention-profiling"} {
		if settings[key] != nil {
			flags[flag] = fmt.Sprint(settings[key])
		}
	}
	for key, flag := range map[string]string{"Lease": "lease-duration", "RenewDeadline": "renew-deadline", "RetryPeriod": "retry-period"} {
		election := mapAt(settings, "leaderElection")
		if value := cmp.Or(textAt(election, "leaderElect"+key+"Duration"), textAt(election, "leaderElect"+key)); value != "" {
			flags["leader-elect-"+flag] = value
		}
	}
	f.addCompanion(companion{apply: func(c *Config) {
		if len(c.Object.Spec.KubeSchedulerConfig.Raw) > 0 {
			c.warnf(path, "kops lays %s over the scheduler's file, so that file alone is not the whole configuration; the convert command prints both as one",
				strings.Join(slices.Sorted(maps.Keys(settings)), ", "))
		}
		c.setImage(textAt(settings, "image"))
		c.setFlags(path, flags)
		c.setNumber(cmp.Or(scalar(settings["qps"]), scalar(settings["kubeAPIQPS"])), "clientConnection", "qps")
		c.setNumber(cmp.Or(scalar(settings["burst"]), scalar(settings["kubeAPIBurst"])), "clientConnection", "burst")
		c.setResources(path, map[string]any{
			"requests": present(map[string]any{"cpu": settings["cpuRequest"], "memory": settings["memoryRequest"]}),
			"limits":   present(map[string]any{"cpu": settings["cpuLimit"], "memory": settings["memoryLimit"]}),
		})
		c.warnOfOthers(path+".", settings, "image", "logLevel", "enableProfiling", "enableContentionProfiling", "leaderElection", "featureGates",
			"qps", "kubeAPIQPS", "burst", "kubeAPIBurst", "cpuRequest", "memoryRequest", "cpuLimit", "memoryLimit")
	}})
	return nil
}
