package status

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/connect"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/liveness"
)

const (
	lookInterval = 500 * time.Millisecond
	// surveyInterval is for what changes seldom, and costs more to read than a lease.
	surveyInterval = 5 * time.Second
	requestLimit   = 10 * time.Second
	// settleLimit ends the watch of a lease that keeps being released.
	settleLimit = 30 * time.Second
)

// poller reads the leases and pods that show who runs. It polls, so that it needs no permission to watch.
type poller struct {
	kube  kubernetes.Interface
	clock *serverClock

	seen     liveness.Seen
	surveyed time.Time
	// platformKnown is true once seen.OpenShift, and so the primary's lease, is known. platformErr says why it is not.
	platformKnown bool
	platformErr   error
}

func newPoller(connection connect.Connection) (*poller, error) {
	config, err := connection.RESTConfig()
	if err != nil {
		return nil, err
	}
	clock := &serverClock{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return dateReader{next: next, clock: clock} })
	config.QPS, config.Burst = 50, 100
	if config.Timeout == 0 {
		config.Timeout = requestLimit
	}
	kube, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("setting up the client: %w", err)
	}
	return &poller{kube: kube, clock: clock}, nil
}

// settle looks until the leases have a verdict.
func (p *poller) settle(ctx context.Context, config *v1alpha1.KubeSchedulerOperatorConfig) (liveness.Report, error) {
	for started := time.Now(); ; {
		if report := p.look(ctx, config); !report.Undecided() || time.Since(started) > settleLimit {
			return report, ctx.Err()
		}
		select {
		case <-time.After(lookInterval):
		case <-ctx.Done():
			return liveness.Report{}, ctx.Err()
		}
	}
}

// look takes one more sample. What cannot be read is part of the report.
func (p *poller) look(ctx context.Context, config *v1alpha1.KubeSchedulerOperatorConfig) liveness.Report {
	if time.Since(p.surveyed) >= surveyInterval {
		p.survey(ctx, config)
	}
	scheduler := liveness.Sample{Err: p.platformErr}
	if scheduler.Err == nil {
		scheduler = p.sample(ctx, names.Lease(config.Name, p.seen.OpenShift))
	}
	p.seen.Scheduler = p.seen.Scheduler.With(scheduler)
	p.seen.Operator = p.seen.Operator.With(p.sample(ctx, types.NamespacedName{Namespace: names.OperatorNamespace, Name: names.OperatorName}))
	return liveness.Judge(config, p.seen)
}

func (p *poller) survey(ctx context.Context, config *v1alpha1.KubeSchedulerOperatorConfig) {
	defer func() { p.surveyed = time.Now() }()
	// Without the operator's pods, its lease alone decides.
	p.seen.OperatorPods, _ = p.pods(ctx, names.OperatorNamespace, "app="+names.OperatorName)
	if config.Name != v1alpha1.PrimaryName {
		return
	}
	if !p.platformKnown {
		var platform cluster.Platform
		if platform, p.platformErr = cluster.Discover(p.kube.Discovery()); p.platformErr != nil {
			return
		}
		p.seen.OpenShift, p.platformKnown = platform.OpenShift, true
	}
	p.seen.StockPods, p.seen.StockErr = p.pods(ctx, names.Lease(config.Name, p.seen.OpenShift).Namespace, liveness.StockSelector(p.seen.OpenShift))
}

func (p *poller) pods(ctx context.Context, namespace, selector string) ([]corev1.Pod, error) {
	list, err := p.kube.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

func (p *poller) sample(ctx context.Context, name types.NamespacedName) liveness.Sample {
	lease, err := p.kube.CoordinationV1().Leases(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	sample := liveness.Sample{At: time.Now(), ServerTime: p.clock.last()}
	if err == nil {
		sample.Lease = lease
	} else if !apierrors.IsNotFound(err) {
		sample.Err = err
	}
	return sample
}

// serverClock is the API server's time at its latest answer. A laptop's own clock may be minutes off.
type serverClock struct{ date atomic.Pointer[time.Time] }

// last is zero if that answer had no date.
func (c *serverClock) last() time.Time {
	if date := c.date.Load(); date != nil {
		return *date
	}
	return time.Time{}
}

// dateReader sets a serverClock from the Date header of each answer.
type dateReader struct {
	next  http.RoundTripper
	clock *serverClock
}

func (r dateReader) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err == nil {
		date, _ := http.ParseTime(response.Header.Get("Date")) // It is zero on an error.
		r.clock.date.Store(&date)
	}
	return response, err
}

// WrappedRoundTripper lets client-go cancel a request that times out.
func (r dateReader) WrappedRoundTripper() http.RoundTripper { return r.next }
