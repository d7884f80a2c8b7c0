package cluster

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/storage/ephemeral"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// storage is what the stand-ins for the volume controllers and the provisioners know besides the store.
type storage struct {
	classes      map[string]*storagev1.StorageClass
	defaultClass *storagev1.StorageClass
	// topology has, by class, the labels to which its existing volumes are tied.
	topology map[string]sets.Set[string]
	// capacities names each class's CSIStorageCapacities.
	capacities map[string][]types.NamespacedName
	// named are the claims that pods of the snapshot name, and used has a node and a volume for each that runs.
	named sets.Set[types.NamespacedName]
	used  sets.Set[[2]string]
	saved bool
}

func loadStorage(r *reader, store *apiserver.Store) storage {
	s := storage{
		classes: map[string]*storagev1.StorageClass{}, topology: map[string]sets.Set[string]{}, capacities: map[string][]types.NamespacedName{},
		named: sets.New[types.NamespacedName](), used: sets.New[[2]string](), saved: r.source.Saved(),
	}
	each(r, r.stored(store, snapshot.StorageClasses), func(class *storagev1.StorageClass, _ snapshot.Object) {
		s.classes[class.Name] = class
		if class.Annotations[snapshot.DefaultClassAnnotation] == "true" && (s.defaultClass == nil || s.defaultClass.CreationTimestamp.Before(&class.CreationTimestamp)) {
			s.defaultClass = class
		}
	})
	r.stored(store, snapshot.Claims) // Get would hide its error.
	r.stored(store, snapshot.NodeDrivers)
	each(r, r.stored(store, snapshot.Volumes), func(volume *corev1.PersistentVolume, _ snapshot.Object) {
		if affinity, class := volume.Spec.NodeAffinity, volume.Spec.StorageClassName; affinity != nil && affinity.Required != nil && s.topology[class] == nil {
			s.topology[class] = sets.New[string]()
			for _, term := range affinity.Required.NodeSelectorTerms {
				for _, expression := range term.MatchExpressions {
					s.topology[class].Insert(expression.Key)
				}
			}
		}
	})
	each(r, r.stored(store, snapshot.StorageCapacities), func(capacity *storagev1.CSIStorageCapacity, object snapshot.Object) {
		s.capacities[capacity.StorageClassName] = append(s.capacities[capacity.StorageClassName], apiserver.KeyOf(object))
	})
	return s
}

// ClaimsOf names a pod's PersistentVolumeClaims.
func ClaimsOf(pod *corev1.Pod) (found []types.NamespacedName) {
	for i, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			found = append(found, types.NamespacedName{Namespace: pod.Namespace, Name: volume.PersistentVolumeClaim.ClaimName})
		} else if volume.Ephemeral != nil {
			found = append(found, types.NamespacedName{Namespace: pod.Namespace, Name: ephemeral.VolumeClaimName(pod, &pod.Spec.Volumes[i])})
		}
	}
	return found
}

func claimSource(name string) corev1.VolumeSource {
	return corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
}

// Claim returns a claim, and its volume. Either may be nil.
func (c *Cluster) Claim(key types.NamespacedName) (*corev1.PersistentVolumeClaim, *corev1.PersistentVolume) {
	claim, volume := &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolume{}
	switch {
	case !c.store.Get(snapshot.Claims, key, claim):
		return nil, nil
	case claim.Spec.VolumeName == "" || !c.store.Get(snapshot.Volumes, types.NamespacedName{Name: claim.Spec.VolumeName}, volume):
		return claim, nil
	default:
		return claim, volume
	}
}

// missingVolume finds what a snapshot has left out. In a live cluster such a pod really has nowhere to go, and the
// schedulers say so.
func (c *Cluster) missingVolume(pod *corev1.Pod) string {
	if !c.storage.saved {
		return ""
	}
	for _, key := range ClaimsOf(pod) {
		switch claim, volume := c.Claim(key); {
		case claim == nil:
			return c.lacks(snapshot.Claims, "PersistentVolumeClaim", key.Name)
		case claim.Spec.VolumeName != "" && volume == nil:
			return c.lacks(snapshot.Volumes, "PersistentVolume", claim.Spec.VolumeName)
		case volume == nil && len(c.storage.classes) == 0 && volumehelpers.GetPersistentVolumeClaimClass(claim) != "":
			return c.lacks(snapshot.StorageClasses, "StorageClass", volumehelpers.GetPersistentVolumeClaimClass(claim))
		}
	}
	return ""
}

func (c *Cluster) noteVolumeUse(pod *corev1.Pod) {
	for _, key := range ClaimsOf(pod) {
		c.storage.named.Insert(key)
		if claim, _ := c.Claim(key); claim != nil {
			c.storage.used.Insert([2]string{pod.Spec.NodeName, claim.Spec.VolumeName})
		}
	}
}

