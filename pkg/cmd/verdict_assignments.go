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
		for _, problem := range schedconfig.JoinProblems(a.Errors, checkGroupOrRule(a.Object)) {
			v.Errors = append(v.Errors, finding(problem))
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
		errs = slices.Concat(checkRuleName(object), checkNamespace(object.Namespace), rules.Check(object.Spec, true))
	case *clusterRule:
		errs = slices.Concat(checkRuleName(object), rules.Check(object.Spec, false))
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

// checkNamespace lets a file leave the namespace to whoever applies it.
func checkNamespace(namespace string) field.ErrorList {
	if namespace == "" {
		return nil
	}
	return fieldcheck.Name(namespace, field.NewPath("metadata", "namespace"), validation.IsDNS1123Label)
}
