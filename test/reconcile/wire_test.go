package reconcile_test

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
)

// wire sits between a controller and the API server. It records requests, and can hold back watch events.
type wire struct {
	// watches is write-locked while events are held back.
	watches sync.RWMutex
	// beforeStatusWrite, if set, runs once, ahead of the next write of a status.
	beforeStatusWrite atomic.Pointer[func()]

	lock     sync.Mutex
	requests []string
}

// take returns the requests since the last call, as "METHOD name" or "METHOD status". A create has no name.
func (w *wire) take() []string {
	w.lock.Lock()
	defer w.lock.Unlock()
	requests := w.requests
	w.requests = nil
	return requests
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (w *wire) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		if r.URL.Query().Has("labelSelector") { // An informer's.
			response, err := next.RoundTrip(r)
			if err == nil {
				response.Body = heldBody{response.Body, &w.watches}
			}
			return response, err
		}

		request := r.Method
		if r.Method != http.MethodPost {
			request += " " + r.URL.Path[strings.LastIndexAny(r.URL.Path, "/-")+1:]
		}
		if request == writeStatus {
			if hook := w.beforeStatusWrite.Swap(nil); hook != nil {
				(*hook)()
			}
		}
		w.lock.Lock()
		w.requests = append(w.requests, request)
		w.lock.Unlock()
		return next.RoundTrip(r)
	})
}

type heldBody struct {
	io.ReadCloser
	gate *sync.RWMutex
}

func (b heldBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.gate.RLock()
	defer b.gate.RUnlock()
	return n, err
}
