package simulation

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// maxAddedPods is what Kubernetes supports in a whole cluster.
const maxAddedPods = 150_000

// change removes and adds what a what-if asks for. No scheduler may have started.
func (w *world) change(add []runtime.Object, without labels.Selector) (*report.WhatIf, error) {
	if len(add) == 0 && without == nil {
		return nil, nil
	}
	c := &changes{world: w}
	if without != nil {
		if err := c.removeNodes(without); err != nil {
			return nil, err
		}
	}
	// Nodes go first, so that an added DaemonSet reaches them.
	for _, object := range add {
		if spec, isNode := object.(*corev1.Node); isNode {
			if err := c.newNode(spec); err != nil {
				return nil, fmt.Errorf("adding node %s: %w", spec.Name, err)
			}
		}
	}
	for _, object := range add {
		if err := c.newObject(object); err != nil {
			return nil, fmt.Errorf("adding %s: %w", object.(metav1.Object).GetName(), err)
		}
	}
	slices.SortFunc(w.nodes, func(a, b *node) int { return cmp.Compare(a.Name, b.Name) })
	return &c.WhatIf, nil
}

type changes struct {
	*world
	report.WhatIf
}

func (c *changes) removeNodes(selector labels.Selector) error {
	goes := func(n *node) bool { return n != nil && selector.Matches(labels.Set(n.Labels)) }
	for _, load := range c.workloads {
		load.pods = slices.DeleteFunc(load.pods, func(p *pod) bool {
			if !goes(p.home) {
				return false
			}
			c.takeOut(p)
			p.home, p.displaced = nil, true
			return load.kind == daemon || load.kind == static
		})
	}
	before := len(c.nodes)
	c.nodes = slices.DeleteFunc(c.nodes, func(n *node) bool {
		if goes(n) {
			delete(c.nodesByName, n.Name)
		}
		return goes(n)
	})
	if c.RemovedNodes = before - len(c.nodes); c.RemovedNodes == 0 {
		return fmt.Errorf("no node has labels that match %s", selector)
	}
	return c.edit(nodeResource, func(objects []snapshot.Object) []snapshot.Object {
		return slices.DeleteFunc(objects, func(object snapshot.Object) bool { return c.nodesByName[object.Name] == nil })
	})
}

func (c *changes) edit(resource schema.GroupVersionResource, change func([]snapshot.Object) []snapshot.Object) error {
	list, err := c.cluster.List(resource)
	if err == nil {
		list.Objects = change(slices.Clone(list.Objects))
		c.cluster.Replace(resource, list)
	}
	return err
}

func (c *changes) serve(resource schema.GroupVersionResource, object runtime.Object) error {
	encoded, err := snapshot.Encode(object)
	if err != nil {
		return err
	}
	return c.edit(resource, func(objects []snapshot.Object) []snapshot.Object {
		return append(slices.DeleteFunc(objects, func(other snapshot.Object) bool {
			return other.Namespace == encoded.Namespace && other.Name == encoded.Name
		}), encoded)
	})
}

// newNode gives the node the pods that the cluster's DaemonSets would.
func (c *changes) newNode(spec *corev1.Node) error {
	switch {
	case c.nodesByName[spec.Name] != nil:
		return errors.New("the cluster has a node of that name")
	case len(spec.Status.Allocatable) == 0:
		return errors.New("it has no status.allocatable, so no pod would fit")
	}
	if err := c.serve(nodeResource, spec); err != nil {
		return err
	}
	n := c.addNode(spec.DeepCopy())
	c.AddedNodes++
	for _, load := range c.workloads {
		if load.kind != daemon || len(load.pods) == 0 {
			continue
		}
		// A DaemonSet's pod has its template's selector and tolerations, but no longer its node affinity.
		pod := &corev1.Pod{}
		if err := pod.Unmarshal(load.pods[0].original.Data); err != nil {
			return err
		}
		if pod.Spec.Affinity != nil {
			pod.Spec.Affinity.NodeAffinity = nil
		}
		if err := c.newDaemon(load, pod, n); err != nil {
			return err
		}
	}
	return nil
}

