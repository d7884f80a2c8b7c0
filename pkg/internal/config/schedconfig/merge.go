package schedconfig

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/upstream"
)

// mergeObjects returns over on top of base, and shares nothing with either. In lists that merge by name the
// entries of over come first and keep their indexes, so a path into the result is a path into the override.
func mergeObjects(base, over object) object {
	merged := object{}
	for key, value := range base {
		merged[key] = runtime.DeepCopyJSONValue(value)
	}
	for key, value := range over {
		child, isObject := value.(object)
		switch {
		case isObject:
			merged[key] = mergeObjects(objectAt(base, key), child)
		case listAt(base, key) != nil && (key == "pluginConfig" || key == enabled || key == disabled):
			merged[key] = mergeByName(base, over, key)
		default:
			merged[key] = runtime.DeepCopyJSONValue(value)
		}
	}
	return merged
}

func mergeByName(base, over object, key string) []any {
	merged := []any{}
	for _, entry := range objectsAt(over, key) {
		merged = append(merged, mergeObjects(entryNamed(base, key, stringAt(entry, "name")), entry))
	}
	for _, entry := range objectsAt(base, key) {
		if entryNamed(over, key, stringAt(entry, "name")) == nil {
			merged = append(merged, runtime.DeepCopyJSON(entry))
		}
	}
	return merged
}

// merge puts the override on top of the defaults, and each of its profiles on top of the preset.
func merge(defaults, preset, override object, opts Options) object {
	written := objectsAt(override, "profiles")
	if len(written) == 0 {
		written = []object{{}}
	}
	var profiles []any
	hasMain := false
	for _, profile := range written {
		merged := mergeObjects(adaptPreset(preset, objectAt(profile, "plugins")), profile)
		if len(written) == 1 && stringAt(merged, "schedulerName") == "" {
			merged["schedulerName"] = opts.mainProfile()
		}
		hasMain = hasMain || merged["schedulerName"] == opts.mainProfile()
		profiles = append(profiles, merged)
	}
	if opts.primary() && !hasMain {
		// kube-scheduler has one queue, so the added profile must sort it as the others do.
		main := object{"schedulerName": opts.mainProfile()}
		if queue := objectAt(written[0], "plugins", queueSort); queue != nil {
			main["plugins"] = object{queueSort: queue}
		}
		profiles = append(profiles, mergeObjects(preset, main))
	}
	file := mergeObjects(defaults, override)
	file["profiles"] = profiles
	return file
}

// adaptPreset returns the preset without the choices that the user's plugins reverse. kube-scheduler lets an
// extension point outrank multiPoint, and enabled outrank disabled, so the preset would otherwise win.
func adaptPreset(preset, user object) object {
	adapted := runtime.DeepCopyJSON(preset)
	everywhere := objectAt(user, multiPoint)
	for point := range objectAt(adapted, "plugins") {
		set, here := objectAt(adapted, "plugins", point), objectAt(user, point)
		removeEntries(set, enabled, func(name string) bool {
			if entryNamed(here, enabled, name) != nil {
				return false
			}
			if entry := entryNamed(everywhere, enabled, name); entry != nil {
				return entry["weight"] != nil || disables(here, name)
			}
			return disables(here, name) || disables(everywhere, name)
		})
		removeEntries(set, disabled, func(name string) bool {
			return entryNamed(here, enabled, name) != nil || entryNamed(everywhere, enabled, name) != nil
		})
		if entryNamed(set, disabled, allPlugins) != nil {
			restoreScorers(set, point, user)
		}
	}
	return adapted
}

// restoreScorers enables, at a point where the preset disables everything, the scorers that the user asks for.
func restoreScorers(set object, point string, user object) {
	for _, source := range []string{score, multiPoint} {
		for _, entry := range objectsAt(objectAt(user, source), enabled) {
			name := stringAt(entry, "name")
			points := upstream.Of(upstream.NewestMinor).Plugins[name].Points
			if !slices.Contains(points, score) || !slices.Contains(points, point) || entryNamed(set, enabled, name) != nil {
				continue
			}
			if disables(objectAt(user, point), name) || source == multiPoint && disables(objectAt(user, score), name) {
				continue
			}
			if point != score {
				entry = object{"name": name}
			}
			set[enabled] = append(listAt(set, enabled), entry)
		}
	}
}

func disables(set object, name string) bool {
	return entryNamed(set, disabled, name) != nil || entryNamed(set, disabled, allPlugins) != nil
}

func removeEntries(set object, key string, remove func(name string) bool) {
	var kept []any
	for _, entry := range objectsAt(set, key) {
		if !remove(stringAt(entry, "name")) {
			kept = append(kept, entry)
		}
	}
	delete(set, key)
	if kept != nil {
		set[key] = kept
	}
}

// normalise sorts the lists whose order means nothing, so that reordering them restarts no scheduler.
// Plugins run in the order of an enabled list, which therefore stays.
func normalise(file object) {
	sortBy(file, "profiles", "schedulerName")
	for _, profile := range objectsAt(file, "profiles") {
		sortBy(profile, "pluginConfig", "name")
		for point := range objectAt(profile, "plugins") {
			sortBy(objectAt(profile, "plugins", point), disabled, "name")
		}
	}
}

func sortBy(o object, list, key string) {
	slices.SortStableFunc(listAt(o, list), func(a, b any) int {
		first, _ := a.(object)
		second, _ := b.(object)
		return cmp.Compare(stringAt(first, key), stringAt(second, key))
	})
}
