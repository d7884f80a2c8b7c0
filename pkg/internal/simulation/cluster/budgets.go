package cluster

import (
	"cmp"
	"fmt"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// Budget is a PodDisruptionBudget, as the disruption controller works it out.
type Budget struct {
	Name string
	// Setting is as in "minAvailable: 2", and IsMinimum true for minAvailable.
	Setting   string
	IsMinimum bool
	// Expected is how many pods there should be, and Required how many of them must be healthy.
	Expected, Required int
	// Fault says, as a clause, why the controller cannot work the budget out. It then allows no eviction.
	Fault string

	selector    labels.Selector
	alwaysAllow bool
	workloads   []*Workload
}

// Budgets stands in for the disruption controller and the eviction API.
type Budgets struct {
	cluster     *Cluster
	inNamespace map[string][]*Budget
	of          map[*Pod][]*Budget
}

// Budgets works the cluster's out for the workloads as they are now.
func (c *Cluster) Budgets() (*Budgets, error) {
	list, err := c.store.List(snapshot.Budgets)
	if err != nil {
		return nil, fmt.Errorf("reading the PodDisruptionBudgets: %w", err)
	}
	all, stored := &Budgets{cluster: c, inNamespace: map[string][]*Budget{}, of: map[*Pod][]*Budget{}}, map[*Budget]*policyv1.PodDisruptionBudget{}
	for _, object := range list.Objects {
		budget := &policyv1.PodDisruptionBudget{}
		if err := budget.Unmarshal(object.Data); err != nil {
			return nil, fmt.Errorf("decoding PodDisruptionBudget %s: %w", object.Name, err)
		}
		// The eviction API passes over a budget whose selector is invalid.
		if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); err == nil {
			b := &Budget{Name: budget.Name, selector: selector, alwaysAllow: ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow}
			all.inNamespace[budget.Namespace], stored[b] = append(all.inNamespace[budget.Namespace], b), budget
		}
	}
	pods := map[*Budget]int{}
	for _, w := range c.Workloads {
		for _, p := range w.Pods {
			for _, b := range all.Of(p) {
				if pods[b]++; !slices.Contains(b.workloads, w) {
					b.workloads = append(b.workloads, w)
				}
			}
		}
	}
	for b, budget := range stored {
		b.workOut(budget, pods[b])
	}
	return all, nil
}

func (b *Budget) workOut(budget *policyv1.PodDisruptionBudget, pods int) {
	least, most := budget.Spec.MinAvailable, budget.Spec.MaxUnavailable
	for _, w := range b.workloads {
		switch {
		case least != nil && least.Type == intstr.Int:
			b.Expected = pods
		case w.Kind == Job || w.Kind == DaemonSet || w.Kind == Static:
			b.Fault = "it has to count the replicas of " + w.Name + ", which has none"
		case w.Kind != Bare:
			b.Expected += w.Replicas()
		}
	}
	// The API server has validated the values.
	switch {
	case most != nil:
		unavailable, _ := intstr.GetScaledValueFromIntOrPercent(most, b.Expected, true)
		b.Setting, b.Required = "maxUnavailable: "+most.String(), max(0, b.Expected-unavailable)
	case least != nil:
		b.Required, _ = intstr.GetScaledValueFromIntOrPercent(least, b.Expected, true)
		b.Setting, b.IsMinimum = "minAvailable: "+least.String(), true
	default:
		b.Fault = "it has neither minAvailable nor maxUnavailable"
	}
	// Only the status shows that a custom controller has no scale subresource.
	if condition := meta.FindStatusCondition(budget.Status.Conditions, policyv1.DisruptionAllowedCondition); condition != nil && condition.Reason == policyv1.SyncFailedReason {
		b.Fault = cmp.Or(b.Fault, "the disruption controller fails to count its pods")
	}
	if b.Expected == 0 {
		b.Fault = cmp.Or(b.Fault, "no controller of its pods wants any replica")
	}
}

// None says whether the cluster has no budget at all.
func (all *Budgets) None() bool { return len(all.inNamespace) == 0 }

// Of returns the budgets that select a pod.
func (all *Budgets) Of(p *Pod) []*Budget {
	found, known := all.of[p]
	if candidates := all.inNamespace[p.Workload.Namespace]; !known && len(candidates) > 0 {
		own := labels.Set(all.cluster.Spec(p).Labels)
		for _, b := range candidates {
			if b.selector.Matches(own) {
				found = append(found, b)
			}
		}
		all.of[p] = found
	}
	return found
}

// Healthy counts a budget's pods that are ready.
func (all *Budgets) Healthy(b *Budget) (healthy int) {
	for _, w := range b.workloads {
		for _, p := range w.Pods {
			if p.Healthy() && slices.Contains(all.Of(p), b) {
				healthy++
			}
		}
	}
	return healthy
}

// Refuses says, as a clause, why the eviction API would refuse a pod now. It is empty if the pod may go.
func (all *Budgets) Refuses(p *Pod) string {
	budgets := all.Of(p)
	if len(budgets) == 0 || p.unstarted {
		return ""
	}
	b := budgets[0]
	switch healthy := all.Healthy(b); {
	case len(budgets) > 1:
		return fmt.Sprintf("both budgets %s and %s select its pods, and a pod with several budgets is never evicted", b.Name, budgets[1].Name)
	case p.Unready && b.alwaysAllow:
		return ""
	case b.Fault != "":
		return fmt.Sprintf("budget %s allows no eviction, because %s", b.Name, b.Fault)
	case healthy > b.Required, p.Unready && healthy == b.Required && healthy > 0:
		return ""
	default:
		return fmt.Sprintf("budget %s (%s) allows no eviction with %s of %s ready", b.Name, b.Setting, wording.Number(healthy), wording.Count(b.Expected, "pod"))
	}
}

// Allow changes a budget until the store is reverted, so that it requires so many healthy pods and lets unready ones go.
func (all *Budgets) Allow(b *Budget, required int) {
	set(all.cluster, &b.Required, required)
	set(all.cluster, &b.Fault, "")
	set(all.cluster, &b.alwaysAllow, true)
}
