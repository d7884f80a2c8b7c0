# Bin packing on a cluster whose stock scheduler cannot be stopped or configured. A second scheduler packs, and a
# rule sends it the new pods of every namespace that opts in:
#
#   kubectl label namespace NAME kube-valet.io/enabled=true
apiVersion: kubescheduler.operator.openshift.io/v1alpha1
kind: KubeSchedulerOperatorConfig
metadata:
  name: bin-packing
spec:
  preset: HighNodeUtilization
---
apiVersion: assignments.kube-valet.io/v1alpha1
kind: ClusterPodAssignmentRule
metadata:
  name: bin-packing
spec:
  scheduling:
    # Merge leaves a pod alone that names a scheduler of its own.
    mergeStrategy: Merge
    schedulerName: bin-packing
