# For promtool test rules. TestAlertsWithPromtool writes rules.yaml from the payload.
rule_files: [rules.yaml]
tests:
- name: the operator is down only when no replica answers
  interval: 1m
  input_series:
  - series: up{namespace="openshift-scheduler-operator",job="kube-scheduler-operator",pod="a"}
    values: 0x60
  - series: up{namespace="openshift-scheduler-operator",job="kube-scheduler-operator",pod="b"}
    values: 1x19 0x40
  alert_rule_test:
  - {eval_time: 30m, alertname: SchedulerOperatorDown, exp_alerts: []}
  - {eval_time: 40m, alertname: SchedulerOperatorDown, exp_alerts: [{exp_labels: {severity: warning, namespace: openshift-scheduler-operator}}]}
- name: a registration that keeps failing fires, also across a change of leader
  interval: 1m
  input_series:
  - series: kube_scheduler_operator_registration_failing{pod="a",kind="APIService",name="x"}
    values: 1x9 stale
  - series: kube_scheduler_operator_registration_failing{pod="b",kind="APIService",name="x"}
    values: _x10 1x9 0x9
  alert_rule_test:
  - {eval_time: 14m, alertname: SchedulerOperatorRegistrationFailing, exp_alerts: []}
  - {eval_time: 16m, alertname: SchedulerOperatorRegistrationFailing, exp_alerts: [{exp_labels: {severity: warning, kind: APIService, name: x}}]}
  - {eval_time: 22m, alertname: SchedulerOperatorRegistrationFailing, exp_alerts: []}
- name: a scheduler without pods is unavailable, unless it was removed
  interval: 1m
  input_series:
  - series: kube_scheduler_operator_config_condition{pod="a",config="batch",condition="Available",reason="NoReadyPods"}
    values: 0x10
  - series: kube_scheduler_operator_config_condition{pod="b",config="batch",condition="Available",reason="NoReadyPods"}
    values: 0x10
  - series: kube_scheduler_operator_config_condition{pod="a",config="old",condition="Available",reason="Removed"}
    values: 0x10
  - series: kube_scheduler_operator_config_condition{pod="a",config="cluster",condition="Available",reason="Standby"}
    values: 1x10
  alert_rule_test:
  - {eval_time: 4m, alertname: SchedulerUnavailable, exp_alerts: []}
  - {eval_time: 6m, alertname: SchedulerUnavailable, exp_alerts: [{exp_labels: {severity: critical, config: batch}}]}
- name: a change of reason does not restart the wait
  interval: 1m
  input_series:
  - series: kube_scheduler_operator_config_condition{pod="a",config="cluster",condition="Degraded",reason="InvalidConfig"}
    values: 1x9 stale
  - series: kube_scheduler_operator_config_condition{pod="a",config="cluster",condition="Degraded",reason="CanaryFailed"}
    values: _x10 1x20
  - series: kube_scheduler_operator_config_condition{pod="a",config="batch",condition="Degraded",reason="AsExpected"}
    values: 0x30
  alert_rule_test:
  - {eval_time: 14m, alertname: SchedulerConfigDegraded, exp_alerts: []}
  - {eval_time: 16m, alertname: SchedulerConfigDegraded, exp_alerts: [{exp_labels: {severity: warning, config: cluster}}]}
- name: a failed rehearsal is a rejection like any other, and strands nothing
  interval: 1m
  input_series:
  - series: kube_scheduler_operator_config_condition{pod="a",config="cluster",condition="Degraded",reason="RehearsalFailed"}
    values: 1x20
  alert_rule_test:
  - {eval_time: 16m, alertname: SchedulerConfigDegraded, exp_alerts: [{exp_labels: {severity: warning, config: cluster}}]}
  - {eval_time: 16m, alertname: SchedulerStrandingPods, exp_alerts: []}
- name: a hold that lasts raises an alert, and one that a retry ends does not
  interval: 1m
  input_series:
  - series: kube_scheduler_operator_config_edit_held{pod="a",config="cluster"}
    values: 1x20
  - series: kube_scheduler_operator_config_edit_held{pod="a",config="batch"}
    values: 1x5 0x15
  alert_rule_test:
  - {eval_time: 9m, alertname: SchedulerEditHeld, exp_alerts: []}
  - {eval_time: 11m, alertname: SchedulerEditHeld, exp_alerts: [{exp_labels: {severity: warning, config: cluster}}]}
- name: a standby is harmful only once a rehearsal has found harm
  interval: 1m
  input_series:
  - series: kube_scheduler_operator_config_condition{pod="a",config="cluster",condition="SafeToTakeOver",reason="RehearsalInconclusive"}
    values: 0x9 stale
  - series: kube_scheduler_operator_config_condition{pod="a",config="cluster",condition="SafeToTakeOver",reason="RehearsalFailed"}
    values: _x10 0x10
  alert_rule_test:
  - {eval_time: 9m, alertname: SchedulerStandbyHarmful, exp_alerts: []}
  - {eval_time: 16m, alertname: SchedulerStandbyHarmful, exp_alerts: [{exp_labels: {severity: warning, config: cluster}}]}
