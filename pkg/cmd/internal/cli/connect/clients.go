package connect

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	assignmentsclient "github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/clientset/versioned/typed/assignments/v1alpha1"
	configclient "github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/clientset/versioned/typed/kubescheduler/v1alpha1"
	visibilityclient "github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/clientset/versioned/typed/visibility/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/environment"
)

// FirstAnswerLimit keeps a command from hanging on an address where nothing answers.
const FirstAnswerLimit = 30 * time.Second

// Clients talk to one cluster.
type Clients struct {
	Host        string
	Kube        kubernetes.Interface
	Configs     configclient.KubeSchedulerOperatorConfigInterface
	Assignments assignmentsclient.AssignmentsV1alpha1Interface
	Visibility  visibilityclient.VisibilityV1alpha1Interface
}

// LacksCRD is the error for a kind that the cluster does not serve.
func (c *Clients) LacksCRD(kind string) error {
	return fmt.Errorf("the cluster at %s has no %s CRD; install the operator first", c.Host, kind)
}

// Failed says what a request was for or, if it got no answer, which cluster was meant.
func (c *Clients) Failed(doing string, err error) error {
	if unanswered, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("cannot reach the cluster at %s: %w", c.Host, unanswered.Err)
	}
	return fmt.Errorf("%s: %w", doing, err)
}

// ListConfigs tells a missing CRD from a missing config, which a request for one name does not.
func (c *Clients) ListConfigs(ctx context.Context) ([]v1alpha1.KubeSchedulerOperatorConfig, error) {
	ctx, cancel := context.WithTimeout(ctx, FirstAnswerLimit)
	defer cancel()
	list, err := c.Configs.List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil, c.LacksCRD(names.ConfigKind)
	}
	if err != nil {
		return nil, c.Failed("listing the configs", err)
	}
	return list.Items, nil
}

// Config returns the named config, or an error that says which there are.
func (c *Clients) Config(ctx context.Context, name string) (*v1alpha1.KubeSchedulerOperatorConfig, error) {
	configs, err := c.ListConfigs(ctx)
	if err != nil {
		return nil, err
	}
	var existing []string
	for i := range configs {
		if configs[i].Name == name {
			return &configs[i], nil
		}
		existing = append(existing, configs[i].Name)
	}
	if len(existing) == 0 {
		return nil, fmt.Errorf("there is no config %q, nor any other; create one with kubectl apply", name)
	}
	if meant := schedconfig.Suggest(name, existing); meant != "" {
		return nil, fmt.Errorf("there is no config %q; did you mean %s?", name, meant)
	}
	return nil, fmt.Errorf("there is no config %q; the cluster has: %s", name, strings.Join(existing, ", "))
}

// Nodes returns all nodes.
func (c *Clients) Nodes(ctx context.Context) ([]*corev1.Node, error) {
	list, err := c.Kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, c.Failed("listing the nodes", err)
	}
	return pointersTo(list.Items), nil
}

// Groups returns all node groups.
func (c *Clients) Groups(ctx context.Context) ([]*assignmentsv1alpha1.NodeAssignmentGroup, error) {
	ctx, cancel := context.WithTimeout(ctx, FirstAnswerLimit)
	defer cancel()
	list, err := c.Assignments.NodeAssignmentGroups().List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil, c.LacksCRD("NodeAssignmentGroup")
	}
	if err != nil {
		return nil, c.Failed("listing the groups", err)
	}
	return pointersTo(list.Items), nil
}

func pointersTo[T any](items []T) []*T {
	pointers := make([]*T, len(items))
	for i := range items {
		pointers[i] = &items[i]
	}
	return pointers
}

// Environment returns what the operator compiles configs in, or with recorded false what can be seen of that.
func (c *Clients) Environment(ctx context.Context) (env revisions.Environment, recorded bool, err error) {
	if env, recorded, err = environment.Read(ctx, c.Kube); err != nil {
		return env, false, c.Failed("reading the operator's environment", err)
	}
	return env, recorded, nil
}
