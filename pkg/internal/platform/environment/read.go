package environment

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
)

// Read returns the environment that the operator has recorded. Where the operator is not installed, or its record
// is missing, damaged or forbidden, recorded is false, and env has only what discovery and the nodes show.
func Read(ctx context.Context, kube kubernetes.Interface) (env revisions.Environment, recorded bool, err error) {
	platform, err := cluster.Discover(kube.Discovery())
	if err != nil {
		return env, false, err
	}
	// Without the CRD, a record is what an uninstalled operator has left behind.
	if platform.Configs {
		configMap, err := kube.CoreV1().ConfigMaps(names.Namespace).Get(ctx, ConfigMapName, metav1.GetOptions{})
		switch {
		case err == nil:
			if env, ok := decode(configMap.Data); ok {
				return env, true, nil
			}
		case !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err):
			return env, false, err
		}
	}
	env, err = observe(ctx, kube, platform)
	return env, false, err
}

func observe(ctx context.Context, kube kubernetes.Interface, platform cluster.Platform) (revisions.Environment, error) {
	env := revisions.Environment{OpenShift: platform.OpenShift, AssignsUID: platform.AssignsUID}
	server, err := cluster.ReadVersion(kube.Discovery())
	if err != nil {
		return env, err
	}
	env.APIServerVersion, env.EmulatedMinor = server.Release, server.EmulatedMinor()
	nodes, err := kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return env, fmt.Errorf("listing the nodes: %w", err)
	}
	env.HasControlPlane = slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool { return podinfo.IsControlPlane(&node) })
	return env, nil
}
