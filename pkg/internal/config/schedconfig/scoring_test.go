package schedconfig

import (
	"reflect"
	"testing"
)

func TestFilteringHasExactlyWhatCanRefuseANode(t *testing.T) {
	const (
		spread = "pluginConfig: [{name: PodTopologySpread, args: {defaultingType: List, defaultConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: "
		added  = "pluginConfig: [{name: NodeAffinity, args: {addedAffinity: {"
	)
	filtering := func(profile string) Filtering {
		left, err := FilteringOf("profiles: [{schedulerName: a, " + profile + "}]")
		if err != nil {
			t.Fatal(err)
		}
		return left["a"]
	}
	for profile, onlyScoring := range map[string]bool{
		"percentageOfNodesToScore: 10": true,
		"plugins: {score: {disabled: [{name: '*'}]}, preScore: {disabled: [{name: '*'}]}}":                           true,
		"plugins: {multiPoint: {enabled: [{name: NodeResourcesFit, weight: 9}], disabled: [{name: ImageLocality}]}}": true,
		"pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]":                   true,
		spread + "ScheduleAnyway}]}}]": true,
		added + "preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1}]}}}]": true,

		spread + "DoNotSchedule}]}}]": false,
		added + "requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: []}}}}]":   false,
		"plugins: {multiPoint: {disabled: [{name: TaintToleration}]}}":                          false,
		"plugins: {multiPoint: {disabled: [{name: '*'}], enabled: [{name: NodeResourcesFit}]}}": false,
		"plugins: {multiPoint: {enabled: [{name: Coscheduling}]}}":                              false,
		"plugins: {filter: {disabled: [{name: NodePorts}]}}":                                    false,
		"pluginConfig: [{name: NodeResourcesFit, args: {ignoredResources: [example.com/x]}}]":   false,
		"pluginConfig: [{name: Custom, args: {scoringStrategy: {}}}]":                           false,
	} {
		if same := reflect.DeepEqual(filtering(profile), filtering("")); same != onlyScoring {
			t.Errorf("%s: counts as scoring alone: %t, want %t", profile, same, onlyScoring)
		}
	}
}
