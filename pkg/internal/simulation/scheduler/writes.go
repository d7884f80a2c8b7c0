package scheduler

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/refusal"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// handle answers one write of the scheduler.
func (e *exchange) handle(write *apiserver.Write) error {
	var err error
	switch resource := write.Resource; {
	case write.Verb == apiserver.VerbFilter:
		err = e.listed(write)
	case resource == snapshot.Pods && write.Subresource == "binding":
		err = e.bind(write)
	case resource == snapshot.Pods && write.Subresource == "status" && write.Verb == "patch":
		err = e.patchStatus(write)
	case resource == snapshot.Pods && write.Verb == "delete":
		e.victims = append(e.victims, write.Key)
		write.Succeed()
	case resource == snapshot.Volumes && write.Verb == "update":
		err = e.claimVolume(write)
	case resource == snapshot.Claims && write.Verb == "update":
		err = e.selectNode(write)
	case resource == snapshot.DeviceClaims:
		err = e.writeDeviceClaim(write)
	default:
		write.Forget()
	}
	if err != nil {
		write.Refuse()
		return fmt.Errorf("handling the scheduler's %s of %s %s: %w", write.Verb, write.Resource.Resource, write.Key, err)
	}
	return nil
}

func (e *exchange) listed(write *apiserver.Write) error {
	var args struct {
		Pod struct {
			Metadata types.NamespacedName
		}
		NodeNames []string
	}
	if err := json.Unmarshal(write.Body, &args); err != nil {
		return err
	}
	if o := e.open[args.Pod.Metadata]; o != nil {
		o.Nodes = args.NodeNames
	}
	write.Succeed()
	return nil
}

// bind turns down the binding of a pod that is only tried. A scheduler then forgets the pod, and afterwards says so in
// the pod's status. So that write, not the binding, ends the offer.
func (e *exchange) bind(write *apiserver.Write) error {
	binding, o := &corev1.Binding{}, e.open[write.Key]
	if err := write.Decode(binding); err != nil {
		return err
	}
	if o == nil {
		write.Refuse()
		return nil
	}
	if o.choose(binding.Target.Name); o.Kind != Place && o.Kind != Preempt {
		write.Refuse()
		return nil
	}
	e.client.Share(snapshot.Pods, o.Bound)
	e.close(o)
	write.Succeed()
	return nil
}

func (o *offer) choose(node string) { o.Node, o.Bound = node, apiserver.Bound(o.encoded, node) }

func (e *exchange) patchStatus(write *apiserver.Write) error {
	var patch struct {
		Status struct {
			Conditions        []corev1.PodCondition `json:"conditions"`
			NominatedNodeName string                `json:"nominatedNodeName"`
		} `json:"status"`
	}
	if err := json.Unmarshal(write.Body, &patch); err != nil {
		return err
	}
	defer write.Succeed()
	o, i := e.open[write.Key], slices.IndexFunc(patch.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodScheduled })
	if o == nil || i < 0 {
		return nil
	}
	if condition := patch.Status.Conditions[i]; o.Node == "" && len(o.Nodes) == 0 {
		o.Erred, o.nominated = condition.Reason != corev1.PodReasonUnschedulable, patch.Status.NominatedNodeName
		o.Message = strings.ReplaceAll(refusal.WithoutPreemption(condition.Message), o.Copy.Name, o.Pod.Name)
	}
	e.close(o)
	return nil
}

// user returns the open offer whose pod has a PersistentVolumeClaim, if there is one.
func (e *exchange) user(claim types.NamespacedName) *offer {
	for _, o := range e.open {
		if o.Pod.Namespace == claim.Namespace && slices.ContainsFunc(o.Pod.Spec.Volumes, func(volume corev1.Volume) bool {
			return volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == claim.Name
		}) {
			return o
		}
	}
	return nil
}

func (e *exchange) claimVolume(write *apiserver.Write) error {
	volume := &corev1.PersistentVolume{}
	if err := write.Decode(volume); err != nil {
		return err
	}
	claim := cmp.Or(volume.Spec.ClaimRef, &corev1.ObjectReference{})
	o := e.user(types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name})
	if o == nil {
		write.Refuse()
		return nil
	}
	if err := e.controllers.VolumeClaimed(volume); err != nil {
		return err
	}
	o.bindsVolumes = true
	write.SucceedWith(volume.Name)
	return nil
}

// selectNode takes the node from the claim, and spares the second that a scheduler waits before it looks for the volume.
// That cannot be done where the scheduler has more to bind than new volumes.
func (e *exchange) selectNode(write *apiserver.Write) error {
	claim, o := &corev1.PersistentVolumeClaim{}, e.user(write.Key)
	if err := write.Decode(claim); err != nil {
		return err
	}
	switch node := claim.Annotations[volumehelpers.AnnSelectedNode]; {
	case o == nil:
		write.Refuse()
	case !o.bindsVolumes && !o.Devices:
		o.choose(node)
		o.WouldProvision = true
		write.Refuse()
	default:
		if err := e.controllers.NodeSelected(claim, node); err != nil {
			return err
		}
		write.SucceedWith(claim.Name)
	}
	return nil
}

func (e *exchange) writeDeviceClaim(write *apiserver.Write) error {
	switch {
	case e.waiting() == 0:
		write.Refuse()
	case write.Verb == "delete":
		e.store.Delete(snapshot.DeviceClaims, write.Key)
		write.Succeed()
	case write.Verb == "patch": // It takes back the reservation of a pod that was only tried, which its caller reverts.
		write.SucceedWith(write.Key.Name)
	default:
		claim := &resourcev1.ResourceClaim{}
		if err := write.Decode(claim); err != nil {
			return err
		}
		if write.Verb == "create" {
			e.adopt(claim)
		}
		if err := e.store.Put(snapshot.DeviceClaims, claim); err != nil {
			return err
		}
		write.SucceedWith(claim.Name)
	}
	return nil
}

// adopt takes a claim that the scheduler makes for an extended resource.
func (e *exchange) adopt(claim *resourcev1.ResourceClaim) {
	suffix, uid := e.store.Identify()
	claim.Name, claim.UID = cmp.Or(claim.Name, "extended-resources"+suffix), uid
	if owner := metav1.GetControllerOfNoCopy(claim); owner != nil {
		if o := e.open[types.NamespacedName{Namespace: claim.Namespace, Name: owner.Name}]; o != nil {
			o.Claims = append(o.Claims, claim.Name)
		}
	}
}
