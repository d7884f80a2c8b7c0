package cluster

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

type dialer func(ctx context.Context, network, address string) (net.Conn, error)

func refuse(context.Context, string, string) (net.Conn, error) {
	return nil, &net.OpError{Op: "dial", Err: os.NewSyscallError("connect", syscall.ECONNREFUSED)}
}

// drop is a load balancer with nothing behind it.
func drop(context.Context, string, string) (net.Conn, error) {
	ours, theirs := net.Pipe()
	go func() {
		_, _ = theirs.Read(make([]byte, 1<<16))
		_ = theirs.Close()
	}()
	return ours, nil
}

func TestPatientWatches(t *testing.T) {
	const failures = 3
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()

	for name, test := range map[string]struct {
		query     string
		outage    dialer
		untrusted bool
		wantDials int32
		wantErr   bool
	}{
		"a watch outlasts refused connections":   {query: "watch=true", outage: refuse, wantDials: failures + 1},
		"a watch outlasts dropped connections":   {query: "watch=true", outage: drop, wantDials: failures + 1},
		"any other request fails at once":        {query: "limit=1", outage: refuse, wantDials: 1, wantErr: true},
		"an unknown certificate fails the watch": {query: "watch=true", untrusted: true, wantDials: 1, wantErr: true},
	} {
		t.Run(name, func(t *testing.T) {
			var dials atomic.Int32
			transport := &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				if dials.Add(1) <= failures && test.outage != nil {
					return test.outage(ctx, network, address)
				}
				return (&net.Dialer{}).DialContext(ctx, network, address)
			}}
			defer transport.CloseIdleConnections()
			if !test.untrusted {
				transport.TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
			}

			err := get(t.Context(), patientWatches{next: transport, pause: time.Millisecond}, server.URL+"/pods?"+test.query)
			if (err != nil) != test.wantErr || dials.Load() != test.wantDials {
				t.Errorf("got %v after %d dials, want %d dials and an error: %t", err, dials.Load(), test.wantDials, test.wantErr)
			}
		})
	}
}

func TestAWaitingWatchEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	transport := &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		time.AfterFunc(10*time.Millisecond, cancel)
		return refuse(ctx, network, address)
	}}
	if err := get(ctx, patientWatches{next: transport, pause: time.Hour}, "https://cluster.invalid/pods?watch=true"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func get(ctx context.Context, through http.RoundTripper, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := through.RoundTrip(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}
