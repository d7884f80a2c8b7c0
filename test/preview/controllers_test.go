package preview_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	diskClass = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, provisioner: disk.example.com, volumeBindingMode: WaitForFirstConsumer}"
	diskSpec  = "storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}"
	apart     = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: %s}}}]}}"
	gpuClass  = "{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {extendedResourceName: example.com/gpu}}"
	gpuSlice  = "{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: %s}, spec: {driver: gpu.example.com, nodeName: %[1]s, " +
		"pool: {name: %[1]s, generation: 1, resourceSliceCount: 1}, devices: [{name: gpu-0}]}}"
	gpuTemplate = "{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: gpu}, " +
		"spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu, allocationMode: ExactCount, count: 1}}]}}}}"
	usesGPU = "resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]"
)

func profile(settings string) string {
	return "{kubeSchedulerConfig: {profiles: [{" + settings + "}]}}"
}

func without(plugin string) string {
	return profile("plugins: {multiPoint: {disabled: [{name: " + plugin + "}]}}")
}

func keepTo(pools string) string {
	return profile("pluginConfig: [" + addedAffinity("{key: pool, operator: In, values: ["+pools+"]}") + "]")
}

// owned is a controller with a pod on each of the nodes. more and podSpec are the insides of YAML maps. A pod's number takes
// the place of each # in podSpec, where the template has no volumes.
func owned(kind, name, more, cpu, podSpec string, nodes ...string) []string {
	spec := fmt.Sprintf("containers: [{name: c, image: example.com/app, resources: {requests: {cpu: %s}}}]", cpu)
	template, _, _ := strings.Cut(podSpec, "volumes: [{name: data, persistent")
	objects := []string{fmt.Sprintf("{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {replicas: %d, selector: {matchLabels: {app: %[2]s}}, "+
		"template: {metadata: {labels: {app: %[2]s}}, spec: {%[4]s, %[5]s}}, %[6]s}}", kind, name, len(nodes), spec, template, more)}
	for i, on := range nodes {
		objects = append(objects, fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s-%d, labels: {app: %[1]s}, ownerReferences: [{apiVersion: apps/v1, kind: %[3]s, name: %[1]s, controller: true}]}, "+
			"spec: {nodeName: %[4]q, %[5]s, %[6]s}}", name, i, kind, on, spec, strings.ReplaceAll(podSpec, "#", fmt.Sprint(i))))
	}
	return objects
}

// disk is a bound claim, and its volume. That is tied to a pool, if one is named.
func disk(claim, pool string) []string {
	affinity := ""
	if pool != "" {
		affinity = "nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [" + pool + "]}]}]}}"
	}
	return []string{
		fmt.Sprintf("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, spec: {%s, volumeName: %[1]s}, status: {phase: Bound}}", claim, diskSpec),
		fmt.Sprintf("{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {storageClassName: disk, capacity: {storage: 1Gi}, csi: {driver: disk.example.com, volumeHandle: %[1]s}, "+
			"claimRef: {namespace: default, name: %[1]s}, %s}}", claim, affinity),
	}
}

func database(name, node, pool string) []string {
	return append(disk("data-"+name+"-0", pool), owned("StatefulSet", name, "volumeClaimTemplates: [{metadata: {name: data}, spec: {"+diskSpec+"}}]", "1",
		"volumes: [{name: data, persistentVolumeClaim: {claimName: data-"+name+"-#}}]", node)...)
}

func diskLimit(node string, count int) string {
	return fmt.Sprintf("{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: %s}, spec: {drivers: [{name: disk.example.com, nodeID: %[1]s, topologyKeys: [pool], allocatable: {count: %d}}]}}", node, count)
}

