// Package load reads the files that commands are given, and prints their problems.
package load

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/exit"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/crosscheck"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/filecheck"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/input"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
)

// Reader reads and checks the files of one command line.
type Reader struct {
	Command *cobra.Command
	Options input.Options
	// Strict makes a warning fail a file.
	Strict bool
}

// Check reads the paths as one input, and returns the verdicts in the order of the files.
func (r Reader) Check(env revisions.Environment, paths ...string) []filecheck.Verdict {
	ctx := r.Command.Context()
	contents := input.Read(ctx, paths, r.Command.InOrStdin(), r.Options)
	var verdicts []filecheck.Verdict
	for _, failure := range contents.Failures {
		verdicts = append(verdicts, filecheck.Unreadable(failure))
	}
	if r.Options.Wants != input.Groups {
		verdicts = append(verdicts, filecheck.Configs(ctx, contents.Configs, env)...)
	}
	if r.Options.Wants != input.Configs {
		verdicts = append(verdicts, crosscheck.Files(contents.Assignments, verdicts)...)
	}
	if ctx.Err() != nil {
		return []filecheck.Verdict{filecheck.Unreadable(input.Failure{File: paths[0], Err: fmt.Errorf("interrupted: %w", ctx.Err())})}
	}
	for i, v := range verdicts {
		verdicts[i].Valid = len(v.Errors) == 0 && (!r.Strict || len(v.Warnings) == 0)
	}
	argument := func(v filecheck.Verdict) int {
		if i := slices.Index(paths, v.File); i >= 0 {
			return i
		}
		return slices.IndexFunc(paths, func(folder string) bool { return strings.HasPrefix(v.File, folder) })
	}
	slices.SortStableFunc(verdicts, func(a, b filecheck.Verdict) int {
		return cmp.Or(cmp.Compare(argument(a), argument(b)), cmp.Compare(a.File, b.File))
	})
	return verdicts
}

// Read is Check and Report. It returns no verdict unless all are valid.
func (r Reader) Read(env revisions.Environment, paths ...string) ([]filecheck.Verdict, error) {
	verdicts := r.Check(env, paths...)
	if err := r.Report(verdicts); err != nil {
		return nil, err
	}
	return verdicts, nil
}

// Report prints the problems, and returns exit.ErrReported unless every verdict is valid.
func (r Reader) Report(verdicts []filecheck.Verdict) error {
	stderr, counts := r.Command.ErrOrStderr(), map[string]int{}
	show := func(level string, v filecheck.Verdict, findings []filecheck.Finding) {
		for _, f := range findings {
			if counts[level]++; counts[level] <= filecheck.MaxFindings {
				printer.Line(stderr, "%s: %s: %s", level, v.Source, schedconfig.Problem(f))
			}
		}
	}
	for _, v := range verdicts {
		show("error", v, v.Errors)
		show("warning", v, v.Warnings)
	}
	for _, level := range []string{"error", "warning"} {
		if more := counts[level] - filecheck.MaxFindings; more > 0 {
			printer.Line(stderr, "%s: at least %d more are not shown", level, more)
		}
	}
	if !slices.ContainsFunc(verdicts, func(v filecheck.Verdict) bool { return !v.Valid }) {
		return nil
	}
	if counts["error"] == 0 {
		printer.Line(stderr, "error: with --strict, a warning is a failure")
	}
	return exit.ErrReported
}
