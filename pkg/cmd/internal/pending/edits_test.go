package pending

import (
	"context"
	"errors"
	"strings"
	"testing"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	visibility "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/connect"
	configclient "github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/clientset/versioned/typed/kubescheduler/v1alpha1"
)

func TestAnEditIsBlamedOnlyForThePodsThatItStrands(t *testing.T) {
	configs := make([]v1alpha1.KubeSchedulerOperatorConfig, 2)
	configs[1].Name, configs[1].Status.CurrentRevision = v1alpha1.PrimaryName, "new"
	configs[1].Status.Rollout.StrandingWatch = &v1alpha1.StrandingWatch{Previous: "old", Stranded: []v1alpha1.StrandedWorkload{
		{Workload: "shop/Deployment/cart", Owner: "shop/ReplicaSet/cart-1"}, {Workload: "shop/Pod/lone", Owner: "shop/Pod/lone"},
	}}
	for name, tc := range map[string]struct {
		namespace, replicaSet string
		state                 visibility.State
		blamed                string
	}{
		"a pod is matched by its controller":       {"shop", "cart-1", visibility.StateUnschedulable, "shop/Deployment/cart"},
		"a pod without one is matched by its name": {"shop", "", visibility.StateUnschedulable, "shop/Pod/lone"},
		"a pod of a removed profile is matched":    {"shop", "cart-1", visibility.StateNoKnownScheduler, "shop/Deployment/cart"},
		"another ReplicaSet's pod is left out":     {"shop", "cart-2", visibility.StateUnschedulable, ""},
		"another namespace's pod is left out":      {"ml", "cart-1", visibility.StateUnschedulable, ""},
		"a gated pod is left out":                  {"shop", "cart-1", visibility.StateGated, ""},
	} {
		t.Run(name, func(t *testing.T) {
			pod := visibility.PendingWorkload{ObjectMeta: metav1.ObjectMeta{Namespace: tc.namespace, Name: "lone"}, State: tc.state}
			if tc.replicaSet != "" {
				pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: tc.replicaSet, Controller: new(true)}}
			}
			want := ""
			if tc.blamed != "" {
				want = "\nCause: an edit of config cluster.\nRevision new leaves pods of " + tc.blamed +
					" pending, which revision old would place: undo the edit with 'kube-scheduler-operator rollback --to old', or change those pods."
			}
			if got := strings.Join(blameEdits([]visibility.PendingWorkload{pod}, configs), "\n"); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

type failingConfigs struct {
	configclient.KubeSchedulerOperatorConfigInterface
	err error
}

func (f failingConfigs) List(context.Context, metav1.ListOptions) (*v1alpha1.KubeSchedulerOperatorConfigList, error) {
	return nil, f.err
}

func TestOnlyAnUnexpectedFailureToListConfigsIsAWarning(t *testing.T) {
	forbidden := apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("a tenant"))
	for err, warns := range map[error]bool{forbidden: false, errors.New("too many requests"): true} {
		var warnings strings.Builder
		configs := readableConfigs(t.Context(), &connect.Clients{Configs: failingConfigs{err: err}}, &warnings)
		if len(configs) > 0 || (warnings.Len() > 0) != warns {
			t.Errorf("after %v, got %v and the warning %q", err, configs, &warnings)
		}
	}
}

func TestACheckThatCouldNotRunIsToldOfItsOwnProfilesPods(t *testing.T) {
	configs := make([]v1alpha1.KubeSchedulerOperatorConfig, 1)
	configs[0].Name, configs[0].Status.Profiles = "batch", []string{"jobs"}
	configs[0].Status.Conditions = []operatorv1alpha1.OperatorCondition{{Type: v1alpha1.ConditionStrandingPods, Status: operatorv1alpha1.ConditionUnknown, Message: "No room."}}
	for profile, want := range map[string]string{"jobs": "\nUnknown: whether an edit of config batch is the cause.\nNo room.", "other": ""} {
		pods := []visibility.PendingWorkload{{LocalQueueName: profile, State: visibility.StateUnschedulable}}
		if got := strings.Join(blameEdits(pods, configs), "\n"); got != want {
			t.Errorf("for a pod of %s, got %q, want %q", profile, got, want)
		}
	}
}