// The answers are model-labelled. Each cluster has the nodes a and b, with 4 CPUs, in pools of the same names.
func TestTheCopyDoesWhatControllersAndAdmissionDo(t *testing.T) {
	const (
		attachment = "{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: va}, spec: {attacher: disk.example.com, nodeName: b, source: {persistentVolumeName: data-db-0}}}"
		capacity   = "{apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, metadata: {name: %s}, storageClassName: disk, capacity: %s, nodeTopology: {matchLabels: {pool: %[1]s}}}"
		driver     = "{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disk.example.com}, spec: {storageCapacity: true}}"
		localClass = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}"
		freeVolume = "{apiVersion: v1, kind: PersistentVolume, metadata: {name: free}, spec: {storageClassName: disk, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], local: {path: /a}, " +
			"nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [b]}]}]}}}, status: {phase: Available}}"
		cronJob   = "{apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly}, spec: {suspend: %t, jobTemplate: {spec: {template: {spec: {nodeSelector: {pool: b}, containers: [{name: c}]}}}}}}"
		job       = "{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {parallelism: 3, template: {spec: {containers: [{name: c}], %s}}}, status: {%s}}"
		sandboxed = "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandboxed}, handler: h, scheduling: {nodeSelector: {pool: b}}}"
		urgent    = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 100}"
		created   = "{apiVersion: v1, kind: Pod, metadata: {name: engine, managedFields: [{manager: m, operation: Update, fieldsV1: {'f:spec': {'f:nodeName': {}}}}]}, spec: {nodeName: b, nodeSelector: {pool: b}, containers: [{name: c}]}}"
		resized   = "{apiVersion: v1, kind: Pod, metadata: {name: shrinking}, spec: {nodeName: a, schedulerName: other, containers: [{name: c, resources: {requests: {cpu: 1}}}]}, " +
			"status: {containerStatuses: [{name: c, resources: {requests: {cpu: 4}}}]}}"
		ephemeral = "volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: {" + diskSpec + "}}}}]"
		rule      = "{apiVersion: assignments.kube-valet.io/v1alpha1, kind: ClusterPodAssignmentRule, metadata: {name: r}, spec: {scheduling: {nodeSelector: {pool: b}}}}"
		optedIn   = "{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {kube-valet.io/enabled: 'true'}}}"
	)
	web := owned("ReplicaSet", "web", "", "100m", "", "a")
	windows := strings.Replace(node("win", "kubernetes.io/os: windows, pool: win"), "cpu: 4", "cpu: 64", 1)
	full := slices.Concat(owned("ReplicaSet", "low", "", "4", "schedulerName: other", "a"), owned("ReplicaSet", "lower", "", "1", "schedulerName: other", "b", "b"))
	crowded := []string{urgent, pod("high-0", "a", "2", "schedulerName: other, priority: 200"), pod("low-0", "b", "2", "schedulerName: other")}
	for name, test := range map[string]struct {
		objects       [][]string
		against, spec string
		add           []string
		want          []string
	}{
		"a workload is judged in today's cluster, not after the others have moved": {
			objects: [][]string{{node("c", "pool: a")}, owned("ReplicaSet", "one", "", "1500m", "", "a"), owned("ReplicaSet", "two", "", "1500m", "", "c"), owned("ReplicaSet", "zzz", "", "3", "", "b")},
			spec:    strings.Replace(keepTo("a"), "{", "{preset: HighNodeUtilization, ", 1), want: []string{"Harmful", "default/ReplicaSet/zzz Unschedulable"},
		},
		"anti-affinity is not enforced": {
			objects: [][]string{owned("StatefulSet", "etcd", "", "1", fmt.Sprintf(apart, "etcd"), "a", "b")}, spec: without("InterPodAffinity"), want: []string{"Harmful", "default/StatefulSet/etcd Misplaced"},
		},
		"spreading is not enforced": {
			objects: [][]string{owned("ReplicaSet", "web", "", "1", "topologySpreadConstraints: [{maxSkew: 1, topologyKey: pool, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]", "a", "b")},
			spec:    without("PodTopologySpread"), want: []string{"Harmful", "default/ReplicaSet/web Misplaced"},
		},
		"a filter that no pod relies on may go": {objects: [][]string{web}, spec: without("InterPodAffinity"), want: []string{"Safe"}},
		"volume limits are not enforced": {
			objects: [][]string{{diskClass, diskLimit("a", 1), diskLimit("b", 0)}, database("db", "a", "")}, spec: without("NodeVolumeLimits"), want: []string{"Harmful", "default/StatefulSet/db Misplaced"},
		},
		"a pod is bound without its volume": {
			objects: [][]string{{diskClass}, database("db", "a", "a")}, spec: profile("plugins: {preBind: {disabled: [{name: VolumeBinding}]}}"),
			want: []string{"Harmful", "default/StatefulSet/db Misplaced on scale-up"},
		},
		"a new ordinal gets a new claim": {
			objects: [][]string{{diskClass}, database("db", "a", "a")}, want: []string{"Safe"},
			spec: profile("pluginConfig: [{name: PodTopologySpread, args: {defaultingType: List, defaultConstraints: [{maxSkew: 1, topologyKey: pool, whenUnsatisfiable: DoNotSchedule}]}}]"),
		},
		"a new ordinal needs an existing volume": {
			objects: [][]string{{localClass, freeVolume}, database("db", "a", "a")}, spec: keepTo("a"), want: []string{"Harmful", "default/StatefulSet/db Unschedulable on scale-up"},
		},
		"an ephemeral volume goes with its pod": {objects: [][]string{{diskClass}, disk("web-0-v", "b"), owned("ReplicaSet", "web", "", "1", ephemeral, "b")}, spec: keepTo("a"), want: []string{"Safe"}},
		"an attachment goes with its pod": {
			objects: [][]string{{diskClass, attachment, diskLimit("b", 1)}, database("db", "b", "b")}, spec: keepTo("a"), want: []string{"Harmful", "default/StatefulSet/db Unschedulable"},
		},
		"new volumes use up their class's capacity": {
			objects: [][]string{web, {diskClass, driver, fmt.Sprintf(capacity, "a", "1Gi"), fmt.Sprintf(capacity, "b", "1500Mi")}}, spec: "{}",
			add: []string{deployment("more", 3, "1m", ephemeral)}, want: []string{"DoesNotFit"},
		},
		"devices are allocated, and one more finds none": {
			objects: [][]string{web, {gpuClass, gpuTemplate, fmt.Sprintf(gpuSlice, "a"), fmt.Sprintf(gpuSlice, "b")}}, spec: keepTo("a"),
			add: []string{deployment("ml", 2, "1m", usesGPU)}, want: []string{"Harmful", "default/Deployment/ml Unschedulable"},
		},
		"devices are not allocated": {
			objects: [][]string{{gpuClass, gpuTemplate, fmt.Sprintf(gpuSlice, "a"), fmt.Sprintf(gpuSlice, "b")}, owned("ReplicaSet", "ml", "", "1", usesGPU)},
			spec:    without("DynamicResources"), want: []string{"Harmful", "default/ReplicaSet/ml Misplaced on scale-up"},
		},
		"a CronJob is judged between its runs": {objects: [][]string{web, {fmt.Sprintf(cronJob, false)}}, spec: keepTo("a"), want: []string{"Harmful", "default/CronJob/nightly Unschedulable on scale-up"}},
		"a suspended CronJob and a finished Job are not": {
			objects: [][]string{web, {fmt.Sprintf(cronJob, true), fmt.Sprintf(job, "nodeSelector: {pool: b}", "conditions: [{type: Complete, status: 'True'}]")}}, spec: keepTo("a"), want: []string{"Safe"},
		},
		"a RuntimeClass gives its selector": {
			objects: [][]string{{sandboxed}, owned("ReplicaSet", "idle", "", "1", "runtimeClassName: sandboxed")}, spec: keepTo("a"), want: []string{"Harmful", "default/ReplicaSet/idle Unschedulable on scale-up"},
		},
		"the cluster's pod rules apply": {objects: [][]string{web, {rule, optedIn}}, spec: keepTo("a"), want: []string{"Harmful", "default/ReplicaSet/web Unschedulable"}},
		"a Job's pods get its name": {
			objects: [][]string{web}, spec: "{}", add: []string{fmt.Sprintf(job, strings.Replace(fmt.Sprintf(apart, "j"), "app:", "job-name:", 1), "")}, want: []string{"DoesNotFit"},
		},
		"label keys are merged into selectors": {
			objects: [][]string{web}, spec: "{}", want: []string{"Safe"},
			add: []string{deployment("t", 3, "1m", strings.Replace(fmt.Sprintf(apart, "t"), "labelSelector", "mismatchLabelKeys: [pod-template-hash], labelSelector", 1))},
		},
		"a pod whose creator chose its node never moves": {objects: [][]string{web, {created}}, spec: keepTo("a"), want: []string{"Safe"}},
		"a pod created on a node is replaced from its controller's template": {
			objects: [][]string{owned("ReplicaSet", "restored", "", "1", "nodeSelector: {pool: b}", "b")[:1], {strings.Replace(created, "name: engine,",
				"name: engine, labels: {app: restored}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: restored, controller: true}],", 1)}},
			spec: keepTo("a"), want: []string{"Harmful", "default/ReplicaSet/restored Unschedulable"},
		},
		"a DaemonSet's pod behind a later taint stays": {
			objects: [][]string{web, {strings.Replace(node("c", "pool: c"), "status:", "spec: {taints: [{key: later, effect: NoSchedule}]}, status:", 1)}, owned("DaemonSet", "logs", "", "1", "", "c")},
			spec:    keepTo("a, b"), want: []string{"Safe"},
		},
		"a kubelet rejects a pod for another system": {
			objects: [][]string{{windows}, owned("ReplicaSet", "web", "", "1", "os: {name: linux}", "a")}, against: keepTo("a, b"), spec: "{}", want: []string{"Harmful", "default/ReplicaSet/web Misplaced"},
		},
		"only preemption would place one more": {
			objects: [][]string{full, {urgent}, owned("ReplicaSet", "vip", "", "2", "priorityClassName: urgent, priority: 100", "b")},
			spec:    without("DefaultPreemption"), want: []string{"Harmful", "default/ReplicaSet/vip Unschedulable on scale-up"},
		},
		"a DaemonSet's rollout that halts anyway is no harm": {
			objects: [][]string{owned("DaemonSet", "logs", "updateStrategy: {rollingUpdate: {maxSurge: 1}}", "1500m", "priorityClassName: urgent, priority: 100", "a", "b"), crowded},
			spec:    without("DefaultPreemption"), want: []string{"Safe"},
		},
		"one that would go on to other nodes comes to harm": {
			objects: [][]string{owned("DaemonSet", "logs", "updateStrategy: {rollingUpdate: {maxSurge: 2}}", "1500m", "priorityClassName: urgent, priority: 100", "a", "b"), crowded},
			spec:    without("DefaultPreemption"), want: []string{"Harmful", "default/DaemonSet/logs Unschedulable"},
		},
		"a victim has nowhere to go": {
			objects: [][]string{{urgent}, owned("ReplicaSet", "low", "", "2", "", "a", "a", "b", "b")}, spec: "{}", add: []string{deployment("vip", 1, "4", "priorityClassName: urgent")}, want: []string{"DoesNotFit"},
		},
		"a pod that is being resized holds what it has": {
			objects: [][]string{{resized}, owned("ReplicaSet", "web", "", "1", "", "b")}, spec: keepTo("a"), want: []string{"Harmful", "default/ReplicaSet/web Unschedulable"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			args := []string{edit(t, test.spec), "--no-forecast"}
			if test.against != "" {
				args = append(args, "--against", edit(t, test.against))
			}
			if test.add != nil {
				args = append(args, "--add", write(t, "add.yaml", test.add...))
			}
			report, _ := preview(t, write(t, "cluster.yaml", append(slices.Concat(test.objects...), node("a", "pool: a"), node("b", "pool: b"))...), args...)
			if diff := cmp.Diff(test.want, report.Candidates[0].Summary()); diff != "" {
				t.Errorf("(-want +got):\n%s%+v", diff, report.Candidates[0])
			}
		})
	}
}

