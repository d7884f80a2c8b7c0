package revisions

import (
	"cmp"
	"slices"
	"strings"
	"testing"
)

func TestImageChoice(t *testing.T) {
	const upstream, release, custom = DefaultRepository + ":", "example.com/release:1", "example.com/custom:1"
	for name, test := range map[string]struct {
		spec, apiServer, variable, repository string
		wantImage, wantVersion                string
	}{
		"upstream's follows the API server": {wantImage: upstream + "v1.34.3", wantVersion: "1.34.3"},
		"k3s's suffix is dropped":           {apiServer: "v1.33.5+k3s1", wantImage: upstream + "v1.33.5", wantVersion: "1.33.5"},
		"EKS's suffix is dropped":           {apiServer: "v1.33.5-eks-113cf36", wantImage: upstream + "v1.33.5", wantVersion: "1.33.5"},
		"GKE's suffix is dropped":           {apiServer: "v1.33.5-gke.1080000", wantImage: upstream + "v1.33.5", wantVersion: "1.33.5"},
		"IMAGE beats the API server":        {variable: release, wantImage: release, wantVersion: "1.34.3"},
		"version beats IMAGE":               {spec: "version: 1.33.2", variable: release, wantImage: upstream + "v1.33.2", wantVersion: "1.33.2"},
		"version may start with v":          {spec: "version: v1.33.2", wantImage: upstream + "v1.33.2", wantVersion: "1.33.2"},
		"a release candidate keeps its tag": {spec: "version: 1.34.0-rc.1", wantImage: upstream + "v1.34.0-rc.1", wantVersion: "1.34.0-rc.1"},
		"imagePullSpec beats version":       {spec: "{version: 1.33.2, imagePullSpec: '" + custom + "'}", wantImage: custom, wantVersion: "1.33.2"},
		"imagePullSpec beats IMAGE":         {spec: "imagePullSpec: " + custom, variable: release, wantImage: custom, wantVersion: custom},
		"a mirror serves the default":       {repository: "example.com/mirror", wantImage: "example.com/mirror:v1.34.3", wantVersion: "1.34.3"},
		"a mirror serves a pinned version":  {spec: "version: 1.33.2", repository: "example.com/mirror", wantImage: "example.com/mirror:v1.33.2", wantVersion: "1.33.2"},
	} {
		t.Run(name, func(t *testing.T) {
			env := clusterAt(cmp.Or(test.apiServer, "v1.34.3"))
			env.Image, env.Repository = test.variable, test.repository
			revision := mustCompile(t, configWith(t, test.spec), env)
			if image := revision.Container().Image; image != test.wantImage || revision.Version != test.wantVersion {
				t.Errorf("got image %s and version %s, want %s and %s", image, revision.Version, test.wantImage, test.wantVersion)
			}
		})
	}
}

func TestVersionSkew(t *testing.T) {
	cluster, flagged := clusterAt("v1.34.3+k3s1"), []string{"spec.version"}
	for name, test := range map[string]struct {
		version          string
		env              Environment
		errors, warnings []string
	}{
		"a newer patch passes":               {version: "1.34.9", env: cluster},
		"one minor older passes":             {version: "1.33.0", env: cluster},
		"two minors older draws a warning":   {version: "1.32.9", env: cluster, warnings: flagged},
		"a newer minor is refused":           {version: "1.35.0", env: cluster, errors: flagged},
		"without a cluster there is no skew": {version: "1.31.0", env: Offline(nil)},
		"two numbers name no image":          {version: "1.34", env: cluster, errors: flagged},
		"a vendor's version names no image":  {version: "1.34.3+k3s1", env: cluster, errors: flagged},
		"OpenShift's version names no image": {version: "4.20.0", env: cluster, errors: flagged},
		"latest is no version":               {version: "latest", env: cluster, errors: flagged},
	} {
		t.Run(name, func(t *testing.T) {
			_, got := Compile(configWith(t, "version: '"+test.version+"'"), test.env)
			if !slices.Equal(paths(got.Errors), test.errors) || !slices.Equal(paths(got.Warnings), test.warnings) {
				t.Errorf("got %+v, want errors at %v and warnings at %v", got, test.errors, test.warnings)
			}
		})
	}
}

func TestClusterFeatureGatesReachOnlyTheClustersImage(t *testing.T) {
	for spec, want := range map[string]string{
		"": "A=true,ContextualLogging=true",
		"featureGates: {ContextualLogging: false, AllBeta: true}": "A=true,AllBeta=true,ContextualLogging=false",
		"version: 1.34.0": "",
		"{imagePullSpec: x, featureGates: {C: true}}": "C=true",
	} {
		env := clusterAt("v1.34.3")
		env.FeatureGates = map[string]bool{"A": true, "ContextualLogging": true}
		_, got, _ := strings.Cut(strings.Join(mustCompile(t, configWith(t, spec), env).Container().Args, " "), "--feature-gates=")
		if got != want {
			t.Errorf("spec %q: got gates %q, want %q", spec, got, want)
		}
	}
}
