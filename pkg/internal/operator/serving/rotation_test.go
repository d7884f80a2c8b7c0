package serving

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const testHost = "operator.example.svc"

func mustIssue(t *testing.T, host string, lifetime time.Duration) *keyPair {
	t.Helper()
	pair, err := issue(host, lifetime)
	if err != nil {
		t.Fatal(err)
	}
	return pair
}

func TestPlanCertificates(t *testing.T) {
	old, fresh := mustIssue(t, testHost, 3*time.Hour), mustIssue(t, testHost, lifetime)
	service, elsewhere := mustIssue(t, testHost, lifetime), mustIssue(t, "laptop.example", lifetime)
	names := map[*keyPair]string{old: "old", fresh: "fresh", service: "service", elsewhere: "elsewhere"}
	start := time.Now()
	trusting := func(pairs ...*keyPair) (bundle []byte) {
		for _, pair := range pairs {
			bundle = append(bundle, pair.ca()...)
		}
		return bundle
	}
	since := func(pairs ...*keyPair) map[string]time.Time {
		times := map[string]time.Time{}
		for _, pair := range pairs {
			times[string(pair.certPEM)] = start
		}
		return times
	}
	type outcome struct {
		Serve, Outgoing string
		Bundle          []string
		Change          secretChange
		WakeAfter       time.Duration
	}
	rotating, both := ownPairs{current: fresh, previous: old}, []string{"fresh", "old"}

	for name, tc := range map[string]struct {
		state certificateState
		after time.Duration
		want  outcome
	}{
		"a first start issues a certificate and registers nothing": {want: outcome{Change: issueNew}},
		"the first certificate is served at once": {
			state: certificateState{own: ownPairs{current: fresh}},
			want:  outcome{Serve: "fresh", Bundle: []string{"fresh"}, WakeAfter: settle},
		},
		"a clock that is behind replaces nothing": {
			state: certificateState{own: ownPairs{current: fresh}, serving: fresh}, after: -time.Hour,
			want: outcome{Serve: "fresh", Bundle: []string{"fresh"}},
		},
		"two thirds into its life a certificate is renewed, and still served": {
			state: certificateState{own: ownPairs{current: old}, serving: old, registered: [][]byte{trusting(old)}}, after: 121 * time.Minute,
			want: outcome{Serve: "old", Change: issueNew, Outgoing: "old"},
		},
		"an expired certificate is replaced": {
			state: certificateState{own: ownPairs{current: old}}, after: 4 * time.Hour,
			want: outcome{Change: issueNew, Outgoing: "old"},
		},
		"a new certificate waits for every registration": {
			state: certificateState{own: rotating, serving: old, registered: [][]byte{trusting(fresh, old), trusting(old)}}, after: time.Hour / 2,
			want: outcome{Serve: "old", Bundle: both},
		},
		"a replica that starts meanwhile serves the trusted one": {
			state: certificateState{own: rotating, registered: [][]byte{trusting(old)}},
			want:  outcome{Serve: "old", Bundle: both, WakeAfter: settle},
		},
		"a new certificate waits for the API servers to notice": {
			state: certificateState{own: rotating, serving: old, registered: [][]byte{trusting(fresh, old)}},
			want:  outcome{Serve: "old", Bundle: both, WakeAfter: settle},
		},
		"then it is served": {
			state: certificateState{own: rotating, serving: old, registered: [][]byte{trusting(fresh, old)}, trustedSince: since(fresh)}, after: settle,
			want: outcome{Serve: "fresh", Bundle: both, WakeAfter: overlap - settle},
		},
		"and later the old one is dropped": {
			state: certificateState{own: rotating, serving: fresh, registered: [][]byte{trusting(fresh, old)}, trustedSince: since(fresh)}, after: overlap,
			want: outcome{Serve: "fresh", Bundle: both, Change: dropPrevious},
		},
		"a deleted Secret comes back with what is being served": {
			state: certificateState{serving: fresh, registered: [][]byte{trusting(fresh)}},
			want:  outcome{Serve: "fresh", Change: issueNew, Outgoing: "fresh"},
		},
		"a certificate for another host is replaced": {
			state: certificateState{own: ownPairs{current: elsewhere}},
			want:  outcome{Change: issueNew, Outgoing: "elsewhere"},
		},
		"two operators with different addresses do not duel": {
			state: certificateState{own: ownPairs{current: elsewhere, previous: fresh}, serving: fresh},
			want:  outcome{Serve: "fresh", Bundle: []string{"elsewhere", "fresh"}},
		},
		"the service CA's certificate is not used without its CA": {
			state: certificateState{own: ownPairs{current: fresh}, serving: fresh, service: service},
			want:  outcome{Serve: "fresh", Bundle: []string{"fresh"}},
		},
		"the service CA is registered first": {
			state: certificateState{own: ownPairs{current: fresh}, serving: fresh, service: service, serviceCA: service.ca(), registered: [][]byte{trusting(fresh)}},
			want:  outcome{Serve: "fresh", Bundle: []string{"fresh", "service"}},
		},
		"and then preferred": {
			state: certificateState{
				own: ownPairs{current: fresh}, serving: fresh, service: service, serviceCA: service.ca(),
				registered: [][]byte{trusting(fresh, service)}, trustedSince: since(service),
			}, after: settle,
			want: outcome{Serve: "service", Bundle: []string{"fresh", "service"}},
		},
		"ours stands in when the service CA's goes": {
			state: certificateState{
				own: ownPairs{current: fresh}, serving: service, serviceCA: service.ca(),
				registered: [][]byte{trusting(fresh, service)}, trustedSince: since(fresh),
			}, after: settle,
			want: outcome{Serve: "fresh", Bundle: []string{"fresh", "service"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			tc.state.host = testHost
			now := start.Add(tc.after)
			plan := planCertificates(tc.state, now)
			got := outcome{Serve: names[plan.serve], Outgoing: names[plan.outgoing], Change: plan.change}
			if wait := plan.wakeAt.Sub(now); wait != recheck {
				got.WakeAfter = wait
			}
			for pair, name := range names {
				if bytes.Contains(plan.bundle, pair.ca()) {
					got.Bundle = append(got.Bundle, name)
				}
			}
			slices.Sort(got.Bundle)
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
