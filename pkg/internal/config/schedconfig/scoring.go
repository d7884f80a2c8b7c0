package schedconfig

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/upstream"
)

// scoringArgs are the plugins' arguments that only rank nodes.
var scoringArgs = map[string][]string{
	"NodeResourcesFit":                {"scoringStrategy"},
	"NodeResourcesBalancedAllocation": {"resources"},
	"InterPodAffinity":                {"hardPodAffinityWeight", "ignorePreferredTermsOfExistingPods"},
	"VolumeBinding":                   {"shape"},
	// Upstream's own default constraints are soft, so only a listed hard one counts.
	"PodTopologySpread": {"defaultingType"},
}

// WithoutScoring returns an effective file without the settings that cannot change which nodes a pod may take. Two files
// with the same result accept the same nodes for every pod. A setting that is not known here is kept.
func WithoutScoring(effectiveYAML string) (string, error) {
	return rewrite(effectiveYAML, nil, func(file object) {
		for _, key := range []string{"percentageOfNodesToScore", "leaderElection", "clientConnection", "enableProfiling", "enableContentionProfiling"} {
			delete(file, key)
		}
		for _, profile := range objectsAt(file, "profiles") {
			delete(profile, "percentageOfNodesToScore")
			dropScorers(objectAt(profile, "plugins"))
			profile["pluginConfig"] = slices.DeleteFunc(listAt(profile, "pluginConfig"), func(entry any) bool {
				config, _ := entry.(object)
				return len(dropScoringArgs(stringAt(config, "name"), objectAt(config, "args"))) == 0
			})
			dropEmpty(profile)
		}
	})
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

// dropScoringArgs returns what is left.
func dropScoringArgs(plugin string, args object) object {
	for _, key := range append([]string{"apiVersion", "kind"}, scoringArgs[plugin]...) {
		delete(args, key)
	}
	switch {
	case plugin == "NodeAffinity":
		delete(objectAt(args, "addedAffinity"), "preferredDuringSchedulingIgnoredDuringExecution")
	case plugin == "PodTopologySpread" && args != nil:
		args["defaultConstraints"] = slices.DeleteFunc(listAt(args, "defaultConstraints"), func(entry any) bool {
			constraint, _ := entry.(object)
			return stringAt(constraint, "whenUnsatisfiable") == string(corev1.ScheduleAnyway)
		})
	case scoringArgs[plugin] == nil:
		return args // To another plugin, an empty value may mean something.
	}
	for _, key := range []string{"addedAffinity", "defaultConstraints"} {
		if len(objectAt(args, key))+len(listAt(args, key)) == 0 {
			delete(args, key)
		}
	}
	return args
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
