package input

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	configv1 "k8s.io/kube-scheduler/config/v1"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/schedconfig"
)

const (
	configKind     = "KubeSchedulerOperatorConfig"
	configLimitMiB = 4
)

// Config is one config found in a file.
type Config struct {
	// Object is never nil. With Errors it lacks the fields that could not be read.
	Object *v1alpha1.KubeSchedulerOperatorConfig
	// Bare says that the file held only what is now Object's spec.kubeSchedulerConfig.
	Bare bool
	// Errors are unknown fields and wrong types, outside spec.kubeSchedulerConfig.
	Errors []schedconfig.Problem
}

// AsWritten returns a problem of Object with its path as the file has it.
func (c Config) AsWritten(problem schedconfig.Problem) schedconfig.Problem {
	if c.Bare {
		problem.Path = strings.TrimPrefix(strings.TrimPrefix(problem.Path, "spec.kubeSchedulerConfig"), ".")
	}
	return problem
}

// ReadConfigs returns the configs of a file, or of stdin for "-": at least one, or an error. A scheduler
// file, bare or in a ConfigMap, becomes the override of a config named bareName. Other kinds are passed over.
func ReadConfigs(name string, stdin io.Reader, bareName string) ([]Config, error) {
	found, err := find(name, stdin, bareName)
	if err != nil {
		return nil, err
	}
	if len(found.configs) == 0 {
		return nil, found.lacks(configKind + " and no scheduler configuration")
	}
	return found.configs, nil
}

// ReadAll is ReadConfigs for a caller that also takes node groups and pod rules, and so needs no config.
func ReadAll(name string, stdin io.Reader, bareName string) ([]Config, []Assignment, error) {
	found, err := find(name, stdin, bareName)
	if err != nil {
		return nil, nil, err
	}
	if len(found.configs)+len(found.assignments) == 0 {
		return nil, nil, found.lacks(configKind + " and no scheduler configuration, node group or pod rule")
	}
	return found.configs, found.assignments, nil
}

func find(name string, stdin io.Reader, bareName string) (*finder, error) {
	data, err := Read(name, stdin, configLimitMiB)
	if err != nil {
		return nil, err
	}
	documents, err := decodeDocuments(data)
	if err != nil {
		return nil, err
	}
	found := &finder{bareName: bareName}
	return found, found.visit(documents)
}

func (f *finder) lacks(wanted string) error {
	kinds := sets.New(f.kinds...)
	if len(f.configs) > 0 {
		kinds.Insert("a scheduler's configuration")
	}
	if len(kinds) == 0 {
		return errors.New("holds no document")
	}
	return fmt.Errorf("holds no %s, only: %s", wanted, strings.Join(sets.List(kinds), ", "))
}

func decodeDocuments(data []byte) ([]any, error) {
	raw, err := Documents(data)
	if err != nil {
		return nil, err
	}
	documents := make([]any, len(raw))
	for i := range raw {
		if err := utiljson.Unmarshal(raw[i], &documents[i]); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

type finder struct {
	bareName    string
	configs     []Config
	assignments []Assignment
	// kinds are those of the documents that are not configs.
	kinds []string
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
	ourKinds := slices.Concat([]string{configKind}, schedconfig.Kinds, slices.Sorted(maps.Keys(assignmentKinds)))
	likelyKind := configKind
	if group == assignmentsv1alpha1.GroupName {
		likelyKind = groupKind + ", PodAssignmentRule or ClusterPodAssignmentRule"
	}
	switch {
	case kind == configKind:
		return f.addConfig(document)
	case assignmentKinds[kind] != nil:
		assignment, err := assignmentKinds[kind](document)
		f.assignments, f.kinds = append(f.assignments, assignment), append(f.kinds, kind)
		return err
	case kind == "" && document["spec"] != nil:
		return fmt.Errorf("holds a document with a spec but no kind; add kind: %s", likelyKind)
	case strings.HasSuffix(kind, "List"):
		return f.visit(document["items"])
	case kind == "" || isSchedulerFile(document):
		return f.addBare(document)
	case schedconfig.Suggest(kind, ourKinds) != "" || group == v1alpha1.GroupName || group == assignmentsv1alpha1.GroupName:
		return fmt.Errorf("kind: unknown kind %q; did you mean %s?", kind, cmp.Or(schedconfig.Suggest(kind, ourKinds), likelyKind))
	}
	f.kinds = append(f.kinds, kind)
	if kind == "ConfigMap" {
		return f.visitConfigMap(object)
	}
	return nil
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
	var typed, untyped []any
	for _, key := range slices.Sorted(maps.Keys(data)) {
		text, _ := data[key].(string)
		documents, err := decodeDocuments([]byte(text))
		// Other entries need not be YAML at all.
		if err != nil && (strings.Contains(text, "KubeSchedulerConfig") || strings.Contains(text, "schedulerName")) {
			return fmt.Errorf("data[%s] of ConfigMap %s: %w", key, configMap.GetName(), err)
		}
		for _, document := range documents {
			switch file, _ := document.(map[string]any); {
			case !isSchedulerFile(file):
			case file["kind"] != nil:
				typed = append(typed, file)
			default:
				untyped = append(untyped, file)
			}
		}
	}
	// Beside a file that says what it is, one that merely has similar fields is something else.
	if len(typed) > 0 {
		return f.visit(typed)
	}
	return f.visit(untyped)
}

func (f *finder) addBare(file map[string]any) error {
	override, err := json.Marshal(file)
	if err != nil {
		return err
	}
	config := &v1alpha1.KubeSchedulerOperatorConfig{}
	config.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(configKind))
	config.Name = f.bareName
	config.Spec.KubeSchedulerConfig.Raw = override
	f.configs = append(f.configs, Config{Object: config, Bare: true})
	return nil
}

func (f *finder) addConfig(document map[string]any) error {
	config, problems, err := decode[v1alpha1.KubeSchedulerOperatorConfig](document, v1alpha1.GroupVersion)
	f.configs = append(f.configs, Config{Object: config, Errors: problems})
	return err
}

// decode returns what can be read of a document, and what is wrong with the rest.
func decode[T any](document map[string]any, version schema.GroupVersion) (*T, []schedconfig.Problem, error) {
	// A status comes with kubectl get, perhaps from a newer operator, and applying the file ignores it.
	delete(document, "status")
	problems := schedconfig.CheckFields[T](document)
	if got, _ := document["apiVersion"].(string); got != version.String() {
		problems = append(problems, schedconfig.Problem{Path: "apiVersion", Message: fmt.Sprintf("must be %s, not %q", version, got)})
	}
	readable, err := json.Marshal(document)
	if err != nil {
		return nil, nil, err
	}
	object := new(T)
	return object, problems, utiljson.Unmarshal(readable, object)
}