// Only a scheduler with the gate DRAExtendedResource, which is on from 1.36, allocates devices for a plain request.
func TestAnExtendedResourceThatDevicesBackIsJudged(t *testing.T) {
	t.Parallel()
	gated := func(spec string) string {
		return edit(t, strings.Replace(spec, "{", "{featureGates: {DRAExtendedResource: true}, ", 1))
	}
	cluster := write(t, "cluster.yaml", node("a", "pool: a"), node("b", "pool: b"), gpuClass, fmt.Sprintf(gpuSlice, "a"), fmt.Sprintf(gpuSlice, "b"))
	added := write(t, "add.yaml", deployment("ml", 2, "1m, example.com/gpu: 1", ""))
	report, _ := preview(t, cluster, gated(keepTo("a")), gated("{}"), "--against", gated("{}"), "--add", added)
	got := [][]string{report.Candidates[0].Summary(), report.Candidates[1].Summary()}
	if diff := cmp.Diff([][]string{{"Harmful", "default/Deployment/ml Unschedulable"}, {"Safe"}}, got); diff != "" {
		t.Errorf("(-want +got):\n%s%+v", diff, report.Candidates)
	}
}

func TestAnUpdateWhoseSurgePodHasNoNodeDoesNotFit(t *testing.T) {
	t.Parallel()
	hashed := func(object string) string {
		return strings.ReplaceAll(strings.ReplaceAll(object, "labels: {app: web-1}", "labels: {app: web, pod-template-hash: '1'}"), "{app: web-1}", "{app: web}")
	}
	objects := []string{node("a", ""), node("b", "")}
	for _, object := range owned("ReplicaSet", "web-1", "", "1", fmt.Sprintf(apart, "web"), "a", "b")[1:] {
		objects = append(objects, hashed(object))
	}
	for strategy, want := range map[string]string{"{}": "DoesNotFit", "{rollingUpdate: {maxUnavailable: 1}}": "Safe"} {
		update := strings.Replace(deployment("web", 2, "1", fmt.Sprintf(apart, "web")), "selector:", "strategy: "+strategy+", selector:", 1)
		if report, _ := preview(t, write(t, "cluster.yaml", objects...), edit(t, "{}"), "--add", write(t, "add.yaml", update)); report.Candidates[0].Verdict != want {
			t.Errorf("with %q, want %s: %+v", strategy, want, report.Candidates[0])
		}
	}
}

