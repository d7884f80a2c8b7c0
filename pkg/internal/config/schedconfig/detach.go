package schedconfig

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/upstream"
)

const (
	prioritySort = "PrioritySort"
	percentage   = "percentageOfNodesToScore"

	defaultParallelism = 16
)

// Detachment is what a scheduler that serves a simulation has besides its own file.
type Detachment struct {
	Kubeconfig string
	// Cores, unless it is 0, bounds the parallelism. More workers than cores only take turns.
	Cores    int64
	Profiles []AddedProfile
	// Guest, if set, is another effective file with the same SharedSettings. Its profiles are added under the names that
	// GuestProfile gives.
	Guest        string
	GuestProfile func(profile string) string
	// Widened, if set, names a copy of each profile that looks at every node.
	Widened  func(profile string) string
	Extender *AddedExtender
}

// AddedProfile has upstream's default plugins, or else only the named ones.
type AddedProfile struct {
	Name                string
	Defaults            bool
	PreEnqueue, Filters []string
}

// AddedExtender filters only the pods that name one of two resources: for First before the file's own extenders, and for
// Last after them.
type AddedExtender struct {
	URL, Verb   string
	CA          []byte
	First, Last string
}

// Detach returns an effective file for a scheduler that serves a simulation and nothing else: at once, at full speed,
// and with no extender that could bind or preempt a real pod.
func Detach(effectiveYAML string, d Detachment) (string, error) {
	detached := object{
		"leaderElection": object{"leaderElect": false}, "delayCacheUntilActive": false,
		"clientConnection": object{"kubeconfig": d.Kubeconfig, "qps": int64(-1), "contentType": runtime.ContentTypeProtobuf, "acceptContentTypes": ""},
	}
	guest := object{}
	if err := utilyaml.Unmarshal([]byte(d.Guest), &guest); err != nil {
		return "", err
	}
	for _, profile := range objectsAt(guest, "profiles") {
		profile["schedulerName"] = d.GuestProfile(stringAt(profile, "schedulerName"))
		// It must not inherit the host's.
		profile[percentage] = cmp.Or(profile[percentage], guest[percentage], any(0))
	}
	return rewrite(effectiveYAML, detached, func(file object) {
		if workers, _ := file["parallelism"].(int64); d.Cores > 0 {
			file["parallelism"] = min(cmp.Or(workers, defaultParallelism), d.Cores)
		}
		extenders, own := objectsAt(file, "extenders"), slices.Concat(objectsAt(file, "profiles"), objectsAt(guest, "profiles"))
		for _, extender := range extenders {
			delete(extender, "bindVerb")
			delete(extender, "preemptVerb")
		}
		if added := d.Extender; added != nil {
			// A scheduler calls ignorable extenders after all others.
			file["extenders"] = slices.Concat([]object{added.settings(added.First, false)}, extenders, []object{added.settings(added.Last, true)})
		}
		profiles := slices.Clone(own)
		for _, added := range d.Profiles {
			profiles = append(profiles, added.settings(own[0]))
		}
		for i := 0; i < len(own) && d.Widened != nil; i++ {
			wide := maps.Clone(own[i])
			wide["schedulerName"], wide[percentage] = d.Widened(stringAt(wide, "schedulerName")), 100
			profiles = append(profiles, wide)
		}
		file["profiles"] = profiles
	})
}

// SharedSettings returns what of an effective file holds for a whole process. Two files with the same can run in one.
func SharedSettings(effectiveYAML string) (string, error) {
	file := object{}
	if err := utilyaml.Unmarshal([]byte(effectiveYAML), &file); err != nil {
		return "", err
	}
	if profiles := objectsAt(file, "profiles"); len(profiles) > 0 {
		file["profiles"] = objectAt(profiles[0], "plugins", queueSort)
	}
	for _, key := range ofNoConsequence {
		delete(file, key)
	}
	shared, err := json.Marshal(file)
	return string(shared), err
}

func (e AddedExtender) settings(resource string, ignorable bool) object {
	return object{
		"urlPrefix": e.URL, "filterVerb": e.Verb, "enableHTTPS": true, "tlsConfig": object{"caData": e.CA}, "httpTimeout": "1m",
		"nodeCacheCapable": true, "ignorable": ignorable, "managedResources": []object{{"name": resource}},
	}
}

// settings copies the queue sort of one of the file's own profiles, since a scheduler has only one queue.
func (p AddedProfile) settings(own object) object {
	set := func(names ...string) []object {
		plugins := []object{}
		for _, name := range names {
			plugins = append(plugins, object{"name": name})
		}
		return plugins
	}
	only := func(names ...string) object { return object{disabled: set(allPlugins), enabled: set(names...)} }
	var defaults, sorters []string
	for name, plugin := range upstream.Of(upstream.NewestMinor).Plugins {
		if plugin.Default && !slices.Contains(plugin.Points, filter) && name != prioritySort && name != "DefaultBinder" && upstream.Of(upstream.OldestMinor).Plugins[name].Default {
			defaults = append(defaults, name)
		}
	}
	slices.Sort(defaults)
	points := object{multiPoint: object{disabled: set(defaults...)}, postFilter: only()}
	if !p.Defaults {
		points = object{
			multiPoint: only(prioritySort), preEnqueue: only(p.PreEnqueue...), preFilter: only(p.Filters...), filter: only(p.Filters...), bind: only("DefaultBinder"),
		}
	}
	sort := objectAt(own, "plugins", queueSort)
	for _, plugin := range objectsAt(sort, enabled) {
		sorters = append(sorters, stringAt(plugin, "name"))
	}
	if sort != nil {
		points[queueSort] = sort
	}
	// Without PrioritySort, and without a plugin named for the queue, one of another project's must be sorting it.
	if all := objectAt(own, "plugins", multiPoint); len(sorters) == 0 && entryNamed(all, enabled, prioritySort) == nil &&
		(entryNamed(all, disabled, prioritySort) != nil || entryNamed(all, disabled, allPlugins) != nil || entryNamed(sort, disabled, prioritySort) != nil) {
		for _, plugin := range objectsAt(all, enabled) {
			if first, _ := minorsWithPlugin(stringAt(plugin, "name")); first == 0 {
				sorters = append(sorters, stringAt(plugin, "name"))
			}
		}
		if points[multiPoint] = only(sorters...); p.Defaults {
			points[multiPoint] = object{disabled: set(append(defaults, prioritySort)...), enabled: set(sorters...)}
		}
	}
	args := slices.DeleteFunc(objectsAt(own, "pluginConfig"), func(config object) bool { return !slices.Contains(sorters, stringAt(config, "name")) })
	return object{"schedulerName": p.Name, percentage: 100, "plugins": points, "pluginConfig": args}
}
