package snapshot

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unique"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	apiversion "k8s.io/apimachinery/pkg/version"
)

// Files is a cluster that was read from files. It does not change after Open.
type Files struct {
	kinds map[schema.GroupKind]map[types.NamespacedName]held
	// plurals has the resources of the kinds whose CustomResourceDefinitions were found.
	plurals       map[schema.GroupKind]string
	ownership     ownership
	recorded      string
	newestKubelet *version.Version
	gaps          []string
	// forbidden resources are refused, as the cluster refused them when the snapshot was taken.
	forbidden []schema.GroupResource
}

// held is one object.
type held struct {
	data            []byte
	version         string
	resourceVersion uint64
}

var definitionKind = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

func newFiles() *Files {
	return &Files{
		kinds: map[schema.GroupKind]map[types.NamespacedName]held{}, plurals: map[schema.GroupKind]string{},
		ownership: ownership{uids: map[identity]types.UID{}, unsure: map[identity]bool{}},
	}
}

// add keeps the newer of an object that is found twice.
func (f *Files) add(kind schema.GroupVersionKind, object apiObject) error {
	switch object := object.(type) {
	case *corev1.Node:
		if kubelet, err := version.ParseGeneric(object.Status.NodeInfo.KubeletVersion); err == nil && (f.newestKubelet == nil || kubelet.GreaterThan(f.newestKubelet)) {
			f.newestKubelet = kubelet
		}
	case *unstructured.Unstructured:
		if kind.GroupKind() == definitionKind {
			defined, _, _ := unstructured.NestedString(object.Object, "spec", "names", "kind")
			plural, group, _ := strings.Cut(object.GetName(), ".")
			f.plurals[schema.GroupKind{Group: group, Kind: defined}] = plural
			return nil
		}
	}
	resourceVersion := resourceVersionOf(object)
	f.ownership.note(kind, object)
	prepare(kind, object)
	key := types.NamespacedName{Namespace: unique.Make(object.GetNamespace()).Value(), Name: object.GetName()}
	objects := f.kinds[kind.GroupKind()]
	if objects == nil {
		objects = map[types.NamespacedName]held{}
		f.kinds[kind.GroupKind()] = objects
	}
	if earlier, found := objects[key]; found && earlier.resourceVersion >= resourceVersion {
		return nil
	}
	encoded, err := Encode(object)
	objects[key] = held{encoded.Data, kind.Version, resourceVersion}
	return err
}

// matchOwners is the last step of reading.
func (f *Files) matchOwners() error {
	defer func() { f.ownership = ownership{} }()
	if len(f.ownership.uids) == 0 {
		return nil
	}
	if f.ownership.findShared() {
		for kind, objects := range f.kinds {
			for key := range objects {
				f.ownership.unsure[identity{kind, key.Namespace, key.Name}] = true
			}
		}
	}
	for id := range f.ownership.unsure {
		key := types.NamespacedName{Namespace: id.namespace, Name: id.name}
		stored := f.kinds[id.kind][key]
		decoded, err := Decode(id.kind.WithVersion(stored.version), Object{Data: stored.data})
		if err != nil {
			return err
		}
		if object, ok := decoded.(apiObject); ok {
			f.ownership.settle(id, object)
		}
		encoded, err := Encode(decoded)
		if err != nil {
			return err
		}
		stored.data = encoded.Data
		f.kinds[id.kind][key] = stored
	}
	return nil
}

// addNamespaces makes up those that only pods name.
func (f *Files) addNamespaces() error {
	for pod := range f.kinds[podKind.GroupKind()] {
		if _, found := f.kinds[namespaceKind.GroupKind()][types.NamespacedName{Name: pod.Namespace}]; found {
			continue
		}
		if err := f.add(namespaceKind, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: pod.Namespace}}); err != nil {
			return err
		}
	}
	return nil
}

// KubernetesVersion is the API server's if Write recorded it, and otherwise the newest kubelet's. It is nil if neither is known.
func (f *Files) KubernetesVersion() *version.Version {
	if recorded, err := version.ParseGeneric(f.recorded); err == nil {
		return recorded
	}
	return f.newestKubelet
}

// Saved implements Source.
func (f *Files) Saved() bool { return true }

