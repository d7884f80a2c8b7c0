package fidelity_test

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

const (
	plainNamespace, limitedNamespace = "apps", "limited"
	zonalClass, localClass           = "zonal", "local"
	driver                           = "example.com"
	gpuResource                      = "example.com/gpu"
	// Only a workload's objects have appLabel.
	appLabel, injectLabel = "app", "inject"
	// A pod rule selects the pods with ruleLabel, and a drill the nodes with chosenLabel.
	ruleLabel, chosenLabel = "ruled", "chosen"
)

// lasting is what all scenarios share.
const lasting = `---
{apiVersion: v1, kind: Namespace, metadata: {name: apps, labels: {kube-valet.io/enabled: "true"}}}
---
{apiVersion: v1, kind: LimitRange, metadata: {name: defaults, namespace: limited}, spec: {limits: [{type: Container, defaultRequest: {cpu: 1100m}}]}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: expendable}, value: -10}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: important}, value: 1000}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandboxed}, handler: sandboxed, overhead: {podFixed: {cpu: 400m}},
 scheduling: {nodeSelector: {pool: a}, tolerations: [{key: dedicated, operator: Exists}]}}
---
{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: example.com}, spec: {storageCapacity: true}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: zonal}, provisioner: example.com, volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}
`

const lastingForDevices = `
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: device}, spec: {}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: device, namespace: apps},
 spec: {spec: {devices: {requests: [{name: device, exactly: {deviceClassName: device}}]}}}}
`

var dedicated = corev1.Taint{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}

func cpu(thousandths int) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(int64(thousandths), resource.DecimalSI)}
}

// room is that of so many volumes, which are all of one size.
func room(volumes int) *resource.Quantity {
	return resource.NewQuantity(int64(volumes)<<30, resource.BinarySI)
}

func (n node) object(name string) *corev1.Node {
	has := cpu(n.CPU)
	has[corev1.ResourceMemory], has[corev1.ResourcePods] = resource.MustParse("16Gi"), resource.MustParse("110")
	has[gpuResource] = *resource.NewQuantity(int64(n.GPUs), resource.DecimalSI)
	object := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{hostKey: name, corev1.LabelOSStable: "linux", "pool": n.Pool}},
		Status:     corev1.NodeStatus{Capacity: has, Allocatable: has, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
	if n.Zone != "" {
		object.Labels[zoneKey] = n.Zone
	}
	if n.Chosen {
		object.Labels[chosenLabel] = "true"
	}
	if n.Oddity == tainted {
		object.Spec.Taints = []corev1.Taint{dedicated}
	}
	return object
}

func nodeDriver(name string, attachments int) *storagev1.CSINode {
	return &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{
		Name: driver, NodeID: name, TopologyKeys: []string{zoneKey}, Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(attachments))},
	}}}}
}

func deviceSlice(name string, devices int) *resourcev1.ResourceSlice {
	slice := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: resourcev1.ResourceSliceSpec{
		Driver: driver, NodeName: &name, Pool: resourcev1.ResourcePool{Name: name, ResourceSliceCount: 1},
	}}
	for i := range devices {
		slice.Spec.Devices = append(slice.Spec.Devices, resourcev1.Device{Name: fmt.Sprint("device-", i)})
	}
	return slice
}

func zoneCapacity(zone string, volumes int) *storagev1.CSIStorageCapacity {
	return &storagev1.CSIStorageCapacity{
		ObjectMeta: metav1.ObjectMeta{Name: zone}, StorageClassName: zonalClass, Capacity: room(volumes),
		NodeTopology: &metav1.LabelSelector{MatchLabels: map[string]string{zoneKey: zone}},
	}
}

// volume is tied to the nodes with a label, unless key is empty.
func volume(name, class, key, value string) *corev1.PersistentVolume {
	v := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		StorageClassName: class, Capacity: corev1.ResourceList{corev1.ResourceStorage: *room(1)},
		AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: name}},
	}}
	if class == localClass {
		v.Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/mnt/disk"}}
	}
	if key != "" {
		v.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}},
		}}}}
	}
	return v
}

