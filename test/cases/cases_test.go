// Package cases holds the offline checks against known verdicts, and against the real kube-scheduler.
package cases

import (
	"bytes"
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

func allCases(t *testing.T) map[string]testCase {
	t.Helper()
	cases := map[string]testCase{}
	for _, row := range strings.Split(strings.TrimSpace(readFile(t, "testdata/expected.tsv")), "\n")[1:] {
		columns := strings.Split(row, "\t")
		cases[columns[0]] = testCase{columns[1], strings.TrimPrefix(columns[2], "-"), readFile(t, "testdata/"+columns[0]+".yaml")}
	}
	if files, _ := filepath.Glob("testdata/*.yaml"); len(files) != len(cases) {
		t.Fatalf("testdata has %d files, and expected.tsv %d rows", len(files), len(cases))
	}
	for name, c := range furtherCases {
		cases[name] = c
	}
	return cases
}

func run(stdin string, args ...string) (code int, stdout, stderr string) {
	var out, diagnostics bytes.Buffer
	code = cmd.Main(args, strings.NewReader(stdin), &out, &diagnostics)
	return code, out.String(), diagnostics.String()
}

func TestVerdicts(t *testing.T) {
	for name, c := range allCases(t) {
		t.Run(name, func(t *testing.T) {
			code, _, stderr := run(c.file, "validate", "-")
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
		})
	}
}
