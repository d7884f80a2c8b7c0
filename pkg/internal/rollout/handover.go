package rollout

import (
	"maps"
	"slices"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
)

// A profile moves between two configs in this order: the taker is verified while the giver still serves, the giver
// is verified and drops the profile, and the taker rolls out. So a taker that fails leaves the profile where it is.

// leaving returns the profiles that the config provides, and that the requested revision does not.
func (f facts) leaving() []string { return Dropping(f.Status, f.Requested.Profiles) }

// takers returns the configs that ask for a leaving profile, by name.
func (f facts) takers() (takers []string) {
	leaving := f.leaving()
	for _, config := range slices.Sorted(maps.Keys(f.Others)) {
		if slices.ContainsFunc(f.Others[config].Wants, func(profile string) bool { return slices.Contains(leaving, profile) }) {
			takers = append(takers, config)
		}
	}
	return takers
}

// reliable says whether another config can be counted on to provide what it asks for. In a swap it cannot be
// verified first, but profilesFree waits for it.
func (f facts) reliable(config string) bool {
	return f.Others[config].Proved || awaited(f.allClaims(), f.Config.Name).Has(config)
}

// takersReady passes when it is known which of the leaving profiles other configs will provide.
func takersReady(f facts) Verdict {
	takers := f.takers()
	for _, config := range takers {
		if f.Others[config].Trying && !f.reliable(config) {
			return f.again(Finding{Reason: TakerUnverified, Subject: config})
		}
	}
	taken := f.takenOver()
	if !slices.ContainsFunc(f.leaving(), func(profile string) bool { return !slices.Contains(taken, profile) }) {
		return pass()
	}
	return f.until(f.canary().StartedAt.Add(takerGrace), Finding{Reason: RehearsalStarting}, pass())
}

// takenOver returns the profiles that other configs provide, or can be counted on to.
func (f facts) takenOver() (profiles []string) {
	for config, claim := range f.Others {
		for _, profile := range claim.Wants {
			if slices.Contains(claim.Holds, profile) || f.reliable(config) {
				profiles = append(profiles, profile)
			}
		}
	}
	slices.Sort(profiles)
	return profiles
}

// provider returns the config that serves all the requested profiles today, with its revision, or nil.
func (f facts) provider() (string, *revisions.Revision) {
	for _, config := range slices.Sorted(maps.Keys(f.Others)) {
		serving := f.Others[config].Serving
		if serving.Runnable() && !slices.ContainsFunc(f.Requested.Profiles, func(profile string) bool { return !slices.Contains(serving.Profiles, profile) }) {
			return config, serving
		}
	}
	return "", nil
}
