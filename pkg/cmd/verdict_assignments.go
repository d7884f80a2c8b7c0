package cmd

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/fieldcheck"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/nodes"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/rules"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/input"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/schedconfig"
)

// judgeAssignments checks the groups and rules of a file.
func judgeAssignments(file string, assignments []input.Assignment) []verdict {
	var verdicts []verdict
	for _, a := range assignments {
		v := verdict{File: file, Kind: kindOf(a.Object), Name: a.Object.GetName(), Errors: []finding{}, Warnings: []finding{}}
		v.source = sourceOf(file) + " (" + strings.TrimSpace(v.Kind+" "+v.Name) + ")"
		for _, problem := range slices.Concat(a.Errors, checkGroupOrRule(a.Object)) {
			// A value that could not be read would be reported again, as missing.
			if !slices.ContainsFunc(a.Errors, func(unread schedconfig.Problem) bool { return unread.Path == problem.Path && unread != problem }) {
				v.Errors = append(v.Errors, finding(problem))
			}
		}
		v.Valid = len(v.Errors) == 0
		verdicts = append(verdicts, v)
	}
	return verdicts
}

func checkGroupOrRule(object input.Object) []schedconfig.Problem {
	var errs field.ErrorList
	switch object := object.(type) {
	case *nodeGroup:
		errs = nodes.Check(object)
	case *podRule:
		errs = append(checkRuleName(object), rules.Check(object.Spec, true)...)
	case *clusterRule:
		errs = append(checkRuleName(object), rules.Check(object.Spec, false)...)
	}
	var problems []schedconfig.Problem
	for _, err := range errs {
		problems = append(problems, schedconfig.Problem{Path: err.Field, Message: err.ErrorBody()})
	}
	return problems
}

func checkRuleName(rule input.Object) field.ErrorList {
	if rule.GetName() == "" && rule.GetGenerateName() != "" {
		return nil
	}
	return fieldcheck.Name(rule.GetName(), field.NewPath("metadata", "name"), validation.IsDNS1123Subdomain)
}