// HasWorkloads says whether there is a pod, or a controller from whose template a rehearsal would make one.
func (f *Files) HasWorkloads() bool {
	kinds := []schema.GroupKind{podKind.GroupKind(), {Kind: "ReplicationController"}, {Group: appsv1.GroupName, Kind: "ReplicaSet"}, {Group: appsv1.GroupName, Kind: "StatefulSet"},
		{Group: appsv1.GroupName, Kind: "Deployment"}, {Group: "batch", Kind: "Job"}, {Group: "batch", Kind: "CronJob"}}
	return slices.ContainsFunc(kinds, func(kind schema.GroupKind) bool { return len(f.kinds[kind]) > 0 })
}

func (f *Files) plural(kind schema.GroupKind) string {
	return cmp.Or(f.plurals[kind], resourceOf(kind.WithVersion("")).Resource)
}

// List serves objects at the version that is asked for. If one of them has another shape there, it serves none.
func (f *Files) List(ctx context.Context, resource schema.GroupVersionResource) (List, error) {
	if slices.Contains(f.forbidden, resource.GroupResource()) {
		return List{}, apierrors.NewForbidden(resource.GroupResource(), "", errors.New("whoever took the snapshot was not allowed to list them"))
	}
	list := List{Kind: kindOf(resource)}
	for kind := range f.kinds {
		if list.Kind.Empty() && kind.Group == resource.Group && f.plural(kind) == resource.Resource {
			list.Kind = kind.WithVersion(resource.Version)
		}
	}
	kind := current(list.Kind).GroupKind()
	list.Objects = slices.Grow(list.Objects, len(f.kinds[kind]))
	for key, object := range f.kinds[kind] {
		served, fits := Object{Namespace: key.Namespace, Name: key.Name, Data: object.data}, true
		if from := kind.WithVersion(object.version); from != list.Kind {
			var err error
			if served, fits, err = convert(served, from, list.Kind); err != nil {
				return List{}, fmt.Errorf("converting %s %s to %s: %w", kind.Kind, key.Name, resource.Version, err)
			}
		}
		if !fits {
			return List{Kind: list.Kind}, nil
		}
		list.Objects = append(list.Objects, served)
	}
	sortObjects(list.Objects)
	return list, ctx.Err()
}

// convert changes only an object's apiVersion. It fits if the other version has all its fields.
func convert(object Object, from, to schema.GroupVersionKind) (converted Object, fits bool, err error) {
	decoded, err := Decode(from, object)
	if err != nil {
		return Object{}, false, err
	}
	decoded.GetObjectKind().SetGroupVersionKind(to)
	data, err := json.Marshal(decoded)
	if err != nil {
		return Object{}, false, err
	}
	reread, misfit := unmarshal(to, data, true)
	if fits = misfit == nil; fits {
		converted, err = Encode(reread)
	}
	return converted, fits, err
}

// Resources has the stable kinds that a scheduler lists, and each other kind at the versions that were found.
func (f *Files) Resources(context.Context) ([]*metav1.APIResourceList, error) {
	namespaced := map[schema.GroupVersionKind]bool{}
	for _, k := range knownKinds {
		if k.version != "" {
			namespaced[k.groupVersionKind()] = !k.is(clusterScoped)
		}
	}
	for kind, objects := range f.kinds {
		for key, object := range objects {
			namespaced[kind.WithVersion(object.version)] = key.Namespace != ""
		}
	}
	var lists []*metav1.APIResourceList
	for _, kind := range slices.SortedFunc(maps.Keys(namespaced), func(a, b schema.GroupVersionKind) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), apiversion.CompareKubeAwareVersionStrings(b.Version, a.Version), cmp.Compare(a.Kind, b.Kind))
	}) {
		if api := kind.GroupVersion().String(); len(lists) == 0 || lists[len(lists)-1].GroupVersion != api {
			lists = append(lists, &metav1.APIResourceList{GroupVersion: api})
		}
		list := lists[len(lists)-1]
		list.APIResources = append(list.APIResources, metav1.APIResource{
			Name: f.plural(kind.GroupKind()), SingularName: strings.ToLower(kind.Kind), Kind: kind.Kind,
			Namespaced: namespaced[kind], Verbs: metav1.Verbs{"get", "list", "watch"},
		})
	}
	return lists, nil
}
