package revisions

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

const (
	maxChangeLength = 200
	overrideField   = "kubeSchedulerConfig"
)

// quotable are the fields of an override whose text is shown. Any other, such as an extender's URL or a custom
// plugin's argument, may hold a credential.
var quotable = sets.New("type", "defaultingType")

type fields = map[string]any

// Change says in one short, printable line what after changed against before, which is nil for a first revision.
func Change(before, after *Revision) string {
	if before == nil {
		updated, _ := after.specFields()
		return oneLine(append([]string{"first revision"}, fieldChanges("", nil, updated)...))
	}
	if before.ID == after.ID {
		return "no change"
	}
	old, oldKnown := before.specFields()
	updated, updatedKnown := after.specFields()
	if !oldKnown || !updatedKnown {
		return "not known, since a stored spec cannot be read"
	}

	changes := fieldChanges("", old, updated)
	if old["version"] == updated["version"] && old["imagePullSpec"] == updated["imagePullSpec"] {
		changes = append(changes, imageChanges(before, after)...)
	}
	for _, name := range ChangedSecrets(before, after) {
		changes = append(changes, "content of Secret "+name)
	}
	if len(changes) == 0 {
		changes = environmentChanges(before, after)
	}
	return oneLine(changes)
}

// specFields returns the fields of the stored spec that are set and can reach a pod.
func (r *Revision) specFields() (set fields, known bool) {
	spec, err := r.Spec()
	if err != nil {
		return nil, false
	}
	spec.ManagementState, spec.Replicas, spec.Takeover, spec.RolloutPolicy, spec.PendingWorkloadsAPI = "", nil, "", "", ""
	spec.RehearsalPolicy = ""
	slices.Sort(spec.SecretMounts)
	encoded, err := json.Marshal(spec)
	if err != nil || json.Unmarshal(encoded, &set) != nil {
		return nil, false
	}
	maps.DeleteFunc(set, func(_ string, value any) bool { return value == "" })
	if logging, ok := set["logging"].(fields); ok {
		maps.DeleteFunc(logging, func(_ string, value any) bool { return value == "" || value == 0.0 })
	}
	if override, ok := set[overrideField].(fields); ok {
		delete(override, "apiVersion")
		delete(override, "kind")
	}
	maps.DeleteFunc(set, func(_ string, value any) bool { return isEmpty(value) })
	return set, true
}

func isEmpty(value any) bool {
	children, isMap := value.(fields)
	return value == nil || isMap && len(children) == 0
}

func fieldChanges(path string, before, after fields) []string {
	keys := sets.List(sets.KeySet(before).Union(sets.KeySet(after)))
	if i := slices.Index(keys, overrideField); path == "" && i >= 0 {
		// Its paths are long, and would crowd the other fields out of the line.
		keys = append(slices.Delete(keys, i, i+1), overrideField)
	}
	var changes []string
	for _, key := range keys {
		changes = append(changes, valueChanges(strings.TrimPrefix(path+"."+key, "."), before[key], after[key])...)
	}
	return changes
}

func valueChanges(path string, before, after any) []string {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	if after == nil && path != overrideField {
		return []string{path + " removed"}
	}
	var changes []string
	switch value := after.(type) {
	case nil, fields:
		old, _ := before.(fields)
		updated, _ := value.(fields)
		changes = fieldChanges(path, old, updated)
	case []any:
		old, _ := before.([]any)
		changes = itemChanges(path, old, value)
	case string:
		if isQuotable(path) {
			changes = []string{path + ": " + value}
		}
	default:
		encoded, _ := json.Marshal(value) // It came from JSON.
		changes = []string{path + ": " + string(encoded)}
	}
	switch {
	case len(changes) > 0:
		return changes
	case before == nil:
		return []string{path + " added"}
	default:
		return []string{path + " changed"}
	}
}

func isQuotable(path string) bool {
	return !strings.HasPrefix(path, overrideField) || quotable.Has(path[strings.LastIndex(path, ".")+1:])
}

// itemChanges compares lists item by item, and returns nothing if the items have no names.
func itemChanges(path string, before, after []any) []string {
	old, oldNamed := itemsByName(path, before)
	updated, updatedNamed := itemsByName(path, after)
	if !oldNamed || !updatedNamed {
		return nil
	}
	var changes []string
	for _, name := range sets.List(sets.KeySet(old).Union(sets.KeySet(updated))) {
		at := path
		if name != "" {
			at += "[" + name + "]"
		}
		changes = append(changes, valueChanges(at, old[name], updated[name])...)
	}
	return changes
}

func itemsByName(path string, items []any) (byName fields, named bool) {
	byName = fields{}
	key := "name"
	if path == overrideField+".profiles" {
		key = "schedulerName"
	}
	for _, item := range items {
		rest, _ := item.(fields)
		name, _ := rest[key].(string)
		if path == "secretMounts" {
			name, _ = item.(string)
		}
		if _, twice := byName[name]; twice || name == "" && key == "name" {
			return nil, false
		}
		rest = maps.Clone(rest)
		delete(rest, key)
		byName[name] = rest
	}
	return byName, true
}

