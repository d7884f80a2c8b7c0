# A second scheduler beside the default one. It packs the pods that say "schedulerName: batch" onto the
# busiest nodes, and leaves all other pods alone.
apiVersion: kubescheduler.operator.openshift.io/v1alpha1
kind: KubeSchedulerOperatorConfig
metadata:
  name: batch
spec:
  preset: HighNodeUtilization
