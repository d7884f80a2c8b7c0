package cluster

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// spotLabels mark a node that its provider may take back. The last two are the ones that people choose.
var spotLabels = map[string]string{
	"karpenter.sh/capacity-type": "spot", "eks.amazonaws.com/capacityType": "spot", "kubernetes.azure.com/scalesetpriority": "spot",
	"cloud.google.com/gke-spot": "true", "cloud.google.com/gke-preemptible": "true", "machine.openshift.io/interruptible-instance": "",
	"node.kubernetes.io/lifecycle": "spot", "lifecycle": "spot",
}

var spotPool = regexp.MustCompile(`(?i)(^|[^a-z])spot([^a-z]|$)`)

// Spot goes by a node's labels or, if it has none that tell, by the name of its pool.
func (n *Node) Spot() bool {
	labelled := false
	for key, spot := range spotLabels {
		value, has := n.Labels[key]
		if has && strings.EqualFold(value, spot) {
			return true
		}
		labelled = labelled || has
	}
	return !labelled && spotPool.MatchString(n.Pool)
}

// Managed says whether a provider or an autoscaler names the node's pool.
func (n *Node) Managed() bool {
	return slices.ContainsFunc(PoolLabels[:len(PoolLabels)-1], func(key string) bool { return n.Labels[key] != "" })
}

func addTaint(node *corev1.Node, taint corev1.Taint) {
	if !slices.ContainsFunc(node.Spec.Taints, func(has corev1.Taint) bool { return has.MatchTaint(&taint) }) {
		node.Spec.Taints = append(node.Spec.Taints, taint)
	}
}

// Cordon does what kubectl cordon does, and then the node controller.
func (c *Cluster) Cordon(n *Node) error {
	return c.ChangeNode(n, func(node *corev1.Node) {
		node.Spec.Unschedulable = true
		addTaint(node, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	})
}

var unreachable = corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute}

// Disconnect does what the node controller does when nodes stop answering, and returns their pods. For each it says, as a
// clause, why no replacement is made. The others are left terminating, since no kubelet confirms their deletion.
func (c *Cluster) Disconnect(nodes []*Node) (pods []*Pod, stuck map[*Pod]string, err error) {
	halted := c.haltedAfter(nodes)
	stuck = map[*Pod]string{}
	for _, n := range nodes {
		set(c, &n.Unreachable, true)
		err = cmp.Or(err, c.ChangeNode(n, func(node *corev1.Node) {
			if addTaint(node, corev1.Taint{Key: unreachable.Key, Effect: corev1.TaintEffectNoSchedule}); !halted(n) {
				addTaint(node, unreachable)
			}
		}))
		for _, p := range n.Pods {
			if p.Terminating || p.ComesWithNode() {
				continue
			}
			switch pods = append(pods, p); {
			case halted(n):
				stuck[p] = "the node controller evicts nothing while so many nodes are lost"
			case toleratesForEver(c.Spec(p), &unreachable):
				stuck[p] = "it tolerates an unreachable node for ever"
			default:
				err = cmp.Or(err, c.terminate(p))
				stuck[p] = p.irreplaceable()
			}
		}
	}
	return pods, stuck, err
}

func (p *Pod) irreplaceable() string {
	switch w := p.Workload; {
	case w.Kind == Bare:
		return "it has no controller"
	case w.Kind == StatefulSet:
		return "a StatefulSet's pod on a lost node is not replaced until somebody deletes it by force"
	case w.awaitsFailure:
		return "its Job waits for the pod to fail, which a lost node never reports"
	case p.Stays == StaysByCreator:
		return "its creator ties it to its node"
	default:
		return ""
	}
}

// toleratesForEver goes by the first toleration that matches, as the taint eviction controller does.
func toleratesForEver(pod *corev1.Pod, taint *corev1.Taint) bool {
	i := slices.IndexFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Logger{}, taint, true) })
	return i >= 0 && pod.Spec.Tolerations[i].TolerationSeconds == nil
}

