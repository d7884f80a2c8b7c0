package operator

import (
	"fmt"

	"github.com/openshift/library-go/pkg/operator/events"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-base/metrics/legacyregistry"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operand"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/serving"
)

// newServer lists what is served on the operator's port.
func newServer(cluster *cluster, caches *caches, configs *configController, options Options, log events.Recorder) (*serving.Server, error) {
	api := newVisibilityAPI()
	server, err := serving.New(serving.Options{
		Listen: options.Listen,
		Endpoint: serving.Endpoint{
			Service: types.NamespacedName{Namespace: operand.OperatorNamespace, Name: operand.OperatorName},
			Address: options.AdvertiseAddress,
		},
		Owner:   operand.OperatorName,
		Kube:    cluster.kube,
		Dynamic: cluster.dynamic,
		Log:     log,
		TLSProfile: func() serving.TLSProfile {
			env := configs.environment()
			return serving.TLSProfile{MinVersion: env.TLSMinVersion, CipherSuites: env.TLSCipherSuites}
		},
		WaitForCaches: caches.waitForSync,
		Configure:     api.configureOpenAPI,
	})
	if err != nil {
		return nil, err
	}

	// The generic server's /metrics serves this registry.
	if err := legacyregistry.Registerer().Register(configs.metrics); err != nil {
		return nil, fmt.Errorf("registering the metrics: %w", err)
	}
	server.Admit(configWebhookName, serving.Webhook[config](configs.admit))
	server.Register(validatingRegistration(cluster.platform))
	if cluster.platform.assignments {
		if err := serveRules(server, caches); err != nil {
			return nil, err
		}
	} else {
		// One that an earlier operator registered would refuse pods for ever.
		server.Register(podWebhookRegistration(func() bool { return false }))
	}
	if configs.queues, err = serveQueues(server, api, cluster, caches, log); err != nil {
		return nil, err
	}
	return server, nil
}
