package schedconfig

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

var (
	configType = reflect.TypeFor[v1alpha1.KubeSchedulerOperatorConfig]()
	// places has the result of placesIn for each type that was asked for.
	places sync.Map
)

// hintForField says what an unknown field may be: a near miss of one that is known here, or one that belongs elsewhere.
func (c *checker) hintForField(key string, known map[string]reflect.Type) string {
	if !c.worthHints() {
		return ""
	}
	// OpenShift's Scheduler object calls a preset a profile.
	if key == "profile" && known["preset"] != nil {
		return "; did you mean preset?"
	}
	near := Suggest(key, sortedKeys(known))
	// A name with many places, such as weight, says too little about what was meant.
	if elsewhere := placesIn(c.document)[key]; len(elsewhere) > 0 && len(elsewhere) <= 2 && (near == "" || editDistance(strings.ToLower(key), strings.ToLower(near)) > 1) {
		return " here; move it to " + strings.Join(elsewhere, " or ")
	}
	return didYouMean(key, sortedKeys(known))
}

// placesIn returns, for each field's name, where it can stand in a document.
func placesIn(document reflect.Type) map[string][]string {
	if found, cached := places.Load(document); cached {
		return found.(map[string][]string)
	}
	found := map[string][]string{}
	addPlaces(found, "spec", "", JSONFields(document)["spec"], 3)
	if document == configType {
		const override = "spec.kubeSchedulerConfig"
		addPlaces(found, override, "", reflect.TypeFor[configv1.KubeSchedulerConfiguration](), 3)
		for _, plugin := range sortedKeys(argsChecks) {
			addPlaces(found, override+".profiles[].pluginConfig[].args", " of "+plugin, argsChecks[plugin].args, 2)
		}
	}
	places.Store(document, found)
	return found
}

func addPlaces(found map[string][]string, path, suffix string, t reflect.Type, depth int) {
	for t != nil && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice) {
		if t.Kind() == reflect.Slice {
			path += "[]"
		}
		t = t.Elem()
	}
	if t == nil || t.Kind() != reflect.Struct || depth == 0 {
		return
	}
	fields := JSONFields(t)
	for _, name := range sortedKeys(fields) {
		if !slices.Contains([]string{"apiVersion", "kind"}, name) {
			found[name] = append(found[name], path+"."+name+suffix)
			addPlaces(found, path+"."+name, suffix, fields[name], depth-1)
		}
	}
}
