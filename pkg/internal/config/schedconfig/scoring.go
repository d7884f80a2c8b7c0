package schedconfig

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/upstream"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// argsApart are the plugins' arguments that only rank nodes, or that Filtering has a field for.
var argsApart = map[string][]string{
	"NodeResourcesFit":                {"scoringStrategy"},
	"NodeResourcesBalancedAllocation": {"resources"},
	"InterPodAffinity":                {"hardPodAffinityWeight", "ignorePreferredTermsOfExistingPods"},
	"VolumeBinding":                   {"shape"},
	"NodeAffinity":                    {"addedAffinity"},
	// Upstream's own default constraints are soft, so only a listed one can refuse a node.
	"PodTopologySpread": {"defaultingType", "defaultConstraints"},
}

// ofNoConsequence are the fields of a file that bear on no filter, and that a simulation sets or can set for each profile.
var ofNoConsequence = []string{percentage, "leaderElection", "clientConnection", "enableProfiling", "enableContentionProfiling"}

// Filtering is all that decides which nodes a profile lets a pod take. Two profiles with the same one accept the same nodes
// for every pod.
type Filtering struct {
	// Digest stands for all but the next two fields. A setting that is not known here to bear only on scoring is part of it.
	Digest string `json:"digest"`
	// Affinity is the required addedAffinity, and Spread has the default constraints that can refuse a node.
	Affinity *corev1.NodeSelector              `json:"affinity,omitempty"`
	Spread   []corev1.TopologySpreadConstraint `json:"spread,omitempty"`
	// Stock is true if the profile has upstream's default plugins and no others, and there is no extender.
	Stock bool `json:"stock,omitempty"`
}

// FilteringOf returns that of each profile of an effective file. program is what else the scheduler's behaviour depends on.
func FilteringOf(effectiveYAML string, program ...string) (map[string]Filtering, error) {
	file := object{}
	if err := utilyaml.Unmarshal([]byte(effectiveYAML), &file); err != nil {
		return nil, err
	}
	profiles, all := objectsAt(file, "profiles"), map[string]Filtering{}
	for _, key := range append([]string{"profiles"}, ofNoConsequence...) {
		delete(file, key)
	}
	for _, profile := range profiles {
		var f Filtering
		name, added := stringAt(profile, "schedulerName"), objectAt(entryNamed(profile, "pluginConfig", "NodeAffinity"), "args", "addedAffinity")
		spread := objectAt(entryNamed(profile, "pluginConfig", "PodTopologySpread"), "args")
		err := cmp.Or(convert(added["requiredDuringSchedulingIgnoredDuringExecution"], &f.Affinity), convert(spread["defaultConstraints"], &f.Spread))
		if f.Spread = slices.DeleteFunc(f.Spread, func(s corev1.TopologySpreadConstraint) bool { return s.WhenUnsatisfiable == corev1.ScheduleAnyway }); len(f.Spread) == 0 {
			f.Spread = nil
		}
		delete(profile, "schedulerName")
		delete(profile, percentage)
		dropScorers(objectAt(profile, "plugins"))
		profile["pluginConfig"] = slices.DeleteFunc(listAt(profile, "pluginConfig"), func(entry any) bool {
			config, _ := entry.(object)
			for _, key := range append([]string{"apiVersion", "kind"}, argsApart[stringAt(config, "name")]...) {
				delete(objectAt(config, "args"), key)
			}
			return len(objectAt(config, "args")) == 0
		})
		dropEmpty(profile)
		rest, restErr := json.Marshal([]object{file, profile})
		if err := cmp.Or(err, restErr); err != nil {
			return nil, err
		}
		f.Digest, f.Stock = names.Hash(append([]string{string(rest)}, program...)...), len(profile) == 0 && len(listAt(file, "extenders")) == 0
		all[name] = f
	}
	return all, nil
}

func dropScorers(points object) {
	delete(points, preScore)
	delete(points, score)
	all := objectAt(points, multiPoint)
	if all == nil {
		return
	}
	without := func(key string, drops func(upstream.Plugin) bool) []any {
		return slices.DeleteFunc(listAt(all, key), func(entry any) bool {
			plugin, _ := entry.(object)
			delete(plugin, "weight")
			name := stringAt(plugin, "name")
			return drops(upstream.Of(upstream.OldestMinor).Plugins[name]) && drops(upstream.Of(upstream.NewestMinor).Plugins[name])
		})
	}
	all[disabled] = without(disabled, onlyScores)
	// To name a default plugin again changes only its weight, unless the defaults have been switched off.
	all[enabled] = without(enabled, func(p upstream.Plugin) bool { return onlyScores(p) || p.Default && len(listAt(all, disabled)) == 0 })
}

func onlyScores(plugin upstream.Plugin) bool {
	return len(plugin.Points) > 0 && !slices.ContainsFunc(plugin.Points, func(point string) bool { return point != preScore && point != score })
}

// dropEmpty removes the empty lists and objects among an object's fields. It does not look into lists.
func dropEmpty(o object) {
	maps.DeleteFunc(o, func(_ string, value any) bool {
		switch value := value.(type) {
		case object:
			dropEmpty(value)
			return len(value) == 0
		case []any:
			return len(value) == 0
		}
		return false
	})
}
