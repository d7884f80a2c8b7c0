package fidelity_test

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// editedLabel is on the pods that are made under an edit. The real cluster has the edit's rule for these alone, and the
// edit that is previewed widens it to all.
const editedLabel = "edited"

var clusterRules = schema.GroupVersionResource{Group: "assignments.kube-valet.io", Version: "v1alpha1", Resource: "clusterpodassignmentrules"}

func rule(name, targets, scheduling string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: ClusterPodAssignmentRule, metadata: {name: %s}, spec: {targetLabels: {%s}, scheduling: {mergeStrategy: Merge, %s}}}\n",
		clusterRules.GroupVersion(), name, targets, scheduling)
}

// addRules waits until the operator's webhook applies them.
func (w *world) addRules() {
	add := func(label, scheduling string) {
		var object unstructured.Unstructured
		w.check(yaml.Unmarshal([]byte(rule(label, label+": 'true'", scheduling)), &object.Object))
		w.did(w.Dynamic.Resource(clusterRules).Create(w.ctx, &object, metav1.CreateOptions{}))
		w.hasRules = true
		trial := (&app{name: "trial"}).pod()
		trial.Labels[label] = "true"
		w.check(sandbox.Poll(w.ctx, func(ctx context.Context) error {
			pod, err := w.kube.CoreV1().Pods(plainNamespace).Create(ctx, trial, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			if err == nil && pod.Annotations[v1alpha1.AppliedRulesAnnotation] == "" {
				err = errors.New("the operator does not apply the rule " + label)
			}
			return err
		}))
	}
	if w.uses(ruled) {
		add(ruleLabel, "nodeSelector: {pool: a}, tolerations: [{key: dedicated, operator: Exists}]")
	}
	if w.Edit.Rule != "" {
		add(editedLabel, w.Edit.Rule)
	}
}

// removeRules waits until the operator has taken its webhook away, lest that happen after the next rule has come.
func (w *world) removeRules() {
	if !w.hasRules {
		return
	}
	w.hasRules = false
	w.check(w.Dynamic.Resource(clusterRules).DeleteCollection(w.ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	w.check(sandbox.Poll(w.ctx, func(ctx context.Context) error {
		_, err := w.kube.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(ctx, "kube-scheduler-operator", metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return errors.Join(errors.New("the operator keeps its webhook"), err)
	}))
}
