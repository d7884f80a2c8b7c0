package scheduler

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
)

// The profiles that a simulated scheduler has besides its own.
const (
	fenceProfile    = "rehearsal.fence"
	upstreamProfile = "rehearsal.upstream"
)

func wideProfile(profile string) string { return "rehearsal.wide-" + names.Hash(profile) }

func guestProfile(profile string) string { return "rehearsal.guest-" + names.Hash(profile) }

// A pod with a limit for one of these resources is sent to the server's own extender, before or after all others.
const (
	beforeExtenders corev1.ResourceName = "rehearsal.invalid/before"
	afterExtenders  corev1.ResourceName = "rehearsal.invalid/after"
)

// Connection is how a scheduler reaches the simulated cluster.
type Connection struct {
	Credentials apiserver.Credentials
	// N is the scheduler's place among the tokens.
	N                       int
	Address, KubeconfigPath string
	// Cores is 0 if it is not known how many the scheduler gets.
	Cores int
}

// Config returns the file with which the scheduler runs in a simulation, given its real one and that of its guest, if any.
func (d Description) Config(effectiveYAML, guestYAML string, connection Connection) (string, error) {
	detachment := schedconfig.Detachment{
		Kubeconfig: connection.KubeconfigPath, Cores: int64(connection.Cores),
		Profiles: []schedconfig.AddedProfile{fenceSettings}, Guest: guestYAML, GuestProfile: guestProfile,
	}
	if d.Lists {
		detachment.Profiles = append(detachment.Profiles, schedconfig.AddedProfile{Name: upstreamProfile, Defaults: true})
		detachment.Widened = wideProfile
		detachment.Extender = &schedconfig.AddedExtender{
			URL: connection.Credentials.ExtenderURL(connection.N, connection.Address), CA: connection.Credentials.Certificate,
			Verb: apiserver.VerbFilter, First: string(beforeExtenders), Last: string(afterExtenders),
		}
	}
	return schedconfig.Detach(effectiveYAML, detachment)
}
