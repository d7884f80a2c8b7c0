// Package docs_test holds the manual and the examples against the product.
package docs_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	root   = "../.."
	readme = "README.md"
)

var (
	fenceStart   = regexp.MustCompile("^([ >]*)(```+|~~~+) *(\\w*)")
	heredocStart = regexp.MustCompile(`(?:-f|--filename)[ =]-.*<<-? *['"]?(\w+)|<<-? *['"]?(\w+).*(?:-f|--filename)[ =]-`)
)

// files returns the content of the wanted files at any depth of a folder, by their paths from the root.
func files(t *testing.T, dir string, wanted func(path string) bool) map[string]string {
	t.Helper()
	checkout, contents := os.DirFS(root), map[string]string{}
	err := fs.WalkDir(checkout, dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !wanted(path) {
			return err
		}
		content, err := fs.ReadFile(checkout, path)
		contents[path] = string(content)
		return err
	})
	if err != nil || len(contents) == 0 {
		t.Fatalf("found nothing in %s: %v", dir, err)
	}
	return contents
}

func isPage(name string) bool { return path.Ext(name) == ".md" }

// manual returns the README and every page under docs.
func manual(t *testing.T) map[string]string {
	t.Helper()
	pages := files(t, "docs", isPage)
	pages[readme] = files(t, readme, isPage)[readme]
	return pages
}

type markdown struct {
	// prose is all that is outside fences.
	prose string
	// yaml has, by first line, the YAML blocks and the here-documents that a command reads with -f -.
	yaml map[int]string
}

func parse(text string) markdown {
	page := markdown{yaml: map[int]string{}}
	var indent, fence, heredocEnd string
	var start int // of the YAML that is being read, if any
	for i, line := range strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n") {
		inner := strings.TrimPrefix(line, indent)
		opening, heredoc := fenceStart.FindStringSubmatch(line), heredocStart.FindStringSubmatch(line)
		switch {
		case fence == "" && opening == nil:
			page.prose += line + "\n"
		case fence == "":
			indent, fence = opening[1], opening[2]
			if language := strings.ToLower(opening[3]); language == "yaml" || language == "yml" {
				start = i + 2
			}
		case strings.HasPrefix(inner, fence):
			fence, heredocEnd, start = "", "", 0
		case heredocEnd != "" && inner == heredocEnd:
			heredocEnd, start = "", 0
		case start > 0:
			page.yaml[start] += inner + "\n"
		case heredoc != nil:
			heredocEnd, start = heredoc[1]+heredoc[2], i+2
		}
	}
	return page
}

func TestYAMLIsFound(t *testing.T) {
	for name, tc := range map[string]struct {
		page string
		want map[int]string
	}{
		"in each block":            {"```yaml\na: 1\n```\nb: 2\n```yml\nc: 3\n```", map[int]string{2: "a: 1\n", 6: "c: 3\n"}},
		"in a list item":           {"1. Save:\n\n   ```yaml\n   a:\n     b: 1\n   ```", map[int]string{4: "a:\n  b: 1\n"}},
		"between tildes, titled":   {"~~~YAML title=a\r\na: 1\r\n~~~\r\n", map[int]string{2: "a: 1\n"}},
		"in a here-document":       {"```sh\nkubectl apply -f - <<END\na: 1\nEND\nls\n```", map[int]string{3: "a: 1\n"}},
		"in a piped here-document": {"```sh\ncat <<'END' | kubectl apply -f -\na: 1\nEND\n```", map[int]string{3: "a: 1\n"}},
		"not in other blocks":      {"```sh\ncat <<END\na: 1\nEND\n```", map[int]string{}},
	} {
		if diff := cmp.Diff(tc.want, parse(tc.page).yaml); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
