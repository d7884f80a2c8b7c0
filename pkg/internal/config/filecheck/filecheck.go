// Package filecheck finds the errors and warnings of what was read from files.
package filecheck

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/input"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
)

// MaxFindings is how many errors are worth showing, and how many warnings.
const MaxFindings = 100

// Verdict is what became of one config, group or rule, or of a file in which none could be read.
type Verdict struct {
	File     string    `json:"file"`
	Kind     string    `json:"kind,omitempty"`
	Name     string    `json:"name,omitempty"`
	Valid    bool      `json:"valid"`
	Errors   []Finding `json:"errors"`
	Warnings []Finding `json:"warnings"`

	// Source names the file, and the config too where the file has several.
	Source string `json:"-"`
	// Config is nil for anything but a config, and Revision also for one that does not compile.
	Config   *v1alpha1.KubeSchedulerOperatorConfig `json:"-"`
	Revision *revisions.Revision                   `json:"-"`
	// Assignment is nil for anything but a group or a rule.
	Assignment input.Object `json:"-"`
}

// Finding is one error or warning.
type Finding struct {
	Path    string `json:"path,omitempty"`
	Message string `json:"message"`
}

// SourceOf names a file in messages.
func SourceOf(file string) string {
	if file == input.Stdin {
		return "standard input"
	}
	return file
}

// Unreadable is the verdict on a file that could not be read.
func Unreadable(failure input.Failure) Verdict {
	unread := Verdict{File: failure.File, Warnings: []Finding{}, Source: SourceOf(failure.File)}
	for line := range strings.SplitSeq(failure.Err.Error(), "\n") {
		unread.Errors = append(unread.Errors, Finding{Message: line})
	}
	return unread
}

// Configs compiles each config, and checks them against one another.
func Configs(ctx context.Context, configs []input.Config, env revisions.Environment) (verdicts []Verdict) {
	type identity struct{ file, name string }
	inFile, alike := map[string]int{}, map[identity]int{}
	for _, config := range configs {
		inFile[config.File]++
		alike[identity{config.File, config.Object.Name}]++
	}
	// servers has the first config that provides each profile.
	servers, errors := map[string]string{}, 0
	for _, config := range configs {
		// The input has failed, and few of its errors will be shown.
		if ctx.Err() != nil || errors > 10*MaxFindings {
			break
		}
		revision, problems := revisions.Compile(config.Object, env)
		v := Verdict{
			File:     config.File,
			Name:     config.Object.Name,
			Errors:   Findings(schedconfig.JoinProblems(config.Errors, problems.Errors), config.AsWritten),
			Warnings: Findings(append(config.Warnings, problems.Warnings...), config.AsWritten),
			Source:   SourceOf(config.File),
			Config:   config.Object,
			Revision: revision,
		}
		switch {
		case inFile[v.File] == 1:
		case alike[identity{v.File, v.Name}] > 1 || v.Name == "":
			v.Source += " (" + config.Place + ")"
		default:
			v.Source += " (" + v.Name + ")"
		}
		v.claimProfiles(servers)
		verdicts, errors = append(verdicts, v), errors+len(v.Errors)
	}
	return verdicts
}

// claimProfiles takes configs of one name for alternatives, such as those of two clusters.
func (v *Verdict) claimProfiles(servers map[string]string) {
	if v.Revision == nil || v.Config.Spec.ManagementState == operatorv1alpha1.Removed {
		return
	}
	for _, profile := range v.Revision.Profiles {
		if other := cmp.Or(servers[profile], v.Name); other != v.Name {
			v.Warnings = append(v.Warnings, Finding{Message: fmt.Sprintf(
				"config %s provides the profile %s too, so whichever is applied second is never rolled out; rename the profile in one of them", other, profile)})
		} else {
			servers[profile] = v.Name
		}
	}
}

// Findings is never nil, so that JSON has a list.
func Findings(problems []schedconfig.Problem, changes ...func(schedconfig.Problem) schedconfig.Problem) []Finding {
	list := []Finding{}
	for _, problem := range problems[:min(len(problems), MaxFindings+1)] {
		for _, change := range changes {
			problem = change(problem)
		}
		list = append(list, Finding(problem))
	}
	return list
}
