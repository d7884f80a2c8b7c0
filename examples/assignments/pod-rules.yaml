# Rules for the group in node-groups.yaml. They apply in every namespace that opts in:
#
#   kubectl label namespace NAME kube-valet.io/enabled=true
#
# Ingress pods run only on the two tainted nodes.
apiVersion: assignments.kube-valet.io/v1alpha1
kind: ClusterPodAssignmentRule
metadata:
  name: ingress
spec:
  targetLabels:
    workload: ingress
  scheduling:
    mergeStrategy: Merge
    nodeSelector:
      nag.assignments.kube-valet.io/pools: ingress
    tolerations:
    - key: nag.assignments.kube-valet.io/pools
      value: ingress
      effect: NoSchedule
---
# Batch pods prefer their quarter of the nodes, and spill over when it is full.
apiVersion: assignments.kube-valet.io/v1alpha1
kind: ClusterPodAssignmentRule
metadata:
  name: batch
spec:
  targetLabels:
    workload: batch
  scheduling:
    mergeStrategy: Merge
    affinity:
      nodeAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 100
          preference:
            matchExpressions:
            - key: nag.assignments.kube-valet.io/pools
              operator: In
              values: [batch]
