package simulation

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// world is our own account of the virtual cluster: which pod is where, and what that takes of each node.
type world struct {
	cluster *apiserver.Cluster
	// nodes and workloads are in name order.
	nodes       []*node
	nodesByName map[string]*node
	workloads   []*workload
	// advertised are the resources that some node has.
	advertised map[corev1.ResourceName]bool
	claims     claims
	// nodeGaps and podGaps are the signs that a snapshot may lack nodes, or lacks only pods.
	nodeGaps, podGaps []string
	// unsettled is how many placed pods have come or gone since the schedulers were last given time to notice.
	unsettled int
}

type node struct {
	*corev1.Node
	pool        string
	allocatable map[corev1.ResourceName]int64
	requested   map[corev1.ResourceName]int64
	ports       []hostPort
	// tenants counts the pods that are neither a DaemonSet's nor static.
	tenants int
}

// workload is the pods of one top owner, or one pod without a controller.
type workload struct {
	name string
	kind workloadKind
	pods []*pod
	// spare stands for one more pod. It is nil where there would be none, as for a DaemonSet.
	spare *pod
	// constraints is the same for workloads that a scheduler's filters would hardly tell apart.
	constraints string
}

type workloadKind int

const (
	replicated workloadKind = iota
	daemon
	bare
	static
	// pinned pods get their nodes from their controller's template, or from the operator.
	pinned
)

// pod is held without its spec, which copyOf decodes when it is needed.
type pod struct {
	original snapshot.Object
	workload *workload
	profile  string
	priority int32
	created  int64
	requests []amount
	ports    []hostPort
	// obstacle says why the pod cannot be rehearsed.
	obstacle string
	// owner is set for a pod that has no node today.
	owner string
	// gated pods are not offered to any scheduler yet.
	gated bool

	// home is the pod's node in the snapshot. A pod that is displaced has lost that node, or is new.
	home      *node
	displaced bool

	// at is its node now, where the virtual cluster shows it as shown. Otherwise refusal may say why it has none.
	at      *node
	shown   snapshot.Object
	refusal string
}

type amount struct {
	name  corev1.ResourceName
	value int64
}

type hostPort struct {
	ip       string
	protocol corev1.Protocol
	port     int32
}

// settle enters a pod that the virtual cluster has already.
func (w *world) settle(p *pod, at *node, shown snapshot.Object) {
	p.at, p.shown, p.refusal = at, shown, ""
	at.account(p, 1)
	at.ports = append(at.ports, p.ports...)
}

func (w *world) put(p *pod, at *node, shown snapshot.Object) {
	w.cluster.Put(shown)
	w.settle(p, at, shown)
	w.unsettled++
}

func (w *world) takeOut(p *pod) {
	if p.at == nil {
		return
	}
	w.cluster.Remove(p.shown)
	p.at.account(p, -1)
	for _, port := range p.ports {
		i := slices.Index(p.at.ports, port)
		p.at.ports = slices.Delete(p.at.ports, i, i+1)
	}
	p.at, p.shown = nil, snapshot.Object{}
	w.unsettled++
}

func (n *node) account(p *pod, sign int) {
	for _, request := range p.requests {
		n.requested[request.name] += int64(sign) * request.value
	}
	if kind := p.workload.kind; kind != daemon && kind != static {
		n.tenants += sign
	}
}

// moves says whether a scenario is about a pod, given that a scheduler serves its profile.
func moves(scenario report.Scenario, p *pod) bool {
	switch kind := p.workload.kind; {
	case kind == static || kind == pinned || p.gated:
		return false
	case scenario == report.Pending:
		return p.home == nil
	case p.displaced:
		return true
	case scenario == report.Repack:
		return kind != daemon || p.home == nil
	default:
		return kind != bare
	}
}

// reset puts the pods where a scenario starts for a scheduler with the given profiles.
func (w *world) reset(scenario report.Scenario, profiles []string) {
	for _, load := range w.workloads {
		for _, p := range load.pods {
			start := p.home
			if scenario == report.Repack && moves(scenario, p) && p.obstacle == "" && slices.Contains(profiles, p.profile) {
				start = nil
			}
			if p.refusal = ""; p.at == start && (start == nil || p.shown.Name == p.original.Name) {
				continue
			}
			if w.takeOut(p); start != nil {
				w.put(p, start, p.original)
			}
		}
	}
}
