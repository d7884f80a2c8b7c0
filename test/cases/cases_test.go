// Package cases holds the offline checks against known verdicts, and against the real kube-scheduler.
package cases

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd"
)

const (
	ok     = "ok"
	warn   = "warn"
	refuse = "refuse"
	stop   = "stop"
)

type testCase struct{ verdict, word, file string }

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// casesIn reads a folder's expected.tsv, and returns its fourth column too.
func casesIn(t *testing.T, dir string) (cases map[string]testCase, fourth map[string]string) {
	t.Helper()
	cases, fourth = map[string]testCase{}, map[string]string{}
	for _, row := range strings.Split(strings.TrimSpace(readFile(t, dir+"/expected.tsv")), "\n")[1:] {
		columns := strings.Split(row, "\t")
		word := columns[2]
		if word == "-" {
			word = ""
		}
		cases[columns[0]], fourth[columns[0]] = testCase{columns[1], word, readFile(t, dir+"/"+columns[0]+".yaml")}, columns[3]
	}
	if files, _ := filepath.Glob(dir + "/*.yaml"); len(files) != len(cases) {
		t.Fatalf("%s has %d files, and its expected.tsv %d rows", dir, len(files), len(cases))
	}
	return cases, fourth
}

func allCases(t *testing.T) map[string]testCase {
	t.Helper()
	cases, _ := casesIn(t, "testdata")
	maps.Copy(cases, furtherCases)
	return cases
}

func run(stdin string, args ...string) (code int, stdout, stderr string) {
	var out, diagnostics bytes.Buffer
	code = cmd.Main(args, strings.NewReader(stdin), &out, &diagnostics)
	return code, out.String(), diagnostics.String()
}

func TestVerdicts(t *testing.T) {
	for name, c := range allCases(t) {
		t.Run(name, func(t *testing.T) { c.check(t) })
	}
}

func TestVerdictsOnWholeInputs(t *testing.T) {
	cases, versions := casesIn(t, "testdata/inputs")
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { c.check(t, "--kubernetes-version", versions[name]) })
	}
}

func TestOurExamplesDrawNoWarning(t *testing.T) {
	for _, version := range []string{"1.31.4", "1.37.3"} {
		if code, _, stderr := run("", "validate", "--strict", "--kubernetes-version", version, "../../examples"); code != 0 {
			t.Errorf("on %s: exit code %d:\n%s", version, code, stderr)
		}
	}
}

func (c testCase) check(t *testing.T, flags ...string) {
	code, _, stderr := run(c.file, append([]string{"validate", "-"}, flags...)...)
	says := func(prefix string) bool {
		for line := range strings.Lines(stderr) {
			if strings.HasPrefix(line, prefix) && strings.Contains(line, c.word) {
				return true
			}
		}
		return false
	}
	met := map[string]bool{
		ok:     code == 0 && stderr == "",
		warn:   code == 0 && says("warning: "),
		refuse: code == 1 && says("error: "),
		stop:   code == 0, // The tests of the canary need these to get that far.
	}
	if !met[c.verdict] {
		t.Errorf("want %s, naming %q; got exit code %d and:\n%s", c.verdict, c.word, code, stderr)
	}
}
