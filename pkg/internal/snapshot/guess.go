package snapshot

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "sigs.k8s.io/json"
)

// abbreviations are those in the paths of troubleshoot.sh and kubectl cluster-info dump.
var abbreviations = map[string]string{"pvs": "persistentvolumes", "pvcs": "persistentvolumeclaims"}

// kindNamed returns the kind of a file or folder that is named like a resource, such as storage-classes.json.
func kindNamed(path string) schema.GroupVersionKind {
	name, _, _ := strings.Cut(strings.ReplaceAll(filepath.Base(path), "-", ""), ".")
	k, _ := findKind(func(k knownKind) bool {
		resource := resourceOf(k.groupVersionKind()).Resource
		return k.version != "" && (resource == name || resource == abbreviations[name])
	})
	return k.groupVersionKind()
}

func kindOfPath(path string) schema.GroupVersionKind {
	return cmp.Or(kindNamed(path), kindNamed(filepath.Dir(path)))
}

// guessKind goes by an object's shape, or else by its file's path. The kind is empty if neither tells.
func guessKind(data []byte, named schema.GroupVersionKind) (name string, kind schema.GroupVersionKind) {
	var shape struct {
		header
		Spec   map[string]json.RawMessage `json:"spec"`
		Status map[string]json.RawMessage `json:"status"`
	}
	if kjson.UnmarshalCaseSensitivePreserveInts(data, &shape) != nil || shape.Metadata.Name == "" {
		return "", kind
	}
	switch {
	case shape.Spec["containers"] != nil:
		kind = podKind
	case shape.Status["nodeInfo"] != nil || shape.Status["allocatable"] != nil || shape.Status["capacity"] != nil && shape.Spec["accessModes"] == nil:
		kind = nodeKind
	case named != podKind && named != nodeKind:
		kind = named
	}
	return shape.Metadata.Name, kind
}
