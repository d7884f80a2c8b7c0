package fleet

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	batch           = "batch"
	standard        = "standard"
	critical        = "critical"
	clusterCritical = "system-cluster-critical"
	nodeCritical    = "system-node-critical"
)

var (
	priorities = map[string]int32{batch: 100, standard: 1000, critical: 100_000, clusterCritical: 2_000_000_000, nodeCritical: 2_000_001_000}
	proxy      = amounts{cpu: 100, memory: 128}
)

// spread is how a workload keeps its pods apart.
type spread int

const (
	anywhere spread = iota
	softZone
	hardZone
	softHost
	hardHost
	oneInEachZone
)

// app is a pod template, and where its pods are.
type app struct {
	namespace, name   string
	cpu, memory, gpus int64
	// pool is the role of the only nodes that it takes, and spot lets it take those too.
	pool     string
	spot     bool
	spread   spread
	priority string
	// sidecar has a webhook add a proxy, and claim gives each pod a GPU by a ResourceClaim.
	sidecar, claim bool
	annotations    map[string]string

	onNode map[*node]int
	inZone map[string]int
}

func (a *app) labels() map[string]string { return map[string]string{"app": a.name} }

func (a *app) labelsWith(key, value string) map[string]string {
	return map[string]string{"app": a.name, key: value}
}

func (a *app) selector() *metav1.LabelSelector { return &metav1.LabelSelector{MatchLabels: a.labels()} }

func (a *app) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: a.namespace, Name: a.name, Labels: a.labels()}
}

func (a *app) tolerates(p pool) bool {
	return p.taint != "" && (p.name == a.pool || a.spot && p.name == "spot")
}

func (a *app) template(labels map[string]string) corev1.PodTemplateSpec {
	container := corev1.Container{Name: "app", Image: "example.invalid/" + a.name + ":1"}
	size := amounts{cpu: a.cpu, memory: a.memory, gpus: a.gpus}
	container.Resources = corev1.ResourceRequirements{Requests: size.list(), Limits: size.list()}
	delete(container.Resources.Limits, corev1.ResourceCPU)
	spec := corev1.PodSpec{PriorityClassName: cmp.Or(a.priority, standard)}
	for _, p := range pools {
		if a.tolerates(p) {
			spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: p.taint, Operator: corev1.TolerationOpExists})
		}
	}
	if a.priority == nodeCritical {
		spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	}
	if a.pool != "" {
		spec.NodeSelector = map[string]string{"pool": a.pool}
	}
	if a.claim {
		spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimTemplateName: new("one-gpu")}}
		container.Resources.Claims = []corev1.ResourceClaim{{Name: "gpu"}}
	}
	spec.Containers = []corev1.Container{container}

	zonal := func(when corev1.UnsatisfiableConstraintAction) []corev1.TopologySpreadConstraint {
		return []corev1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: when, LabelSelector: a.selector()}}
	}
	switch term := (corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: a.selector()}); a.spread {
	case softZone:
		spec.TopologySpreadConstraints = zonal(corev1.ScheduleAnyway)
	case hardZone:
		spec.TopologySpreadConstraints = zonal(corev1.DoNotSchedule)
	case softHost:
		spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 100, PodAffinityTerm: term}},
		}}
	case oneInEachZone:
		term.TopologyKey = corev1.LabelTopologyZone
		fallthrough
	case hardHost:
		spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}}}
	}
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: a.annotations}, Spec: spec}
}

// pod has what admission adds to a template. It is Pending if on is nil.
func (a *app) pod(name string, template corev1.PodTemplateSpec, owners []metav1.OwnerReference, on *node) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name, pod.OwnerReferences = a.namespace, name, owners
	pod.Spec.Priority, pod.Spec.SchedulerName = new(priorities[pod.Spec.PriorityClassName]), corev1.DefaultSchedulerName
	if a.sidecar {
		pod.Spec.InitContainers = []corev1.Container{{
			Name: "proxy", Image: "example.invalid/proxy:1", RestartPolicy: new(corev1.ContainerRestartPolicyAlways), Resources: corev1.ResourceRequirements{Requests: proxy.list()},
		}}
	}
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable},
	}}
	if on != nil {
		pod.Spec.NodeName, pod.Status = on.name, corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionTrue}, {Type: corev1.PodReady, Status: corev1.ConditionTrue},
		}}
	}
	return pod
}

func (a *app) needs() amounts {
	if a.sidecar {
		return amounts{a.cpu + proxy.cpu, a.memory + proxy.memory, a.gpus, 1}
	}
	return amounts{a.cpu, a.memory, a.gpus, 1}
}

func (a *app) suits(n *node) bool {
	left := n.free.minus(a.needs())
	switch {
	case min(left.cpu, left.memory, left.gpus, left.pods) < 0, a.pool != "" && a.pool != n.role, n.pool.taint != "" && !a.tolerates(n.pool), a.claim && len(n.devices) == 0:
		return false
	case a.spread == hardHost:
		return a.onNode[n] == 0
	case a.spread == oneInEachZone:
		return a.inZone[n.zone] == 0
	case a.spread == hardZone:
		return !slices.ContainsFunc(zones, func(other string) bool { return a.inZone[other] < a.inZone[n.zone] })
	default:
		return true
	}
}

// place chooses roughly as the default scheduler would, and obeys every hard constraint. zone may be empty.
func (g *generator) place(a *app, zone string) *node {
	var best *node
	highest := math.Inf(-1)
	for _, n := range g.nodes {
		if zone != "" && zone != n.zone || !a.suits(n) {
			continue
		}
		room := float64(n.free.cpu)/float64(n.pool.size.cpu) + float64(n.free.memory)/float64(n.pool.size.memory)
		if score := 50*room - float64(40*a.onNode[n]+20*a.inZone[n.zone]) + 8*g.Float64(); score > highest {
			best, highest = n, score
		}
	}
	if best == nil {
		g.overfull = true
		return nil
	}
	if a.onNode == nil {
		a.onNode, a.inZone = map[*node]int{}, map[string]int{}
	}
	best.free = best.free.minus(a.needs())
	a.onNode[best]++
	a.inZone[best.zone]++
	return best
}
