package input

import (
	"cmp"
	"encoding/json"
	"errors"
	"path"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// companion is a document with settings for a scheduler whose file is elsewhere: in a ConfigMap, at a path, or in the same manifest.
type companion struct {
	file, place     string
	configMap, path string
	// missing is the error if that file is not given too. Without it, the companion stands alone or is passed over.
	missing string
	apply   func(*Config)
}

func (f *finder) addCompanion(c companion) {
	c.file, c.place = f.file, f.place
	f.companions = append(f.companions, c)
}

// link gives each companion's settings to its file, and each bare file its name.
func (f *finder) link(options Options) {
	for _, c := range f.companions {
		switch targets := f.filesOf(c); {
		case len(targets) > 0:
			for _, config := range targets {
				c.apply(config)
			}
		case c.missing != "":
			f.Failures = append(f.Failures, Failure{c.file, errors.New(c.missing)})
		case c.configMap == "":
			config := newBare(nil)
			config.File, config.Place = c.file, c.place
			c.apply(&config)
			f.Configs = append(f.Configs, config)
		}
	}
	for i := range f.Configs {
		if config := &f.Configs[i]; config.Bare {
			config.setImage(options.Image)
			config.setName(options.Name)
		}
	}
}

func (f *finder) filesOf(c companion) []*Config {
	where := func(fits func(*Config) bool) (found []*Config) {
		for i := range f.Configs {
			if config := &f.Configs[i]; config.Bare && config.within == "" && len(config.Object.Spec.KubeSchedulerConfig.Raw) > 0 && config.configMap == c.configMap && fits(config) {
				found = append(found, config)
			}
		}
		return found
	}
	all := where(func(*Config) bool { return true })
	switch {
	case c.configMap != "":
		return all
	case c.path == "":
		return where(func(config *Config) bool { return config.File == c.file })
	case len(all) == 1:
		return all
	default:
		return where(func(config *Config) bool { return filepath.Base(config.File) == path.Base(c.path) })
	}
}

func (c *Config) setName(asked string) {
	var file configv1.KubeSchedulerConfiguration
	_ = json.Unmarshal(c.Object.Spec.KubeSchedulerConfig.Raw, &file) // The checks name what cannot be read.
	var profiles []string
	for _, profile := range file.Profiles {
		if name := profile.SchedulerName; name != nil && *name != "" {
			profiles = append(profiles, *name)
		}
	}
	name := "secondary"
	if len(profiles) > 0 && len(validation.IsDNS1123Label(profiles[0])) == 0 && len(profiles[0]) <= names.MaxConfigLength &&
		profiles[0] != v1alpha1.PrimaryName && profiles[0] != corev1.DefaultSchedulerName {
		name = profiles[0]
	}
	election := file.LeaderElection
	ownLease := cmp.Or(election.ResourceName, "kube-scheduler") != "kube-scheduler" || election.LeaderElect != nil && !*election.LeaderElect

	switch c.Object.Name = cmp.Or(asked, v1alpha1.PrimaryName); {
	case asked != "":
	case c.separate:
		c.Object.Name = name
	case (ownLease || c.beside) && len(profiles) > 0 && !slices.Contains(profiles, corev1.DefaultSchedulerName):
		c.warnf("", "this looks like a second scheduler, but is taken as the primary, which would also schedule every other pod; add --name %s", name)
	}
}
