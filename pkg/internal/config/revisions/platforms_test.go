package revisions

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

func TestAnUpgradedAPIServerDoesNotRollTheOldReleasesImage(t *testing.T) {
	before, after := clusterAt("v1.33.4"), clusterAt("v1.34.3")
	for _, env := range []*Environment{&before, &after} {
		env.Image, env.ImageVersion = "example.com/hyperkube@sha256:old", version.MustParse("1.33.4")
	}
	old, _ := Default(v1alpha1.PrimaryName, nil, before)
	if now, _ := Default(v1alpha1.PrimaryName, nil, after); now.ID != old.ID || now.Version != "1.33.4" {
		t.Errorf("revision %s became %s, of version %s", old.ID, now.ID, now.Version)
	}
}

func TestOnlyANewerSchedulerIsToldToEmulate(t *testing.T) {
	env := clusterAt("v1.34.3")
	env.EmulatedMinor = 33
	for pinned, want := range map[string]bool{"": true, "1.34.1": true, "1.33.4": false} {
		config := &v1alpha1.KubeSchedulerOperatorConfig{}
		config.Name, config.Spec.Version = v1alpha1.PrimaryName, pinned
		revision, _ := Compile(config, env)
		if got := slices.Contains(revision.FeatureFlags(), "--emulated-version=1.33"); got != want {
			t.Errorf("with version %q the flags are %v", pinned, revision.FeatureFlags())
		}
	}
}
