package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/restmapper"
)

const crdKind = "CustomResourceDefinition"

// installedKinds leave out the operator's Deployment, since it runs as a process, and what only OpenShift serves.
var installedKinds = []string{
	"Namespace", crdKind, "PriorityClass", "ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding",
}

// Install applies the operator's namespaces, CRDs, priority classes and RBAC from the checkout's manifests folder.
func (c *Cluster) Install(ctx context.Context) error {
	if err := c.applyManifests(ctx); err != nil {
		return err
	}
	// A running garbage collector would take up to 30 s to notice the new kinds.
	c.kill(controllerManager)
	return c.startControllerManager()
}

func (c *Cluster) applyManifests(ctx context.Context) error {
	root, err := Root()
	if err != nil {
		return err
	}
	files, err := filepath.Glob(filepath.Join(root, "manifests", "*.yaml"))
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := c.applyManifest(ctx, file); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return nil
}

func (c *Cluster) applyManifest(ctx context.Context, file string) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(content))
	for {
		var object unstructured.Unstructured
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if !slices.Contains(installedKinds, object.GetKind()) {
			continue
		}
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		if _, err := c.Dynamic.Resource(resource).Namespace(object.GetNamespace()).
			Apply(ctx, object.GetName(), &object, metav1.ApplyOptions{FieldManager: "sandbox", Force: true}); err != nil {
			return err
		}
		if object.GetKind() == crdKind {
			if err := c.awaitServed(ctx, schema.ParseGroupResource(object.GetName())); err != nil {
				return err
			}
		}
	}
}

// awaitServed waits for discovery, which lags a CRD's Established condition and is what kubectl and the garbage
// collector go by.
func (c *Cluster) awaitServed(ctx context.Context, resource schema.GroupResource) error {
	return Poll(ctx, func(context.Context) error {
		groups, err := restmapper.GetAPIGroupResources(c.Kube.Discovery())
		if err != nil {
			return err
		}
		_, err = restmapper.NewDiscoveryRESTMapper(groups).ResourcesFor(resource.WithVersion(""))
		return err
	})
}
