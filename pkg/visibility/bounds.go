package visibility

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The API server bounds little of a pod but its whole size. These bound what one pod costs the index and each page.
const (
	maxMessageBytes = 16 << 10
	maxOwners       = 8
	// maxOwnerBytes fits the longest group, version, kind, name and UID that an object can have.
	maxOwnerBytes = 1 << 10
)

// keptOwners leaves out references that no object could answer to, and of too many all but the first and the controller.
func keptOwners(references []metav1.OwnerReference) []metav1.OwnerReference {
	var kept []metav1.OwnerReference
	for _, r := range references {
		switch {
		case len(r.APIVersion)+len(r.Kind)+len(r.Name)+len(r.UID) > maxOwnerBytes:
		case len(kept) < maxOwners:
			kept = append(kept, r)
		case r.Controller != nil && *r.Controller:
			kept[maxOwners-1] = r
		}
	}
	return kept
}