func TestScaleSaysHowManyReplicasFitWithTheirSidecars(t *testing.T) {
	t.Parallel()
	web := owned("ReplicaSet", "web", "", "1", "", "a")
	web[1] = strings.Replace(web[1], "containers: [", "containers: [{name: proxy, resources: {requests: {cpu: 1}}}, ", 1)
	cluster := write(t, "cluster.yaml", append(web, node("a", ""), node("b", ""))...)
	got := run(t, "preview", edit(t, "{}"), "--snapshot", cluster, "--scheduler-binary", scheduler(t), "--scale", "replicaset/web=+5")
	if got.ExitCode != 1 || !strings.Contains(got.Stdout, "default/ReplicaSet/web: 3 of 5 would fit") {
		t.Errorf("got %+v", got)
	}
	for _, bad := range []string{"web=+1", "replicaset/web=3", "replicaset/web=+0"} {
		if got := run(t, "preview", edit(t, "{}"), "--snapshot", cluster, "--scheduler-binary", scheduler(t), "--scale", bad); got.ExitCode != 2 || !strings.Contains(got.Stderr, "deployment/web") {
			t.Errorf("--scale %s: %+v", bad, got)
		}
	}
}

func TestRulesAndGroupsAreJudgedAsPartOfAnEdit(t *testing.T) {
	const (
		packer = "{apiVersion: kubescheduler.operator.openshift.io/v1alpha1, kind: KubeSchedulerOperatorConfig, metadata: {name: packer}, spec: %s}"
		rule   = "{apiVersion: assignments.kube-valet.io/v1alpha1, kind: ClusterPodAssignmentRule, metadata: {name: r}, spec: {scheduling: {mergeStrategy: Merge, %s}}}"
		group  = "{apiVersion: assignments.kube-valet.io/v1alpha1, kind: NodeAssignmentGroup, metadata: {name: g}, " +
			"spec: {targetLabels: {pool: %s}, defaultAssignment: {name: all, mode: LabelAndTaint}}}"
	)
	harmful, sends := []string{"Harmful", "default/ReplicaSet/web Unschedulable"}, fmt.Sprintf(rule, "schedulerName: packer")
	for name, test := range map[string]struct {
		file  []string
		optIn string
		want  []string
	}{
		"a rule sends pods to a scheduler that refuses them": {[]string{fmt.Sprintf(packer, keepTo("typo")), sends}, "default", harmful},
		"a rule sends pods to a scheduler that packs":        {[]string{fmt.Sprintf(packer, "{preset: HighNodeUtilization}"), sends}, "*", []string{"Safe"}},
		"no pod's namespace opts in":                         {[]string{fmt.Sprintf(packer, keepTo("typo")), sends}, "other", []string{"Inconclusive"}},
		"a rule alone selects no node":                       {[]string{fmt.Sprintf(rule, "nodeSelector: {pool: typo}")}, "default", harmful},
		"a group taints the workload's only node":            {[]string{fmt.Sprintf(group, "a")}, "", harmful},
		"a group taints another":                             {[]string{fmt.Sprintf(group, "b")}, "", []string{"Safe"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := write(t, "cluster.yaml", append(owned("ReplicaSet", "web", "", "1", "nodeSelector: {pool: a}", "a"), node("a", "pool: a"), node("b", "pool: b"))...)
			report, _ := preview(t, cluster, write(t, "edit.yaml", test.file...), "--opt-in="+test.optIn)
			if diff := cmp.Diff(test.want, report.Candidates[0].Summary()); diff != "" {
				t.Errorf("(-want +got):\n%s%+v", diff, report.Candidates[0])
			}
		})
	}
}
