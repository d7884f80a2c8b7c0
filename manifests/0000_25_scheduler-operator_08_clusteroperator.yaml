# The cluster-version operator blocks on the ClusterOperator, so this file must sort last in its level.
apiVersion: config.openshift.io/v1
kind: ClusterOperator
metadata:
  name: scheduler
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
spec: {}
status:
  versions:
  - name: operator
    version: "0.0.1-snapshot"
  # For must-gather, should the operator never start.
  relatedObjects:
  - {group: "", resource: namespaces, name: openshift-scheduler-operator}
  - {group: "", resource: namespaces, name: openshift-scheduler}
  - {group: kubescheduler.operator.openshift.io, resource: kubescheduleroperatorconfigs, name: ""}
  - {group: rbac.authorization.k8s.io, resource: clusterroles, name: kube-scheduler-operator}
  - {group: rbac.authorization.k8s.io, resource: clusterrolebindings, name: kube-scheduler-operator}
