package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// A scheduler hears of each resource, and of placed and unplaced pods, in goroutines of their own. So it can attempt a pod
// before it has seen an earlier change. But each goroutine keeps the order. The fence therefore follows the changes of each
// resource with a marker that only this scheduler sees, and offers a probe that needs all the markers. The last marker is
// a placed pod that holds the probe's host port: the scheduler has caught up once it refuses the probe for that port.
type fence struct {
	// n numbers the markers.
	n int32
	// host is the real node of the marker pod. The scheduler is shown room for one more pod on it.
	host    string
	markers []marker
	busy    bool
}

type marker struct {
	resource schema.GroupVersionResource
	key      types.NamespacedName
}

const (
	// fenceName can be no real object's name, namespace or protocol, and selects nothing real as a label.
	fenceName = "rehearsal_fence"
	// caughtUp is NodePorts' refusal.
	caughtUp = "free ports"
	// eagerProbes are offered without a pause, which after them only leaves the CPU to the scheduler.
	eagerProbes = 3
)

// fenceSettings end in a filter that refuses every probe, so that none is bound or reaches an extender.
var fenceSettings = schedconfig.AddedProfile{
	Name: fenceProfile, PreEnqueue: []string{"DynamicResources"}, Filters: []string{"NodeAffinity", "VolumeBinding", "NodePorts", "NodeResourcesFit"},
}

func (f *fence) probe() *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: fenceName, Name: "probe"}, Spec: corev1.PodSpec{
		SchedulerName: fenceProfile, Priority: new(int32(math.MinInt32)),
		Containers: []corev1.Container{{Ports: f.ports(), Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceMemory: *resource.NewQuantity(math.MaxInt64/2, resource.DecimalSI)},
		}}},
	}}
	podinfo.Pin(pod, f.host)
	return pod
}

func (f *fence) ports() []corev1.ContainerPort {
	return []corev1.ContainerPort{{Protocol: fenceName, HostPort: f.n}}
}

// catchUp returns when the scheduler has seen every change to the store.
func (p *Process) catchUp(ctx context.Context) error {
	changed := p.client.Flush()
	if len(changed) == 0 && p.fence.n > 0 && !p.fence.busy {
		return nil
	}
	if p.fence.busy { // The last wait was cut short.
		changed.Insert(snapshot.Nodes, snapshot.Claims, snapshot.DeviceClaims)
	}
	p.fence.busy = true
	probe, err := p.raiseFence(changed)
	for attempt, start := 0, time.Now(); err == nil; attempt++ {
		var answers []Answer
		switch answers, err = p.exchange(ctx, []Question{{Kind: Try, Pod: probe}}); {
		case err != nil:
		case strings.Contains(answers[0].Message, caughtUp):
			p.fence.busy = false
			return nil
		case time.Since(start) > silenceLimit && time.Since(p.client.LoadingAt()) > 2*silenceLimit:
			err = fmt.Errorf("the scheduler of %s does not follow the changes to the simulated cluster: %s", p.description.Label, answers[0].Message)
		case attempt >= eagerProbes:
			time.Sleep(min(time.Since(start)/4, 100*time.Millisecond))
		}
	}
	return err
}

// raiseFence replaces the markers, and returns the probe for them.
func (p *Process) raiseFence(changed sets.Set[schema.GroupVersionResource]) (probe *corev1.Pod, err error) {
	f := &p.fence
	for _, old := range f.markers {
		p.client.Hide(old.resource, old.key)
	}
	f.markers, f.n = nil, f.n+1
	name, size := fmt.Sprint(fenceName, "-", f.n), *resource.NewQuantity(int64(f.n), resource.DecimalSI)
	meta := metav1.ObjectMeta{Namespace: fenceName, Name: name, UID: types.UID(name)}
	show := func(resource schema.GroupVersionResource, object runtime.Object) {
		encoded, encodeErr := snapshot.Encode(object)
		p.client.Show(resource, encoded)
		f.markers, err = append(f.markers, marker{resource, apiserver.KeyOf(encoded)}), cmp.Or(err, encodeErr)
	}
	var selector map[string]string
	if f.host == "" || changed.Has(snapshot.Nodes) {
		selector = map[string]string{fenceName: strconv.Itoa(int(f.n))}
		if err := p.showHost(selector[fenceName]); err != nil {
			return nil, err
		}
	}
	probe = f.probe()
	probe.Spec.NodeSelector = selector
	use := func(claim *corev1.PersistentVolumeClaim) {
		show(snapshot.Claims, claim)
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}
		probe.Spec.Volumes = append(probe.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: source})
	}
	if changed.HasAny(snapshot.Claims, snapshot.Volumes) {
		show(snapshot.Volumes, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{StorageClassName: name}})
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: corev1.PersistentVolumeClaimSpec{VolumeName: name}}
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volumehelpers.AnnBindCompleted, "yes")
		use(claim)
	}
	if class := name + "-new"; changed.Has(snapshot.StorageCapacities) {
		show(snapshot.StorageClasses, &storagev1.StorageClass{
			ObjectMeta: metav1.ObjectMeta{Name: class}, Provisioner: fenceName, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
		})
		show(snapshot.StorageCapacities, &storagev1.CSIStorageCapacity{ObjectMeta: meta, StorageClassName: class, NodeTopology: &metav1.LabelSelector{}, Capacity: &size})
		use(&corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: fenceName, Name: class}, Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: &class, Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}},
		}})
	}
	if changed.Has(snapshot.DeviceClaims) && len(p.client.Listed(snapshot.DeviceClaims.GroupResource())) > 0 {
		// The scheduler does not queue a pod until it has seen its claims.
		show(snapshot.DeviceClaims, &resourcev1.ResourceClaim{ObjectMeta: meta})
		probe.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: name, ResourceClaimName: &name}}
	}
	// A request of zero is not replaced by a default when nodes are scored.
	nothing := corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: {}, corev1.ResourceMemory: {}}}
	show(snapshot.Pods, &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{
		NodeName: f.host, Priority: new(int32(math.MaxInt32)), Containers: []corev1.Container{{Ports: f.ports(), Resources: nothing}},
	}})
	return probe, err
}

// showHost marks the node of the marker pod, and chooses another if it has gone.
func (p *Process) showHost(label string) error {
	node, key := &corev1.Node{}, types.NamespacedName{Name: p.fence.host}
	if !p.store.Get(snapshot.Nodes, key, node) {
		p.client.Hide(snapshot.Nodes, key)
		nodes, err := p.store.List(snapshot.Nodes)
		if err != nil || len(nodes.Objects) == 0 {
			return cmp.Or(err, errors.New("no node is left"))
		}
		if err := node.Unmarshal(nodes.Objects[0].Data); err != nil {
			return err
		}
	}
	p.fence.host = node.Name
	metav1.SetMetaDataLabel(&node.ObjectMeta, fenceName, label)
	if room, has := node.Status.Allocatable[corev1.ResourcePods]; has {
		node.Status.Allocatable[corev1.ResourcePods] = *resource.NewQuantity(room.Value()+1, resource.DecimalSI)
	}
	encoded, err := snapshot.Encode(node)
	p.client.Show(snapshot.Nodes, encoded)
	return err
}

// showDriver gives the fence's storage class a driver that reports capacity. The scheduler must list it with the others.
func (p *Process) showDriver() {
	driver := &storagev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: fenceName}, Spec: storagev1.CSIDriverSpec{StorageCapacity: new(true)}}
	encoded, _ := snapshot.Encode(driver) // A name and a flag cannot fail.
	p.client.Show(snapshot.Drivers, encoded)
}