// dropAttachments makes an attachment go with its pod. A scheduler counts a pod's volumes whether they are attached or
// not, so it needs only the attachments that no pod accounts for.
func (c *Cluster) dropAttachments(r *reader) {
	each(r, r.stored(c.store, snapshot.Attachments), func(attachment *storagev1.VolumeAttachment, object snapshot.Object) {
		if c.storage.used.Has([2]string{attachment.Spec.NodeName, ptr.Deref(attachment.Spec.Source.PersistentVolumeName, "")}) {
			c.store.Delete(snapshot.Attachments, apiserver.KeyOf(object))
		}
	})
	c.storage.used = nil
}

func (c *Cluster) giveEphemeralVolumes(pod *corev1.Pod, keep bool) (mine []owned, err error) {
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		if volume.Ephemeral == nil {
			continue
		}
		key := types.NamespacedName{Namespace: pod.Namespace, Name: ephemeral.VolumeClaimName(pod, volume)}
		if existing, _ := c.Claim(key); volume.Ephemeral.VolumeClaimTemplate != nil && (!keep || existing == nil) {
			if key, err = c.newClaim(key.Namespace, key.Name, &volume.Ephemeral.VolumeClaimTemplate.ObjectMeta, &volume.Ephemeral.VolumeClaimTemplate.Spec); err != nil {
				return nil, err
			}
		}
		volume.VolumeSource, mine = claimSource(key.Name), append(mine, owned{snapshot.Claims, key})
	}
	return mine, nil
}

func (c *Cluster) newClaim(namespace, name string, template *metav1.ObjectMeta, spec *corev1.PersistentVolumeClaimSpec) (types.NamespacedName, error) {
	suffix, uid := c.store.Identify()
	key := types.NamespacedName{Namespace: namespace, Name: shortName(name) + suffix}
	claim := &corev1.PersistentVolumeClaim{Spec: *spec.DeepCopy(), Status: corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimPending}}
	claim.Namespace, claim.Name, claim.UID, claim.Annotations = key.Namespace, key.Name, uid, union(nil, template.Annotations)
	return key, c.admitClaim(claim)
}

// admitClaim stores a new claim, and binds it at once unless its class waits for the first consumer.
func (c *Cluster) admitClaim(claim *corev1.PersistentVolumeClaim) error {
	claim.Spec.VolumeMode = cmp.Or(claim.Spec.VolumeMode, new(corev1.PersistentVolumeFilesystem))
	if !volumehelpers.PersistentVolumeClaimHasClass(claim) && c.storage.defaultClass != nil {
		claim.Spec.StorageClassName = &c.storage.defaultClass.Name
	}
	class := c.storage.classes[volumehelpers.GetPersistentVolumeClaimClass(claim)]
	if class != nil && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer {
		return c.store.Put(snapshot.Claims, claim)
	}
	var volumes []*corev1.PersistentVolume
	if class == nil || class.Provisioner == volumehelpers.NotSupportedProvisioner {
		list, _ := c.store.List(snapshot.Volumes) // Load has listed them.
		for _, object := range list.Objects {
			if volume := (&corev1.PersistentVolume{}); volume.Unmarshal(object.Data) == nil {
				volumes = append(volumes, volume)
			}
		}
	}
	switch volume, err := volumehelpers.FindMatchingVolume(claim, volumes, nil, nil, false, true); {
	case err == nil && volume != nil:
		return c.bind(claim, volume)
	case class == nil || class.Provisioner == volumehelpers.NotSupportedProvisioner:
		return c.store.Put(snapshot.Claims, claim)
	default:
		return c.provision(claim, class, nil)
	}
}

// Provision makes the volumes of a pod's unbound claims, for its node.
func (c *Cluster) Provision(pod *corev1.Pod, node string) (err error) {
	for _, key := range ClaimsOf(pod) {
		if claim, _ := c.Claim(key); claim != nil && claim.Spec.VolumeName == "" {
			err = cmp.Or(err, c.NodeSelected(claim, node))
		}
	}
	return err
}

// NodeSelected provisions a volume for a claim.
func (c *Cluster) NodeSelected(claim *corev1.PersistentVolumeClaim, node string) error {
	class := c.storage.classes[volumehelpers.GetPersistentVolumeClaimClass(claim)]
	if metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volumehelpers.AnnSelectedNode, node); class == nil || c.nodesByName[node] == nil {
		return fmt.Errorf("claim %s has no class, or its node %s does not exist", claim.Name, node)
	}
	return c.provision(claim, class, c.nodesByName[node])
}

