package fleet

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

var (
	disk = corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, StorageClassName: new(diskClass), VolumeMode: new(corev1.PersistentVolumeFilesystem),
		Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("100Gi")}},
	}
	oneGPU = resourcev1.ResourceClaimSpec{Devices: resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{{
		Name: "gpu", Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: gpuDriver, AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: 1},
	}}}}
)

type budget = policyv1.PodDisruptionBudgetSpec

func minAvailable(pods int32) *budget { return &budget{MinAvailable: new(intstr.FromInt32(pods))} }

func maxUnavailable(pods int32) *budget { return &budget{MaxUnavailable: new(intstr.FromInt32(pods))} }

// expose gives a workload its Service and, unless that is nil, its budget.
func (g *generator) expose(a *app, b *budget, ready, replicas int32) {
	g.emit("v1", "Service", &corev1.Service{
		ObjectMeta: named(a.namespace, a.name), Spec: corev1.ServiceSpec{Selector: a.labels(), Ports: []corev1.ServicePort{{Port: 80}}},
	})
	if b == nil {
		return
	}
	var wanted int32
	if b.Selector = a.selector(); b.MinAvailable != nil {
		wanted = b.MinAvailable.IntVal
	} else {
		wanted = replicas - b.MaxUnavailable.IntVal
	}
	g.emit("policy/v1", "PodDisruptionBudget", &policyv1.PodDisruptionBudget{ObjectMeta: named(a.namespace, a.name), Spec: *b, Status: policyv1.PodDisruptionBudgetStatus{
		CurrentHealthy: ready, DesiredHealthy: wanted, ExpectedPods: replicas, DisruptionsAllowed: max(0, ready-wanted),
	}})
}

func (g *generator) deployment(a *app, ready, pending int32, b *budget) {
	replicas, hash, quarter := ready+pending, g.suffix(10), intstr.FromString("25%")
	owners := g.emit(appsAPI, "Deployment", &appsv1.Deployment{ObjectMeta: a.meta(), Spec: appsv1.DeploymentSpec{
		Replicas: &replicas, Selector: a.selector(), Template: a.template(a.labels()), Strategy: appsv1.DeploymentStrategy{
			Type: appsv1.RollingUpdateDeploymentStrategyType, RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: &quarter, MaxUnavailable: &quarter},
		},
	}})
	template := a.template(a.labelsWith(appsv1.DefaultDeploymentUniqueLabelKey, hash))
	owners = g.emit(appsAPI, "ReplicaSet", &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: a.namespace, Name: a.name + "-" + hash, Labels: template.Labels, OwnerReferences: owners,
			Annotations: map[string]string{"deployment.kubernetes.io/revision": "1"},
		},
		Spec: appsv1.ReplicaSetSpec{Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
	})
	g.expose(a, b, ready, replicas)
	for range ready {
		on := g.place(a, "")
		pod := a.pod(owners[0].Name+"-"+g.suffix(5), template, owners, on)
		if owner := g.emit("v1", "Pod", pod); a.claim && on != nil {
			g.allocate(pod, owner, on)
		}
	}
	if pending > 0 {
		g.emit("v1", "Pod", a.pod(owners[0].Name+"-stuck", template, owners, nil))
	}
}

// allocate gives a pod one of its node's GPUs.
func (g *generator) allocate(pod *corev1.Pod, owners []metav1.OwnerReference, on *node) {
	name, device := pod.Name+"-gpu", on.devices[0]
	on.devices, pod.Status.ResourceClaimStatuses = on.devices[1:], []corev1.PodResourceClaimStatus{{Name: "gpu", ResourceClaimName: &name}}
	g.emit(resourceAPI, "ResourceClaim", &resourcev1.ResourceClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: name, OwnerReferences: owners, Annotations: map[string]string{"resource.kubernetes.io/pod-claim-name": "gpu"}},
		Spec:       oneGPU,
		Status: resourcev1.ResourceClaimStatus{
			Allocation: &resourcev1.AllocationResult{NodeSelector: on.selector(), Devices: resourcev1.DeviceAllocationResult{
				Results: []resourcev1.DeviceRequestAllocationResult{{Request: "gpu", Driver: gpuDriver, Pool: on.name, Device: device}},
			}},
			ReservedFor: []resourcev1.ResourceClaimConsumerReference{{Resource: "pods", Name: pod.Name, UID: pod.UID}},
		},
	})
}

// volume makes a claim, which is unbound if the zone is empty. Its volume is attached unless on is nil.
func (g *generator) volume(meta metav1.ObjectMeta, zone string, on *node) {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: disk, Status: corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimPending}}
	if g.emit("v1", "PersistentVolumeClaim", claim); zone == "" {
		return
	}
	name, size := "pv-"+g.suffix(16), disk.Resources.Requests
	claim.Annotations, claim.Spec.VolumeName = map[string]string{"pv.kubernetes.io/bind-completed": "yes"}, name
	claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, AccessModes: disk.AccessModes, Capacity: size}
	g.emit("v1", "PersistentVolume", &corev1.PersistentVolume{ObjectMeta: named("", name), Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound}, Spec: corev1.PersistentVolumeSpec{
		AccessModes: disk.AccessModes, Capacity: size, StorageClassName: diskClass, VolumeMode: disk.VolumeMode,
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: diskDriver, VolumeHandle: name}},
		ClaimRef:               &corev1.ObjectReference{APIVersion: "v1", Kind: claim.Kind, Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
		NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{zone}}},
		}}}},
	}})
	if on != nil {
		g.emit(storageAPI, "VolumeAttachment", &storagev1.VolumeAttachment{
			ObjectMeta: named("", "csi-"+name), Status: storagev1.VolumeAttachmentStatus{Attached: true},
			Spec: storagev1.VolumeAttachmentSpec{Attacher: diskDriver, NodeName: on.name, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &name}},
		})
	}
}

