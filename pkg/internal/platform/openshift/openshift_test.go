package openshift

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	configv1 "github.com/openshift/api/config/v1"
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
)

func TestStatus(t *testing.T) {
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	set := func(s *Seen, kind string, status operatorv1alpha1.ConditionStatus, reason string, ago time.Duration) {
		rollout.SetCondition(&s.Primary.Status, operatorv1alpha1.OperatorCondition{Type: kind, Status: status, Reason: reason}, metav1.NewTime(now.Add(-ago)))
	}
	oldOperator := func(deleted *metav1.Time) []*corev1.Pod {
		return []*corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{names.VersionAnnotation: "1"}, DeletionTimestamp: deleted}}}
	}
	retried := func(s *Seen, ago time.Duration) {
		set(s, "Degraded", "True", v1alpha1.ReasonCanaryFailed, ago)
		s.Primary.Status.Rollout.Rejection = &v1alpha1.Rejection{Reason: v1alpha1.ReasonCanaryFailed, RetryAt: &metav1.Time{Time: now}}
	}
	// Release 1 is stored, and release 2 runs. want has the version, then the conditions that are true.
	tests := map[string]struct {
		change func(*Seen)
		want   string
	}{
		"a finished upgrade is reported":                                    {func(*Seen) {}, "2 Available Upgradeable"},
		"without a primary the stock scheduler keeps it available":          {func(s *Seen) { s.Primary, s.StockOperator = nil, true }, "2 Available Upgradeable"},
		"without a primary any holder of a stock lease keeps it available":  {func(s *Seen) { s.Primary, s.OtherLeader = nil, true }, "2 Available Upgradeable"},
		"with no scheduler at all it is not available":                      {func(s *Seen) { s.Primary = nil }, "2 Upgradeable"},
		"with a removed primary and no other scheduler it is not available": {func(s *Seen) { s.Primary.Status.State = operatorv1alpha1.Removed }, "2 Upgradeable"},
		"an old operator pod holds the version back": {
			func(s *Seen) { s.OperatorPods = oldOperator(ptr.To(metav1.NewTime(now))) }, "1 Available Progressing Upgradeable",
		},
		"unless its node is lost":                       {func(s *Seen) { s.OperatorPods = oldOperator(ptr.To(metav1.NewTime(now.Add(-time.Hour)))) }, "2 Available Upgradeable"},
		"so does a status that the last operator wrote": {func(s *Seen) { s.Requested = "newer" }, "1 Available Progressing Upgradeable"},
		"and an old scheduler pod": {func(s *Seen) {
			s.PrimaryPods = []*corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{names.RoleLabel: "scheduler", names.RevisionLabel: "older"}}}}
		}, "1 Available Progressing Upgradeable"},
		"a primary that stands aside does not": {func(s *Seen) {
			s.Primary.Status.CurrentRevision = ""
			set(s, "Available", "True", v1alpha1.ReasonStandby, 0)
		}, "2 Available Upgradeable"},
		"a first install is not available early": {func(s *Seen) {
			s.Stored = configv1.ClusterOperatorStatus{}
			s.Primary.Status = v1alpha1.KubeSchedulerOperatorConfigStatus{}
		}, "Progressing Upgradeable"},
		"a reboot is not an outage":                    {func(s *Seen) { set(s, "Available", "False", v1alpha1.ReasonNoReadyPods, time.Minute) }, "2 Available Upgradeable"},
		"a long absence is":                            {func(s *Seen) { set(s, "Available", "False", v1alpha1.ReasonNoReadyPods, patience) }, "2 Upgradeable"},
		"one failed write is borne":                    {func(s *Seen) { set(s, "Degraded", "True", v1alpha1.ReasonSyncFailed, time.Second) }, "2 Available Upgradeable"},
		"a rejection shows at once":                    {func(s *Seen) { set(s, "Degraded", "True", v1alpha1.ReasonCanaryFailed, 0) }, "2 Available Degraded Upgradeable"},
		"unless it is retried, as after a failed pull": {func(s *Seen) { retried(s, time.Minute) }, "2 Available Upgradeable"},
		"but not for long":                             {func(s *Seen) { retried(s, patience) }, "2 Available Degraded Upgradeable"},
		"a failed rehearsal shows at once":             {func(s *Seen) { set(s, "Degraded", "True", v1alpha1.ReasonRehearsalFailed, 0) }, "2 Available Degraded Upgradeable"},
		"a failed rehearsal that is retried is borne for a while": {func(s *Seen) {
			set(s, "Degraded", "True", v1alpha1.ReasonRehearsalFailed, time.Minute)
			s.Primary.Status.Rollout.Rejection = &v1alpha1.Rejection{Reason: v1alpha1.ReasonRehearsalFailed, RetryAt: &metav1.Time{Time: now}}
		}, "2 Available Upgradeable"},
		"a tenant's stranded pod does not degrade the cluster": {func(s *Seen) {
			set(s, v1alpha1.ConditionStrandingPods, "True", v1alpha1.ReasonRefusedByEdit, time.Hour)
		}, "2 Available Upgradeable"},
		"a pin blocks minor updates": {func(s *Seen) { set(s, "Upgradeable", "False", v1alpha1.ReasonVersionPinned, 0) }, "2 Available"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			seen := Seen{Release: "1", Requested: "current", Primary: &v1alpha1.KubeSchedulerOperatorConfig{}}
			seen.Primary.Generation, seen.Primary.Status.ObservedGeneration = 1, 1
			seen.Primary.Status.State, seen.Primary.Status.CurrentRevision = operatorv1alpha1.Managed, "current"
			set(&seen, "Available", "True", v1alpha1.ReasonAsExpected, time.Hour)
			seen.Stored, _ = Status(seen, now.Add(-time.Hour))
			seen.Release = "2"
			test.change(&seen)

			status, _ := Status(seen, now)
			var got []string
			for _, version := range status.Versions {
				got = append(got, version.Version)
			}
			for _, c := range status.Conditions {
				if c.Status == configv1.ConditionTrue {
					got = append(got, string(c.Type))
				}
			}
			if got := strings.Join(got, " "); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestFeatureGatesAreThoseThatTheSchedulerKnows(t *testing.T) {
	featureGate := &configv1.FeatureGate{Status: configv1.FeatureGateStatus{FeatureGates: []configv1.FeatureGateDetails{
		{Version: "2", Enabled: []configv1.FeatureGateAttributes{{Name: "SchedulerAsyncPreemption"}}},
		{
			Version:  "1",
			Enabled:  []configv1.FeatureGateAttributes{{Name: "AzureWorkloadIdentity"}, {Name: "GangScheduling"}},
			Disabled: []configv1.FeatureGateAttributes{{Name: "SchedulerAsyncPreemption"}},
		},
	}}}
	if diff := cmp.Diff(map[string]bool{"SchedulerAsyncPreemption": false}, FeatureGates(featureGate, "1", 34)); diff != "" {
		t.Errorf("in 1.34 (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(map[string]bool{"SchedulerAsyncPreemption": false, "GangScheduling": true}, FeatureGates(featureGate, "1", 36)); diff != "" {
		t.Errorf("in 1.36 (-want +got):\n%s", diff)
	}
}

func TestAGateThatLaterBecameGAReachesAnOlderScheduler(t *testing.T) {
	featureGate := &configv1.FeatureGate{Status: configv1.FeatureGateStatus{FeatureGates: []configv1.FeatureGateDetails{
		{Enabled: []configv1.FeatureGateAttributes{{Name: "DynamicResourceAllocation"}, {Name: "CoordinatedLeaderElection"}, {Name: "MatchLabelKeysInPodAffinity"}}},
	}}}
	if diff := cmp.Diff(map[string]bool{"DynamicResourceAllocation": true}, FeatureGates(featureGate, "", 33)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