// VolumeClaimed binds the claim to which a scheduler has given a volume.
func (c *Cluster) VolumeClaimed(volume *corev1.PersistentVolume) error {
	claim, _ := c.Claim(types.NamespacedName{Namespace: volume.Spec.ClaimRef.Namespace, Name: volume.Spec.ClaimRef.Name})
	if claim == nil {
		return fmt.Errorf("there is no claim %s", volume.Spec.ClaimRef.Name)
	}
	return c.bind(claim, volume)
}

func (c *Cluster) bind(claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) error {
	volume.Spec.ClaimRef, volume.Status.Phase = &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}, corev1.VolumeBound
	claim.Spec.VolumeName, claim.Status.Phase = volume.Name, corev1.ClaimBound
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volumehelpers.AnnBindCompleted, "yes")
	return cmp.Or(c.store.Put(snapshot.Volumes, volume), c.store.Put(snapshot.Claims, claim))
}

// provision ties the volume to a node's topology. Without a node, the provisioner's choice is not known, and the volume is
// taken to be reachable wherever its class allows.
func (c *Cluster) provision(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass, n *Node) error {
	suffix, uid := c.store.Identify()
	size := claim.Spec.Resources.Requests[corev1.ResourceStorage]
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "volume" + suffix, UID: uid}, Spec: corev1.PersistentVolumeSpec{
		Capacity: corev1.ResourceList{corev1.ResourceStorage: size}, AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode, StorageClassName: class.Name,
		PersistentVolumeReclaimPolicy: ptr.Deref(class.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete),
		PersistentVolumeSource:        corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: class.Provisioner, VolumeHandle: string(uid)}},
	}}
	var terms []corev1.NodeSelectorTerm
	if n == nil {
		for _, allowed := range class.AllowedTopologies {
			term := corev1.NodeSelectorTerm{}
			for _, e := range allowed.MatchLabelExpressions {
				term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: e.Key, Operator: corev1.NodeSelectorOpIn, Values: e.Values})
			}
			terms = append(terms, term)
		}
	} else if term := c.topologyOf(class, n); len(term.MatchExpressions) > 0 {
		terms = append(terms, term)
	}
	if len(terms) > 0 {
		volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: terms}}
	}
	size.Neg()
	return cmp.Or(c.bind(claim, volume), c.changeCapacity(class.Name, n, size))
}

// topologyOf goes by the keys that the driver reports for the node, or else by the class's other volumes.
func (c *Cluster) topologyOf(class *storagev1.StorageClass, n *Node) (term corev1.NodeSelectorTerm) {
	keys, drivers := sets.List(c.storage.topology[class.Name]), &storagev1.CSINode{}
	c.store.Get(snapshot.NodeDrivers, types.NamespacedName{Name: n.Name}, drivers)
	if i := slices.IndexFunc(drivers.Spec.Drivers, func(d storagev1.CSINodeDriver) bool { return d.Name == class.Provisioner && len(d.TopologyKeys) > 0 }); i >= 0 {
		keys = drivers.Spec.Drivers[i].TopologyKeys
	}
	for _, key := range keys {
		if value, has := n.Labels[key]; has {
			term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}})
		}
	}
	return term
}

// changeCapacity changes what a class reports as free for a node.
func (c *Cluster) changeCapacity(class string, n *Node, by resource.Quantity) error {
	for _, key := range c.storage.capacities[class] {
		capacity := &storagev1.CSIStorageCapacity{}
		if n == nil || !c.store.Get(snapshot.StorageCapacities, key, capacity) || capacity.Capacity == nil {
			continue
		}
		if selector, err := metav1.LabelSelectorAsSelector(capacity.NodeTopology); err == nil && selector.Matches(labels.Set(n.Labels)) {
			if capacity.Capacity.Add(by); capacity.MaximumVolumeSize != nil && capacity.MaximumVolumeSize.Cmp(*capacity.Capacity) > 0 {
				capacity.MaximumVolumeSize = capacity.Capacity
			}
			return c.store.Put(snapshot.StorageCapacities, capacity)
		}
	}
	return nil
}

// releaseVolume follows the deletion of a claim. A volume that is retained is never bound again.
func (c *Cluster) releaseVolume(key types.NamespacedName, n *Node) {
	if _, volume := c.Claim(key); volume != nil && volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimRetain {
		c.store.Delete(snapshot.Volumes, types.NamespacedName{Name: volume.Name})
		_ = c.changeCapacity(volume.Spec.StorageClassName, n, volume.Spec.Capacity[corev1.ResourceStorage]) // It was decoded, so it encodes.
	}
}

// UnboundClaim names one of a pod's claims that has no volume, or is empty.
func (c *Cluster) UnboundClaim(pod *corev1.Pod) string {
	for _, key := range ClaimsOf(pod) {
		if _, volume := c.Claim(key); volume == nil {
			return key.Name
		}
	}
	return ""
}
