package apiserver

import (
	"crypto/subtle"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
)

// extenderPath is followed by a client's token, since a scheduler sends an extender no other credential.
const extenderPath = "/extender/"

var paths = apirequest.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

// Server serves a store.
type Server struct {
	// Clients has one for each token.
	Clients   []*Client
	resources func() ([]*metav1.APIResourceList, error)
	http      *http.Server
}

// request is one request of one scheduler.
type request struct {
	*http.Request
	*apirequest.RequestInfo
	client   *Client
	resource schema.GroupVersionResource
}

func (r request) key() types.NamespacedName {
	return types.NamespacedName{Namespace: r.Namespace, Name: r.Name}
}

// Serve runs until Close.
func Serve(listener net.Listener, credentials Credentials, store *Store) (*Server, error) {
	certificate, err := tls.X509KeyPair(credentials.Certificate, credentials.Key)
	if err != nil {
		return nil, fmt.Errorf("reading the simulated cluster's certificate: %w", err)
	}
	s := &Server{resources: sync.OnceValues(func() ([]*metav1.APIResourceList, error) { return store.source.Resources(store.reading) })}
	for _, token := range credentials.Tokens {
		s.Clients = append(s.Clients, &Client{
			store: store, token: token, admitted: make(chan struct{}), writes: make(chan *Write), failed: make(chan error, 1),
			views: map[schema.GroupVersionResource]*view{},
		})
	}
	s.http = &http.Server{
		Handler: http.HandlerFunc(s.serveHTTP), ReadHeaderTimeout: time.Minute,
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12},
		// With fewer streams a scheduler's bindings would each open a connection.
		HTTP2: &http.HTTP2Config{MaxConcurrentStreams: 5000},
		// A scheduler that is stopped drops its connections.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	go func() { _ = s.http.ServeTLS(listener, "", "") }()
	return s, nil
}

// Close ends every connection.
func (s *Server) Close() { _ = s.http.Close() }

func (s *Server) serveHTTP(w http.ResponseWriter, r *http.Request) {
	if err := s.serve(w, r); err != nil {
		status, ok := errors.AsType[*apierrors.StatusError](err)
		if !ok {
			status = apierrors.NewInternalError(err)
		}
		status.ErrStatus.APIVersion, status.ErrStatus.Kind = "v1", "Status"
		_ = writeJSON(w, int(status.ErrStatus.Code), status.ErrStatus) // The client has gone.
	}
}

func (s *Server) serve(w http.ResponseWriter, plain *http.Request) error {
	token, extends := strings.CutPrefix(plain.URL.Path, extenderPath)
	if token, _, _ = strings.Cut(token, "/"); !extends {
		token = strings.TrimPrefix(plain.Header.Get("Authorization"), "Bearer ")
	}
	n := slices.IndexFunc(s.Clients, func(client *Client) bool { return subtle.ConstantTimeCompare([]byte(client.token), []byte(token)) == 1 })
	if n < 0 {
		return apierrors.NewUnauthorized("no token of this rehearsal")
	}
	if extends {
		return serveWrite(w, request{Request: plain, RequestInfo: &apirequest.RequestInfo{Verb: VerbFilter}, client: s.Clients[n]})
	}
	info, err := paths.NewRequestInfo(plain)
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	r := request{plain, info, s.Clients[n], schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource}}
	if !info.IsResourceRequest {
		return s.discover(w, plain)
	}
	select {
	case <-r.client.admitted:
	case <-r.Context().Done():
		return nil
	}
	switch {
	case r.resource == corev1.SchemeGroupVersion.WithResource("secrets"):
		return apierrors.NewForbidden(r.resource.GroupResource(), r.Name, errors.New("a rehearsal reads no Secrets"))
	case info.Verb == "watch":
		return serveWatch(w, r)
	case info.Verb == "list" || info.Verb == "get":
		return serveRead(w, r)
	case r.resource == corev1.SchemeGroupVersion.WithResource("events"):
		// A scheduler sends one event at a time and drops those that queue up, which saves a request for each pod.
		<-r.Context().Done()
		return nil
	default:
		return serveWrite(w, r)
	}
}

func writeJSON[T any](w http.ResponseWriter, code int, value T) error {
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	w.WriteHeader(code)
	return json.NewEncoder(w).Encode(value)
}
