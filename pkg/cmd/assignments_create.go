package cmd

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/input"
)

// creation is what the create commands share: checking an object, sending it and printing it.
type creation struct {
	command    *cobra.Command
	connection connection
	dryRun     *bool
	format     *string
}

func addCreationFlags(command *cobra.Command) creation {
	return creation{
		command:    command,
		connection: addConnectionFlags(command),
		dryRun:     command.Flags().Bool("dry-run", false, "print the object, as YAML by default, and contact no cluster"),
		format:     addOutputFlag(command, formatText, formatYAML, formatJSON),
	}
}

// run creates an object unless this is a dry run. It prints the object as written, which can be kept in a repository.
func (c creation) run(object input.Object) error {
	if problems := checkGroupOrRule(object); len(problems) > 0 {
		var causes []error
		for _, problem := range problems {
			causes = append(causes, errors.New(problem.String()))
		}
		return usageError{errors.Join(causes...)}
	}
	if *c.dryRun {
		return c.print(object)
	}
	clients, err := c.connection.clients()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.command.Context(), firstAnswerLimit)
	defer cancel()
	if err := clients.create(ctx, object); err != nil {
		return err
	}
	for _, hint := range clients.hintsFor(ctx, object) {
		printLine(c.command.ErrOrStderr(), "hint: %s", hint)
	}
	return c.print(object)
}

func (c creation) print(object input.Object) error {
	w := c.command.OutOrStdout()
	switch {
	case *c.format == formatJSON:
		return printJSON(w, object)
	case *c.format == formatYAML || *c.dryRun:
		document, err := yaml.Marshal(object)
		if err != nil {
			return err
		}
		return printLines(w, string(document))
	default:
		return printLines(w, kindOf(object)+" "+object.GetName()+" created")
	}
}

func (c *clients) create(ctx context.Context, object input.Object) (err error) {
	options := metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}
	switch object := object.(type) {
	case *nodeGroup:
		_, err = c.assignments.NodeAssignmentGroups().Create(ctx, object, options)
	case *podRule:
		_, err = c.assignments.PodAssignmentRules(object.Namespace).Create(ctx, object, options)
	case *clusterRule:
		_, err = c.assignments.ClusterPodAssignmentRules().Create(ctx, object, options)
	}
	kind := kindOf(object)
	switch {
	case err == nil:
		return nil
	case apierrors.IsAlreadyExists(err):
		return fmt.Errorf("%s %s exists already; to change it, add --dry-run and pipe the output to kubectl apply -f -", kind, object.GetName())
	case apierrors.IsNotFound(err) && !strings.HasPrefix(err.Error(), "namespaces "):
		return c.lacksCRD(kind)
	default:
		return c.failed("creating the "+kind, err)
	}
}

func kindOf(object input.Object) string { return object.GetObjectKind().GroupVersionKind().Kind }
