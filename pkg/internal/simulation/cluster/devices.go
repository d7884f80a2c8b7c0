package cluster

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// devices is what the stand-in for the ResourceClaim controller knows besides the store.
type devices struct {
	// claims are those of the snapshot. One of them stands in for a template that is missing.
	templates, claims map[types.NamespacedName]*resourcev1.ResourceClaimSpec
	// backed are the extended resources for which a scheduler can allocate devices.
	backed sets.Set[corev1.ResourceName]
	// hasClasses is false for a cluster that has devices only at an older version of their API, or not at all.
	hasClasses bool
}

func loadDevices(r *reader, store *apiserver.Store) devices {
	d := devices{
		templates: map[types.NamespacedName]*resourcev1.ResourceClaimSpec{}, claims: map[types.NamespacedName]*resourcev1.ResourceClaimSpec{}, backed: sets.New[corev1.ResourceName](),
	}
	each(r, r.stored(store, snapshot.DeviceClasses), func(class *resourcev1.DeviceClass, _ snapshot.Object) {
		d.hasClasses = true
		d.backed.Insert(corev1.ResourceName(resourcev1.ResourceDeviceClassPrefix+class.Name), corev1.ResourceName(ptr.Deref(class.Spec.ExtendedResourceName, "")))
	})
	each(r, r.stored(store, snapshot.DeviceClaims), func(claim *resourcev1.ResourceClaim, object snapshot.Object) {
		d.claims[apiserver.KeyOf(object)] = &claim.Spec
	})
	each(r, r.list(snapshot.DeviceClaimTemplates), func(template *resourcev1.ResourceClaimTemplate, object snapshot.Object) {
		d.templates[apiserver.KeyOf(object)] = &template.Spec.Spec
	})
	return d
}

// deviceClaimsOf names the ResourceClaims that a pod has so far. Those that were made for it are its own.
func deviceClaimsOf(pod *corev1.Pod) (all, own []types.NamespacedName) {
	key := func(name string) types.NamespacedName {
		return types.NamespacedName{Namespace: pod.Namespace, Name: name}
	}
	for _, claim := range pod.Spec.ResourceClaims {
		if claim.ResourceClaimName != nil {
			all = append(all, key(*claim.ResourceClaimName))
		} else if name := madeFor(pod, claim); name != "" {
			own = append(own, key(name))
		}
	}
	if status := pod.Status.ExtendedResourceClaimStatus; status != nil {
		own = append(own, key(status.ResourceClaimName))
	}
	return append(all, own...), own
}

func madeFor(pod *corev1.Pod, claim corev1.PodResourceClaim) string {
	for _, status := range pod.Status.ResourceClaimStatuses {
		if status.Name == claim.Name {
			return ptr.Deref(status.ResourceClaimName, "")
		}
	}
	return ""
}

// ownedBy returns the claims of the snapshot that go with a pod.
func (c *Cluster) ownedBy(pod *corev1.Pod) (mine []owned) {
	_, own := deviceClaimsOf(pod)
	for _, key := range own {
		mine = append(mine, owned{snapshot.DeviceClaims, key})
	}
	for i, volume := range pod.Spec.Volumes {
		if volume.Ephemeral != nil {
			mine = append(mine, owned{snapshot.Claims, types.NamespacedName{Namespace: pod.Namespace, Name: ephemeral.VolumeClaimName(pod, &pod.Spec.Volumes[i])}})
		}
	}
	return mine
}

func (c *Cluster) giveDeviceClaims(pod *corev1.Pod, keep bool) (mine []owned, obstacle string, err error) {
	for i := range pod.Spec.ResourceClaims {
		reference := &pod.Spec.ResourceClaims[i]
		if reference.ResourceClaimTemplateName == nil {
			continue
		}
		key := types.NamespacedName{Namespace: pod.Namespace, Name: madeFor(pod, *reference)}
		if !keep || c.devices.claims[key] == nil {
			spec := cmp.Or(c.devices.templates[types.NamespacedName{Namespace: pod.Namespace, Name: *reference.ResourceClaimTemplateName}], c.devices.claims[key])
			if spec == nil && c.storage.saved {
				obstacle = c.lacks(snapshot.DeviceClaimTemplates, "ResourceClaimTemplate", *reference.ResourceClaimTemplateName)
			}
			suffix, uid := c.store.Identify()
			if key.Name = shortName(pod.Name+"-"+reference.Name) + suffix; spec != nil {
				err = cmp.Or(err, c.store.Put(snapshot.DeviceClaims, &resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, UID: uid}, Spec: *spec}))
			}
		}
		reference.ResourceClaimName, reference.ResourceClaimTemplateName = &key.Name, nil
		mine = append(mine, owned{snapshot.DeviceClaims, key})
	}
	pod.Status.ResourceClaimStatuses, pod.Status.ExtendedResourceClaimStatus = nil, nil
	return mine, obstacle, err
}

