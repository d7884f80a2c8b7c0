// Package layout holds the imports of the product's code against docs/architecture.md.
package layout

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/scheduler-operator/kube-scheduler-operator/"

// rooms are the folders of pkg/internal. Each may import only those before it.
var rooms = []string{"wording", "kube", "config", "assignments", "snapshot", "rollout", "simulation", "platform", "selfhosting", "operator"}

func within(pkg, folder string) bool { return strings.HasPrefix(pkg+"/", folder+"/") }

// roomOf returns -1 for a package that is in no room.
func roomOf(pkg string) int {
	return slices.IndexFunc(rooms, func(room string) bool { return within(pkg, "pkg/internal/"+room) })
}

// objection says why one package may not import another, or nothing if it may.
func objection(from, to string) string {
	own, other := roomOf(from), roomOf(to)
	switch isCommand := within(from, "pkg/cmd"); {
	case !isCommand && (within(to, "github.com/spf13/cobra") || within(to, "pkg/cmd")):
		return "only pkg/cmd knows the command line"
	case isCommand && within(to, "pkg/internal/operator") && from != "pkg/cmd/internal/operator":
		return "only the operator command may import the operator"
	case own >= 0 && other > own:
		return fmt.Sprintf("%s lies below %s", rooms[own], rooms[other])
	case own < 0 && !isCommand && other > roomOf("pkg/internal/config"):
		return "a public library may import no room above config"
	}
	return ""
}

func TestImportsGoDownThroughTheRooms(t *testing.T) {
	root, seen := os.DirFS("../.."), map[int]bool{}
	err := fs.WalkDir(root, "pkg", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		from := path.Dir(name)
		seen[roomOf(from)] = true
		if within(from, "pkg/internal") && roomOf(from) < 0 {
			t.Errorf("%s is in no room; move it, or add its room here and to docs/architecture.md", name)
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../../"+name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			to := strings.TrimPrefix(strings.Trim(spec.Path.Value, `"`), module)
			if why := objection(from, to); why != "" {
				t.Errorf("%s imports %s, but %s", name, to, why)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for i, room := range rooms {
		if !seen[i] {
			t.Errorf("the room %s has no code", room)
		}
	}
}

func TestEachKindOfWrongImportIsRefused(t *testing.T) {
	for from, to := range map[string]string{
		"pkg/internal/config/revisions":     "pkg/internal/rollout/history",
		"pkg/internal/platform/environment": "pkg/internal/operator/configs",
		"pkg/internal/simulation":           "github.com/spf13/cobra",
		"pkg/internal/operator":             "pkg/cmd",
		"pkg/cmd/internal/status":           "pkg/internal/operator",
		"pkg/visibility":                    "pkg/internal/platform/cluster",
	} {
		if objection(from, to) == "" {
			t.Errorf("%s may import %s", from, to)
		}
	}
}
