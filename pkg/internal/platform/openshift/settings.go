// Package openshift decides what OpenShift's cluster-wide settings mean for a scheduler, and what the
// ClusterOperator reports. It is pure.
package openshift

import (
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/openshift/library-go/pkg/crypto"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/upstream"
)

// Preset is the primary's default preset. The two APIs share their names.
func Preset(scheduler *configv1.Scheduler) v1alpha1.Preset {
	return v1alpha1.Preset(scheduler.Spec.Profile)
}

// TLS returns the cluster's TLS profile as Kubernetes' flags spell it.
func TLS(apiServer *configv1.APIServer) (minVersion string, cipherSuites []string) {
	spec := configv1.TLSProfiles[configv1.TLSProfileIntermediateType]
	if profile := apiServer.Spec.TLSSecurityProfile; profile != nil {
		if named, known := configv1.TLSProfiles[profile.Type]; known {
			spec = named
		} else if profile.Custom != nil {
			spec = &profile.Custom.TLSProfileSpec
		}
	}
	if spec.MinTLSVersion == configv1.VersionTLS13 {
		// Go lets nobody choose among TLS 1.3's suites, and its HTTP/2 server refuses a list of only those.
		return string(spec.MinTLSVersion), nil
	}
	return string(spec.MinTLSVersion), crypto.OpenSSLToIANACipherSuites(spec.Ciphers)
}

// FeatureGates returns those of a release's gates that a scheduler of the given minor lets us set. It would exit
// on any other, and most are OpenShift's own. If the release is not listed yet, the first listed one stands in.
func FeatureGates(featureGate *configv1.FeatureGate, release string, minor uint) map[string]bool {
	releases := featureGate.Status.FeatureGates
	if len(releases) == 0 {
		return nil
	}
	details := releases[max(0, slices.IndexFunc(releases, func(d configv1.FeatureGateDetails) bool { return d.Version == release }))]
	gates := map[string]bool{}
	set := func(list []configv1.FeatureGateAttributes, enabled bool) {
		for _, gate := range list {
			// With CoordinatedLeaderElection a scheduler would ignore the lease that its file names.
			if known, has := upstream.Of(minor).Gates[string(gate.Name)]; has && !known.Locked && gate.Name != "CoordinatedLeaderElection" {
				gates[string(gate.Name)] = enabled
			}
		}
	}
	set(details.Enabled, true)
	set(details.Disabled, false)
	return gates
}
