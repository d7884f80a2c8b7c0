// Package apiserver is an API server just large enough for kube-scheduler. It serves each resource as it was when it was
// first asked for. Only pods change, and only as its owner and the schedulers' bindings say. Nothing is written anywhere else.
package apiserver

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// Cluster is the server and its state.
type Cluster struct {
	source    snapshot.Source
	resources func() ([]*metav1.APIResourceList, error)
	server    *http.Server
	// reading outlives the request that first asks for a resource.
	reading context.Context
	clients []*Client
	failed  chan error

	mu     sync.Mutex
	frozen map[schema.GroupVersionResource]func() (snapshot.List, error)
	pods   podStore
}

// Client is one scheduler.
type Client struct {
	token string
	// admitted is closed once the client's requests are answered.
	admitted chan struct{}
	admit    sync.Once
	// waiting counts the client's lists in flight, and heardAt is when the last one ended, in Unix nanoseconds.
	waiting, heardAt atomic.Int64
}

// Serve starts a cluster without pods, which runs until Close. ctx bounds its reads of the source.
func Serve(ctx context.Context, listener net.Listener, credentials Credentials, source snapshot.Source) (*Cluster, error) {
	certificate, err := tls.X509KeyPair(credentials.Certificate, credentials.Key)
	if err != nil {
		return nil, fmt.Errorf("reading the virtual cluster's certificate: %w", err)
	}
	c := &Cluster{
		source: source, reading: ctx, failed: make(chan error, 1),
		frozen: map[schema.GroupVersionResource]func() (snapshot.List, error){}, pods: newPodStore(),
		resources: sync.OnceValues(func() ([]*metav1.APIResourceList, error) { return source.Resources(ctx) }),
	}
	for _, token := range credentials.Tokens {
		c.clients = append(c.clients, &Client{token: token, admitted: make(chan struct{})})
	}
	c.server = &http.Server{
		Handler: http.HandlerFunc(c.serveHTTP), ReadHeaderTimeout: time.Minute,
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12},
		// With fewer streams a scheduler's bindings would each open a connection.
		HTTP2: &http.HTTP2Config{MaxConcurrentStreams: 5000},
		// A scheduler that is stopped drops its connections.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	go func() { _ = c.server.ServeTLS(listener, "", "") }()
	return c, nil
}

// Close ends every connection.
func (c *Cluster) Close() { _ = c.server.Close() }

// Failed has the first error of the source on a scheduler's request, which that scheduler would retry for ever.
func (c *Cluster) Failed() <-chan error { return c.failed }

// Admit returns the client of the nth token, whose requests have been held until now. So a scheduler that
// was started early costs nothing unless it is needed.
func (c *Cluster) Admit(n int) *Client {
	client := c.clients[n]
	client.admit.Do(func() { close(client.admitted) })
	return client
}

// LoadingAt is when the client was last filling its caches.
func (c *Client) LoadingAt() time.Time {
	if c.waiting.Load() > 0 {
		return time.Now()
	}
	return time.Unix(0, c.heardAt.Load())
}

// List returns a resource as the schedulers see it.
func (c *Cluster) List(resource schema.GroupVersionResource) (snapshot.List, error) {
	c.mu.Lock()
	read := c.frozen[resource]
	if read == nil {
		read = sync.OnceValues(func() (snapshot.List, error) { return c.source.List(c.reading, resource) })
		c.frozen[resource] = read
	}
	c.mu.Unlock()
	return read()
}

// Replace sets a resource that no scheduler has asked for yet.
func (c *Cluster) Replace(resource schema.GroupVersionResource, list snapshot.List) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.frozen[resource] = func() (snapshot.List, error) { return list, nil }
}
