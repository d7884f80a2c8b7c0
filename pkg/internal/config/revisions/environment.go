package revisions

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/upstream"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// DefaultRepository holds upstream's scheduler images.
const DefaultRepository = "registry.k8s.io/kube-scheduler"

// newestKnownVersion stands in for the cluster's version where there is no cluster.
var newestKnownVersion = version.MajorMinor(1, upstream.NewestMinor).WithPatch(3)

// Environment is all that a revision depends on besides its config.
type Environment struct {
	// APIServerVersion is that of the oldest API server. If it is nil, version skew is not checked.
	APIServerVersion *version.Version
	// EmulatedMinor, unless zero, is the older minor that an API server behaves as.
	EmulatedMinor uint
	// Image is the release's scheduler image, which goes before upstream's at the API server's version.
	Image string
	// ImageVersion is the Kubernetes version of Image. If it is nil, the API server's stands in.
	ImageVersion *version.Version
	// Repository replaces DefaultRepository, for a mirror.
	Repository string
	// ImagePullSecrets are used where a config names none.
	ImagePullSecrets []string

	// OperatorImage runs rehearsals, and is no part of any revision. It is empty where it is not known.
	OperatorImage string

	// OpenShift selects the stock scheduler's lease there, and the long lease timings.
	OpenShift bool
	// AssignsUID is true where admission picks each pod's user, and refuses a pod that picks its own.
	AssignsUID bool
	// IssuesCertificate is true where the operator, and no service CA, issues the schedulers' certificate.
	IssuesCertificate bool
	// HasControlPlane is true if any node is marked as part of the control plane.
	HasControlPlane bool

	// PrimaryPreset is the primary's preset where its spec names none.
	PrimaryPreset v1alpha1.Preset
	// FeatureGates are the cluster's, under those of a config that runs the release's image.
	FeatureGates map[string]bool
	// TLSMinVersion and TLSCipherSuites restrict the scheduler's metrics port, in its flags' spelling.
	TLSMinVersion   string
	TLSCipherSuites []string

	// Secret returns the data of a Secret in Namespace. If it is nil, Secrets are taken to exist.
	Secret func(name string) (data map[string][]byte, found bool)
}

// Offline is the environment assumed without a cluster: plain Kubernetes with a control plane.
// kubernetesVersion may be nil.
func Offline(kubernetesVersion *version.Version) Environment {
	return Environment{APIServerVersion: kubernetesVersion, HasControlPlane: true}
}

// DefaultVersion is that of the scheduler of a config that pins none.
func (e Environment) DefaultVersion() *version.Version {
	v := cmp.Or(e.APIServerVersion, newestKnownVersion)
	if e.Image != "" {
		// In an upgrade the API server goes first, while Image is still the old release's.
		v = cmp.Or(e.ImageVersion, v)
	}
	// Building it anew drops a vendor's suffix, which upstream's tags lack.
	return version.MajorMinor(v.Major(), v.Minor()).WithPatch(v.Patch())
}

// ServingCertName is the Secret that a config's pods serve their metrics with, if it exists.
func (e Environment) ServingCertName(config string) string {
	if e.OpenShift && !e.IssuesCertificate {
		return names.ServingCertName(config)
	}
	return names.SchedulersCertName
}

func (e Environment) hasServingCert(config string) bool {
	if !e.OpenShift && !e.IssuesCertificate || e.Secret == nil {
		return false
	}
	_, found := e.Secret(e.ServingCertName(config))
	return found
}
