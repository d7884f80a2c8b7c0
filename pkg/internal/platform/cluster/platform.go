package cluster

import (
	"context"
	"fmt"

	configv1 "github.com/openshift/api/config/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

var securityGroupVersion = schema.GroupVersion{Group: "security.openshift.io", Version: "v1"}

// Platform says which optional APIs the cluster serves. It is detected once, at the start.
type Platform struct {
	// Configs is true where the CRD of the configs is installed.
	Configs bool
	// OpenShift is true where there are ClusterOperators.
	OpenShift bool
	// AssignsUID is true where there are security context constraints.
	AssignsUID bool
	// Assignments is true where the kinds for node groups and pod rules are all installed.
	Assignments bool
	// KubeSystemClosed is true where the install could grant the operator nothing in kube-system. Only Detect sets it.
	KubeSystemClosed bool

	// openShiftConfig has the resources of config.openshift.io.
	openShiftConfig sets.Set[string]
}

// Detect is Discover for the operator, which cannot run without its CRD.
func Detect(ctx context.Context, kube kubernetes.Interface) (Platform, error) {
	platform, err := Discover(kube.Discovery())
	if err != nil {
		return Platform{}, err
	}
	if !platform.Configs {
		return Platform{}, fmt.Errorf("the cluster does not serve %s; install the manifests first", v1alpha1.Resource(names.ConfigResource))
	}
	_, err = kube.RbacV1().RoleBindings(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: v1alpha1.ConfigLabel, Limit: 1})
	if platform.KubeSystemClosed = apierrors.IsForbidden(err); err != nil && !platform.KubeSystemClosed {
		return Platform{}, fmt.Errorf("listing RoleBindings in %s: %w", metav1.NamespaceSystem, err)
	}
	return platform, nil
}

// Discover asks discovery, since an informer on an absent resource never syncs.
func Discover(client discovery.ServerResourcesInterface) (Platform, error) {
	ours, err := resourcesOf(client, v1alpha1.GroupVersion)
	if err != nil {
		return Platform{}, err
	}
	config, err := resourcesOf(client, configv1.GroupVersion)
	if err != nil {
		return Platform{}, err
	}
	assignments, err := resourcesOf(client, assignmentsv1alpha1.GroupVersion)
	if err != nil {
		return Platform{}, err
	}
	// This group is aggregated, so it is registered, but unavailable, while OpenShift's API server is down.
	security, err := resourcesOf(client, securityGroupVersion)
	securityIsDown := apierrors.IsServiceUnavailable(err)
	if err != nil && !securityIsDown {
		return Platform{}, err
	}
	return Platform{
		Configs:         ours.Has(names.ConfigResource),
		OpenShift:       config.Has("clusteroperators"),
		AssignsUID:      securityIsDown || security.Has("securitycontextconstraints"),
		Assignments:     assignments.HasAll("nodeassignmentgroups", "podassignmentrules", "clusterpodassignmentrules"),
		openShiftConfig: config,
	}, nil
}

// resourcesOf does not take an error for an absence.
func resourcesOf(client discovery.ServerResourcesInterface, api schema.GroupVersion) (sets.Set[string], error) {
	served := sets.New[string]()
	list, err := client.ServerResourcesForGroupVersion(api.String())
	if apierrors.IsNotFound(err) {
		return served, nil
	}
	if err != nil {
		return nil, fmt.Errorf("discovering %s: %w", api, err)
	}
	for _, resource := range list.APIResources {
		served.Insert(resource.Name)
	}
	return served, nil
}
