package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/load"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/filecheck"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
)

// fileReader reads the files of one command line.
type fileReader struct {
	load.Reader
	// name is the config that a revision belongs to.
	name string
}

// sides returns a file's configs by name.
func (r fileReader) sides(file string, env revisions.Environment) (map[string]side, error) {
	verdicts, err := r.Read(env, file)
	if err != nil {
		return nil, err
	}
	sides := map[string]side{}
	for _, v := range verdicts {
		if _, twice := sides[v.Name]; twice {
			return nil, fmt.Errorf("%s: holds the config %s twice; keep one", filecheck.SourceOf(file), v.Name)
		}
		sides[v.Name] = fileSide(v)
	}
	return sides, nil
}

// pairFiles pairs configs by name, unless each file has only one.
func pairFiles(files fileReader, first, second string, env revisions.Environment) ([]pair, error) {
	before, firstErr := files.sides(first, env)
	after, secondErr := files.sides(second, env)
	if err := cmp.Or(firstErr, secondErr); err != nil {
		return nil, err
	}
	oldNames, newNames := slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after))
	if len(before) == 1 && len(after) == 1 {
		return []pair{{newNames[0], before[oldNames[0]], after[newNames[0]]}}, nil
	}
	var pairs []pair
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(oldNames, newNames)))) {
		p := pair{name, before[name], after[name]}
		p.before.label, p.after.label = cmp.Or(p.before.label, "absent"), cmp.Or(p.after.label, "absent")
		pairs = append(pairs, p)
	}
	return pairs, nil
}
