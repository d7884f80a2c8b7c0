package rollout

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// Claim is what one config has and wants of the cluster's profiles.
type Claim struct {
	// Holds are the profiles that no other config may start to provide.
	Holds []string
	// Wants are those that the config provides once its edit is in effect.
	Wants []string
	// Offers are those of Holds that it gives up as soon as another config is verified for them.
	Offers []string
	// Trying is true while that edit is being verified, and Proved once it has been.
	Trying, Proved bool
	// Serving is the config's current revision, or nil.
	Serving *revisions.Revision
}

// StatusClaims returns the profiles that a status provides or is about to.
func StatusClaims(status *v1alpha1.KubeSchedulerOperatorConfigStatus) []string {
	claims := sets.New(status.Profiles...)
	for _, attempt := range []*v1alpha1.Attempt{status.Rollout.Canary, status.Rollout.Promotion} {
		if attempt != nil && !attempt.Swapping {
			claims.Insert(attempt.Profiles...)
		}
	}
	return sets.List(claims)
}

// holds are the profiles that one of the config's pods could serve, now or by a step already decided.
// A profile that an edit drops stays claimed until the last pod that knows it is gone.
func (f facts) holds() []string {
	claims := sets.New(StatusClaims(f.Status)...).Insert(StatusClaims(&f.Config.Status)...)
	if f.Deployment != nil {
		claims.Insert(names.ProfilesOf(&f.Deployment.Spec.Template)...)
	}
	for _, pod := range f.Pods {
		if pod == f.Election.Pod || f.present(pod) {
			claims.Insert(names.ProfilesOf(pod)...)
		}
	}
	return sets.List(claims)
}

func (d Decision) claim() Claim {
	claim := Claim{Holds: d.holds(), Serving: d.Revisions[d.Status.CurrentRevision]}
	promoted := d.Asks(Deployed(d.Status))
	switch {
	case d.Mode == Removed:
		claim.Offers = claim.Holds
	case d.Mode == Managed && byRehearsal(d.Rejection()) && len(d.blockers()) == 0:
		claim.Offers = d.leaving() // The rehearsal may have failed only for want of a taker.
	}
	if d.Mode != Managed || d.Requested == nil || d.Rejection() != nil && d.canary() == nil && !promoted {
		claim.Wants = claim.Holds
		return claim
	}
	claim.Wants, claim.Proved = d.Requested.Profiles, promoted || d.editStep() == verified
	claim.Trying = d.editStep() == verifying
	return claim
}

// blocker is a wanted profile that another config holds.
type blocker struct{ Config, Profile string }

func blockersOf(wants []string, self string, claims map[string]Claim) (found []blocker) {
	for _, config := range slices.Sorted(maps.Keys(claims)) {
		for _, profile := range wants {
			if config != self && slices.Contains(claims[config].Holds, profile) {
				found = append(found, blocker{config, profile})
			}
		}
	}
	return found
}

func (f facts) blockers() []blocker { return blockersOf(f.Requested.Profiles, f.Config.Name, f.Others) }

// Conflict returns a requested profile that another config holds, and is not giving up.
func (f facts) Conflict() *blocker {
	for _, b := range f.blockers() {
		if other := f.Others[b.Config]; slices.Contains(other.Wants, b.Profile) && !slices.Contains(other.Offers, b.Profile) {
			return &b
		}
	}
	return nil
}

func (f facts) allClaims() map[string]Claim {
	claims := map[string]Claim{f.Config.Name: {Holds: f.holds(), Wants: f.Requested.Profiles}}
	maps.Copy(claims, f.Others)
	return claims
}

// awaited returns the configs that one waits for, directly or not. It is empty if any of them keeps the profile in question.
func awaited(claims map[string]Claim, from string) sets.Set[string] {
	found := sets.New[string]()
	for queue := []string{from}; len(queue) > 0; queue = queue[1:] {
		for _, b := range blockersOf(claims[queue[0]].Wants, queue[0], claims) {
			if slices.Contains(claims[b.Config].Wants, b.Profile) {
				return nil
			}
			if !found.Has(b.Config) {
				found.Insert(b.Config)
				queue = append(queue, b.Config)
			}
		}
	}
	return found
}

// ring returns, in name order, this config and those that it waits for, if all of them wait only for each other
// and for profiles that are being given up. Otherwise it returns nil.
func (f facts) ring() []string {
	claims := f.allClaims()
	members := sets.List(awaited(claims, f.Config.Name))
	if len(members) == 0 || slices.ContainsFunc(members, func(member string) bool { return !awaited(claims, member).Has(f.Config.Name) }) {
		return nil
	}
	return members
}

// mustGiveWay picks the first secondary of a ring, since the primary's pods may never stop.
func (f facts) mustGiveWay() bool {
	ring := f.ring()
	first := slices.IndexFunc(ring, func(member string) bool { return member != v1alpha1.PrimaryName })
	return first >= 0 && ring[first] == f.Config.Name &&
		!slices.ContainsFunc(ring, func(member string) bool { return member != f.Config.Name && !f.Others[member].Proved })
}
