package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// MaxAddedPods is what Kubernetes supports in a whole cluster.
const MaxAddedPods = 150_000

// WhatIf is changes to the cluster that come before any question.
type WhatIf struct {
	// Add has typed and defaulted objects.
	Add []runtime.Object
	// WithoutNodes, unless nil, selects nodes that are gone for good.
	WithoutNodes labels.Selector
	Scale        []Scale
}

// Scale asks for more replicas.
type Scale struct {
	// Workload is [NAMESPACE/]KIND/NAME, with the kind in any case.
	Workload string `json:"workload"`
	More     int    `json:"more"`
}

// addPassive takes an object that makes no pods and is no node.
func (c *Cluster) addPassive(r *reader, object runtime.Object) error {
	resource, known := snapshot.ResourceOf(object)
	if !known || resource == snapshot.Nodes || resource == snapshot.Pods || controllerOf(object) != nil {
		return nil
	}
	encoded, err := snapshot.Encode(object)
	// Applying a claim that exists leaves it its volume.
	if claim, _ := c.Claim(types.NamespacedName{Namespace: encoded.Namespace, Name: encoded.Name}); err != nil || resource == snapshot.Claims && claim != nil {
		return err
	}
	if r.added[resource] = append(r.added[resource], encoded); !optional.Has(resource) {
		c.store.PutEncoded(resource, encoded)
	}
	return nil
}

// Change makes a what-if's changes, and leaves the pods that they call for due. No scheduler may have listed the store.
func (c *Cluster) Change(whatIf WhatIf) (*report.WhatIf, error) {
	if len(whatIf.Add)+len(whatIf.Scale) == 0 && whatIf.WithoutNodes == nil {
		return nil, nil
	}
	counts := &report.WhatIf{}
	if selector := whatIf.WithoutNodes; selector != nil {
		goners := slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return !selector.Matches(labels.Set(n.Labels)) })
		if counts.RemovedNodes = len(goners); len(goners) == 0 {
			return nil, fmt.Errorf("no node has labels that match %s", selector)
		}
		c.RemoveNodes(goners, c.Lose)
	}
	// Nodes go first, so that an added DaemonSet reaches them.
	for _, object := range whatIf.Add {
		if spec, isNode := object.(*corev1.Node); isNode {
			if _, err := c.AddNode(spec); err != nil {
				return nil, fmt.Errorf("adding node %s: %w", spec.Name, err)
			}
			counts.AddedNodes++
		}
	}
	for _, object := range whatIf.Add {
		if err := c.apply(object, counts); err != nil {
			return nil, fmt.Errorf("adding %s: %w", object.(metav1.Object).GetName(), err)
		}
	}
	for _, scale := range whatIf.Scale {
		w, err := c.scalable(scale.Workload)
		if err != nil {
			return nil, err
		}
		w.more, w.Added, counts.AddedPods = w.more+scale.More, true, counts.AddedPods+scale.More
		counts.Scaled = append(counts.Scaled, report.Scaled{Workload: w.Name, Asked: scale.More})
	}
	if counts.AddedPods > MaxAddedPods {
		return nil, fmt.Errorf("at most %d pods can be added", MaxAddedPods)
	}
	return counts, nil
}

// RemoveNodes deletes nodes, and has remove deal with each of their pods.
func (c *Cluster) RemoveNodes(nodes []*Node, remove func(*Pod)) {
	for _, n := range nodes {
		for _, p := range slices.Clone(n.Pods) {
			remove(p)
		}
		delete(c.nodesByName, n.Name)
		c.store.OnRevert(func() { c.nodesByName[n.Name] = n })
		c.store.Delete(snapshot.Nodes, types.NamespacedName{Name: n.Name})
	}
	set(c, &c.Nodes, slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return c.nodesByName[n.Name] == nil }))
}