func imageChanges(before, after *Revision) []string {
	switch image := after.Container().Image; {
	case image == before.Container().Image:
		return nil
	case after.Version != before.Version && after.Version != image:
		return []string{fmt.Sprintf("scheduler version %s, was %s", after.Version, before.Version)}
	default:
		return []string{"image " + image}
	}
}

// ChangedSecrets returns the Secrets that both revisions mount, but with different content.
func ChangedSecrets(before, after *Revision) []string {
	var changes []string
	for _, updated := range after.Mounts {
		if slices.ContainsFunc(before.Mounts, func(old mount) bool { return old.Name == updated.Name && old.Digest != updated.Digest }) {
			changes = append(changes, updated.Name)
		}
	}
	return changes
}

// environmentChanges names what differs between revisions of one spec, image and set of Secrets.
func environmentChanges(before, after *Revision) []string {
	var changes []string
	note := func(what string, old, updated any) {
		if !equality.Semantic.DeepEqual(old, updated) {
			changes = append(changes, what)
		}
	}
	note("the scheduler's defaults, from the cluster's settings or the operator", before.Config, after.Config)
	note("the cluster's feature gates", before.flags("--feature-gates="), after.flags("--feature-gates="))
	note("the version that the API server emulates", before.flags("--emulated-version="), after.flags("--emulated-version="))
	note("the cluster's TLS settings", before.flags("--tls-"), after.flags("--tls-"))
	note("the operator's pull secrets", before.Template.Spec.ImagePullSecrets, after.Template.Spec.ImagePullSecrets)
	if len(changes) == 0 {
		return []string{"the operator's pod template"}
	}
	return changes
}

func (r *Revision) flags(prefix string) []string {
	return slices.DeleteFunc(slices.Clone(r.Container().Args), func(arg string) bool { return !strings.HasPrefix(arg, prefix) })
}

// oneLine joins as many changes as fit, and counts the rest.
func oneLine(changes []string) string {
	for shown := min(len(changes), maxChangeLength/2); ; shown-- {
		line, rest := []rune(strings.Join(changes[:shown], "; ")), ""
		if shown < len(changes) {
			rest = fmt.Sprintf("; and %d more", len(changes)-shown)
		}
		if room := maxChangeLength - len(rest); len(line) > room {
			if shown > 1 {
				continue
			}
			line = append(line[:room-len("...")], []rune("...")...)
		}
		return strings.Map(graphic, string(line)) + rest
	}
}

func graphic(r rune) rune {
	if unicode.IsGraphic(r) {
		return r
	}
	return ' '
}

// Settings returns, defaulted, the fields of a spec that are part of no revision.
func Settings(spec *v1alpha1.KubeSchedulerOperatorConfigSpec) map[string]string {
	replicas := "the default"
	if spec.Replicas != nil {
		replicas = strconv.Itoa(int(*spec.Replicas))
	}
	return map[string]string{
		"managementState":     string(cmp.Or(spec.ManagementState, operatorv1alpha1.Managed)),
		"pendingWorkloadsAPI": string(cmp.Or(spec.PendingWorkloadsAPI, v1alpha1.PendingWorkloadsAPIDisabled)),
		"rehearsalPolicy":     string(cmp.Or(spec.RehearsalPolicy, v1alpha1.RehearsalPolicyEnforce)),
		"replicas":            replicas,
		"rolloutPolicy":       string(cmp.Or(spec.RolloutPolicy, v1alpha1.RolloutPolicyVerified)),
		"takeover":            string(cmp.Or(spec.Takeover, v1alpha1.TakeoverAlways)),
	}
}

// AsksLike says whether two revisions, which may be nil, schedule alike but for what their specs leave to the cluster:
// the release's image, defaults and feature gates, and the content of Secrets.
func (r *Revision) AsksLike(earlier *Revision) bool {
	if r == nil || earlier == nil {
		return false
	}
	spec, known := r.specFields()
	earlierSpec, earlierKnown := earlier.specFields()
	same := func(keys ...string) bool {
		return known && earlierKnown && !slices.ContainsFunc(keys, func(key string) bool { return !reflect.DeepEqual(spec[key], earlierSpec[key]) })
	}
	// A revision keeps only the first spec that led to it, which may have been spelled differently since.
	return (same("preset", overrideField) || r.Config == earlier.Config) &&
		(same("imagePullSpec") && (same("version") || spec["version"] == nil) || r.Container().Image == earlier.Container().Image) &&
		(same("featureGates") || slices.Equal(r.FeatureFlags(), earlier.FeatureFlags())) &&
		slices.EqualFunc(r.Mounts, earlier.Mounts, func(a, b mount) bool { return a.Name == b.Name })
}
