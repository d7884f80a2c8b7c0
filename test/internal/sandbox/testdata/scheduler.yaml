apiVersion: v1
kind: ServiceAccount
metadata: {name: test, namespace: openshift-scheduler}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: test-scheduler}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kube-scheduler"}
subjects: [{kind: ServiceAccount, name: test, namespace: openshift-scheduler}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: test-volume-scheduler}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:volume-scheduler"}
subjects: [{kind: ServiceAccount, name: test, namespace: openshift-scheduler}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: test-scheduler, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects: [{kind: ServiceAccount, name: test, namespace: openshift-scheduler}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: test, namespace: openshift-scheduler}
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    profiles: [{schedulerName: test}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: test, namespace: openshift-scheduler}
spec:
  selector: {matchLabels: {app: test}}
  template:
    metadata: {labels: {app: test}}
    spec:
      serviceAccountName: test
      containers:
      - name: scheduler
        image: SCHEDULER_IMAGE
        command: [kube-scheduler]
        args: [--config=/etc/kube-scheduler/config.yaml]
        ports: [{name: https, containerPort: 10259}]
        securityContext: {readOnlyRootFilesystem: true}
        startupProbe: {httpGet: {scheme: HTTPS, port: https, path: /livez}, periodSeconds: 1, failureThreshold: 120}
        readinessProbe: {httpGet: {scheme: HTTPS, port: 10259, path: /readyz}, periodSeconds: 1}
        volumeMounts:
        - {name: config, mountPath: /etc/kube-scheduler, readOnly: true}
        - {name: tmp, mountPath: /tmp}
      volumes:
      - {name: config, configMap: {name: test}}
      - {name: tmp, emptyDir: {}}
