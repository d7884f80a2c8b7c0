package schedconfig

import (
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/upstream"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

const maxProblems, maxHints, maxProblemBytes = 100, 25, 1000

// Problem is one thing wrong with an override. Path points into what the user wrote, and is empty for the
// whole of a bare file.
type Problem struct{ Path, Message string }

// String returns "path: message".
func (p Problem) String() string {
	if p.Path == "" {
		return p.Message
	}
	return p.Path + ": " + p.Message
}

// within says whether the problem is at one of the paths, or below one.
func (p Problem) within(paths sets.Set[string]) bool {
	for path := p.Path; path != ""; path = path[:max(strings.LastIndexAny(path, ".["), 0)] {
		if paths.Has(path) {
			return true
		}
	}
	return false
}

// Problems are errors, which stop an edit, and warnings, which do not.
type Problems struct{ Errors, Warnings []Problem }

// checker collects the problems of one override.
type checker struct {
	opts     Options
	known    map[string]upstream.Plugin
	problems Problems
	// unreadable holds the paths of values of the wrong type. Later checks see those as missing, and would
	// only repeat the complaint in other words.
	unreadable sets.Set[string]
	// leftToExtenders are the resources with ignoredByScheduler.
	leftToExtenders []string
	// document is the type that the whole is held against.
	document reflect.Type
}

func newChecker(opts Options) *checker {
	return &checker{opts: opts, known: upstream.Of(opts.minor()).Plugins, unreadable: sets.New[string](), document: configType}
}

func (c *checker) errorf(path *field.Path, format string, args ...any) {
	c.add(&c.problems.Errors, path, fmt.Sprintf(format, args...))
}

func (c *checker) warnf(path *field.Path, format string, args ...any) {
	c.add(&c.problems.Warnings, path, fmt.Sprintf(format, args...))
}

// unknownf reports something that the stock image lacks. An image that we do not know may have it.
func (c *checker) unknownf(path *field.Path, format string, args ...any) {
	if c.opts.unknownImage() {
		c.warnf(path, "%s (left for the image to judge)", fmt.Sprintf(format, args...))
		return
	}
	c.errorf(path, format, args...)
}

func (c *checker) unreadablef(path *field.Path, format string, args ...any) {
	c.errorf(path, format, args...)
	c.unreadable.Insert(pathString(path))
}

func (c *checker) add(list *[]Problem, path *field.Path, message string) {
	switch problem := (Problem{Path: wording.Truncate(pathString(path), maxProblemBytes), Message: wording.Truncate(message, maxProblemBytes)}); {
	case len(*list) > maxProblems || problem.within(c.unreadable):
	case len(*list) == maxProblems:
		*list = append(*list, Problem{Path: pathString(c.opts.Path), Message: "has more problems than can be listed"})
	default:
		*list = append(*list, problem)
	}
}

// worthHints is false after so many problems that searching for each one's near miss would only cost time.
func (c *checker) worthHints() bool {
	return len(c.problems.Errors)+len(c.problems.Warnings) < maxHints
}

func (c *checker) between(path *field.Path, value, lowest, highest int64) {
	if value < lowest || value > highest {
		c.errorf(path, "must be from %d to %d, not %d", lowest, highest, value)
	}
}

func (c *checker) atLeast(path *field.Path, value, lowest int64) {
	if value < lowest {
		c.errorf(path, "must be at least %d, not %d", lowest, value)
	}
}

func (c *checker) oneOf(path *field.Path, value string, allowed ...string) {
	if complaint := CheckChoice(value, allowed...); complaint != "" {
		c.errorf(path, "%s", complaint)
	}
}

// invalid reports what one of apimachinery's string validators found.
func (c *checker) invalid(path *field.Path, value string, complaints []string) {
	if len(complaints) > 0 {
		c.errorf(path, "%q is not valid: %s", value, complaints[0])
	}
}

func pathString(path *field.Path) string {
	if path == nil {
		return ""
	}
	return path.String()
}