// statefulSet takes the zones of its volumes in turn. Its pods from the ordinal ready on are Pending.
func (g *generator) statefulSet(a *app, ready, pending int32, b *budget, zones ...string) {
	replicas := ready + pending
	owners := g.emit(appsAPI, "StatefulSet", &appsv1.StatefulSet{ObjectMeta: a.meta(), Spec: appsv1.StatefulSetSpec{
		Replicas: &replicas, ServiceName: a.name, Selector: a.selector(), Template: a.template(a.labels()),
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: named("", "data"), Spec: disk}},
	}})
	g.expose(a, b, ready, replicas)
	for n := range replicas {
		name, zone := fmt.Sprint(a.name, "-", n), zones[int(n)%len(zones)]
		var on *node
		if n < ready {
			on = g.place(a, zone)
		}
		g.volume(named(a.namespace, "data-"+name), zone, on)
		pod := a.pod(name, a.template(a.labelsWith(appsv1.StatefulSetPodNameLabel, name)), owners, on)
		pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data-" + name}}}}
		g.emit("v1", "Pod", pod)
	}
}

// run is how a Job differs from a plain one that is running.
type run struct {
	cron          []metav1.OwnerReference
	scratch, done bool
}

func (g *generator) job(a *app, name string, r run) {
	template := a.template(map[string]string{batchv1.JobNameLabel: name})
	if template.Spec.RestartPolicy = corev1.RestartPolicyNever; r.scratch {
		source := &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: disk}}
		template.Spec.Volumes = []corev1.Volume{{Name: "work", VolumeSource: corev1.VolumeSource{Ephemeral: source}}}
	}
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: a.namespace, Name: name, Labels: template.Labels, OwnerReferences: r.cron},
		Spec:       batchv1.JobSpec{Parallelism: new(int32(1)), Completions: new(int32(1)), Template: template}, Status: batchv1.JobStatus{Active: 1},
	}
	owners, on := g.emit(batchAPI, "Job", job), g.nodes[0]
	if !r.done {
		on = g.place(a, "")
	}
	pod := a.pod(name+"-"+g.suffix(5), template, owners, on)
	if r.done {
		job.Status = batchv1.JobStatus{Succeeded: 1, Conditions: []batchv1.JobCondition{{Type: batchv1.JobComplete, Status: corev1.ConditionTrue}}}
		pod.Status.Phase, pod.Status.Conditions[1].Status = corev1.PodSucceeded, corev1.ConditionFalse
	}
	if owners = g.emit("v1", "Pod", pod); r.scratch && on != nil {
		g.volume(metav1.ObjectMeta{Namespace: a.namespace, Name: pod.Name + "-work", OwnerReferences: owners}, on.zone, on)
	}
}

func (g *generator) cronJob(a *app, betweenRuns bool) {
	template := a.template(a.labels())
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	owners := g.emit(batchAPI, "CronJob", &batchv1.CronJob{ObjectMeta: named(a.namespace, a.name), Spec: batchv1.CronJobSpec{
		Schedule: "*/30 * * * *", JobTemplate: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Template: template}},
	}})
	g.job(a, a.name+"-29900000", run{cron: owners, done: betweenRuns})
}

// daemon is a DaemonSet, which all cells share.
type daemon struct {
	*app
	owners []metav1.OwnerReference
}

func (g *generator) daemonSets() (daemons []daemon) {
	for _, a := range []*app{
		{name: "cni", cpu: 50, memory: 80}, {name: "proxy", cpu: 100, memory: 64}, {name: "disks", cpu: 30, memory: 120},
		{name: "exporter", cpu: 100, memory: 128}, {name: "logs", cpu: 100, memory: 200}, {name: "gpu-plugin", cpu: 50, memory: 100, pool: "gpu"},
	} {
		a.namespace, a.priority = metav1.NamespaceSystem, nodeCritical
		set := &appsv1.DaemonSet{ObjectMeta: a.meta(), Spec: appsv1.DaemonSetSpec{Selector: a.selector(), Template: a.template(a.labels())}}
		daemons = append(daemons, daemon{a, g.emit(appsAPI, "DaemonSet", set)})
	}
	return daemons
}

func (g *generator) daemonPods(d daemon) {
	template := d.template(d.labels())
	for _, n := range g.nodes {
		if d.pool == "" || d.pool == n.role {
			pod := d.pod(d.name+"-"+g.suffix(8), template, d.owners, n)
			pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: n.selector()}}
			n.free = n.free.minus(d.needs())
			g.emit("v1", "Pod", pod)
		}
	}
}
