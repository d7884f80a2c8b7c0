package serving

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	lifetime = 365 * 24 * time.Hour
	// settle is how long a CA is in the registrations before a replica relies on it. Each API server
	// learns of a change through a watch of its own.
	settle = 10 * time.Second
	// overlap is how long a replaced certificate stays trusted after its successor could be used.
	overlap = 10 * time.Minute
	// recheck bounds a wait, since timers stand still while a machine is suspended.
	recheck = time.Hour
)

// ownPairs is the content of our Secret. Either may be nil.
type ownPairs struct{ current, previous *keyPair }

func (o ownPairs) bundle() []byte { return slices.Concat(o.current.ca(), o.previous.ca()) }

// certificateState is what one replica sees.
type certificateState struct {
	host string
	own  ownPairs
	// service and serviceCA come from OpenShift's service CA, in either order or never.
	service   *keyPair
	serviceCA []byte
	// registered has the CA bundle of each registration that exists.
	registered [][]byte

	// serving and trustedSince are from the last plan.
	serving      *keyPair
	trustedSince map[string]time.Time
}

// secretChange is a write of our Secret. The zero value is none.
type secretChange int

const (
	// issueNew stores a new certificate, with the plan's outgoing one as the previous.
	issueNew secretChange = iota + 1
	dropPrevious
)

type certificatePlan struct {
	// serve is nil until there is a certificate.
	serve *keyPair
	// bundle is what the registrations should trust. It is nil while our Secret awaits a new certificate,
	// and then they stay as they are.
	bundle   []byte
	change   secretChange
	outgoing *keyPair
	// trustedSince says, by certificate, since when all registrations have trusted it.
	trustedSince map[string]time.Time
	wakeAt       time.Time
}

// planCertificates puts the CA of every certificate that a replica might serve into the bundle, and serves
// the best one that the registrations already trust. So trust always comes first, and replicas need not agree.
func planCertificates(s certificateState, now time.Time) certificatePlan {
	plan := certificatePlan{trustedSince: map[string]time.Time{}, wakeAt: now.Add(recheck)}
	reached := func(deadline time.Time) bool {
		if now.Before(deadline) && deadline.Before(plan.wakeAt) {
			plan.wakeAt = deadline
		}
		return !now.Before(deadline)
	}
	trustedFor := func(pair *keyPair, period time.Duration) bool {
		since, trusted := plan.trustedSince[string(pair.certPEM)]
		return trusted && reached(since.Add(period))
	}

	usable := s.usable(now)
	trusted := slices.DeleteFunc(slices.Clone(usable), func(pair *keyPair) bool { return !s.trusts(pair, now) })
	for _, pair := range trusted {
		since, known := s.trustedSince[string(pair.certPEM)]
		if !known {
			since = now
		}
		plan.trustedSince[string(pair.certPEM)] = since
	}

	best := slices.IndexFunc(trusted, func(pair *keyPair) bool { return pair.same(s.serving) || trustedFor(pair, settle) })
	switch {
	case best >= 0:
		plan.serve = trusted[best]
	case s.serving != nil && s.trusts(s.serving, now):
		plan.serve = s.serving
	case len(trusted) > 0:
		plan.serve = trusted[0]
	case len(usable) > 0:
		plan.serve = usable[0]
	default:
		plan.serve = s.serving
	}

	current, previous := s.own.current, s.own.previous
	switch {
	case slices.Contains(usable, current) && !reached(current.renewAt()):
		if previous != nil && trustedFor(current, overlap) {
			plan.change = dropPrevious
		}
	case current != nil && slices.Contains(usable, previous) && !reached(previous.renewAt()):
		// An operator with another address has issued the current one. Replacing it would start a duel.
	default:
		plan.change, plan.outgoing = issueNew, current
		// If the Secret was deleted or damaged, the replicas still serve what it held.
		if plan.serve != nil && !plan.serve.verifies(s.serviceCA, s.host, now) {
			plan.outgoing = plan.serve
		}
		return plan
	}
	plan.bundle = slices.Concat(s.own.bundle(), s.serviceCA)
	return plan
}

// usable returns the pairs that are valid for the host, the best first.
func (s certificateState) usable(now time.Time) []*keyPair {
	var pairs []*keyPair
	if s.service.verifies(s.serviceCA, s.host, now) {
		pairs = append(pairs, s.service)
	}
	for _, pair := range []*keyPair{s.own.current, s.own.previous} {
		if pair.verifies(pair.ca(), s.host, now) {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

func (s certificateState) trusts(pair *keyPair, now time.Time) bool {
	return !slices.ContainsFunc(s.registered, func(bundle []byte) bool { return !pair.verifies(bundle, s.host, now) })
}

// Renew keeps a certificate for other programs to serve. Given the data of its Secret, which may be nil, it returns new data if
// that is due, and when to ask again. The previous CA stays in the bundle, since pods see a new Secret only after a while.
func Renew(data map[string][]byte, host string, now time.Time) (renewed map[string][]byte, again time.Duration, err error) {
	current := parseKeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if current.verifies(data[bundleKey], host, now) && now.Before(current.renewAt()) {
		return nil, recheck, nil
	}
	next, err := issue(host, lifetime)
	if err != nil {
		return nil, 0, err
	}
	return map[string][]byte{corev1.TLSCertKey: next.certPEM, corev1.TLSPrivateKeyKey: next.keyPEM, bundleKey: slices.Concat(next.ca(), current.ca())}, recheck, nil
}
