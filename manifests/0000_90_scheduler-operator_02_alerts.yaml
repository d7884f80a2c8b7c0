# Every replica reports the conditions, so each rule folds them into one series a config. The reason is dropped too,
# or a change of reason would restart the wait.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: kube-scheduler-operator
  namespace: openshift-scheduler-operator
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
spec:
  groups:
  - name: kube-scheduler-operator
    rules:
    - alert: SchedulerOperatorDown
      expr: absent(up{namespace="openshift-scheduler-operator", job="kube-scheduler-operator"} == 1)
      for: 15m
      labels: {severity: warning, namespace: openshift-scheduler-operator}
      annotations:
        summary: No replica of the scheduler operator answers.
        description: Running schedulers keep working, but edits have no effect and the other scheduler alerts are blind.
        runbook_url: https://github.com/scheduler-operator/kube-scheduler-operator/blob/main/docs/alerts.md#scheduleroperatordown
    - alert: SchedulerOperatorRegistrationFailing
      expr: max by (namespace, kind, name) (kube_scheduler_operator_registration_failing) == 1
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: The scheduler operator cannot repair one of its registrations.
        description: The API server refuses the operator's writes to {{ $labels.kind }} {{ $labels.name }}. What it registers may not work.
        runbook_url: https://github.com/scheduler-operator/kube-scheduler-operator/blob/main/docs/alerts.md#scheduleroperatorregistrationfailing
    - alert: SchedulerUnavailable
      expr: max by (namespace, config) (kube_scheduler_operator_config_condition{condition="Available", reason!="Removed"}) == 0
      for: 5m
      labels: {severity: critical}
      annotations:
        summary: A scheduler has no ready pod.
        description: Config {{ $labels.config }} has no ready scheduler. Pods that name its profiles stay pending unless another scheduler provides them.
        runbook_url: https://github.com/scheduler-operator/kube-scheduler-operator/blob/main/docs/alerts.md#schedulerunavailable
    - alert: SchedulerConfigDegraded
      expr: max by (namespace, config) (kube_scheduler_operator_config_condition{condition="Degraded"}) == 1
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: A scheduler does not run as its config says.
        description: An edit of config {{ $labels.config }} was rejected or held, or its replicas are short.
        runbook_url: https://github.com/scheduler-operator/kube-scheduler-operator/blob/main/docs/alerts.md#schedulerconfigdegraded
    - alert: SchedulerEditHeld
      expr: max by (namespace, config) (kube_scheduler_operator_config_edit_held) == 1
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: An edit of a scheduler is held.
        description: The rehearsal could not show that an edit of config {{ $labels.config }} is safe, so the edit is not in effect.
        runbook_url: https://github.com/scheduler-operator/kube-scheduler-operator/blob/main/docs/alerts.md#schedulereditheld
    - alert: SchedulerStandbyHarmful
      expr: max by (namespace, config) (kube_scheduler_operator_config_condition{condition="SafeToTakeOver",reason="RehearsalFailed"}) == 0
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: A scheduler on standby would harm workloads.
        description: Config {{ $labels.config }} would harm workloads if the stock scheduler stopped.
        runbook_url: https://github.com/scheduler-operator/kube-scheduler-operator/blob/main/docs/alerts.md#schedulerstandbyharmful
    - alert: SchedulerStrandingPods
      expr: max by (namespace, config) (kube_scheduler_operator_config_condition{condition="StrandingPods"}) == 1
      for: 5m
      labels: {severity: warning}
      annotations:
        summary: An edit of a scheduler, or a pod rule, leaves pods pending.
        description: Config {{ $labels.config }} refuses pods that an earlier revision or the default scheduler would place. The operator does not roll back for this.
        runbook_url: https://github.com/scheduler-operator/kube-scheduler-operator/blob/main/docs/alerts.md#schedulerstrandingpods
    - alert: SchedulerRolloutStuck
      expr: max by (namespace, config) (kube_scheduler_operator_config_condition{condition="Progressing"}) == 1
      for: 30m
      labels: {severity: warning}
      annotations:
        summary: A scheduler's rollout does not end.
        description: Config {{ $labels.config }} has been rolling out for 30 minutes.
        runbook_url: https://github.com/scheduler-operator/kube-scheduler-operator/blob/main/docs/alerts.md#schedulerrolloutstuck
    # Each replica queues the same pods. Gated pods wait on purpose.
    - alert: SchedulerPodsPilingUp
      expr: |
        max by (namespace, job) (
          sum by (namespace, job, instance) (scheduler_pending_pods{namespace="openshift-scheduler", queue!="gated"})
        ) >= 10
      for: 15m
      labels: {severity: warning}
      annotations:
        summary: Pods pile up without a node.
        description: At least 10 pods have been waiting for {{ $labels.job }} for 15 minutes.
        runbook_url: https://github.com/scheduler-operator/kube-scheduler-operator/blob/main/docs/alerts.md#schedulerpodspilingup
    # Only a primary that has led can lose the lead, and one that was told to run no pods gave it up.
    - alert: SchedulerPrimaryLostLead
      expr: |
        max by (namespace, config) (kube_scheduler_operator_config_condition{config="cluster", condition="Active"}) == 0
        and
        max by (namespace, config) (max_over_time(kube_scheduler_operator_config_condition{config="cluster", condition="Active"}[1d])) == 1
        unless
        max by (namespace, config) (kube_scheduler_operator_config_condition{config="cluster", condition="Available", reason=~"Removed|Standby"})
      for: 10m
      labels: {severity: warning}
      annotations:
        summary: The primary scheduler no longer leads.
        description: Config cluster led within the last day and does not now, so its settings have no effect.
        runbook_url: https://github.com/scheduler-operator/kube-scheduler-operator/blob/main/docs/alerts.md#schedulerprimarylostlead
