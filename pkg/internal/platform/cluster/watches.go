package cluster

import (
	"errors"
	"net"
	"net/http"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
)

// patientWatches makes a watch wait until the API server is back, instead of failing.
//
// An informer doubles its pause at each failure, up to a minute. After an outage it sits that out twice: before it
// watches again, and before it lists, since a restarted API server cannot resume the watch. That is just when
// schedulers restart and need the operator, and informers have no setting for it.
type patientWatches struct {
	next  http.RoundTripper
	pause time.Duration
}

var _ utilnet.RoundTripperWrapper = patientWatches{}

func withPatientWatches(next http.RoundTripper) http.RoundTripper {
	return patientWatches{next: next, pause: time.Second}
}

func (p patientWatches) WrappedRoundTripper() http.RoundTripper { return p.next }

func (p patientWatches) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	for {
		response, err := p.next.RoundTrip(request)
		if !unreachable(err) || request.Method != http.MethodGet || request.URL.Query().Get("watch") != "true" {
			return response, err
		}
		klog.V(4).InfoS("A watch waits for the API server", "path", request.URL.Path, "err", err)
		select {
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), err)
		case <-time.After(wait.Jitter(p.pause, 0.5)):
		}
	}
}

// unreachable is false for an error that waiting does not mend, such as a certificate that cannot be verified.
// A load balancer without a healthy API server accepts the connection, and then drops it.
func unreachable(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && failed.Op == "dial" || utilnet.IsProbableEOF(err) || utilnet.IsConnectionReset(err)
}
