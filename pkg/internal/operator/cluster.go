package operator

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	openshiftclient "github.com/openshift/client-go/config/clientset/versioned"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/clientset/versioned"
)

// cluster is the operator's connection, and what it has found at the other end.
type cluster struct {
	kube      kubernetes.Interface
	ours      versioned.Interface
	openShift openshiftclient.Interface
	dynamic   dynamic.Interface
	apiServer *apiServer
	platform  platform
	// config and httpClient are for making clients that have rate limiters of their own.
	config     *rest.Config
	httpClient *http.Client
}

// platform is detected once, at the start.
type platform struct {
	// openShift is true where there are ClusterOperators.
	openShift bool
	// assignsUID is true where there are security context constraints.
	assignsUID bool
	// assignments is true where the kinds for node groups and pod rules are all installed.
	assignments bool
}

func connect(ctx context.Context, base *rest.Config) (*cluster, error) {
	c := &cluster{apiServer: newAPIServer(base)}
	config := rest.CopyConfig(base)
	config.QPS, config.Burst = 200, 400
	// Every scheduler pod draws the same warning, for accepting OpenShift's name for the control plane.
	config.WarningHandler = rest.NewWarningWriter(os.Stderr, rest.WarningWriterOptions{Deduplicate: true})
	config.Dial = c.apiServer.dial
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("setting up the client: %w", err)
	}
	c.config, c.httpClient = config, httpClient
	if c.ours, err = versioned.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, fmt.Errorf("setting up the client: %w", err)
	}
	if c.openShift, err = openshiftclient.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, fmt.Errorf("setting up the client: %w", err)
	}
	if c.dynamic, err = dynamic.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, fmt.Errorf("setting up the client: %w", err)
	}
	builtIn := rest.CopyConfig(config)
	builtIn.ContentType = runtime.ContentTypeProtobuf
	if c.kube, err = kubernetes.NewForConfigAndClient(builtIn, httpClient); err != nil {
		return nil, fmt.Errorf("setting up the client: %w", err)
	}

	c.apiServer.kube = c.kube
	if _, err := c.apiServer.refresh(ctx); err != nil {
		return nil, err
	}
	return c, c.detect()
}

func (c *cluster) detect() error {
	configs := v1alpha1.GroupVersion.WithResource(configResource)
	installed, err := c.serves(configs)
	if err != nil {
		return err
	}
	if !installed {
		return fmt.Errorf("the cluster does not serve %s; install the manifests first", configs.GroupResource())
	}
	if c.platform.openShift, err = c.serves(configv1.GroupVersion.WithResource("clusteroperators")); err != nil {
		return err
	}
	if c.platform.assignments, err = c.servesAssignments(); err != nil {
		return err
	}
	c.platform.assignsUID, err = c.serves(schema.GroupVersionResource{Group: "security.openshift.io", Version: "v1", Resource: "securitycontextconstraints"})
	// That group is aggregated, so it is registered, but unavailable, while OpenShift's API server is down.
	if apierrors.IsServiceUnavailable(err) {
		c.platform.assignsUID, err = true, nil
	}
	return err
}

func (c *cluster) servesAssignments() (bool, error) {
	for _, resource := range []string{"nodeassignmentgroups", "podassignmentrules", "clusterpodassignmentrules"} {
		if served, err := c.serves(assignmentsv1alpha1.GroupVersion.WithResource(resource)); !served {
			return false, err
		}
	}
	return true, nil
}

// serves asks discovery, since an informer on an absent resource never syncs. An error is not an absence.
func (c *cluster) serves(resource schema.GroupVersionResource) (bool, error) {
	list, err := c.kube.Discovery().ServerResourcesForGroupVersion(resource.GroupVersion().String())
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("discovering %s: %w", resource.GroupVersion(), err)
	}
	return slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource }), nil
}
