package advice

import (
	"errors"
	"strings"
	"testing"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/liveness"
)

func TestAHealthyStatusIsHeldAgainstWhoRuns(t *testing.T) {
	type leader = liveness.Leader
	type report = liveness.Report
	denied := apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no role"))
	alive, down, silent := leader{State: liveness.Renewed}, leader{State: liveness.Down}, leader{State: liveness.Silent}
	foreign, stock := leader{State: liveness.Foreign, Host: "cp-1"}, []string{"cp-1", "cp-2"}
	for name, test := range map[string]struct {
		live            report
		degraded        bool
		standing        Standing
		advice, warning string
	}{
		"both run":                {live: report{Scheduler: alive, Operator: alive}, standing: Succeeded, advice: "nothing more to do"},
		"a lease is undecided":    {live: report{Scheduler: alive, Operator: leader{State: liveness.Watching}}, standing: Unconfirmed, advice: "not certain"},
		"the scheduler is down":   {live: report{Scheduler: down, Operator: alive}, standing: Unconfirmed, advice: "stay Pending. Look at 'kubectl get pods -o wide -n openshift-scheduler',"},
		"the scheduler is silent": {live: report{Scheduler: silent, Operator: alive}, standing: Unconfirmed, advice: "scheduler is not renewing"},
		"the operator is down":    {live: report{Scheduler: alive, Operator: down}, standing: Unconfirmed, advice: "No operator is running"},
		"the operator is silent":  {live: report{Scheduler: alive, Operator: silent}, standing: Unconfirmed, advice: "operator is not renewing"},
		"both are down":           {live: report{Scheduler: down, Operator: down}, standing: Unconfirmed, advice: "stay Pending. No operator is running"},
		"a refusal still ends":    {live: report{Scheduler: alive, Operator: down}, degraded: true, standing: Refused, advice: "rescue'. Your edit is not in effect"},
		"the scheduler's lease is forbidden": {
			live: report{Scheduler: leader{Err: denied}, Operator: alive}, standing: Succeeded,
			advice: "if its scheduler still runs", warning: "could not tell whether the scheduler runs: forbidden",
		},
		"an outage of the API server does not end a wait": {
			live: report{Scheduler: leader{Err: errors.New("connection refused")}, Operator: alive}, standing: Unconfirmed,
			advice: "could not be read", warning: "connection refused",
		},
		"the operator takes no lease": {
			live: report{Scheduler: alive, Operator: leader{State: liveness.Leaseless}}, standing: Succeeded,
			advice: "not everything could be checked", warning: "--leader-elect=false",
		},
		"the stock scheduler's pods are forbidden": {
			live: report{Scheduler: alive, Operator: alive, StockErr: denied}, standing: Succeeded,
			advice: "not everything could be checked", warning: "could not tell whether the stock scheduler",
		},
		"the stock scheduler waits": {
			live: report{Scheduler: alive, Operator: alive, StockNodes: stock}, standing: Succeeded,
			advice: "only until the stock scheduler", warning: "/etc/kubernetes/manifests on cp-1, cp-2",
		},
		"OpenShift's is not stopped by hand": {
			live: report{Scheduler: alive, Operator: alive, StockNodes: stock, OpenShift: true}, standing: Succeeded,
			advice: "only until the stock scheduler", warning: "in a secondary config",
		},
		"the stock scheduler leads before the status says so": {
			live: report{Scheduler: foreign, Operator: alive, StockNodes: stock}, standing: Succeeded,
			advice: "the scheduler on cp-1 leads", warning: "settings do not apply",
		},
	} {
		config := &v1alpha1.KubeSchedulerOperatorConfig{}
		config.Name, config.Status.CurrentRevision, config.Status.RequestedRevision = v1alpha1.PrimaryName, "a", "a"
		config.Status.Conditions = []operatorv1alpha1.OperatorCondition{
			{Type: v1alpha1.ConditionAvailable, Status: operatorv1alpha1.ConditionTrue},
			{Type: v1alpha1.ConditionActive, Status: operatorv1alpha1.ConditionTrue},
		}
		if test.degraded {
			config.Status.Conditions = append(config.Status.Conditions,
				operatorv1alpha1.OperatorCondition{Type: v1alpha1.ConditionDegraded, Status: operatorv1alpha1.ConditionTrue, Reason: v1alpha1.ReasonCanaryFailed})
		}
		if got := AssessLive(config, nil, test.live); got.Standing != test.standing || !strings.Contains(got.Advice, test.advice) {
			t.Errorf("%s: got %+v, want standing %d and %q", name, got, test.standing, test.advice)
		}
		if got := strings.Join(LiveWarnings(test.live), "\n"); !strings.Contains(got, test.warning) || (got == "") != (test.warning == "") {
			t.Errorf("%s: the warnings are %q, want %q", name, got, test.warning)
		}
	}
}
