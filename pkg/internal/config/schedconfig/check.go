package schedconfig

import (
	"cmp"
	"fmt"
	"mime"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	componentconfig "k8s.io/component-base/config/v1alpha1"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"
)

// These pass kube-scheduler's own validation, and hurt only minutes later.
const (
	minQPS           = 5
	maxRetryPeriod   = 30 * time.Second
	maxLeaseDuration = 5 * time.Minute
)

// leaseJitter is client-go's leaderelection.JitterFactor, with which it panics on a short renewDeadline.
const leaseJitter = 1.2

// mergeAndCheck returns the merged file. It edits the override, leaving out what is ignored or unreadable.
func (c *checker) mergeAndCheck(defaults, preset, override object) (object, error) {
	root := c.opts.Path
	if !c.takeTypeMeta(override) {
		return nil, nil
	}
	c.dropRemovedFields(override)
	c.dropOwnedFields(override)
	c.checkValue(root, override, reflect.TypeFor[configv1.KubeSchedulerConfiguration]())

	file := merge(defaults, preset, override, c.opts)
	var config configv1.KubeSchedulerConfiguration
	if err := convert(file, &config); err != nil {
		return nil, fmt.Errorf("cannot be decoded: %w", err)
	}
	c.checkTuning(root, &config)
	c.checkClient(root.Child("clientConnection"), config.ClientConnection)
	c.checkLease(root.Child("leaderElection"), config.LeaderElection)
	c.leftToExtenders = ignoredByScheduler(config.Extenders)
	c.checkProfiles(root.Child("profiles"), objectsAt(override, "profiles"), objectsAt(file, "profiles"))
	c.checkExtenders(root.Child("extenders"), config.Extenders)
	return file, nil
}

func (c *checker) dropOwnedFields(override object) {
	const ownLease = "the operator picks the lease, so that old and new pods never schedule at once"
	for _, owned := range []struct {
		parent, key, why string
		ours             any
	}{
		{"clientConnection", "kubeconfig", "the scheduler connects as its pod's ServiceAccount", ""},
		{"leaderElection", "leaderElect", "without leader election two pods would schedule at once", true},
		{"leaderElection", "resourceLock", ownLease, "leases"},
		{"leaderElection", "resourceName", ownLease, c.opts.Lease.Name},
		{"leaderElection", "resourceNamespace", ownLease, c.opts.Lease.Namespace},
		{"", "delayCacheUntilActive", "with it a follower is never ready, and a rollout hangs", false},
	} {
		parent, path := override, c.opts.Path
		if owned.parent != "" {
			parent, path = objectAt(override, owned.parent), path.Child(owned.parent)
		}
		value, set := parent[owned.key]
		if !set {
			continue
		}
		if !reflect.DeepEqual(value, owned.ours) {
			c.warnf(path.Child(owned.key), "ignored: %s; leave it out", owned.why)
		}
		delete(parent, owned.key)
		if len(parent) == 0 {
			delete(override, owned.parent)
		}
	}
}

func (c *checker) checkTuning(path *field.Path, config *configv1.KubeSchedulerConfiguration) {
	c.atLeast(path.Child("parallelism"), int64(ptr.Deref(config.Parallelism, 1)), 1)
	c.between(path.Child("percentageOfNodesToScore"), int64(ptr.Deref(config.PercentageOfNodesToScore, 0)), 0, 100)

	initial, longest := ptr.Deref(config.PodInitialBackoffSeconds, 1), ptr.Deref(config.PodMaxBackoffSeconds, 10)
	c.atLeast(path.Child("podInitialBackoffSeconds"), initial, 1)
	switch {
	case longest >= initial:
	case config.PodMaxBackoffSeconds == nil:
		c.errorf(path.Child("podInitialBackoffSeconds"), "must not exceed podMaxBackoffSeconds, which is %d by default", longest)
	default:
		c.errorf(path.Child("podMaxBackoffSeconds"), "must be at least podInitialBackoffSeconds (%d), not %d", initial, longest)
	}
}

func (c *checker) checkClient(path *field.Path, client componentconfig.ClientConnectionConfiguration) {
	if client.QPS > 0 && client.QPS < minQPS {
		c.errorf(path.Child("qps"), "must be at least %d, not %v: the scheduler would fall behind and lose its lease", minQPS, client.QPS)
	}
	c.atLeast(path.Child("burst"), int64(client.Burst), 0)

	// Only these two can be watched.
	formats := []string{runtime.ContentTypeProtobuf, runtime.ContentTypeJSON}
	c.oneOf(path.Child("contentType"), cmp.Or(client.ContentType, formats[0]), formats...)
	if client.AcceptContentTypes == "" {
		return
	}
	for accepted := range strings.SplitSeq(client.AcceptContentTypes, ",") {
		mediaType, _, err := mime.ParseMediaType(accepted)
		if err != nil {
			mediaType = accepted
		}
		c.oneOf(path.Child("acceptContentTypes"), mediaType, slices.Concat(formats, []string{"application/*", "*/*"})...)
	}
}

func (c *checker) checkLease(path *field.Path, election componentconfig.LeaderElectionConfiguration) {
	lease, renew, retry := election.LeaseDuration.Duration, election.RenewDeadline.Duration, election.RetryPeriod.Duration
	switch {
	case lease < time.Second:
		c.errorf(path.Child("leaseDuration"), "must be at least 1s, not %s: a lease counts whole seconds", lease)
	case lease > maxLeaseDuration:
		c.errorf(path.Child("leaseDuration"), "must be at most %s, not %s: nothing is scheduled for that long when a leader is lost", maxLeaseDuration, lease)
	case lease <= renew:
		c.errorf(path.Child("leaseDuration"), "must be longer than renewDeadline (%s), not %s", renew, lease)
	case lease.Truncate(time.Second) < renew:
		c.errorf(path.Child("leaseDuration"), "%s would run out before renewDeadline (%s): a lease counts whole seconds", lease, renew)
	}
	if renew <= 0 {
		c.errorf(path.Child("renewDeadline"), "must be positive, not %s", renew)
	}
	switch {
	case retry <= 0:
		c.errorf(path.Child("retryPeriod"), "must be positive, not %s", retry)
	case retry > maxRetryPeriod:
		c.errorf(path.Child("retryPeriod"), "must be at most %s, not %s: a follower may take that long to notice a free lease", maxRetryPeriod, retry)
	case renew > 0 && renew <= time.Duration(leaseJitter*float64(retry)):
		c.errorf(path.Child("retryPeriod"), "%s is too long: renewDeadline (%s) must be more than %v times retryPeriod", retry, renew, leaseJitter)
	}
}
