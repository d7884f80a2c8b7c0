package assignments

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/nodes"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

var effects = map[nodes.Impact]string{
	{Evicted: true}:                 "evicted",
	{Stranded: true}:                "no node for a replacement",
	{Evicted: true, Stranded: true}: "evicted, and no node for a replacement",
}

// each decodes the objects of a core resource one at a time.
func each[T any](ctx context.Context, source snapshot.Source, resource string, use func(*T)) error {
	list, err := source.List(ctx, corev1.SchemeGroupVersion.WithResource(resource))
	if err != nil {
		return fmt.Errorf("listing the %s: %w", resource, err)
	}
	for _, object := range list.Objects {
		decoded, err := snapshot.Decode(list.Kind, object)
		if err != nil {
			return fmt.Errorf("reading %s: %w", object.Name, err)
		}
		use(any(decoded).(*T))
	}
	return ctx.Err()
}

// harmedPods has a row for each workload and effect, or is nil.
func harmedPods(ctx context.Context, source snapshot.Source, before, after []*corev1.Node) (printer.Table, error) {
	type row struct{ namespace, workload, effect string }
	index, counts := map[string]int{}, map[row]int{}
	for i, node := range before {
		index[node.Name] = i
	}
	err := each(ctx, source, "pods", func(pod *corev1.Pod) {
		home, placed := index[pod.Spec.NodeName]
		owner := cmp.Or(metav1.GetControllerOf(pod), &metav1.OwnerReference{Kind: "Pod", Name: pod.Name})
		// A kubelet keeps its static pods whatever the taints.
		if !placed || podinfo.Finished(pod) || owner.Kind == "Node" {
			return
		}
		if effect := effects[nodes.ImpactOn(&pod.Spec, home, before, after)]; effect != "" {
			counts[row{pod.Namespace, owner.Kind + "/" + owner.Name, effect}]++
		}
	})
	if err != nil || len(counts) == 0 {
		return nil, err
	}
	table := printer.Table{{"NAMESPACE", "WORKLOAD", "PODS", "EFFECT"}}
	for _, r := range slices.SortedFunc(maps.Keys(counts), func(a, b row) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) }) {
		table = append(table, []string{r.namespace, r.workload, strconv.Itoa(counts[r]), r.effect})
	}
	return table, nil
}
