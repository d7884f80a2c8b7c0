package inpod

import (
	"context"
	"net/http"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation"
)

// standstillLimit is how long a job of the operator's may go without a step.
const standstillLimit = time.Minute

// whileMoving returns a context that runs out of time once moved has not been called for limit.
func whileMoving(ctx context.Context, limit time.Duration) (_ context.Context, moved, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(limit, func() { cancel(simulation.ErrOutOfTime) })
	return ctx, func() { timer.Reset(limit) }, func() {
		timer.Stop()
		cancel(nil)
	}
}

// pageCounter reports each answer of the API server, since reading a large cluster takes longer than standstillLimit.
type pageCounter struct {
	http.RoundTripper
	read func()
}

func (p pageCounter) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := p.RoundTripper.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusOK {
		p.read()
	}
	return response, err
}
