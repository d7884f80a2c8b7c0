package integration_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

func TestRenderPrintsWhatTheOperatorCreates(t *testing.T) {
	t.Parallel()
	c := newClusterWithoutOperator(t, sandbox.Options{Nodes: append(sandbox.ControlPlane(2), sandbox.Workers(1)...)})
	c.StartOperator(sandbox.OperatorOptions{})
	root, err := sandbox.Root()
	c.must(err)

	for name, file := range map[string]string{primary: "gpu-packing.yaml", "batch": "second-scheduler.yaml"} {
		c.step(file, func(t *testing.T, c *cluster) {
			example, rendered := filepath.Join(root, "examples", file), filepath.Join(t.TempDir(), "rendered.yaml")
			result := c.RunCLI("render", "--kubernetes-version", c.Version, example)
			if result.ExitCode != 0 {
				t.Fatalf("render failed: %s", result.Stderr)
			}
			c.must(os.WriteFile(rendered, []byte(result.Stdout), 0o600))
			// The API server fills in its defaults, as it does for the operator.
			want := contentOf(c, c.Kubectl("create", "--dry-run=server", "--validate=strict", "-o", "json", "-f", rendered))

			c.Apply(example)
			c.serving(name)
			c.Eventually("the rendered objects and no others", func(context.Context) error {
				got := contentOf(c, c.Kubectl("get", "-A", "-o", "json", "-l", configLabel+"="+name,
					"serviceaccounts,clusterrolebindings,roles,rolebindings,configmaps,secrets,services,poddisruptionbudgets,deployments"))
				if diff := cmp.Diff(want, got); diff != "" {
					return fmt.Errorf("(-rendered +live):\n%s", diff)
				}
				return nil
			})
		})
	}
}

// contentOf reads kubectl's JSON into objects by kind and name, without status, metadata and allocated addresses.
func contentOf(c *cluster, output string) map[string]map[string]any {
	objects := map[string]map[string]any{}
	for decoder := json.NewDecoder(strings.NewReader(output)); decoder.More(); {
		var document unstructured.Unstructured
		c.must(decoder.Decode(&document))
		items := []unstructured.Unstructured{document}
		if document.IsList() {
			list, err := document.ToList()
			c.must(err)
			items = list.Items
		}
		for _, item := range items {
			objects[fmt.Sprintf("%s %s/%s", item.GetKind(), item.GetNamespace(), item.GetName())] = item.Object
			for _, field := range [][]string{{"metadata"}, {"status"}, {"spec", "clusterIP"}, {"spec", "clusterIPs"}} {
				unstructured.RemoveNestedField(item.Object, field...)
			}
		}
	}
	return objects
}
