# A second scheduler from your own image, here one built with the Coscheduling plugin. Pods that say
# "schedulerName: gang" are placed a whole group at a time, or not at all.
# Replace the image, and grant what the plugin reads to the ServiceAccounts scheduler-gang and kube-scheduler-rehearsal
# in openshift-scheduler.
# The plugin draws a warning, because only the image can tell whether it exists.
apiVersion: kubescheduler.operator.openshift.io/v1alpha1
kind: KubeSchedulerOperatorConfig
metadata:
  name: gang
spec:
  imagePullSpec: registry.example.com/platform/kube-scheduler:gang-1
  kubeSchedulerConfig:
    profiles:
    - plugins:
        multiPoint:
          enabled:
          - name: Coscheduling
          disabled:
          - name: PrioritySort
      pluginConfig:
      - name: Coscheduling
        args:
          permitWaitingTimeSeconds: 60
