package assignments

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/connect"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/exit"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/crosscheck"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/input"
)

// creation is what the create commands share: checking an object, sending it and printing it.
type creation struct {
	command    *cobra.Command
	connection connect.Connection
	dryRun     *bool
	format     *printer.Format
}

func addCreationFlags(command *cobra.Command) creation {
	return creation{
		command:    command,
		connection: connect.AddFlags(command),
		dryRun:     command.Flags().Bool("dry-run", false, "print the object, as YAML by default, and contact no cluster"),
		format:     printer.AddFormatFlag(command, printer.FormatText, printer.FormatYAML, printer.FormatJSON),
	}
}

// run creates an object unless this is a dry run. It prints the object as written, which can be kept in a repository.
func (c creation) run(object input.Object) error {
	if problems := crosscheck.Errors(object); len(problems) > 0 {
		var causes []error
		for _, problem := range problems {
			causes = append(causes, errors.New(problem.String()))
		}
		return exit.Usage(errors.Join(causes...))
	}
	if *c.dryRun {
		return c.print(object)
	}
	clients, err := c.connection.Clients()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.command.Context(), connect.FirstAnswerLimit)
	defer cancel()
	if err := createObject(ctx, clients, object); err != nil {
		return err
	}
	for _, hint := range hintsFor(ctx, clients, object) {
		printer.Line(c.command.ErrOrStderr(), "hint: %s", hint)
	}
	return c.print(object)
}

func (c creation) print(object input.Object) error {
	w := c.command.OutOrStdout()
	if *c.format == printer.FormatText && !*c.dryRun {
		return printer.Text(w, crosscheck.KindOf(object)+" "+object.GetName()+" created")
	}
	return printer.Data(w, object, *c.format)
}

func createObject(ctx context.Context, c *connect.Clients, object input.Object) (err error) {
	options := metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}
	switch object := object.(type) {
	case *nodeGroup:
		_, err = c.Assignments.NodeAssignmentGroups().Create(ctx, object, options)
	case *podRule:
		_, err = c.Assignments.PodAssignmentRules(object.Namespace).Create(ctx, object, options)
	case *clusterRule:
		_, err = c.Assignments.ClusterPodAssignmentRules().Create(ctx, object, options)
	}
	kind := crosscheck.KindOf(object)
	switch {
	case err == nil:
		return nil
	case apierrors.IsAlreadyExists(err):
		return fmt.Errorf("%s %s exists already; to change it, add --dry-run and pipe the output to kubectl apply -f -", kind, object.GetName())
	case apierrors.IsNotFound(err) && !strings.HasPrefix(err.Error(), "namespaces "):
		return c.LacksCRD(kind)
	default:
		return c.Failed("creating the "+kind, err)
	}
}

// parsePairs reads a flag's KEY=VALUE lists. It refuses an empty one, which is more likely an unset shell
// variable than a wish to select everything.
func parsePairs(flag string, lists ...string) (map[string]string, error) {
	var pairs labels.Set
	for _, list := range lists {
		for text := range strings.SplitSeq(list, ",") {
			pair, err := labels.ConvertSelectorToLabelsMap(text)
			if err != nil || len(pair) == 0 {
				return nil, exit.Usagef("--%s must be valid labels as KEY=VALUE, separated by commas, not %q", flag, text)
			}
			if labels.Conflicts(pairs, pair) {
				return nil, exit.Usagef("--%s gives the key of %q two values, and nothing has both", flag, text)
			}
			pairs = labels.Merge(pairs, pair)
		}
	}
	return pairs, nil
}
