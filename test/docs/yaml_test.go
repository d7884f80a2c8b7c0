package docs_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

const configHeader = "apiVersion: kubescheduler.operator.openshift.io/v1alpha1\nkind: KubeSchedulerOperatorConfig\nmetadata: {name: cluster}\n"

var (
	// ofAnotherTool matches the settings of Flux and Argo CD, of which only the syntax can be checked here.
	ofAnotherTool = regexp.MustCompile(`(?m)^(healthCheckExprs:|resource\.customizations\.)`)
	ofOurAPI      = regexp.MustCompile(`apiVersion\W+(kubescheduler|assignments)\.`)
)

func TestExamplesAndYAMLBlocksApply(t *testing.T) {
	manifests := files(t, "examples", func(path string) bool { return !isPage(path) })
	for name, text := range manual(t) {
		for line, block := range parse(text).yaml {
			name := fmt.Sprintf("%s:%d", name, line)
			manifest, err := complete(block)
			switch {
			case err != nil:
				t.Errorf("%s: %v", name, err)
			case manifest == "":
				t.Logf("%s is another tool's, so only its syntax is checked", name)
			default:
				manifests[name] = manifest
			}
		}
	}

	cluster := sandbox.New(t, sandbox.Options{Install: true})
	for _, name := range slices.Sorted(maps.Keys(manifests)) {
		t.Run(name, func(t *testing.T) {
			manifest := manifests[name]
			if ofOurAPI.MatchString(manifest) {
				var output strings.Builder
				if code := cmd.Main([]string{"validate", "--strict", "-"}, strings.NewReader(manifest), &output, &output); code != 0 {
					t.Errorf("validate exits with %d:\n%s", code, &output)
				}
			}
			cluster.For(t).ApplyYAML(manifest)
		})
	}
}

// complete makes whole objects of a block's documents. One without a kind is part of a config, or of a config's spec.
func complete(block string) (manifest string, err error) {
	for documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(block))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return manifest, nil
		} else if err != nil {
			return "", err
		}
		var fields map[string]any
		if err := yaml.UnmarshalStrict(document, &fields); err != nil {
			return "", err
		}
		switch text := strings.TrimPrefix(string(document), "---\n"); {
		case ofAnotherTool.MatchString(text):
		case fields["kind"] != nil:
			manifest += text + "\n---\n"
		case fields["spec"] != nil:
			manifest += configHeader + text + "\n---\n"
		default:
			manifest += configHeader + "spec:\n  " + strings.ReplaceAll(text, "\n", "\n  ") + "\n---\n"
		}
	}
}