func claim(name, class string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeClaimSpec{
		StorageClassName: &class, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: *room(1)}},
	}}
}

// podSpec has no grace period, so that a deleted pod is gone at once.
func podSpec(thousandths int) corev1.PodSpec {
	return corev1.PodSpec{
		TerminationGracePeriodSeconds: new(int64(0)), AutomountServiceAccountToken: new(false),
		Containers: []corev1.Container{{Name: "app", Image: "example.com/app", Resources: corev1.ResourceRequirements{Requests: cpu(thousandths)}}},
	}
}

func (a *app) namespace() string {
	if a.has(limited) {
		return limitedNamespace
	}
	return plainNamespace
}

func (a *app) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{appLabel: a.name}}
}

func (a *app) meta() metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Name: a.name, Labels: a.selector().MatchLabels}
	if a.has(optedOut) {
		meta.Annotations = map[string]string{v1alpha1.RehearsalAnnotation: string(v1alpha1.RehearsalPolicySkip)}
	}
	return meta
}

// sharesClaim says whether all the workload's pods name one claim, which has the workload's name.
func (a *app) sharesClaim() bool {
	return a.has(labelledVolume) || a.has(exclusiveVolume) || a.has(zonalVolume) && a.Kind != statefulSet
}

func (a *app) template() corev1.PodTemplateSpec {
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: a.selector().MatchLabels}, Spec: podSpec(a.CPU)}
	spec, container := &template.Spec, &template.Spec.Containers[0]
	var keys []string
	if a.has(apartByRevision) || a.has(spreadByRevision) {
		keys = []string{appsv1.DefaultDeploymentUniqueLabelKey}
	}
	topology := zoneKey
	if a.has(apart) || a.has(apartByRevision) || a.has(spreadByHost) {
		topology = hostKey
	}
	for _, t := range a.Traits {
		switch t {
		case apart, apartByRevision, apartByZone:
			spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: topology, LabelSelector: a.selector(), MatchLabelKeys: keys}},
			}}
		case nearFirst:
			spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
				TopologyKey: zoneKey, LabelSelector: a.first.selector(), NamespaceSelector: &metav1.LabelSelector{},
			}}}}
		case spread, spreadByRevision, spreadByHost:
			spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
				TopologyKey: topology, MaxSkew: 1, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: a.selector(), MatchLabelKeys: keys,
			}}
		case hostPort:
			container.Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
		case inPool:
			spec.NodeSelector = map[string]string{"pool": "a"}
		case tolerant:
			spec.Tolerations = []corev1.Toleration{{Key: dedicated.Key, Operator: corev1.TolerationOpExists}}
		case important, expendable:
			spec.PriorityClassName = string(t)
		case sandboxed:
			spec.RuntimeClassName = new(string(t))
		case limited:
			container.Resources.Requests = nil
		case injected:
			template.Labels[injectLabel] = "true"
		case ruled:
			template.Labels[ruleLabel] = "true"
		case gpu:
			container.Resources.Limits = corev1.ResourceList{gpuResource: resource.MustParse("1")}
		case device:
			spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "device", ResourceClaimTemplateName: new("device")}}
			container.Resources.Claims = []corev1.ResourceClaim{{Name: "device"}}
		case ephemeralVolume:
			spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
				Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: claim("", zonalClass).Spec}},
			}}}
		}
	}
	if a.sharesClaim() {
		spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: a.name}}}}
	}
	if a.has(scratch) {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	}
	if a.drilled {
		// Only a pod with a grace period stays on a lost node. It is evicted from there at once, in place of after five minutes.
		toleration := corev1.Toleration{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute}
		if !a.has(stubborn) {
			toleration.TolerationSeconds = new(int64(0))
		}
		spec.TerminationGracePeriodSeconds, spec.Tolerations = new(int64(30)), append(spec.Tolerations, toleration)
	}
	return template
}

