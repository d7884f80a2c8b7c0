package load

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/exit"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/input"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
)

// maxLines is how many errors Report prints at most, and how many warnings.
const maxLines = 100

// Reader reads and checks the files of one command line.
type Reader struct {
	Command *cobra.Command
	Options input.Options
	// Strict makes a warning fail a file.
	Strict bool
}

// Check reads the paths as one input, and returns the verdicts in the order of the files.
func (r Reader) Check(env revisions.Environment, paths ...string) []Verdict {
	ctx := r.Command.Context()
	contents := input.Read(ctx, paths, r.Command.InOrStdin(), r.Options)
	var verdicts []Verdict
	for _, failure := range contents.Failures {
		verdicts = append(verdicts, unreadable(failure))
	}
	if r.Options.Wants != input.Groups {
		verdicts = append(verdicts, checkConfigs(ctx, contents.Configs, env)...)
	}
	if r.Options.Wants != input.Configs {
		verdicts = append(verdicts, checkAssignments(contents.Assignments, verdicts)...)
	}
	if ctx.Err() != nil {
		return []Verdict{unreadable(input.Failure{File: paths[0], Err: fmt.Errorf("interrupted: %w", ctx.Err())})}
	}
	for i, v := range verdicts {
		verdicts[i].Valid = len(v.Errors) == 0 && (!r.Strict || len(v.Warnings) == 0)
	}
	argument := func(v Verdict) int {
		if i := slices.Index(paths, v.File); i >= 0 {
			return i
		}
		return slices.IndexFunc(paths, func(folder string) bool { return strings.HasPrefix(v.File, folder) })
	}
	slices.SortStableFunc(verdicts, func(a, b Verdict) int {
		return cmp.Or(cmp.Compare(argument(a), argument(b)), cmp.Compare(a.File, b.File))
	})
	return verdicts
}

// Read is Check and Report. It returns no verdict unless all are valid.
func (r Reader) Read(env revisions.Environment, paths ...string) ([]Verdict, error) {
	verdicts := r.Check(env, paths...)
	if err := r.Report(verdicts); err != nil {
		return nil, err
	}
	return verdicts, nil
}

// Report prints the problems, and returns exit.ErrReported unless every verdict is valid.
func (r Reader) Report(verdicts []Verdict) error {
	stderr, counts := r.Command.ErrOrStderr(), map[string]int{}
	show := func(level string, v Verdict, findings []Finding) {
		for _, f := range findings {
			if counts[level]++; counts[level] <= maxLines {
				printer.Line(stderr, "%s: %s: %s", level, v.Source, schedconfig.Problem(f))
			}
		}
	}
	for _, v := range verdicts {
		show("error", v, v.Errors)
		show("warning", v, v.Warnings)
	}
	for _, level := range []string{"error", "warning"} {
		if more := counts[level] - maxLines; more > 0 {
			printer.Line(stderr, "%s: at least %d more are not shown", level, more)
		}
	}
	if !slices.ContainsFunc(verdicts, func(v Verdict) bool { return !v.Valid }) {
		return nil
	}
	if counts["error"] == 0 {
		printer.Line(stderr, "error: with --strict, a warning is a failure")
	}
	return exit.ErrReported
}