func (c *changes) newDaemon(load *workload, pod *corev1.Pod, n *node) error {
	_, repelled := untolerated(n, pod)
	if matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(n.Node); repelled || !matches {
		return nil
	}
	pin(pod, n.Name)
	return c.newPod(load, pod)
}

func (c *changes) newObject(object runtime.Object) error {
	switch o := object.(type) {
	case *corev1.Node:
		return nil
	case *corev1.Namespace:
		return c.serve(corev1.SchemeGroupVersion.WithResource("namespaces"), o)
	case *corev1.Service:
		return c.serve(corev1.SchemeGroupVersion.WithResource("services"), o)
	case *corev1.Pod:
		return c.newPod(c.newWorkload(o, "Pod", bare), o.DeepCopy())
	case *appsv1.Deployment:
		return c.newReplicas(o, "Deployment", o.Spec.Replicas, o.Spec.Selector, &o.Spec.Template)
	case *appsv1.ReplicaSet:
		return c.newReplicas(o, "ReplicaSet", o.Spec.Replicas, o.Spec.Selector, &o.Spec.Template)
	case *appsv1.StatefulSet:
		template := o.Spec.Template.DeepCopy()
		for _, claim := range o.Spec.VolumeClaimTemplates {
			template.Spec.Volumes = append(template.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}})
		}
		return c.newReplicas(o, "StatefulSet", o.Spec.Replicas, o.Spec.Selector, template)
	case *batchv1.Job:
		return c.newReplicas(o, "Job", o.Spec.Parallelism, nil, &o.Spec.Template)
	case *batchv1.CronJob:
		return c.newReplicas(o, "CronJob", o.Spec.JobTemplate.Spec.Parallelism, nil, &o.Spec.JobTemplate.Spec.Template)
	case *appsv1.DaemonSet:
		load := c.newWorkload(o, "DaemonSet", daemon)
		for _, n := range c.nodes {
			if err := c.newDaemon(load, podFrom(&o.Spec.Template, o, appsv1.SchemeGroupVersion.WithKind("DaemonSet"), o.Name), n); err != nil {
				return err
			}
		}
		return nil
	default:
		return nil // An application's manifests have many objects that take no room.
	}
}

// newWorkload replaces the workload of that name, as applying the manifest would.
func (c *changes) newWorkload(owner metav1.Object, kindName string, kind workloadKind) *workload {
	load := &workload{name: workloadName(owner.GetNamespace(), kindName, owner.GetName()), kind: kind}
	load.constraints = load.name
	i, found := slices.BinarySearchFunc(c.workloads, load.name, func(other *workload, name string) int { return cmp.Compare(other.name, name) })
	if found {
		for _, p := range c.workloads[i].pods {
			c.takeOut(p)
		}
		c.workloads = slices.Delete(c.workloads, i, i+1)
	}
	c.workloads = slices.Insert(c.workloads, i, load)
	return load
}

// newReplicas makes up a ReplicaSet, through whose selector default spreading finds the pods.
func (c *changes) newReplicas(owner metav1.Object, kindName string, replicas *int32, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) error {
	load, count := c.newWorkload(owner, kindName, replicated), int(ptr.Deref(replicas, 1))
	if c.AddedPods+count > maxAddedPods {
		return fmt.Errorf("at most %d pods can be added", maxAddedPods)
	}
	set := &appsv1.ReplicaSet{Spec: appsv1.ReplicaSetSpec{Selector: selector}}
	set.Namespace, set.Name, set.UID = owner.GetNamespace(), owner.GetName()+"-added", owner.GetUID()
	if selector != nil {
		if err := c.serve(replicaSetResource, set); err != nil {
			return err
		}
	}
	for range count {
		if err := c.newPod(load, podFrom(template, set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"), owner.GetName())); err != nil {
			return err
		}
	}
	return nil
}

func (c *changes) newPod(load *workload, spec *corev1.Pod) error {
	spec.Name, spec.CreationTimestamp = fmt.Sprintf("%s-added-%d", spec.Name, len(load.pods)), metav1.Now()
	spec.Spec.SchedulingGates = nil
	original, err := snapshot.Encode(spec)
	if err != nil {
		return err
	}
	c.enrol(load, spec, original).displaced = true
	c.AddedPods++
	return nil
}
