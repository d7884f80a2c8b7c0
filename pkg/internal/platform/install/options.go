package install

import (
	_ "crypto/sha256" // A reference's digest parses only if its algorithm is linked in.
	"errors"
	"fmt"
	"strings"

	"github.com/distribution/reference"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Options are what differs from one install to the next.
type Options struct {
	// Image is the operator's image.
	Image string
	// SchedulerRepository replaces upstream's, for a mirror.
	SchedulerRepository string
	// ImagePullSecrets serve the operator's pods and the schedulers'.
	ImagePullSecrets []string
	// SkipKubeSystem leaves out what belongs in kube-system, for a cluster that forbids it.
	SkipKubeSystem bool
	// Monitoring, unless empty, is NAMESPACE/NAME of the ServiceAccount of Prometheus.
	Monitoring string
}

// Validate reports every option that a cluster would refuse, or take to mean something else.
func (o Options) Validate() error {
	var problems []error
	if _, err := reference.ParseNormalizedNamed(o.Image); err != nil {
		problems = append(problems, fmt.Errorf("image %q is not of the form HOST/PATH:TAG or HOST/PATH@DIGEST, with a path in lower case", o.Image))
	}
	if o.SchedulerRepository != "" {
		if name, err := reference.ParseNormalizedNamed(o.SchedulerRepository); err != nil || !reference.IsNameOnly(name) {
			problems = append(problems, fmt.Errorf("scheduler repository %q is not of the form HOST/PATH, in lower case and without a tag or digest", o.SchedulerRepository))
		}
	}
	for _, secret := range o.ImagePullSecrets {
		if len(validation.IsDNS1123Subdomain(secret)) > 0 {
			problems = append(problems, fmt.Errorf("image pull secret %q is not a Secret's name: use lower-case letters, digits, dashes and dots", secret))
		}
	}
	if namespace, name, _ := strings.Cut(o.Monitoring, "/"); o.Monitoring != "" && len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		problems = append(problems, fmt.Errorf("monitoring %q is not NAMESPACE/NAME of a ServiceAccount, such as monitoring/prometheus-k8s", o.Monitoring))
	}
	return errors.Join(problems...)
}
