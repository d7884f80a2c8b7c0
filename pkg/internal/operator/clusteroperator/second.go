package clusteroperator

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/openshift/library-go/pkg/controller/factory"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
)

const secondName = names.OperatorName + "-second"

// keepSecond gives a release a second replica of the operator where there is a node for it. The payload cannot: OpenShift
// expects one replica on a single node, installs the same manifests there, and resets any change to their replicas.
// Every change to either Deployment that matters shows in the pods, so neither needs a watch.
func (c *Controller) keepSecond(ctx context.Context, _ factory.SyncContext) error {
	if c.release == "" {
		return nil
	}
	deployments := c.clients.Kube.AppsV1().Deployments(names.OperatorNamespace)
	first, err := deployments.Get(ctx, names.OperatorName, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("reading the operator's Deployment: %w", err)
	}
	if err != nil || !needsSecond(first, c.caches.AllNodes()) {
		if err := deployments.Delete(ctx, secondName, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("deleting the operator's second replica: %w", err)
		}
		return nil
	}
	patch, err := json.Marshal(secondOf(first))
	if err != nil {
		return err
	}
	// RBAC can limit creation to one name only if it comes as an apply.
	if _, err := deployments.Patch(ctx, secondName, types.ApplyPatchType, patch, metav1.PatchOptions{FieldManager: names.OperatorName, Force: new(true)}); err != nil {
		return fmt.Errorf("applying the operator's second replica: %w", err)
	}
	return nil
}

// needsSecond leaves the number to an administrator who has taken the Deployment from the cluster-version operator, and scaled it.
func needsSecond(first *appsv1.Deployment, nodes []*corev1.Node) bool {
	controlPlane := slices.DeleteFunc(nodes, func(node *corev1.Node) bool { return !podinfo.IsControlPlane(node) })
	return first.DeletionTimestamp == nil && ptr.Deref(first.Spec.Replicas, 1) == 1 && len(controlPlane) > 1
}

// secondOf has the very same template. Its pods then have the same hash, by which the two are kept on different nodes.
func secondOf(first *appsv1.Deployment) *appsv1.Deployment {
	return &appsv1.Deployment{
		TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: first.Namespace, Name: secondName, Labels: first.Labels,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "Deployment", Name: first.Name, UID: first.UID}},
		},
		Spec: first.Spec,
	}
}
