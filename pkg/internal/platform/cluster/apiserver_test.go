package cluster

import (
	"context"
	"crypto/x509"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

func TestDeadlinesWaitForTheCachesAfterAnOutage(t *testing.T) {
	a, now := newAPIServer(&rest.Config{}), time.Now().Add(time.Hour)

	a.noteDial(now, nil)
	if got := a.ConnectedAt(); !got.Equal(now) {
		t.Errorf("after a plain reconnect deadlines count from %s, want %s", got, now)
	}
	a.noteDial(now, errors.New("connection refused"))
	a.noteDial(now.Add(time.Second), nil)
	if got, want := a.ConnectedAt(), now.Add(time.Minute); !got.Equal(want) {
		t.Errorf("after an outage deadlines count from %s, want %s", got, want)
	}
}

func TestFollowPausesAfterAFailureThatDialed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAPIServer(&rest.Config{})
		a.oldest.Store(&Version{Release: version.MustParseGeneric("1.36.0")})
		a.dialed <- struct{}{}
		ctx, cancel := context.WithTimeout(t.Context(), 12*time.Second)
		defer cancel()
		requests := 0
		a.kube = answeredBy(t, func(*http.Request) (*http.Response, error) {
			if requests++; requests > 100 {
				cancel()
			}
			select {
			case a.dialed <- struct{}{}:
			default:
			}
			return nil, x509.UnknownAuthorityError{}
		})
		a.Follow(ctx, func() {})
		if requests != 3 {
			t.Errorf("it asked %d times in 12 s, want 3", requests)
		}
	})
}

func TestOnlyAPodWaitsForTheAPIServer(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "service.invalid")
	t.Setenv("KUBERNETES_SERVICE_PORT", "443")
	for name, test := range map[string]struct {
		host              string
		readyAfter, waits time.Duration
	}{
		"a pod starts at once on a ready one": {host: "service.invalid"},
		"a pod waits until it is ready":       {host: "service.invalid", readyAfter: time.Minute, waits: time.Minute},
		"but not past its startup probe":      {host: "service.invalid", readyAfter: time.Hour, waits: 4 * time.Minute},
		"a laptop does not wait":              {host: "cluster.invalid", readyAfter: time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				a, start := newAPIServer(&rest.Config{Host: "https://" + test.host + ":443"}), time.Now()
				a.kube = answeredBy(t, func(request *http.Request) (*http.Response, error) {
					if request.URL.Path == "/readyz" && time.Since(start) < test.readyAfter {
						return &http.Response{StatusCode: http.StatusInternalServerError, Body: http.NoBody}, nil
					}
					return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
				})
				a.awaitReady(t.Context())
				if waited := time.Since(start); waited != test.waits {
					t.Errorf("it waited for %s, want %s", waited, test.waits)
				}
			})
		})
	}
}

type answer func(*http.Request) (*http.Response, error)

func (a answer) RoundTrip(request *http.Request) (*http.Response, error) { return a(request) }

// answeredBy returns a client that needs no network, and so can run on a simulated clock.
func answeredBy(t *testing.T, a answer) kubernetes.Interface {
	kube, err := kubernetes.NewForConfig(&rest.Config{Host: "https://cluster.invalid", Transport: a})
	if err != nil {
		t.Fatal(err)
	}
	return kube
}
