package rules

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

// Operation is one step of a JSON patch (RFC 6902).
type Operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// patch names only what changes, because a newer API server's pods have fields that our types drop.
type patch []Operation

// add also replaces a member of an object, if it exists.
func (p *patch) add(path string, value any) {
	*p = append(*p, Operation{Op: "add", Path: path, Value: value})
}

func replace[T any](p *patch, path string, old, updated T) {
	if !equality.Semantic.DeepEqual(old, updated) {
		p.add(path, updated)
	}
}

// extend takes a list that is no shorter than the old one, and leaves the items alone that have not changed.
func extend[T any](p *patch, path string, old, updated []T) {
	if len(old) == 0 {
		replace(p, path, old, updated)
		return
	}
	end := path + "/-"
	*p = slices.Grow(*p, len(updated)-len(old))
	for i := range updated {
		if i >= len(old) {
			p.add(end, &updated[i])
		} else if !equality.Semantic.DeepEqual(&old[i], &updated[i]) {
			*p = append(*p, Operation{Op: "replace", Path: path + "/" + strconv.Itoa(i), Value: &updated[i]})
		}
	}
}

// descend says whether both sides have an object, so that its members are to be compared. If only the new side has, it adds it.
func descend[T any](p *patch, path string, old, updated *T) bool {
	if old == nil && updated != nil {
		p.add(path, updated)
	}
	return old != nil && updated != nil
}

func (p *patch) extendAffinity(path string, old, updated *corev1.Affinity) {
	if !descend(p, path, old, updated) {
		return
	}
	before, after := partsOf(old), partsOf(updated)
	if path := path + "/nodeAffinity"; descend(p, path, old.NodeAffinity, updated.NodeAffinity) {
		replace(p, path+"/"+requiredField, before.nodes, after.nodes)
		extend(p, path+"/"+preferredField, before.preferredNodes, after.preferredNodes)
	}
	if path := path + "/podAffinity"; descend(p, path, old.PodAffinity, updated.PodAffinity) {
		extend(p, path+"/"+requiredField, before.near, after.near)
		extend(p, path+"/"+preferredField, before.preferredNear, after.preferredNear)
	}
	if path := path + "/podAntiAffinity"; descend(p, path, old.PodAntiAffinity, updated.PodAntiAffinity) {
		extend(p, path+"/"+requiredField, before.apart, after.apart)
		extend(p, path+"/"+preferredField, before.preferredApart, after.preferredApart)
	}
}

func (p *patch) annotate(annotations map[string]string, key, value string) {
	const path = "/metadata/annotations"
	if len(annotations) == 0 {
		p.add(path, map[string]string{key: value})
		return
	}
	// A JSON pointer spells a slash as ~1.
	replace(p, path+"/"+strings.ReplaceAll(key, "/", "~1"), annotations[key], value)
}
