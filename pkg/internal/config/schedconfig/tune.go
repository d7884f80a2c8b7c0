package schedconfig

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	configv1 "k8s.io/kube-scheduler/config/v1"
)

// Off is the weight of a score plugin that is disabled.
const Off = -1

// Tuning is settings of a profile that only rank nodes. What it leaves at its zero value stays as it is.
type Tuning struct {
	Strategy *configv1.ScoringStrategy
	// Weights are those of the score plugins in defaultWeights.
	Weights map[string]int
	// SpreadOver are the labels of soft default constraints, which take the place of the present soft ones.
	SpreadOver []string
	Preferred  []corev1.PreferredSchedulingTerm
	// AllNodes has every node that fits scored.
	AllNodes bool
}

// Tune returns an effective file with one profile tuned, as JSON that can stand as an override. Its filters stay as they are.
func Tune(effectiveYAML, profileName string, t Tuning) ([]byte, error) {
	file := object{}
	err := utilyaml.Unmarshal([]byte(effectiveYAML), &file)
	untyped := func(typed any) (value any) {
		data, encodeErr := json.Marshal(typed)
		err = cmp.Or(err, encodeErr, utilyaml.Unmarshal(data, &value))
		return value
	}
	for _, profile := range objectsAt(file, "profiles") {
		if stringAt(profile, "schedulerName") != profileName {
			continue
		}
		args := func(plugin string) object { return ensureObject(ensureEntry(profile, "pluginConfig", plugin), "args") }
		if t.Strategy != nil {
			args("NodeResourcesFit")["scoringStrategy"] = untyped(t.Strategy)
		}
		if len(t.Preferred) > 0 {
			ensureObject(args("NodeAffinity"), "addedAffinity")["preferredDuringSchedulingIgnoredDuringExecution"] = untyped(t.Preferred)
		}
		if len(t.SpreadOver) > 0 {
			spreadSoftly(args("PodTopologySpread"), t.SpreadOver)
		}
		if t.AllNodes {
			profile[percentage] = int64(100)
		}
		weigh(profile, t.Weights)
		dropEmpty(profile)
	}
	override, encodeErr := json.Marshal(file)
	return override, cmp.Or(err, encodeErr)
}

func spreadSoftly(args object, keys []string) {
	constraints := slices.DeleteFunc(listAt(args, "defaultConstraints"), func(c any) bool {
		constraint, _ := c.(object)
		return stringAt(constraint, "whenUnsatisfiable") == string(corev1.ScheduleAnyway)
	})
	for _, key := range keys {
		constraints = append(constraints, object{"maxSkew": int64(1), "topologyKey": key, "whenUnsatisfiable": string(corev1.ScheduleAnyway)})
	}
	args["defaultingType"], args["defaultConstraints"] = string(configv1.ListDefaulting), constraints
}

// defaultWeights are upstream's, which need no entry.
var defaultWeights = map[string]int{"NodeResourcesFit": 1, "NodeResourcesBalancedAllocation": 1, "NodeAffinity": 2, "PodTopologySpread": 2}

// weigh also brings the default scorers back where all are disabled.
func weigh(profile object, weights map[string]int) {
	if len(weights) == 0 {
		return
	}
	points := ensureObject(profile, "plugins")
	scorers := ensureObject(points, score)
	named := func(name string) bool { return weights[name] != 0 || name == allPlugins }
	removeEntries(ensureObject(points, preScore), disabled, named)
	removeEntries(scorers, disabled, named)
	removeEntries(scorers, enabled, named)
	// A preset's own entries come last in a merged list, and so can be left out of the override.
	for _, name := range []string{"NodeAffinity", "PodTopologySpread", "NodeResourcesBalancedAllocation", "NodeResourcesFit"} {
		switch weight := weights[name]; {
		case weight == Off:
			ensureEntry(scorers, disabled, name)
		case weight != 0 && (weight != defaultWeights[name] || entryNamed(objectAt(points, multiPoint), enabled, name) != nil):
			ensureEntry(scorers, enabled, name)["weight"] = int64(weight)
		}
	}
}

func ensureObject(o object, key string) object {
	if objectAt(o, key) == nil {
		o[key] = object{}
	}
	return objectAt(o, key)
}

func ensureEntry(o object, key, name string) object {
	if entryNamed(o, key, name) == nil {
		o[key] = append(listAt(o, key), object{"name": name})
	}
	return entryNamed(o, key, name)
}

// WithVariants returns an effective file that also has one profile of each of some others, under the name that rename gives.
func WithVariants(effectiveYAML, profileName string, variants []string, rename func(n int) string) (string, error) {
	var more []any
	for n, variant := range variants {
		file := object{}
		if err := utilyaml.Unmarshal([]byte(variant), &file); err != nil {
			return "", err
		}
		for _, profile := range objectsAt(file, "profiles") {
			if stringAt(profile, "schedulerName") == profileName {
				profile["schedulerName"], more = rename(n), append(more, profile)
			}
		}
	}
	return rewrite(effectiveYAML, nil, func(file object) { file["profiles"] = append(listAt(file, "profiles"), more...) })
}

// OnlyProfiles returns an effective file without the settings of its process, for a platform that chooses those itself.
func OnlyProfiles(effectiveYAML string) (string, error) {
	return rewrite(effectiveYAML, nil, func(file object) {
		maps.DeleteFunc(file, func(key string, _ any) bool {
			return !slices.Contains([]string{"apiVersion", "kind", "profiles", percentage}, key)
		})
	})
}