- name: stranded pods raise one alert a config, until they are gone
  interval: 1m
  input_series:
  - series: kube_scheduler_operator_config_condition{pod="a",config="cluster",condition="StrandingPods",reason="RefusedByEdit"}
    values: 1x9 stale
  - series: kube_scheduler_operator_config_condition{pod="b",config="cluster",condition="StrandingPods",reason="RefusedByEdit"}
    values: 1x9 stale
  - series: kube_scheduler_operator_config_condition{pod="a",config="cluster",condition="StrandingPods",reason="AsExpected"}
    values: _x10 0x10
  - series: kube_scheduler_operator_config_condition{pod="a",config="batch",condition="StrandingPods",reason="RefusedByEdit"}
    values: 1x2 stale
  alert_rule_test:
  - {eval_time: 4m, alertname: SchedulerStrandingPods, exp_alerts: []}
  - {eval_time: 6m, alertname: SchedulerStrandingPods, exp_alerts: [{exp_labels: {severity: warning, config: cluster}}]}
  - {eval_time: 11m, alertname: SchedulerStrandingPods, exp_alerts: []}
- name: only a long rollout is stuck
  interval: 1m
  input_series:
  - series: kube_scheduler_operator_config_condition{pod="a",config="cluster",condition="Progressing",reason="Verifying"}
    values: 1x40
  - series: kube_scheduler_operator_config_condition{pod="a",config="batch",condition="Progressing",reason="RollingOut"}
    values: 1x5 stale
  alert_rule_test:
  - {eval_time: 29m, alertname: SchedulerRolloutStuck, exp_alerts: []}
  - {eval_time: 31m, alertname: SchedulerRolloutStuck, exp_alerts: [{exp_labels: {severity: warning, config: cluster}}]}
- name: a primary that led has lost the lead, though the operator's pod is another
  interval: 1m
  input_series:
  - series: kube_scheduler_operator_config_condition{pod="a",config="cluster",condition="Active",reason="AsExpected"}
    values: 1x9 stale
  - series: kube_scheduler_operator_config_condition{pod="b",config="cluster",condition="Active",reason="LeaseHeldByOtherScheduler"}
    values: _x10 0x30
  - series: kube_scheduler_operator_config_condition{pod="b",config="cluster",condition="Available",reason="AsExpected"}
    values: 1x40
  alert_rule_test:
  - {eval_time: 19m, alertname: SchedulerPrimaryLostLead, exp_alerts: []}
  - {eval_time: 21m, alertname: SchedulerPrimaryLostLead, exp_alerts: [{exp_labels: {severity: warning, config: cluster}}]}
- name: an IfAlone primary that never led has lost nothing
  interval: 1m
  input_series:
  - series: kube_scheduler_operator_config_condition{pod="a",config="cluster",condition="Active",reason="Standby"}
    values: 0x40
  - series: kube_scheduler_operator_config_condition{pod="a",config="cluster",condition="Available",reason="Standby"}
    values: 1x40
  alert_rule_test:
  - {eval_time: 40m, alertname: SchedulerPrimaryLostLead, exp_alerts: []}
- name: a primary that has always waited for the stock scheduler has lost nothing
  interval: 1m
  input_series:
  - series: kube_scheduler_operator_config_condition{pod="a",config="cluster",condition="Active",reason="LeaseHeldByOtherScheduler"}
    values: 0x40
  alert_rule_test:
  - {eval_time: 40m, alertname: SchedulerPrimaryLostLead, exp_alerts: []}
- name: a removed primary gave the lead up
  interval: 1m
  input_series:
  - series: kube_scheduler_operator_config_condition{pod="a",config="cluster",condition="Active",reason="AsExpected"}
    values: 1x9 stale
  - series: kube_scheduler_operator_config_condition{pod="a",config="cluster",condition="Active",reason="Removed"}
    values: _x10 0x30
  - series: kube_scheduler_operator_config_condition{pod="a",config="cluster",condition="Available",reason="Removed"}
    values: _x10 0x30
  alert_rule_test:
  - {eval_time: 40m, alertname: SchedulerPrimaryLostLead, exp_alerts: []}
- name: a change of leader is no loss
  interval: 1m
  input_series:
  - series: kube_scheduler_operator_config_condition{pod="a",config="cluster",condition="Active",reason="AsExpected"}
    values: 1x9 stale 1x30
  - series: kube_scheduler_operator_config_condition{pod="a",config="cluster",condition="Active",reason="LeaseNotHeld"}
    values: _x10 0 stale
  alert_rule_test:
  - {eval_time: 25m, alertname: SchedulerPrimaryLostLead, exp_alerts: []}
- name: pods pile up across queues, but not across replicas or behind gates
  interval: 1m
  input_series:
  - series: scheduler_pending_pods{namespace="openshift-scheduler",job="scheduler-batch",instance="a",queue="unschedulable"}
    values: 6x30
  - series: scheduler_pending_pods{namespace="openshift-scheduler",job="scheduler-batch",instance="a",queue="backoff"}
    values: 0x9 4x20
  - series: scheduler_pending_pods{namespace="openshift-scheduler",job="scheduler-batch",instance="a",queue="gated"}
    values: 50x30
  - series: scheduler_pending_pods{namespace="openshift-scheduler",job="scheduler-batch",instance="b",queue="active"}
    values: 6x30
  alert_rule_test:
  - {eval_time: 20m, alertname: SchedulerPodsPilingUp, exp_alerts: []}
  - {eval_time: 26m, alertname: SchedulerPodsPilingUp, exp_alerts: [{exp_labels: {severity: warning, namespace: openshift-scheduler, job: scheduler-batch}}]}
