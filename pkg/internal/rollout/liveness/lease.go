// Package liveness tells from leases and pods whether a config's scheduler and the operator run, which a stored
// status cannot: it stays as it is when its writer dies. It is pure.
package liveness

import (
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
)

const (
	// handover is how long the operator's follower may take to notice a free lease: 2.2 retry periods.
	handover = 5 * time.Second
	// silence is client-go's usual renewal deadline. Our leaders renew every second or two, however long their lease is.
	silence = 10 * time.Second
)

// State is what is known of the process behind a lease.
type State int

const (
	// Unknown is a lease that could not be read.
	Unknown State = iota
	// Watching is a lease that has not been watched for long enough to say more.
	Watching
	// Renewed is a lease whose holder was seen to renew it.
	Renewed
	// Silent is a lease that is not being renewed, but has not run out.
	Silent
	// Down is a lease that is missing, was released or has run out.
	Down
	// Foreign is a config's lease that another scheduler holds.
	Foreign
	// Leaseless is an operator that takes no lease, if it runs at all.
	Leaseless
	// NotWanted is the lease of a config that is not meant to run a scheduler at present.
	NotWanted
)

// Leader is the verdict on one lease.
type Leader struct {
	State State
	// Host is the pod or node of the holder, also of one that has let the lease run out.
	Host string
	// Age is the time since the holder's last renewal.
	Age time.Duration
	// Err says why the state is Unknown.
	Err error
}

// Sample is one reading of a lease.
type Sample struct {
	// Lease is nil if it does not exist, or with Err.
	Lease *coordinationv1.Lease
	Err   error
	// At is by the reader's clock, which may be far off. It is compared only with the At of other samples.
	At time.Time
	// ServerTime is by the API server's clock. It is zero if that was not told.
	ServerTime time.Time
}

func (s Sample) spec() coordinationv1.LeaseSpec {
	if s.Lease == nil {
		return coordinationv1.LeaseSpec{}
	}
	return s.Lease.Spec
}

func (s Sample) holder() string { return ptr.Deref(s.spec().HolderIdentity, "") }

// Trail is what a series of samples has shown. The zero value has none.
type Trail struct {
	last Sample
	// quietSince is when the lease was last seen to change, or else when it was first read.
	quietSince time.Time
	changed    bool
}

// With returns the trail after one more sample.
func (t Trail) With(s Sample) Trail {
	switch {
	case s.Err != nil:
		return Trail{last: s}
	case t.quietSince.IsZero():
		return Trail{last: s, quietSince: s.At}
	case s.holder() != t.last.holder() || !s.spec().RenewTime.Equal(t.last.spec().RenewTime):
		return Trail{last: s, quietSince: s.At, changed: true}
	default:
		t.last = s
		return t
	}
}

// leader takes only a renewal that was seen as a sign of life. The clocks merely tell Silent from Down.
func (t Trail) leader() Leader {
	if t.quietSince.IsZero() {
		return Leader{State: Unknown, Err: t.last.Err}
	}
	spec, quiet := t.last.spec(), t.last.At.Sub(t.quietSince)
	leader := Leader{Age: quiet}
	// The identity is HOSTNAME_UUID.
	leader.Host, _, _ = strings.Cut(t.last.holder(), "_")
	if spec.RenewTime != nil && !t.last.ServerTime.IsZero() && !t.changed {
		leader.Age = max(quiet, t.last.ServerTime.Sub(spec.RenewTime.Time))
	}
	free := t.last.holder() == "" || leader.Age >= time.Duration(ptr.Deref(spec.LeaseDurationSeconds, 0))*time.Second
	switch {
	case free && quiet >= handover:
		leader.State = Down
	case quiet >= silence:
		leader.State = Silent
	case t.changed && !free:
		leader.State = Renewed
	default:
		leader.State = Watching
	}
	return leader
}
