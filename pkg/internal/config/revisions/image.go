package revisions

import (
	"cmp"
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
)

// image is the scheduler image that a config runs.
type image struct {
	ref string
	// version is nil for a custom image that spec.version does not describe.
	version *version.Version
	custom  bool
	// pinned is false for an image that follows the cluster.
	pinned bool
	// emulated, unless zero, is the older minor that the scheduler has to behave as.
	emulated uint
}

var releasePattern = regexp.MustCompile(`^v?1\.(0|[1-9]\d{0,2})\.(0|[1-9]\d{0,2})(-(alpha|beta|rc)\.\d+)?$`)

func chooseImage(spec *v1alpha1.KubeSchedulerOperatorConfigSpec, env Environment) (image, schedconfig.Problems) {
	asked, problems := checkVersion(spec.Version, env.APIServerVersion)
	upstream := func(v *version.Version) string {
		return fmt.Sprintf("%s:v%s", cmp.Or(env.Repository, DefaultRepository), v)
	}
	chosen := image{ref: cmp.Or(env.Image, upstream(env.DefaultVersion())), version: env.DefaultVersion()}
	switch {
	case spec.ImagePullSpec != "":
		chosen = image{ref: spec.ImagePullSpec, version: asked, custom: true, pinned: true}
		if spec.Version == "" {
			problems.Warnings = skewOfTag(spec.ImagePullSpec, env.APIServerVersion)
		}
	case asked != nil:
		chosen = image{ref: upstream(asked), version: asked, pinned: true}
	}

	switch {
	case env.EmulatedMinor == 0:
	case chosen.minor() > env.EmulatedMinor:
		// Otherwise it would wait for ever on APIs that the emulated version does not serve.
		chosen.emulated = env.EmulatedMinor
	case chosen.version == nil:
		problems.Warnings = append(problems.Warnings, schedconfig.Problem{Path: "spec.imagePullSpec", Message: fmt.Sprintf(
			"the API server emulates 1.%d, and a newer scheduler cannot start unless it does too; set spec.version to the image's Kubernetes version", env.EmulatedMinor)})
	}
	return chosen, problems
}

func checkVersion(text string, apiServer *version.Version) (*version.Version, schedconfig.Problems) {
	var problems schedconfig.Problems
	if text == "" {
		return nil, problems
	}
	problem := func(format string, args ...any) []schedconfig.Problem {
		return []schedconfig.Problem{{Path: "spec.version", Message: fmt.Sprintf(format, args...)}}
	}
	asked, err := version.ParseSemantic(text)
	if err != nil || !releasePattern.MatchString(text) {
		problems.Errors = problem("%q is not a Kubernetes release; write all three numbers, as in 1.34.3", text)
		return nil, problems
	}
	switch {
	case apiServer == nil:
	case asked.Minor() > apiServer.Minor():
		problems.Errors = problem("%s is newer than the API server's 1.%d, which Kubernetes does not support", asked, apiServer.Minor())
	case asked.Minor()+1 < apiServer.Minor():
		problems.Warnings = problem("%s is more than one minor older than the API server's 1.%d, which Kubernetes does not support", asked, apiServer.Minor())
	}
	return asked, problems
}

// versionInTag finds a Kubernetes minor in a tag such as v1.34.3-own. scheduler-plugins numbers its releases 0.MINOR.
var versionInTag = regexp.MustCompile(`(?::v?1|scheduler-plugins/[^:]*:v0)\.([2-9]\d)\.\d+[^/]*$`)

// skewOfTag only warns, since a tag may mean anything.
func skewOfTag(ref string, apiServer *version.Version) []schedconfig.Problem {
	match := versionInTag.FindStringSubmatch(ref)
	if match == nil || apiServer == nil {
		return nil
	}
	_, skew := checkVersion("1."+match[1]+".0", apiServer)
	if len(skew.Errors)+len(skew.Warnings) == 0 {
		return nil
	}
	relation := "newer"
	if len(skew.Errors) == 0 {
		relation = "more than one minor older"
	}
	return []schedconfig.Problem{{Path: "spec.imagePullSpec", Message: fmt.Sprintf("by its tag this is Kubernetes 1.%s, which is %s than the API server's 1.%d, "+
		"and may never become ready; use an image of the cluster's version, or set spec.version if the tag misleads", match[1], relation, apiServer.Minor())}}
}

// minor is 0 where it is not known.
func (i image) minor() uint {
	if i.version == nil {
		return 0
	}
	return i.version.Minor()
}

// String is what the status shows as the version.
func (i image) String() string {
	if i.version == nil {
		return i.ref
	}
	return i.version.String()
}