// AbsentDeviceClaim names a ResourceClaim of a pod that does not exist, or is empty. No scheduler attempts such a pod.
func (c *Cluster) AbsentDeviceClaim(pod *corev1.Pod) string {
	return c.deviceClaimWhere(pod, func(claim *resourcev1.ResourceClaim) bool { return claim == nil || claim.DeletionTimestamp != nil })
}

// UnallocatedClaim names a ResourceClaim of a pod that has no devices, or is empty.
func (c *Cluster) UnallocatedClaim(pod *corev1.Pod) string {
	return c.deviceClaimWhere(pod, func(claim *resourcev1.ResourceClaim) bool { return claim == nil || claim.Status.Allocation == nil })
}

func (c *Cluster) deviceClaimWhere(pod *corev1.Pod, matches func(*resourcev1.ResourceClaim) bool) string {
	all, _ := deviceClaimsOf(pod)
	for _, key := range all {
		claim := &resourcev1.ResourceClaim{}
		if !c.store.Get(snapshot.DeviceClaims, key, claim) {
			claim = nil
		}
		if matches(claim) {
			return key.Name
		}
	}
	return ""
}

func (c *Cluster) missingDeviceClaim(pod *corev1.Pod) string {
	switch absent := c.AbsentDeviceClaim(pod); {
	case len(pod.Spec.ResourceClaims) == 0:
		return ""
	case !c.devices.hasClasses && (c.storage.saved || pod.Spec.NodeName != ""):
		return "it has a ResourceClaim, and no DeviceClass of resource.k8s.io/v1 was found"
	case absent != "" && c.storage.saved:
		return c.lacks(snapshot.DeviceClaims, "ResourceClaim", absent)
	default:
		return ""
	}
}

// lacks words an object that a pod needs, and that the snapshot does not have.
func (c *Cluster) lacks(resource schema.GroupVersionResource, kind, name string) string {
	if c.lacking[resource] {
		return fmt.Sprintf("it needs the %s %s, and the snapshot has no objects of that kind", kind, name)
	}
	return fmt.Sprintf("its %s %s was not found", kind, name)
}

// BacksWithDevices says whether a pod requests an extended resource for which a scheduler can allocate devices.
func (c *Cluster) BacksWithDevices(pod *corev1.Pod) bool {
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for name := range container.Resources.Requests {
			if c.devices.backed.Has(name) {
				return true
			}
		}
	}
	return false
}

// releaseDevices takes back a placed pod's reservations. A claim that no pod has reserved gives up its devices.
func (c *Cluster) releaseDevices(p *Pod) {
	if !p.HasClaims && len(p.owned) == 0 {
		return
	}
	spec := c.Spec(p)
	all, _ := deviceClaimsOf(spec)
	for _, object := range p.owned {
		if object.resource == snapshot.DeviceClaims && !slices.Contains(all, object.key) {
			all = append(all, object.key)
		}
	}
	for _, key := range all {
		claim := &resourcev1.ResourceClaim{}
		if !c.store.Get(snapshot.DeviceClaims, key, claim) {
			continue
		}
		claim.Status.ReservedFor = slices.DeleteFunc(claim.Status.ReservedFor, func(user resourcev1.ResourceClaimConsumerReference) bool { return user.Name == spec.Name })
		if len(claim.Status.ReservedFor) == 0 {
			claim.Status = resourcev1.ResourceClaimStatus{}
		}
		_ = c.store.Put(snapshot.DeviceClaims, claim) // It was decoded, so it encodes.
	}
}
