# Fill few workers, so that an autoscaler can remove the empty ones.
# DaemonSets must first tolerate the key nag.packleft.scheduling.kube-valet.io/packed, or closed nodes get no new pod of theirs.
apiVersion: assignments.kube-valet.io/v1alpha1
kind: NodeAssignmentGroup
metadata:
  name: packed
spec:
  defaultAssignment:
    name: workers
    schedulingMode: PackLeft
    packLeft:
      fullPercent: 80
      numAvoid: 1
