package input

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/guard"
)

// This file carries what stands beside a scheduler file into its config.

var (
	upstreamImage = regexp.MustCompile(`^` + regexp.QuoteMeta(revisions.DefaultRepository) + `:v(1\.\d+\.\d+)$`)
	// plumbing are the flags by which a scheduler is connected and served. The operator sees to that.
	plumbing = regexp.MustCompile(`^(config|kubeconfig|master|bind-address|secure-port|cert-dir|leader-elect|leader-elect-resource-.*|(tls|authentication|authorization)-.*)$`)

	leaseFlags = map[string]string{
		"leader-elect-lease-duration": "leaseDuration", "leader-elect-renew-deadline": "renewDeadline", "leader-elect-retry-period": "retryPeriod",
	}
	// kube-scheduler reads these flags only while it has no file.
	clientFlags    = map[string]string{"kube-api-qps": "qps", "kube-api-burst": "burst"}
	profilingFlags = map[string]string{"profiling": "enableProfiling", "contention-profiling": "enableContentionProfiling"}
)

func (c *Config) warnf(path, format string, args ...any) {
	c.Warnings = append(c.Warnings, schedconfig.Problem{Path: path, Message: fmt.Sprintf(format, args...)})
}

func (c *Config) errorf(path, format string, args ...any) {
	c.Errors = append(c.Errors, schedconfig.Problem{Path: path, Message: fmt.Sprintf(format, args...)})
}

// setImage names upstream's image by its version, so that the checks know it.
func (c *Config) setImage(image string) {
	spec := &c.Object.Spec
	if release := upstreamImage.FindStringSubmatch(image); release != nil {
		spec.Version, spec.ImagePullSpec = release[1], ""
	} else if image != "" {
		spec.Version, spec.ImagePullSpec = "", image
	}
}

func (c *Config) setFlags(path string, flags map[string]string) {
	var lost []string
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		var err error
		switch value := flags[name]; {
		case name == "feature-gates":
			err = c.setGates(value)
		case name == "v":
			c.Object.Spec.Logging.Level, err = strconv.ParseInt(value, 10, 32)
		case name == "vmodule":
			c.Object.Spec.Logging.Vmodule = value
		case leaseFlags[name] != "":
			c.set(value, "leaderElection", leaseFlags[name])
		case clientFlags[name] != "" && flags["config"] == "" && c.within == "":
			c.setNumber(value, "clientConnection", clientFlags[name])
		case profilingFlags[name] != "":
			var on bool
			if on, err = strconv.ParseBool(value); on && flags["config"] == "" && c.within == "" {
				c.set(true, profilingFlags[name])
			}
		case !plumbing.MatchString(name):
			lost = append(lost, name)
		}
		if err != nil {
			c.errorf(path, "%.80q is no value for %s", strings.TrimSuffix(flags[name], ","), name)
		}
	}
	c.warnOfLost(path, lost)
}

func (c *Config) setGates(list string) error {
	for setting := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		name, value, _ := strings.Cut(setting, "=")
		on, err := strconv.ParseBool(strings.TrimSpace(value))
		if err != nil {
			return err
		}
		if c.Object.Spec.FeatureGates == nil {
			c.Object.Spec.FeatureGates = map[string]bool{}
		}
		c.Object.Spec.FeatureGates[strings.TrimPrefix(strings.TrimSpace(name), "kube:")] = on
	}
	return nil
}

func (c *Config) setResources(path string, resources map[string]any) {
	var read corev1.ResourceRequirements
	if data, err := json.Marshal(resources); err != nil || guard.Unmarshal(data, &read) != nil {
		c.errorf(path, "the requests and limits must be quantities, such as 100m or 1Gi")
	} else if len(read.Requests)+len(read.Limits) > 0 {
		c.Object.Spec.Resources = &read
	}
}

// setNumber leaves text that is no number for the checks to name.
func (c *Config) setNumber(text string, fields ...string) {
	if number, err := strconv.ParseFloat(text, 64); err == nil && json.Valid([]byte(text)) {
		c.set(number, fields...)
	} else if text != "" {
		c.set(text, fields...)
	}
}

// set changes the override. One that is not made of maps stays as it is, and the checks refuse it.
func (c *Config) set(value any, fields ...string) {
	override, raw := map[string]any{}, &c.Object.Spec.KubeSchedulerConfig.Raw
	if len(*raw) > 0 && utiljson.Unmarshal(*raw, &override) != nil {
		return
	}
	if override[fields[0]] == nil {
		delete(override, fields[0])
	}
	if unstructured.SetNestedField(override, value, fields...) == nil {
		*raw, _ = json.Marshal(override) // It came from JSON.
	}
}

// warnOfOthers names the settings that are set and not among those that were read.
func (c *Config) warnOfOthers(prefix string, settings map[string]any, read ...string) {
	lost := slices.DeleteFunc(slices.Sorted(maps.Keys(settings)), func(key string) bool {
		return slices.Contains(read, key) || slices.Contains([]string{"<nil>", "", "map[]", "[]"}, fmt.Sprint(settings[key]))
	})
	c.warnOfLost(strings.TrimSuffix(prefix, "."), lost)
}

func (c *Config) warnOfLost(path string, lost []string) {
	if len(lost) > 0 {
		c.warnf(path, "a config has no place for %.500s, so the scheduler would run without; check that you can do without", strings.Join(lost, ", "))
	}
}
