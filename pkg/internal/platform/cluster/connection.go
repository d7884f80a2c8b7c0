// Package cluster is what all controllers share: the connection to the API server, what was found at its other
// end, and the caches.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"

	configv1client "github.com/openshift/client-go/config/clientset/versioned/typed/config/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/clientset/versioned"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/salvage/clientset"
)

const defaultQPS, defaultBurst = 200, 400

// Clients share one connection.
type Clients struct {
	Kube      kubernetes.Interface
	Ours      versioned.Interface
	OpenShift configv1client.ConfigV1Interface
	Dynamic   dynamic.Interface

	config     *rest.Config
	httpClient *http.Client
}

// Connect returns clients, and the API server that they reach.
func Connect(ctx context.Context, base *rest.Config) (*Clients, *APIServer, error) {
	apiServer := newAPIServer(base)
	config := rest.CopyConfig(base)
	// Every scheduler pod draws the same warning, for accepting OpenShift's name for the control plane.
	config.WarningHandler = rest.NewWarningWriter(os.Stderr, rest.WarningWriterOptions{Deduplicate: true})
	config.Dial = apiServer.dial
	config.Wrap(withPatientWatches)
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, nil, fmt.Errorf("setting up the connection: %w", err)
	}
	clients, err := (&Clients{config: config, httpClient: httpClient}).WithRateLimit(defaultQPS, defaultBurst)
	if err != nil {
		return nil, nil, err
	}
	apiServer.kube = clients.Kube
	apiServer.awaitReady(ctx)
	_, err = apiServer.refresh(ctx)
	return clients, apiServer, err
}

// WithRateLimit returns clients on the same connection, whose requests count against limits of their own.
func (c *Clients) WithRateLimit(qps float32, burst int) (*Clients, error) {
	custom := *c.config
	custom.QPS, custom.Burst = qps, burst
	builtIn := custom
	builtIn.ContentType = runtime.ContentTypeProtobuf

	kube, kubeErr := kubernetes.NewForConfigAndClient(&builtIn, c.httpClient)
	ours, oursErr := clientset.New(&custom, c.httpClient)
	openShift, openShiftErr := configv1client.NewForConfigAndClient(&custom, c.httpClient)
	untyped, dynamicErr := dynamic.NewForConfigAndClient(&custom, c.httpClient)
	if err := errors.Join(kubeErr, oursErr, openShiftErr, dynamicErr); err != nil {
		return nil, fmt.Errorf("setting up the clients: %w", err)
	}
	return &Clients{Kube: kube, Ours: ours, OpenShift: openShift, Dynamic: untyped, config: c.config, httpClient: c.httpClient}, nil
}
