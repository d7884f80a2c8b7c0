package integration_test

import (
	"context"
	"errors"
	"fmt"
	"strings"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	configclient "github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/clientset/versioned/typed/kubescheduler/v1alpha1"
)

type config = v1alpha1.KubeSchedulerOperatorConfig

func (c *cluster) configs() configclient.KubeSchedulerOperatorConfigInterface {
	return c.Client.KubeSchedulerV1alpha1().KubeSchedulerOperatorConfigs()
}

// create creates a config from its spec in YAML, which may be empty.
func (c *cluster) create(name, spec string) {
	c.t.Helper()
	created := &config{ObjectMeta: metav1.ObjectMeta{Name: name}}
	c.must(yaml.UnmarshalStrict([]byte(spec), &created.Spec))
	_, err := c.configs().Create(c.t.Context(), created, metav1.CreateOptions{})
	c.must(err)
}

// edit merges YAML into a config's spec. A null removes a field, and a list replaces the old one.
func (c *cluster) edit(name, spec string) {
	c.t.Helper()
	patch, err := yaml.YAMLToJSON([]byte(spec))
	c.must(err)
	_, err = c.configs().Patch(c.t.Context(), name, types.MergePatchType, fmt.Appendf(nil, `{"spec":%s}`, patch),
		metav1.PatchOptions{FieldValidation: metav1.FieldValidationStrict})
	c.must(err)
}

// replaceSpec leaves nothing of the last edit.
func (c *cluster) replaceSpec(name, spec string) error {
	value, err := yaml.YAMLToJSON([]byte(spec))
	if err != nil {
		return err
	}
	_, err = c.configs().Patch(c.t.Context(), name, types.JSONPatchType, fmt.Appendf(nil, `[{"op":"add","path":"/spec","value":%s}]`, value),
		metav1.PatchOptions{FieldValidation: metav1.FieldValidationStrict})
	return err
}

func configYAML(name, spec string) string {
	return fmt.Sprintf("apiVersion: kubescheduler.operator.openshift.io/v1alpha1\nkind: KubeSchedulerOperatorConfig\nmetadata: {name: %s}\nspec: %s\n", name, spec)
}

// settled waits until the latest edit is in effect, on standby or refused, and for any further conditions,
// such as "Active=True" or "Degraded=True/InvalidConfig". To wait for conditions alone, use AwaitConfig.
func (c *cluster) settled(name string, conditions ...string) *config {
	c.t.Helper()
	return c.AwaitConfig(name, append([]string{"Progressing=False"}, conditions...)...)
}

// serving waits until a config is settled, healthy and leads.
func (c *cluster) serving(name string) *config {
	c.t.Helper()
	return c.settled(name, "Available=True", "Degraded=False", "Active=True")
}

// conditionOf returns one of a config's conditions, or the zero value.
func conditionOf(config *config, kind string) operatorv1alpha1.OperatorCondition {
	for _, condition := range config.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return operatorv1alpha1.OperatorCondition{}
}

// wantMessage checks that a condition's message has each of the parts.
func (c *cluster) wantMessage(config *config, kind string, parts ...string) {
	c.t.Helper()
	for _, part := range parts {
		if message := conditionOf(config, kind).Message; !strings.Contains(message, part) {
			c.t.Errorf("%s of %s says %q, want %q in it", kind, config.Name, message, part)
		}
	}
}

// awaitEvent waits for an event with the given reason, such as kubectl describe shows for this very config.
func (c *cluster) awaitEvent(config *config, reason string) (event corev1.Event) {
	c.t.Helper()
	c.Eventually("event "+reason+" on config "+config.Name, func(ctx context.Context) error {
		events, err := c.Kube.CoreV1().Events(metav1.NamespaceAll).List(ctx, metav1.ListOptions{
			FieldSelector: fmt.Sprintf("involvedObject.kind=KubeSchedulerOperatorConfig,involvedObject.uid=%s,reason=%s", config.UID, reason),
		})
		if err != nil {
			return err
		}
		if len(events.Items) == 0 {
			return errors.New("there is none")
		}
		event = events.Items[len(events.Items)-1]
		return nil
	})
	return event
}

func (c *cluster) deleteConfig(name string, policy metav1.DeletionPropagation) {
	c.t.Helper()
	c.must(c.configs().Delete(c.t.Context(), name, metav1.DeleteOptions{PropagationPolicy: &policy}))
}
