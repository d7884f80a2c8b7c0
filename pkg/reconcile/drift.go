package reconcile

import (
	"crypto/sha256"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// notContent are the top-level fields that a wanted child does not dictate.
var notContent = []string{"apiVersion", "kind", "metadata", "status"}

type digest [sha256.Size]byte

func digestOf(value any) (digest, error) {
	hash := sha256.New()
	err := json.NewEncoder(hash).Encode(value)
	return digest(hash.Sum(nil)), err
}

// marks are the parts of a child's metadata that a handler shares with other writers.
type marks struct {
	Labels, Annotations map[string]string
	Owners              []metav1.OwnerReference
}

func marksOf(obj metav1.Object) marks {
	return marks{Labels: obj.GetLabels(), Annotations: obj.GetAnnotations(), Owners: obj.GetOwnerReferences()}
}

// split returns copies of the marks whose keys are in ours, and of the others.
func (m marks) split(ours marks) (in, out marks) {
	in.Labels, out.Labels = splitMap(m.Labels, ours.Labels)
	in.Annotations, out.Annotations = splitMap(m.Annotations, ours.Annotations)
	for _, owner := range m.Owners {
		if indexOfOwner(ours.Owners, owner) >= 0 {
			in.Owners = append(in.Owners, owner)
		} else {
			out.Owners = append(out.Owners, owner)
		}
	}
	return in, out
}

func splitMap(all, ours map[string]string) (in, out map[string]string) {
	in, out = map[string]string{}, maps.Clone(all)
	for key := range ours {
		if value, ok := all[key]; ok {
			in[key] = value
			delete(out, key)
		}
	}
	return in, out
}

func indexOfOwner(owners []metav1.OwnerReference, owner metav1.OwnerReference) int {
	return slices.IndexFunc(owners, func(other metav1.OwnerReference) bool { return other.UID == owner.UID })
}

// storedDigest covers all of a live child that is ours to keep: its content, and what it has under our marks' keys.
func storedDigest(live Object, ours marks) (digest, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(live)
	if err != nil {
		return digest{}, err
	}
	for _, field := range notContent {
		delete(fields, field)
	}
	fields["metadata"], _ = marksOf(live).split(ours)
	return digestOf(fields)
}

// overlay returns live with the content of want, and with want's marks in place of those that were wanted before.
func overlay(live, want Object, previous marks) (Object, error) {
	liveFields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(live)
	if err != nil {
		return nil, err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(want)
	if err != nil {
		return nil, err
	}
	for _, field := range notContent {
		fields[field] = liveFields[field]
	}
	next := reflect.New(reflect.TypeOf(live).Elem()).Interface().(Object)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, next); err != nil {
		return nil, err
	}

	_, others := marksOf(next).split(previous)
	next.SetLabels(labels.Merge(others.Labels, want.GetLabels()))
	next.SetAnnotations(labels.Merge(others.Annotations, want.GetAnnotations()))
	owners := others.Owners
	for _, owner := range want.GetOwnerReferences() {
		if i := indexOfOwner(owners, owner); i >= 0 {
			owners[i] = owner
		} else {
			owners = append(owners, owner)
		}
	}
	next.SetOwnerReferences(owners)
	return next, nil
}
