package schedconfig

import "slices"

// The extension points, as a file spells them.
const (
	multiPoint        = "multiPoint"
	preEnqueue        = "preEnqueue"
	queueSort         = "queueSort"
	preFilter         = "preFilter"
	filter            = "filter"
	postFilter        = "postFilter"
	preScore          = "preScore"
	score             = "score"
	reserve           = "reserve"
	permit            = "permit"
	preBind           = "preBind"
	bind              = "bind"
	placementGenerate = "placementGenerate"
	placementScore    = "placementScore"
)

const (
	enabled    = "enabled"
	disabled   = "disabled"
	allPlugins = "*"
)

// plugin is what we know of one of the stock image's plugins.
type plugin struct {
	points []string
	// since is the first minor that has the plugin; pointSince the first in which it extends a point.
	since      uint
	pointSince map[string]uint
	// gate is the feature gate without which the plugin is not among the defaults.
	gate string
	// weight is the default score weight, where that is not 1.
	weight int64
	// needs maps a step to the earlier one whose state it reads. Without that state it fails every pod.
	needs map[string]string
}

var plugins = map[string]plugin{
	"DefaultBinder":     {points: []string{bind}},
	"DefaultPreemption": {points: []string{preEnqueue, postFilter}, pointSince: map[string]uint{preEnqueue: 32}},
	"DynamicResources": {
		points:     []string{preEnqueue, preFilter, filter, postFilter, score, reserve, preBind},
		pointSince: map[string]uint{score: 35},
		gate:       "DynamicResourceAllocation",
		weight:     2,
		needs:      map[string]string{filter: preFilter, postFilter: preFilter, score: preFilter, reserve: preFilter, preBind: reserve},
	},
	"GangScheduling": {points: []string{preEnqueue, permit}, since: 35, gate: "GangScheduling"},
	"ImageLocality":  {points: []string{score}},
	"InterPodAffinity": {
		points: []string{preFilter, filter, preScore, score},
		weight: 2,
		needs:  map[string]string{filter: preFilter, score: preScore},
	},
	"NodeAffinity": {points: []string{preFilter, filter, preScore, score}, weight: 2},
	"NodeDeclaredFeatures": {
		points: []string{preFilter, filter},
		since:  35,
		gate:   "NodeDeclaredFeatures",
		needs:  map[string]string{filter: preFilter},
	},
	"NodeName":                        {points: []string{filter}},
	"NodePorts":                       {points: []string{preFilter, filter}, needs: map[string]string{filter: preFilter}},
	"NodeResourcesBalancedAllocation": {points: []string{preScore, score}},
	"NodeResourcesFit": {
		points:     []string{preFilter, filter, preScore, score, placementScore},
		pointSince: map[string]uint{placementScore: 36},
		needs:      map[string]string{filter: preFilter},
	},
	"NodeUnschedulable": {points: []string{filter}},
	"NodeVolumeLimits":  {points: []string{preFilter, filter}},
	"PodGroupPodsCount": {points: []string{placementScore}, since: 36, gate: "TopologyAwareWorkloadScheduling"},
	"PodTopologySpread": {
		points: []string{preFilter, filter, preScore, score},
		weight: 2,
		needs:  map[string]string{filter: preFilter, score: preScore},
	},
	"PrioritySort":               {points: []string{queueSort}},
	"SchedulingGates":            {points: []string{preEnqueue}},
	"TaintToleration":            {points: []string{filter, preScore, score}, weight: 3, needs: map[string]string{score: preScore}},
	"TopologyPlacementGenerator": {points: []string{placementGenerate}, since: 36, gate: "TopologyAwareWorkloadScheduling"},
	"VolumeBinding": {
		points: []string{preFilter, filter, preScore, score, reserve, preBind},
		needs:  map[string]string{filter: preFilter, reserve: preFilter, preBind: reserve},
	},
	"VolumeRestrictions": {points: []string{preFilter, filter}, needs: map[string]string{filter: preFilter}},
	"VolumeZone":         {points: []string{preFilter, filter}},
}

// gateOnSince holds the minor from which a feature gate is on by default. Others that we ask about are off.
var gateOnSince = map[string]uint{
	"DynamicResourceAllocation":    34,
	"DRASchedulerFilterTimeout":    34,
	"DRAResourceClaimDeviceStatus": 33,
	"DRADeviceBindingConditions":   36,
	"NodeDeclaredFeatures":         36,
}

// pluginsOf returns the plugins of a minor's stock image.
func pluginsOf(minor uint) map[string]plugin {
	known := map[string]plugin{}
	for name, p := range plugins {
		if p.since <= minor {
			p.points = slices.DeleteFunc(slices.Clone(p.points), func(point string) bool { return p.pointSince[point] > minor })
			known[name] = p
		}
	}
	return known
}
