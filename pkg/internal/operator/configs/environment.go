package configs

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/openshift"
)

// Defaults are what the operator was told about the schedulers that it runs.
type Defaults struct {
	// Image is the release's scheduler image.
	Image string
	// ImageVersion is the Kubernetes version of Image, or nil.
	ImageVersion *version.Version
	// Release is the version of the OpenShift release whose payload installed the operator, if one did.
	Release string
	// SchedulerRepository replaces upstream's, for a mirror.
	SchedulerRepository string
	// ImagePullSecrets are used by schedulers whose configs name none.
	ImagePullSecrets []string
	// IssueCertificate has the operator issue the certificate of the schedulers' metrics.
	IssueCertificate bool
	// Hostname is the name of the operator's pod, if it runs in one. Otherwise OperatorImage stands for that pod's image.
	Hostname, OperatorImage string
}

// Compiler compiles configs for the cluster as it is at present.
type Compiler struct {
	Defaults  Defaults
	Platform  cluster.Platform
	APIServer *cluster.APIServer
	Caches    *cluster.Caches
}

// Compile returns the revision that a config asks for, which is nil if there are errors.
func (c Compiler) Compile(config *config) (*revisions.Revision, schedconfig.Problems) {
	return revisions.Compile(config, c.Environment())
}

// Environment returns all that a revision depends on at present, besides its config.
func (c Compiler) Environment() revisions.Environment {
	env := c.environment()
	env.HasControlPlane = slices.ContainsFunc(c.Caches.AllNodes(), podinfo.IsControlPlane)
	return env
}

// environment leaves out the nodes, which no check depends on.
func (c Compiler) environment() revisions.Environment {
	server := c.APIServer.Version()
	env := revisions.Environment{
		APIServerVersion:  server.Release,
		EmulatedMinor:     server.EmulatedMinor(),
		ImageVersion:      c.Defaults.ImageVersion,
		Image:             c.Defaults.Image,
		Repository:        c.Defaults.SchedulerRepository,
		ImagePullSecrets:  c.Defaults.ImagePullSecrets,
		OperatorImage:     c.operatorImage(),
		OpenShift:         c.Platform.OpenShift,
		AssignsUID:        c.Platform.AssignsUID,
		IssuesCertificate: c.Defaults.IssueCertificate,
		Secret:            c.Caches.Secret,
	}
	settings := c.Caches.OpenShift
	env.TLSMinVersion, env.TLSCipherSuites = settings.TLS()
	if scheduler, found := settings.Scheduler.Get(); found {
		env.PrimaryPreset = openshift.Preset(scheduler)
	}
	if featureGate, found := settings.FeatureGate.Get(); found {
		env.FeatureGates = openshift.FeatureGates(featureGate, c.Defaults.Release, env.DefaultVersion().Minor())
	}
	return env
}

// operatorImage asks the pod, since whatever rewrites images for a mirror would miss a variable.
func (c Compiler) operatorImage() string {
	if pod, err := c.Caches.OperatorPods.Lister().Pods(names.OperatorNamespace).Get(c.Defaults.Hostname); err == nil {
		// Admission may have put sidecars first.
		for _, container := range pod.Spec.Containers {
			if container.Name == names.OperatorContainerName {
				return container.Image
			}
		}
	}
	return c.Defaults.OperatorImage
}
