package schedconfig

import "github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/upstream"

// The extension points, as a file spells them.
const (
	multiPoint     = "multiPoint"
	preEnqueue     = "preEnqueue"
	queueSort      = "queueSort"
	preFilter      = "preFilter"
	filter         = "filter"
	postFilter     = "postFilter"
	preScore       = "preScore"
	score          = "score"
	reserve        = "reserve"
	preBind        = "preBind"
	bind           = "bind"
	placementScore = "placementScore"
)

const (
	enabled    = "enabled"
	disabled   = "disabled"
	allPlugins = "*"
)

// pluginGates has the feature gate that puts a plugin among the defaults. A test holds it against package upstream.
var pluginGates = map[string]gateNames{
	"DeferredPodScheduling":      {"InPlacePodVerticalScalingSchedulerPreemption"},
	"DynamicResources":           {"DynamicResourceAllocation"},
	"GangScheduling":             {"GangScheduling", "GenericWorkload"},
	"NodeDeclaredFeatures":       {"NodeDeclaredFeatures"},
	"PodGroupPodsCount":          {"TopologyAwareWorkloadScheduling"},
	"TopologyPlacementGenerator": {"TopologyAwareWorkloadScheduling"},
}

// scoreGates has the feature gate without which a plugin gives every node the same score. This is from the source.
var scoreGates = map[string]gateNames{
	"DynamicResources": {"DRAPrioritizedList"},
	"VolumeBinding":    {"VolumeCapacityPriority", "StorageCapacityScoring"},
}

// gateNames are a gate and those that took its place in later minors.
type gateNames []string

// in returns the name that a minor has, or else the last. It is empty if there is none.
func (g gateNames) in(minor uint) (name string) {
	for _, name = range g {
		if upstream.Of(minor).Gates[name].Stage != "" {
			break
		}
	}
	return name
}

// pluginNeeds maps a plugin's step to the earlier one whose state it reads. Without that state it fails every pod.
// A binary shows that only when it schedules, so this is from the source.
var pluginNeeds = map[string]map[string]string{
	"DynamicResources":     {filter: preFilter, postFilter: preFilter, score: preFilter, reserve: preFilter, preBind: reserve},
	"InterPodAffinity":     {filter: preFilter, score: preScore},
	"NodeDeclaredFeatures": {filter: preFilter},
	"NodePorts":            {filter: preFilter},
	"NodeResourcesFit":     {filter: preFilter},
	"PodTopologySpread":    {filter: preFilter, score: preScore},
	"TaintToleration":      {score: preScore},
	"VolumeBinding":        {filter: preFilter, reserve: preFilter, preBind: reserve},
	"VolumeRestrictions":   {filter: preFilter},
}

// minorsWithPlugin returns the first and the last minor that has a plugin, or zeros.
func minorsWithPlugin(name string) (first, last uint) {
	return upstream.Minors(func(s upstream.Scheduler) bool { return s.Plugins[name].Points != nil })
}
