// Package docs_test holds the manual and the examples against the product.
package docs_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

const root = "../.."

var (
	yamlBlock = regexp.MustCompile("(?ms)^```ya?ml\n(.*?)^```$")
	anyBlock  = regexp.MustCompile("(?ms)^```.*?^```$")
	link      = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug = regexp.MustCompile(`[^\w -]`)
)

// files returns the content of what the patterns match, by path.
func files(t *testing.T, patterns ...string) map[string]string {
	t.Helper()
	contents := map[string]string{}
	for _, pattern := range patterns {
		paths, err := filepath.Glob(filepath.Join(root, pattern))
		if err != nil || len(paths) == 0 {
			t.Fatalf("nothing matches %s: %v", pattern, err)
		}
		for _, path := range paths {
			content, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			contents[path] = string(content)
		}
	}
	return contents
}

func TestExamplesAndYAMLBlocksApply(t *testing.T) {
	objects := files(t, "examples/*.yaml", "examples/*/*.yaml")
	for page, text := range files(t, "README.md", "docs/*.md") {
		for n, match := range yamlBlock.FindAllStringSubmatch(text, -1) {
			name, block := fmt.Sprintf("%s, block %d", page, n+1), match[1]
			var fields map[string]any
			switch err := yaml.UnmarshalStrict([]byte(block), &fields); {
			case err != nil:
				t.Errorf("%s: %v", name, err)
			case fields["kind"] != nil:
				objects[name] = block
			case fields["spec"] != nil:
				objects[name] = "apiVersion: kubescheduler.operator.openshift.io/v1alpha1\nkind: KubeSchedulerOperatorConfig\nmetadata: {name: cluster}\n" + block
			default:
				t.Logf("%s is another tool's, so only its syntax is checked", name)
			}
		}
	}

	cluster := sandbox.New(t, sandbox.Options{Install: true})
	for name, text := range objects {
		t.Run(strings.TrimPrefix(name, root+"/"), func(t *testing.T) {
			var output bytes.Buffer
			if code := cmd.Main([]string{"validate", "-"}, strings.NewReader(text), &output, &output); code != 0 {
				t.Errorf("validate exits with %d:\n%s", code, &output)
			}
			cluster.For(t).ApplyYAML(text)
		})
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := files(t, "README.md", "docs/*.md")
	for page, text := range pages {
		if name := strings.TrimPrefix(page, root+"/"); name != "README.md" && !strings.Contains(pages[filepath.Join(root, "README.md")], "("+name+")") {
			t.Errorf("the README does not list %s", name)
		}
		for _, match := range link.FindAllStringSubmatch(anyBlock.ReplaceAllString(text, ""), -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			}
			if anchor != "" && !slices.Contains(anchors(pages[target]), anchor) {
				t.Errorf("%s: %s has no heading for #%s", page, target, anchor)
			}
		}
	}
}

func anchors(page string) (slugs []string) {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		slugs = append(slugs, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return slugs
}
