package crosscheck

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/nodes"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/rules"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/filecheck"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/input"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
)

// Files checks groups and rules against one another, and against the configs among the other verdicts.
func Files(read []input.Assignment, others []filecheck.Verdict) (verdicts []filecheck.Verdict) {
	var world World
	for _, a := range read {
		if group, ok := a.Object.(*v1alpha1.NodeAssignmentGroup); ok {
			world.Groups = append(world.Groups, group)
		}
	}
	for _, v := range others {
		if v.Revision != nil {
			world.Profiles = append(world.Profiles, v.Revision.Profiles...)
		}
	}
	for _, a := range read {
		v := filecheck.Verdict{File: a.File, Kind: KindOf(a.Object), Name: a.Object.GetName(), Assignment: a.Object, Warnings: []filecheck.Finding{}}
		v.Source = filecheck.SourceOf(a.File) + " (" + strings.TrimSpace(v.Kind+" "+v.Name) + ")"
		if v.Errors = filecheck.Findings(schedconfig.JoinProblems(a.Errors, Errors(a.Object))); len(v.Errors) == 0 {
			v.Warnings = filecheck.Findings(doubts(a.Object, world))
		}
		verdicts = append(verdicts, v)
	}
	return verdicts
}

// doubts returns the warnings of a node group or a pod rule that has no errors.
func doubts(object input.Object, world World) []schedconfig.Problem {
	switch object := object.(type) {
	case *v1alpha1.NodeAssignmentGroup:
		return Group(object, nil, time.Time{})
	case *v1alpha1.PodAssignmentRule:
		return Rule(object.Spec, world)
	case *v1alpha1.ClusterPodAssignmentRule:
		return Rule(object.Spec, world)
	default:
		return nil
	}
}

// Errors returns the errors of a node group or a pod rule.
func Errors(object input.Object) []schedconfig.Problem {
	var errs field.ErrorList
	switch object := object.(type) {
	case *v1alpha1.NodeAssignmentGroup:
		errs = nodes.Check(object)
	case *v1alpha1.PodAssignmentRule:
		errs = slices.Concat(checkRuleName(object), checkNamespace(object.Namespace), rules.Check(object.Spec, true))
	case *v1alpha1.ClusterPodAssignmentRule:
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
	return assignments.Name(rule.GetName(), field.NewPath("metadata", "name"), validation.IsDNS1123Subdomain)
}

// checkNamespace lets a file leave the namespace to whoever applies it.
func checkNamespace(namespace string) field.ErrorList {
	if namespace == "" {
		return nil
	}
	return assignments.Name(namespace, field.NewPath("metadata", "namespace"), validation.IsDNS1123Label)
}

// KindOf returns the kind that an object names.
func KindOf(object input.Object) string { return object.GetObjectKind().GroupVersionKind().Kind }