// haltedAfter returns a test of whether the node controller, with its default flags, would evict nothing from a node. It
// takes the loss of all nodes for a fault of the network, and that of most nodes in a small zone too.
func (c *Cluster) haltedAfter(lost []*Node) func(*Node) bool {
	const (
		unhealthyShare = 0.55
		largeZone      = 50
	)
	size, down, allDown := map[string]int{}, map[string]int{}, len(lost)
	for _, n := range c.Nodes {
		if size[n.Zone()]++; n.Unreachable && !slices.Contains(lost, n) {
			down[n.Zone()]++
			allDown++
		}
	}
	for _, n := range lost {
		down[n.Zone()]++
	}
	return func(n *Node) bool {
		size, down := size[n.Zone()], down[n.Zone()]
		return allDown == len(c.Nodes) || down < size && down > 2 && float64(down) >= unhealthyShare*float64(size) && size <= largeZone
	}
}

func (c *Cluster) terminate(p *Pod) error {
	leave(c, &p.Workload.Pods, p)
	set(c, &p.Terminating, true)
	stored := &corev1.Pod{}
	c.store.Get(snapshot.Pods, p.Key(), stored)
	stored.DeletionTimestamp = new(metav1.Now())
	// A scheduler weighs each such term for every pod that it places, and these can only rank the lost node itself.
	if affinity := stored.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		preferred := &affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution
		*preferred = slices.DeleteFunc(*preferred, func(term corev1.WeightedPodAffinityTerm) bool {
			return term.PodAffinityTerm.TopologyKey == corev1.LabelHostname
		})
		if affinity.PodAffinity == nil && affinity.PodAntiAffinity.Size() == 0 {
			stored.Spec.Affinity = nil
		}
	}
	return c.store.Put(snapshot.Pods, stored)
}

// isCondition says whether a taint tells of a node's present state, which a new node would not share.
func isCondition(taint corev1.Taint) bool {
	return slices.ContainsFunc([]string{"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "karpenter.sh/"},
		func(prefix string) bool { return strings.HasPrefix(taint.Key, prefix) }) || strings.HasSuffix(taint.Key, "ClusterAutoscaler")
}

// Twin returns a healthy node like one of the cluster's, under another name. It is not added.
func (c *Cluster) Twin(like *Node, name string) *corev1.Node {
	stored := &corev1.Node{}
	c.store.Get(snapshot.Nodes, types.NamespacedName{Name: like.Name}, stored)
	stored.Spec, stored.Status.Images = corev1.NodeSpec{Taints: slices.DeleteFunc(stored.Spec.Taints, isCondition)}, nil
	stored.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	return c.Rename(stored, name)
}

// Rename returns a copy of a node under another name, which its labels follow.
func (c *Cluster) Rename(node *corev1.Node, name string) *corev1.Node {
	_, uid := c.store.Identify()
	renamed := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, UID: uid, Labels: maps.Clone(node.Labels)}, Spec: node.Spec, Status: node.Status}
	for key, value := range renamed.Labels {
		if key == corev1.LabelHostname || value == node.Name && key != corev1.LabelTopologyZone && !slices.Contains(PoolLabels, key) {
			renamed.Labels[key] = name
		}
	}
	return renamed
}

// Equip gives a twin the volume drivers and the devices of its model.
func (c *Cluster) Equip(twin, model string) error {
	if drivers := (&storagev1.CSINode{}); c.store.Get(snapshot.NodeDrivers, types.NamespacedName{Name: model}, drivers) {
		drivers.ObjectMeta = metav1.ObjectMeta{Name: twin, Annotations: drivers.Annotations}
		if err := c.store.Put(snapshot.NodeDrivers, drivers); err != nil {
			return err
		}
	}
	if !c.devices.hasClasses {
		return nil
	}
	list, err := c.store.List(snapshot.DeviceSlices)
	for _, object := range list.Objects {
		if slice := (&resourcev1.ResourceSlice{}); slice.Unmarshal(object.Data) == nil && ptr.Deref(slice.Spec.NodeName, "") == model {
			slice.ObjectMeta, slice.Spec.NodeName = metav1.ObjectMeta{Name: twin + "-" + slice.Name, UID: types.UID(twin) + slice.UID}, &twin
			slice.Spec.Pool.Name = twin + "-" + slice.Spec.Pool.Name
			err = cmp.Or(err, c.store.Put(snapshot.DeviceSlices, slice))
		}
	}
	return err
}

func isUnreachable(node *corev1.Node) bool {
	return len(node.Status.Conditions) > 0 && podinfo.Readiness(node).Status != corev1.ConditionTrue
}
