package cluster

import (
	"context"
	"fmt"
	"net"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
)

// APIServer follows the version of the oldest API server. An API server changes its version only by
// restarting, which breaks the connection that all watches share, so nothing is polled at rest.
type APIServer struct {
	config *rest.Config
	kube   kubernetes.Interface

	oldest     atomic.Pointer[Version]
	caughtUpAt atomic.Pointer[time.Time]
	dialed     chan struct{}
}

func newAPIServer(config *rest.Config) *APIServer {
	a := &APIServer{config: config, dialed: make(chan struct{}, 1)}
	a.caughtUpAt.Store(ptr.To(time.Now()))
	return a
}

// Version is that of the oldest API server.
func (a *APIServer) Version() *Version { return a.oldest.Load() }

// ConnectedAt is from when the caches can be trusted again. After an outage that lies in the future.
func (a *APIServer) ConnectedAt() time.Time { return *a.caughtUpAt.Load() }

// noteDial allows, after a failure, for the longest that an informer backs off. With patientWatches it does so only once.
func (a *APIServer) noteDial(now time.Time, err error) {
	if err != nil {
		now = now.Add(time.Minute)
	}
	if now.After(a.ConnectedAt()) {
		a.caughtUpAt.Store(&now)
	}
}

func (a *APIServer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}).DialContext(ctx, network, address)
	a.noteDial(time.Now(), err)
	if err == nil {
		select {
		case a.dialed <- struct{}{}:
		default:
		}
	}
	return conn, err
}

func (a *APIServer) calledFromPod() bool {
	return a.config.Host == "https://"+net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
}

// awaitReady sits out an outage at a pod's start. Each exit would double the kubelet's pause before the next start, which
// could then come minutes after the outage. It waits for readiness, since a starting API server lacks some of its APIs.
func (a *APIServer) awaitReady(ctx context.Context) {
	const limit = 4 * time.Minute // The startup probe allows five.
	if !a.calledFromPod() {
		return
	}
	// After the limit the next request tells what is wrong.
	_ = wait.PollUntilContextTimeout(ctx, 2*time.Second, limit, true, func(ctx context.Context) (bool, error) {
		err := a.kube.Discovery().RESTClient().Get().AbsPath("/readyz").Timeout(10 * time.Second).Do(ctx).Error()
		if err != nil {
			klog.ErrorS(err, "Waiting for the API server")
		}
		return err == nil, nil
	})
}

// Follow reads the version after each new connection, and again for as long as the API servers disagree:
// the last of them to be upgraded need not be the one that we are connected to.
func (a *APIServer) Follow(ctx context.Context, changed func()) {
	var again <-chan time.Time
	dialed := a.dialed
	for {
		select {
		case <-ctx.Done():
			return
		case <-dialed:
		case <-again:
		}
		before := a.Version()
		agreed, err := a.refresh(ctx)
		again, dialed = nil, a.dialed
		if err != nil {
			klog.ErrorS(err, "Keeping the API server's last known version")
			// The failed request may have dialed too, as when the certificate is not trusted.
			again, dialed = time.After(5*time.Second), nil
		} else if !agreed {
			again = time.After(30 * time.Second)
		}
		if now := a.Version(); !now.equal(before) {
			klog.InfoS("The API server's version changed", "from", before, "to", now)
			changed()
		}
	}
}

func (a *APIServer) refresh(ctx context.Context) (agreed bool, err error) {
	oldest, err := ReadVersion(a.kube.Discovery())
	if err != nil {
		return false, err
	}
	peers, err := a.peers(ctx)
	if err != nil {
		return false, err
	}
	agreed = true
	for _, peer := range peers {
		v, err := a.versionAt(peer)
		if err != nil {
			// It may be the oldest, and only restarting.
			klog.V(2).InfoS("An API server did not tell its version", "address", peer, "err", err)
			if v, agreed = a.Version(), false; v == nil {
				continue
			}
		}
		agreed = agreed && v.equal(oldest)
		oldest = oldest.older(v)
	}
	a.oldest.Store(oldest)
	return agreed, nil
}

// peers returns the addresses of the API servers if there are several. Only a pod can count on reaching them.
func (a *APIServer) peers(ctx context.Context) ([]string, error) {
	if !a.calledFromPod() {
		return nil, nil
	}
	list, err := a.kube.DiscoveryV1().EndpointSlices(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{
		LabelSelector: discoveryv1.LabelServiceName + "=kubernetes",
	})
	if err != nil {
		return nil, fmt.Errorf("listing the API servers: %w", err)
	}
	var addresses []string
	for _, slice := range list.Items {
		for _, endpoint := range slice.Endpoints {
			if len(endpoint.Addresses) > 0 && len(slice.Ports) > 0 {
				addresses = append(addresses, net.JoinHostPort(endpoint.Addresses[0], strconv.Itoa(int(ptr.Deref(slice.Ports[0].Port, 443)))))
			}
		}
	}
	if len(addresses) < 2 {
		return nil, nil
	}
	return addresses, nil
}

func (a *APIServer) versionAt(address string) (*Version, error) {
	config := rest.CopyConfig(a.config)
	config.Host, config.ServerName, config.Timeout = "https://"+address, "kubernetes.default.svc", 3*time.Second
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	return ReadVersion(client)
}
