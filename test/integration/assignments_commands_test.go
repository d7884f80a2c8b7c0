package integration_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

func TestAssignmentsCommands(t *testing.T) {
	t.Parallel()
	c := newClusterWithoutOperator(t, sandbox.Options{Nodes: []sandbox.Node{{Name: "a"}, {Name: "b"}, {Name: "c"}}})
	const pools = "assignments create group pools --assign ingress=1 --taint ingress --default rest"
	plan := func(c *cluster, create string, parts ...string) string {
		file := filepath.Join(c.t.TempDir(), "group.yaml")
		c.must(os.WriteFile(file, []byte(c.commandSays(create+" --dry-run", 0)), 0o600))
		return c.commandSays("assignments plan "+file, 0, parts...)
	}
	wantTable := func(t *testing.T, output string, want ...string) {
		t.Helper()
		table, _, _ := strings.Cut(output, "\n\n")
		var got []string
		for row := range strings.Lines(table) {
			got = append(got, strings.Join(strings.Fields(row), " "))
		}
		if diff := cmp.Diff(want, got[1:]); diff != "" {
			t.Errorf("rows (-want +got):\n%s", diff)
		}
	}

	c.step("plan shows moves and shortages, and writes nothing", func(t *testing.T, c *cluster) {
		wantTable(t, plan(c, pools), "pools a - ingress:NoSchedule", "pools b - rest", "pools c - rest")
		plan(c, "assignments create group pools --assign ingress=5", "pools/ingress would be short by 2")
		c.commandSays("assignments report", 0, "There is no group")
		if labelled := c.Kubectl("get", "nodes", "-o", "name", "-l", "nag.assignments.kube-valet.io/pools"); labelled != "" {
			t.Errorf("plan labelled %s", labelled)
		}
	})

	c.step("create says what a rule still lacks", func(t *testing.T, c *cluster) {
		c.commandSays("assignments create rule all --cluster-wide --prefer pools/rest", 0, "created", "no namespace has opted in", "no assignment pools/rest")
		c.commandSays(pools, 0, "NodeAssignmentGroup pools created")
		c.commandSays(pools, 1, "exists already")
		c.commandSays("assignments create rule web -n nowhere --require pools/ingress", 1, `"nowhere" not found`)
		c.commandSays("assignments create rule web --require pools/ingress", 0, "created", "kubectl label namespace default kube-valet.io/enabled=true")
		c.Kubectl("label", "namespace", "default", "kube-valet.io/enabled=true")
		if output := c.commandSays("assignments create rule db --require pools/rest", 0, "created"); strings.Contains(output, "hint") {
			t.Errorf("a rule that will work got a hint: %s", output)
		}
	})

	c.step("the operator does as planned, and report shows it", func(t *testing.T, c *cluster) {
		c.commandSays("assignments report", 0, "has not taken up")
		c.StartOperator(sandbox.OperatorOptions{})
		c.Kubectl("wait", "nag/pools", "--for=jsonpath={.status.state}=Satisfied", "--timeout=3m")
		wantTable(t, c.commandSays("assignments report", 0, "Satisfied", "ingress 1/1, rest 2/2"), "a Ready ingress:NoSchedule", "b Ready rest", "c Ready rest")
		plan(c, pools, "No node would move.")
		wantTable(t, plan(c, strings.Replace(pools, "ingress=1", "ingress=2", 1)), "pools b rest ingress:NoSchedule")
	})
}
