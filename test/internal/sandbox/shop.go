package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// ShopFile is the dump of the rehearsal's test cluster, from the root of the checkout.
const ShopFile = "pkg/internal/snapshot/testdata/shop.json"

// shopStages has the pods that can run on few nodes placed first, since the others could fill those nodes.
var shopStages = [][]string{
	{"StorageClass", "PersistentVolume", "Service", "DaemonSet", "StatefulSet"},
	{"Deployment", "Job"},
}

// assignedFields are what the dump's own control plane had filled in, by kind.
var assignedFields = map[string][][]string{
	"Service":          {{"spec", "clusterIP"}, {"spec", "clusterIPs"}},
	"PersistentVolume": {{"spec", "claimRef"}},
	"Job": {
		{"spec", "selector"}, {"metadata", "labels"},
		{"spec", "template", "metadata", "labels", batchv1.ControllerUidLabel}, {"spec", "template", "metadata", "labels", "controller-uid"},
	},
}

func readShop(kinds ...string) ([]unstructured.Unstructured, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	content, err := os.ReadFile(filepath.Join(root, ShopFile))
	if err != nil {
		return nil, err
	}
	var list unstructured.UnstructuredList
	if err := list.UnmarshalJSON(content); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list.Items, func(object unstructured.Unstructured) bool { return !slices.Contains(kinds, object.GetKind()) }), nil
}

func shopNodes() ([]Node, error) {
	objects, err := readShop("Node")
	if err != nil {
		return nil, err
	}
	var nodes []Node
	for _, object := range objects {
		var node corev1.Node
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &node); err != nil {
			return nil, err
		}
		nodes = append(nodes, Node{Name: node.Name, Labels: node.Labels, Taints: node.Spec.Taints, Allocatable: node.Status.Allocatable})
	}
	return nodes, nil
}

// FillShop creates the namespaces, Services, volumes and workloads of ShopFile, and waits until all 142 pods run.
// It needs Options.Shop, and a scheduler that runs.
func (c *Cluster) FillShop(ctx context.Context) error {
	namespaces, err := readShop("Namespace")
	if err != nil {
		return err
	}
	for _, namespace := range namespaces {
		if err := c.CreateNamespace(ctx, namespace.GetName()); err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	for _, kinds := range shopStages {
		objects, err := readShop(kinds...)
		if err != nil {
			return err
		}
		// The controllers would take a claim of an unknown class for one that binds at once.
		slices.SortStableFunc(objects, func(a, b unstructured.Unstructured) int {
			return slices.Index(kinds, a.GetKind()) - slices.Index(kinds, b.GetKind())
		})
		for _, object := range objects {
			if err := c.recreate(ctx, &object); err != nil && !apierrors.IsAlreadyExists(err) {
				return fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
			}
		}
		if err := c.AwaitWorkloads(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) recreate(ctx context.Context, object *unstructured.Unstructured) error {
	for _, field := range append([][]string{{"status"}, {"metadata", "uid"}, {"metadata", "resourceVersion"}, {"metadata", "annotations"}},
		assignedFields[object.GetKind()]...) {
		unstructured.RemoveNestedField(object.Object, field...)
	}
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	_, err := c.Dynamic.Resource(resource).Namespace(object.GetNamespace()).Create(ctx, object, metav1.CreateOptions{})
	return err
}
