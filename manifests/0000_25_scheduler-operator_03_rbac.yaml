apiVersion: v1
kind: ServiceAccount
metadata:
  name: kube-scheduler-operator
  namespace: openshift-scheduler-operator
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-scheduler-operator
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
rules:
# patch is for the finalizer: the operator never edits a spec.
- apiGroups: [kubescheduler.operator.openshift.io]
  resources: [kubescheduleroperatorconfigs]
  verbs: [list, watch, patch]
- apiGroups: [kubescheduler.operator.openshift.io]
  resources: [kubescheduleroperatorconfigs/status]
  verbs: [update]
# To find room for a scheduler, and to tell a busy scheduler from one that hangs.
- apiGroups: [""]
  resources: [nodes, pods]
  verbs: [list, watch]
# Node groups: patch is for the finalizer, and for the labels and taints of nodes.
- apiGroups: [assignments.kube-valet.io]
  resources: [nodeassignmentgroups]
  verbs: [list, watch, patch]
- apiGroups: [assignments.kube-valet.io]
  resources: [nodeassignmentgroups/status]
  verbs: [update]
- apiGroups: [""]
  resources: [nodes]
  verbs: [patch]
# Only an event shows that a scheduler has tried an unschedulable pod again.
- apiGroups: [""]
  resources: [events]
  verbs: [list, watch, create, patch]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterrolebindings]
  verbs: [get, list, watch, create, update, delete]
# The only cluster roles that it can hand out beyond its own rights.
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [system:kube-scheduler, system:volume-scheduler]
  verbs: [bind]
# OpenShift's settings and ClusterOperators. Elsewhere these match nothing.
- apiGroups: [config.openshift.io]
  resources: [apiservers, featuregates, schedulers]
  resourceNames: [cluster]
  verbs: [list, watch]
- apiGroups: [config.openshift.io]
  resources: [clusteroperators]
  resourceNames: [scheduler, kube-scheduler]
  verbs: [list, watch]
- apiGroups: [config.openshift.io]
  resources: [clusteroperators]
  verbs: [create]
- apiGroups: [config.openshift.io]
  resources: [clusteroperators/status]
  resourceNames: [scheduler]
  verbs: [update]
# The namespace of the primary's lease on OpenShift, which a release without the stock operator lacks.
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [openshift-kube-scheduler]
  verbs: [list, watch, create, patch]
# To learn who asks for metrics, and whether they may.
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
# The rules that its webhook applies to new pods.
- apiGroups: [assignments.kube-valet.io]
  resources: [podassignmentrules, clusterpodassignmentrules]
  verbs: [list, watch]
# Its own webhooks and its guard against deletion, and this role, which owns them so that an uninstall collects them.
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations, validatingadmissionpolicies, validatingadmissionpolicybindings]
  resourceNames: [kube-scheduler-operator]
  verbs: [list, watch, create, patch, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [kube-scheduler-operator]
  verbs: [list, watch]
# The registration of the API that lists pending pods, which this role owns too.
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  resourceNames: [v1alpha1.visibility.kubescheduler.operator.openshift.io]
  verbs: [list, watch, create, patch, delete]
# The primary's lease, which is released when its holder has exited.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [kube-scheduler]
  verbs: [list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-scheduler-operator
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kube-scheduler-operator}
subjects:
- {kind: ServiceAccount, namespace: openshift-scheduler-operator, name: kube-scheduler-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kube-scheduler-operator
  namespace: openshift-scheduler
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
rules:
- apiGroups: [""]
  resources: [configmaps, secrets, serviceaccounts, services]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, create, patch, delete]
- apiGroups: [""]
  resources: [pods/binding]
  verbs: [create]
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [apps]
  resources: [replicasets]
  verbs: [list, watch, delete]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, rolebindings]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kube-scheduler-operator
  namespace: openshift-scheduler
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kube-scheduler-operator}
subjects:
- {kind: ServiceAccount, namespace: openshift-scheduler-operator, name: kube-scheduler-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kube-scheduler-operator
  namespace: openshift-scheduler-operator
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
rules:
- apiGroups: [""]
  resources: [pods/binding]
  verbs: [create]
# To move one of its replicas when all share a node.
- apiGroups: [""]
  resources: [pods]
  verbs: [delete]
# In a release, its second replica is a copy of its own Deployment.
- apiGroups: [apps]
  resources: [deployments]
  resourceNames: [kube-scheduler-operator]
  verbs: [get]
- apiGroups: [apps]
  resources: [deployments]
  resourceNames: [kube-scheduler-operator-second]
  verbs: [create, patch, delete]
# The rescuers.
- apiGroups: [apps]
  resources: [daemonsets]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [kube-scheduler-operator]
  verbs: [get, update]
# The serving certificate: from OpenShift's service CA, or else its own.
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [openshift-service-ca.crt]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [kube-scheduler-operator-serving-cert]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [kube-scheduler-operator-self-signed-cert]
  verbs: [list, watch, update]
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kube-scheduler-operator
  namespace: openshift-scheduler-operator
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kube-scheduler-operator}
subjects:
- {kind: ServiceAccount, namespace: openshift-scheduler-operator, name: kube-scheduler-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kube-scheduler-operator
  namespace: kube-system
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
rules:
- apiGroups: [rbac.authorization.k8s.io]
  resources: [rolebindings]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles]
  resourceNames: [extension-apiserver-authentication-reader]
  verbs: [bind]
# The CAs of client certificates.
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [extension-apiserver-authentication]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kube-scheduler-operator
  namespace: kube-system
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kube-scheduler-operator}
subjects:
- {kind: ServiceAccount, namespace: openshift-scheduler-operator, name: kube-scheduler-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kube-scheduler-operator
  namespace: default
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
rules:
# To ask each API server for its version.
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kube-scheduler-operator
  namespace: default
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kube-scheduler-operator}
subjects:
- {kind: ServiceAccount, namespace: openshift-scheduler-operator, name: kube-scheduler-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-scheduler-operator-local-queue-viewer
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
# Whoever may see a namespace's pods may see why they wait.
- apiGroups: [visibility.kubescheduler.operator.openshift.io]
  resources: [localqueues]
  verbs: [get, list]
- apiGroups: [visibility.kubescheduler.operator.openshift.io]
  resources: [localqueues/pendingworkloads]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-scheduler-operator-cluster-queue-viewer
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
rules:
# This names the pending pods of every namespace, so it is part of no other role.
- apiGroups: [visibility.kubescheduler.operator.openshift.io]
  resources: [clusterqueues]
  verbs: [get, list]
- apiGroups: [visibility.kubescheduler.operator.openshift.io]
  resources: [clusterqueues/pendingworkloads]
  verbs: [get]
