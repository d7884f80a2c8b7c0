package drill

import (
	"path"
	"regexp"
	"slices"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
)

var autoscalerName = regexp.MustCompile(`(^|-)(cluster-autoscaler|karpenter)($|-)`)

// findAutoscaler returns the workload of the node autoscaler, or its name if only the nodes show it. Others than
// cluster-autoscaler call themselves plain "autoscaler" too, but do not run at a system priority.
func findAutoscaler(c *cluster.Cluster) string {
	for _, w := range c.Workloads {
		name := path.Base(w.Name)
		if w.Kind == cluster.Deployment && w.Healthy() > 0 && name != "cluster-autoscaler-operator" &&
			(autoscalerName.MatchString(name) || name == "autoscaler" && w.Pods[0].Priority >= cluster.SystemPriority) {
			return w.Name
		}
	}
	if slices.ContainsFunc(c.Nodes, func(n *cluster.Node) bool { return n.Labels["karpenter.sh/nodepool"] != "" }) {
		return "Karpenter"
	}
	return ""
}
