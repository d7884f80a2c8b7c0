# A rehearsal's pod copies the cluster with this account. The schedulers in that pod do not get its token.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kube-scheduler-rehearsal
  namespace: openshift-scheduler
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-scheduler-rehearsal
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
rules:
# What kube-scheduler lists, in any supported version. An API server says Forbidden even of a resource that it does not serve.
- apiGroups: [""]
  resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers, services]
  verbs: [list]
- apiGroups: [apps]
  resources: [replicasets, statefulsets]
  verbs: [list]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list]
- apiGroups: [storage.k8s.io]
  resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
  verbs: [list]
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, devicetaintrules, podschedulingcontexts, resourceclaims, resourceslices]
  verbs: [list]
- apiGroups: [scheduling.k8s.io]
  resources: [podgroups, workloads]
  verbs: [list]
# What makes new pods.
- apiGroups: [apps]
  resources: [daemonsets, deployments]
  verbs: [list]
- apiGroups: [batch]
  resources: [cronjobs, jobs]
  verbs: [list]
# What a new pod is given before a scheduler sees it.
- apiGroups: [""]
  resources: [limitranges]
  verbs: [list]
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [list]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [list]
- apiGroups: [resource.k8s.io]
  resources: [resourceclaimtemplates]
  verbs: [list]
- apiGroups: [assignments.kube-valet.io]
  resources: [clusterpodassignmentrules, podassignmentrules]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-scheduler-rehearsal
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kube-scheduler-rehearsal}
subjects:
- {kind: ServiceAccount, namespace: openshift-scheduler, name: kube-scheduler-rehearsal}
