package revisions

import (
	"reflect"
	"slices"
)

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
