// Package serving is the HTTPS server that every replica of the operator runs: health, metrics, admission and
// aggregated APIs on one port, with the certificates and the registrations that make the API server call it.
package serving

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/openshift/library-go/pkg/operator/events"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	genericserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/healthz"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/component-base/metrics/legacyregistry"
	"k8s.io/klog/v2"
)

// MetricPrefix starts the name of each of the operator's own metrics.
const MetricPrefix = "kube_scheduler_operator_"

const (
	// drainDelay lets a Service's endpoints drop a replica that is stopping before it refuses connections.
	drainDelay      = 3 * time.Second
	shutdownTimeout = 10 * time.Second
)

// Options shape a Server.
type Options struct {
	// Listen is the address to bind, as in ":8443".
	Listen   string
	Endpoint Endpoint
	// Owner names the ClusterRole whose deletion collects the registrations.
	Owner string

	Kube    kubernetes.Interface
	Dynamic dynamic.Interface
	Log     events.Recorder
	// Recorder is told of a registration that cannot be written.
	Recorder record.EventRecorder

	// TLSProfile is asked at each handshake.
	TLSProfile func() TLSProfile
	// Plain gives [Target.Plain], once the caches are filled.
	Plain func() bool
	// WaitForCaches returns once the caches that handlers read are filled, or ctx ends.
	WaitForCaches func(ctx context.Context)
	// Configure, if set, adjusts the generic server before it is made. An aggregated API sets its OpenAPI here.
	Configure func(*genericserver.Config)
}

// Server is set up with Admit, Register and InstallAPIGroup, and then run.
type Server struct {
	options      Options
	generic      *genericserver.GenericAPIServer
	auth         *delegation
	certificates *certificates
	registrar    *registrar
	paths        *paths
	listener     net.Listener

	synced, stopping atomic.Bool
}

// New binds the port, but answers nothing before Run.
func New(options Options) (*Server, error) {
	s := &Server{options: options}
	s.registrar = newRegistrar(options)
	s.certificates = newCertificates(options, s.registrar)
	s.paths = newPaths(s.certificates.storedKey)

	err := legacyregistry.Registerer().Register(s.registrar.failing)
	if err != nil {
		return nil, fmt.Errorf("registering the metrics: %w", err)
	}
	if s.auth, err = newDelegation(options.Kube); err != nil {
		return nil, fmt.Errorf("setting up authentication and authorization: %w", err)
	}
	if s.generic, err = s.newGenericServer(); err != nil {
		return nil, fmt.Errorf("setting up the server: %w", err)
	}
	if s.listener, err = net.Listen("tcp", options.Listen); err != nil {
		return nil, fmt.Errorf("setting up the server: %w", err)
	}
	return s, nil
}

// newGenericServer applies none of the recommended options, so there is no storage, admission plugin or
// priority and fairness, and none of their informers.
func (s *Server) newGenericServer() (*genericserver.GenericAPIServer, error) {
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	config := genericserver.NewConfig(serializer.NewCodecFactory(scheme))
	config.EffectiveVersion = compatibility.DefaultBuildEffectiveVersion()
	config.ExternalAddress = s.options.Endpoint.address()
	config.LoopbackClientConfig = &rest.Config{} // It is required, but nothing here calls itself.
	config.EnableProfiling, config.EnableIndex = false, false
	config.Authentication.Authenticator = s.auth.authenticator
	config.Authentication.RequestHeaderConfig = s.auth.requestHeader
	config.Authorization.Authorizer = s.auth.authorizer
	config.AddReadyzChecks(
		healthz.NamedCheck("caches", func(*http.Request) error { return unless(s.synced.Load(), "not filled yet") }),
		healthz.NamedCheck("certificate", func(*http.Request) error { return unless(s.certificates.ready(), "not issued yet") }),
		healthz.NamedCheck("running", func(*http.Request) error { return unless(!s.stopping.Load(), "shutting down") }),
	)
	if s.options.Configure != nil {
		s.options.Configure(config)
	}
	return config.Complete(nil).New(s.options.Endpoint.Service.Name, genericserver.NewEmptyDelegate())
}

func unless(ok bool, problem string) error {
	if ok {
		return nil
	}
	return errors.New(problem)
}

// Admit serves a Webhook to whoever knows the path that [Target.Webhook] gives for the same name.
func (s *Server) Admit(name string, webhook http.Handler) {
	s.generic.Handler.NonGoRestfulMux.HandleFunc(admissionPrefix+name, func(w http.ResponseWriter, r *http.Request) {
		if !s.synced.Load() {
			http.Error(w, "the operator's caches are not filled yet", http.StatusServiceUnavailable)
			return
		}
		webhook.ServeHTTP(w, r)
	})
}

// InstallAPIGroup serves an aggregated API. The API server learns of it from a Registration of an APIService.
func (s *Server) InstallAPIGroup(group *genericserver.APIGroupInfo) error {
	return s.generic.InstallAPIGroup(group)
}

// Register has KeepRegistered look after an object.
func (s *Server) Register(registration Registration) Registered {
	registered := s.registrar.add(registration)
	_, _ = registered.Informer.AddEventHandler(s.paths.follower()) // It fails only for an informer that has stopped.
	return registered
}

// Run serves until ctx ends and the requests in flight are answered. Every replica runs it.
func (s *Server) Run(ctx context.Context) {
	var background sync.WaitGroup
	defer background.Wait()
	s.auth.start(ctx, &background)
	s.registrar.start(ctx, &background)
	background.Go(func() { s.certificates.run(ctx) })
	background.Go(func() {
		s.options.WaitForCaches(ctx)
		s.synced.Store(ctx.Err() == nil)
		s.registrar.wake()
	})

	// The generic server's own listener fixes the TLS version and ciphers when it starts, so only its handler is used.
	s.generic.PrepareRun()
	s.generic.RunPostStartHooks(ctx)
	server := &http.Server{
		Handler:           s.paths.guard(s.generic.Handler),
		TLSConfig:         tlsConfig(s.certificates.get, s.options.TLSProfile),
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       90 * time.Second,
	}
	stop := make(chan struct{})
	drained, closed, _ := genericserver.RunServer(server, s.listener, shutdownTimeout, stop) // It fails only without a listener.
	klog.InfoS("Serving", "address", s.listener.Addr())

	<-ctx.Done()
	s.stopping.Store(true)
	if s.options.Endpoint.Address == "" {
		time.Sleep(drainDelay)
	}
	close(stop)
	<-closed
	<-drained
}

// KeepRegistered writes the registrations, once this replica is ready, until ctx ends. Only the leader runs it,
// so that two versions of the operator do not undo each other's during an upgrade.
func (s *Server) KeepRegistered(ctx context.Context) {
	s.registrar.keep(ctx, func() (Target, bool) {
		if !s.synced.Load() {
			return Target{}, false
		}
		target := Target{
			Endpoint: s.options.Endpoint, CABundle: s.certificates.bundle(),
			Plain: s.options.Plain(), key: s.certificates.keys.Load().inUse(time.Now()),
		}
		return target, target.CABundle != nil && target.key != ""
	})
}
