package input

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	configv1 "k8s.io/kube-scheduler/config/v1"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/guard"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

const (
	groupKind     = "NodeAssignmentGroup"
	configMapKind = "ConfigMap"
)

var assignmentKinds = map[string]func(map[string]any) (Assignment, error){
	groupKind:                  decodeAssignment[assignmentsv1alpha1.NodeAssignmentGroup],
	"PodAssignmentRule":        decodeAssignment[assignmentsv1alpha1.PodAssignmentRule],
	"ClusterPodAssignmentRule": decodeAssignment[assignmentsv1alpha1.ClusterPodAssignmentRule],
}

// finder collects what files hold of our kinds.
type finder struct {
	Contents
	companions []companion
	// kinds are those of the documents that are not configs.
	kinds []string

	// file, place and configMap say where the finder is.
	file, place, configMap string
	// choosy passes over a document that has neither a kind nor a scheduler's fields.
	choosy bool
	// yaml checks the file, and each document that the file holds as text.
	yaml guard.YAML
}

func (f *finder) join(other *finder) {
	f.Configs, f.Assignments = append(f.Configs, other.Configs...), append(f.Assignments, other.Assignments...)
	f.Failures, f.companions = append(f.Failures, other.Failures...), append(f.companions, other.companions...)
	f.kinds = append(f.kinds, other.kinds...)
}

// lacks returns an error if nothing that is wanted was found, and no failure says why.
func (f *finder) lacks(wanted Wanted) error {
	hasConfig := len(f.Configs) > 0 || slices.ContainsFunc(f.companions, func(c companion) bool { return c.missing != "" || c.configMap == "" })
	has, what := hasConfig, names.ConfigKind+" and no scheduler configuration"
	switch wanted {
	case Groups:
		has, what = slices.Contains(f.kinds, groupKind), groupKind
	case Anything:
		has, what = hasConfig || len(f.Assignments) > 0, what+", node group or pod rule"
	case Configs:
	}
	kinds := sets.New(f.kinds...)
	if hasConfig {
		kinds.Insert("a scheduler's configuration")
	}
	switch {
	case has || len(f.Failures) > 0:
		return nil
	case len(kinds) == 0:
		return errors.New("holds no document")
	default:
		return fmt.Errorf("holds no %s, only: %.500s", what, strings.Join(sets.List(kinds), ", "))
	}
}

func (f *finder) visit(document any) error {
	switch document := document.(type) {
	case nil:
		return nil
	case map[string]any:
		return f.visitObject(document)
	case []any:
		for _, item := range document {
			if err := f.visit(item); err != nil {
				return err
			}
		}
		return nil
	default:
		return errors.New(`holds a document that is a single value, where "key: value" lines are expected`)
	}
}

func (f *finder) visitObject(document map[string]any) error {
	object := unstructured.Unstructured{Object: document}
	kind, group := object.GetKind(), object.GroupVersionKind().Group
	ourKinds := slices.Concat([]string{names.ConfigKind}, schedconfig.Kinds, slices.Sorted(maps.Keys(assignmentKinds)))
	itemKind, isList := strings.CutSuffix(kind, "List")
	likelyKind := names.ConfigKind
	if group == assignmentsv1alpha1.GroupName {
		likelyKind = groupKind + ", PodAssignmentRule or ClusterPodAssignmentRule"
	}
	mayBeOurs := group == "" || group == v1alpha1.GroupName || group == assignmentsv1alpha1.GroupName
	switch home := homeOf(document); {
	case len(f.Configs)+len(f.Assignments)+len(f.companions) >= maxObjects:
		return fmt.Errorf("holds more than the limit of %d configs, groups and rules", maxObjects)
	case home != nil:
		return home(f, document)
	case kind == names.ConfigKind:
		return f.addConfig(document)
	case assignmentKinds[kind] != nil:
		assignment, err := assignmentKinds[kind](document)
		assignment.File = f.file
		f.Assignments, f.kinds = append(f.Assignments, assignment), append(f.kinds, kind)
		return err
	case kind == "" && document["spec"] != nil:
		return fmt.Errorf("holds a document with a spec but no kind; add kind: %s", likelyKind)
	case kind == "List":
		return f.visit(document["items"])
	case isList && (itemKind == configMapKind || slices.Contains(ourKinds, itemKind)):
		return f.visitTypedList(object, itemKind)
	case kind == "" && f.choosy && !isSchedulerFile(document):
		kind = "a document without a kind"
	case kind == "" || isSchedulerFile(document):
		_, err := f.addBare(document, "")
		return err
	case mayBeOurs && schedconfig.Suggest(kind, ourKinds) != "" || group == v1alpha1.GroupName || group == assignmentsv1alpha1.GroupName:
		return fmt.Errorf("kind: unknown kind %q; did you mean %s?", kind, cmp.Or(schedconfig.Suggest(kind, ourKinds), likelyKind))
	}
	f.kinds = append(f.kinds, kind)
	if kind == configMapKind {
		return f.visitConfigMap(object)
	}
	return nil
}

