package diff

import (
	"strings"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
)

// inferEnvironment is for a record that the operator may not write, or the user may not read. It adds to env those
// of the operator's settings that show in a revision where its spec left them open.
func inferEnvironment(serving *revisions.Revision, origin *v1alpha1.KubeSchedulerOperatorConfig, env revisions.Environment) revisions.Environment {
	spec, image := &origin.Spec, serving.Container().Image
	if spec.ImagePullSpec == "" {
		if spec.Version == "" {
			env.Image = image
		}
		if repository, isRelease := strings.CutSuffix(image, ":v"+serving.Version); isRelease {
			env.Repository = repository
		}
	}
	if len(spec.ImagePullSecrets) == 0 {
		for _, secret := range serving.Template.Spec.ImagePullSecrets {
			env.ImagePullSecrets = append(env.ImagePullSecrets, secret.Name)
		}
	}
	for _, preset := range []v1alpha1.Preset{"", v1alpha1.PresetHighNodeUtilization, v1alpha1.PresetNoScoring} {
		guess := env
		guess.PrimaryPreset = preset
		if revision, _ := revisions.Compile(origin, guess); revision != nil && revision.Config == serving.Config {
			return guess
		}
	}
	return env
}