// AddNode leaves the pods of the cluster's DaemonSets for the node due.
func (c *Cluster) AddNode(spec *corev1.Node) (*Node, error) {
	switch {
	case c.nodesByName[spec.Name] != nil:
		return nil, errors.New("the cluster has a node of that name")
	case len(spec.Status.Allocatable) == 0:
		return nil, errors.New("it has no status.allocatable, so no pod would fit")
	}
	n := c.enterNode(spec.DeepCopy())
	for _, w := range c.Workloads {
		if w.Kind == DaemonSet && !w.Skipped && (w.template != nil || w.sibling.Stays == "") {
			enter(c, &w.targets, n)
		}
	}
	return n, c.store.Put(snapshot.Nodes, spec)
}

// apply does what applying a manifest would: it creates a workload, or updates the one of that name.
func (c *Cluster) apply(object runtime.Object, counts *report.WhatIf) error {
	o := controllerOf(object)
	switch object := object.(type) {
	case *corev1.Pod:
		o = &controller{Object: object, kindName: "Pod", kind: Bare, template: &corev1.PodTemplateSpec{ObjectMeta: object.ObjectMeta, Spec: object.Spec}, replicas: 1}
	case *corev1.PersistentVolumeClaim:
		return c.bindAdded(object)
	}
	if o == nil {
		return nil
	}
	i, found := slices.BinarySearchFunc(c.Workloads, o.name(), func(other *Workload, name string) int { return cmp.Compare(other.Name, name) })
	if !found {
		c.Workloads = slices.Insert(c.Workloads, i, &Workload{Name: o.name(), Namespace: o.GetNamespace(), Kind: o.kind})
	}
	w := c.Workloads[i]
	o.describe(w)
	w.Strategy, w.Skipped, w.Added = o.strategy, false, true
	kept := w.Movable()
	if w.DeletionOrder(kept); o.kind != DaemonSet {
		// Kinds without a rollout get all their pods anew.
		excess := len(kept)
		if o.kind == Deployment || o.kind == StatefulSet {
			excess = max(0, len(kept)-o.replicas)
		}
		for _, p := range kept[:excess] {
			c.Delete(p)
		}
		kept, w.lost = kept[excess:], nil
		w.more, counts.AddedPods = o.replicas-len(kept), counts.AddedPods+o.replicas
	} else {
		w.targets = slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return slices.ContainsFunc(n.Pods, func(p *Pod) bool { return p.Workload == w }) })
		for _, n := range c.Nodes {
			if wantsNode(c.Prototype(w, nil), n) {
				counts.AddedPods++
			}
		}
	}
	if w.Updated = len(kept) > 0; o.kind == Deployment {
		return cmp.Or(c.serveRevision(w, 0, o.selector), c.serveRevision(w, 1, o.selector))
	}
	return c.serveSelector(w.Namespace, o.reference(), o.selector)
}

// bindAdded does for a claim of a manifest what admission and the controllers would.
func (c *Cluster) bindAdded(added *corev1.PersistentVolumeClaim) error {
	if claim, _ := c.Claim(types.NamespacedName{Namespace: added.Namespace, Name: added.Name}); claim != nil && claim.Spec.VolumeName == "" {
		return c.admitClaim(claim)
	}
	return nil
}

func (c *Cluster) scalable(name string) (*Workload, error) {
	var found []*Workload
	for _, w := range c.Workloads {
		if strings.EqualFold(w.Name, name) || strings.EqualFold(w.Name, w.Namespace+"/"+name) {
			found = append(found, w)
		}
	}
	switch {
	case len(found) == 0:
		return nil, fmt.Errorf("there is no workload %s to scale; name one as in deployment/web or shop/deployment/web", name)
	case len(found) > 1:
		return nil, fmt.Errorf("%s could be %s or %s; name its namespace too", name, found[0].Name, found[1].Name)
	case !found[0].Scales():
		return nil, fmt.Errorf("%s cannot be given more replicas that a scheduler would place", found[0].Name)
	default:
		return found[0], nil
	}
}