// visitTypedList gives the list's type to items without one, as kubectl does: the API server may leave theirs out.
func (f *finder) visitTypedList(list unstructured.Unstructured, itemKind string) error {
	items, _ := list.Object["items"].([]any)
	for _, item := range items {
		if item, ok := item.(map[string]any); ok && item["kind"] == nil && item["apiVersion"] == nil {
			item["kind"], item["apiVersion"] = itemKind, list.GetAPIVersion()
		}
	}
	return f.visit(list.Object["items"])
}

// isSchedulerFile recognises a scheduler file among other things, by its type or else by its fields.
func isSchedulerFile(document map[string]any) bool {
	object := unstructured.Unstructured{Object: document}
	kind, group := object.GetKind(), object.GroupVersionKind().Group
	if kind == "" && group == "" {
		return slices.ContainsFunc([]string{"profiles", "extenders", "percentageOfNodesToScore", "parallelism"},
			func(key string) bool { return document[key] != nil })
	}
	return group == configv1.GroupName || slices.Contains(schedconfig.Kinds, kind) || kind == "Policy" && group == ""
}

func (f *finder) visitConfigMap(configMap unstructured.Unstructured) error {
	data, _ := configMap.Object["data"].(map[string]any)
	typed, untyped := map[string][]any{}, map[string][]any{}
	for _, key := range slices.Sorted(maps.Keys(data)) {
		text, _ := data[key].(string)
		documents, err := f.decodeDocuments([]byte(text))
		// Other entries need not be YAML at all.
		if err != nil && (strings.Contains(text, "KubeSchedulerConfig") || strings.Contains(text, "schedulerName")) {
			return fmt.Errorf("data[%s] of ConfigMap %s: %w", key, configMap.GetName(), err)
		}
		for _, document := range documents {
			switch file, _ := document.(map[string]any); {
			case file["kind"] == kubeadmKind, isSchedulerFile(file) && file["kind"] != nil:
				typed[key] = append(typed[key], file)
			case isSchedulerFile(file):
				untyped[key] = append(untyped[key], file)
			}
		}
	}
	// Beside a file that says what it is, one that merely has similar fields is something else.
	if len(typed) == 0 {
		typed = untyped
	}
	defer func(place string) { f.place, f.configMap = place, "" }(f.place)
	for _, key := range slices.Sorted(maps.Keys(typed)) {
		f.place, f.configMap = fmt.Sprintf("data[%s] of ConfigMap %s", key, configMap.GetName()), cmp.Or(configMap.GetName(), "without a name")
		if err := f.visit(typed[key]); err != nil {
			return err
		}
	}
	return nil
}

// addBare takes a scheduler file, which may be nil, from a path within its document. The result is valid until the next config is added.
func (f *finder) addBare(file any, within string) (*Config, error) {
	config := newBare(nil)
	if file != nil {
		var err error
		if config.Object.Spec.KubeSchedulerConfig.Raw, err = json.Marshal(file); err != nil {
			return nil, err
		}
	}
	config.File, config.Place, config.within, config.configMap = f.file, f.place, within, f.configMap
	f.Configs = append(f.Configs, config)
	return &f.Configs[len(f.Configs)-1], nil
}

func (f *finder) addConfig(document map[string]any) error {
	config, problems, err := decode[v1alpha1.KubeSchedulerOperatorConfig](document, v1alpha1.GroupVersion)
	f.Configs = append(f.Configs, Config{Object: config, File: f.file, Place: f.place, Problems: schedconfig.Problems{Errors: problems}})
	return err
}