// rollingLimits are maxSurge and maxUnavailable.
var rollingLimits = map[strategy][2]*intstr.IntOrString{
	surgeOne: {new(intstr.FromInt32(1)), new(intstr.FromInt32(0))},
	surgeAll: {new(intstr.FromString("100%")), new(intstr.FromInt32(0))},
	noSurge:  {new(intstr.FromInt32(0)), new(intstr.FromInt32(1))},
	bothWays: {new(intstr.FromInt32(1)), new(intstr.FromInt32(1))},
}

func (a *app) deployment() *appsv1.Deployment {
	limits := rollingLimits[a.Strategy]
	d := &appsv1.Deployment{ObjectMeta: a.meta(), Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(a.Replicas)), Selector: a.selector(), Template: a.template(),
		Strategy: appsv1.DeploymentStrategy{RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: limits[0], MaxUnavailable: limits[1]}},
	}}
	if a.Strategy == recreate {
		d.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	}
	return d
}

func (a *app) replicaSet() *appsv1.ReplicaSet {
	return &appsv1.ReplicaSet{ObjectMeta: a.meta(), Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(a.Replicas)), Selector: a.selector(), Template: a.template()}}
}

func (a *app) statefulSet() *appsv1.StatefulSet {
	s := &appsv1.StatefulSet{ObjectMeta: a.meta(), Spec: appsv1.StatefulSetSpec{Replicas: new(int32(a.Replicas)), Selector: a.selector(), Template: a.template()}}
	switch a.Strategy {
	case parallel:
		s.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
	case partitioned:
		s.Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{
			Type: appsv1.RollingUpdateStatefulSetStrategyType, RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(1))},
		}
	}
	for t, class := range map[trait]string{zonalVolume: zonalClass, localVolume: localClass} {
		if a.has(t) {
			s.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{*claim("data", class)}
		}
	}
	return s
}

func (a *app) daemonSet() *appsv1.DaemonSet {
	limits := rollingLimits[a.Strategy]
	return &appsv1.DaemonSet{ObjectMeta: a.meta(), Spec: appsv1.DaemonSetSpec{
		Selector: a.selector(), Template: a.template(),
		UpdateStrategy: appsv1.DaemonSetUpdateStrategy{RollingUpdate: &appsv1.RollingUpdateDaemonSet{MaxSurge: limits[0], MaxUnavailable: limits[1]}},
	}}
}

func (a *app) job() *batchv1.Job {
	j := &batchv1.Job{ObjectMeta: a.meta(), Spec: batchv1.JobSpec{Parallelism: new(int32(a.Replicas)), Completions: new(int32(a.Replicas)), Template: a.template()}}
	j.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	if a.Kind == job && a.Strategy == dormant {
		j.Spec.Completions = new(int32(0))
	}
	return j
}

func (a *app) cronJob() *batchv1.CronJob {
	return &batchv1.CronJob{ObjectMeta: a.meta(), Spec: batchv1.CronJobSpec{
		Schedule: "@yearly", Suspend: new(a.Strategy == dormant), JobTemplate: batchv1.JobTemplateSpec{Spec: a.job().Spec},
	}}
}

func (a *app) pod() *corev1.Pod {
	template := a.template()
	template.GenerateName, template.Annotations = a.name+"-", a.meta().Annotations
	return &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
}

// twin is a pod that a scheduler cannot tell from the given one, and that no controller adopts.
func twin(pod *corev1.Pod, owner metav1.OwnerReference) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.Labels[probeLabel], pod.Spec.SchedulerName = "twin", upstreamProfile
	delete(pod.Labels, ruleLabel)
	// The API server would refuse keys that it has merged into the selector already.
	unmerged := func(keys []string, selector *metav1.LabelSelector) []string {
		return slices.DeleteFunc(keys, func(string) bool { return len(selector.MatchExpressions) > 0 })
	}
	for i, c := range pod.Spec.TopologySpreadConstraints {
		pod.Spec.TopologySpreadConstraints[i].MatchLabelKeys = unmerged(c.MatchLabelKeys, c.LabelSelector)
	}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		term := &affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0]
		term.MatchLabelKeys = unmerged(term.MatchLabelKeys, term.LabelSelector)
	}
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: "twin-", Labels: pod.Labels, OwnerReferences: []metav1.OwnerReference{owner}}, Spec: pod.Spec}
}
