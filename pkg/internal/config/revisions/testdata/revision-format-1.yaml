# A revision as clusters store it. Never regenerate this file: add another for a new format.
apiVersion: v1
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    enableProfiling: false
    kind: KubeSchedulerConfiguration
    leaderElection:
      leaderElect: true
      leaseDuration: 15s
      renewDeadline: 10s
      resourceLock: leases
      resourceName: kube-scheduler
      resourceNamespace: kube-system
      retryPeriod: 3s
    profiles:
    - pluginConfig:
      - args:
          scoringStrategy:
            type: MostAllocated
        name: NodeResourcesFit
      plugins:
        score:
          disabled:
          - name: NodeResourcesBalancedAllocation
          enabled:
          - name: NodeResourcesFit
            weight: 5
      schedulerName: default-scheduler
  revision.json: '{"format":1,"version":"1.34.3","profiles":["default-scheduler"],"secretMounts":[{"name":"tls","digest":"d75f0ed7bc"}],"template":{"metadata":{"annotations":{"kubescheduler.operator.openshift.io/force-redeployment":"5be7b2aaf4","openshift.io/required-scc":"restricted-v2","target.workload.openshift.io/management":"{\"effect\":
    \"PreferredDuringScheduling\"}"}},"spec":{"volumes":[{"name":"tmp","emptyDir":{}}],"containers":[{"name":"kube-scheduler","image":"registry.k8s.io/kube-scheduler:v1.34.3","command":["kube-scheduler"],"args":["--config=/etc/kube-scheduler/config.yaml","-v=0"],"ports":[{"name":"https","containerPort":10259}],"resources":{"limits":{"memory":"1Gi"},"requests":{"cpu":"15m","memory":"50Mi"}},"volumeMounts":[{"name":"tmp","mountPath":"/tmp"}],"livenessProbe":{"httpGet":{"path":"/healthz","port":10259,"scheme":"HTTPS"},"timeoutSeconds":5,"periodSeconds":10,"failureThreshold":6},"readinessProbe":{"httpGet":{"path":"/readyz","port":10259,"scheme":"HTTPS"},"timeoutSeconds":5,"periodSeconds":1,"failureThreshold":5},"terminationMessagePolicy":"FallbackToLogsOnError","imagePullPolicy":"IfNotPresent","securityContext":{"capabilities":{"drop":["ALL"]},"readOnlyRootFilesystem":true,"allowPrivilegeEscalation":false}}],"terminationGracePeriodSeconds":10,"nodeSelector":{"kubernetes.io/os":"linux"},"serviceAccountName":"scheduler-cluster","securityContext":{"runAsUser":65532,"runAsNonRoot":true,"seccompProfile":{"type":"RuntimeDefault"}},"affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":[{"matchExpressions":[{"key":"node-role.kubernetes.io/control-plane","operator":"Exists"}]},{"matchExpressions":[{"key":"node-role.kubernetes.io/master","operator":"Exists"}]}]}},"podAntiAffinity":{"preferredDuringSchedulingIgnoredDuringExecution":[{"weight":100,"podAffinityTerm":{"labelSelector":{"matchLabels":{"kubescheduler.operator.openshift.io/config":"cluster","kubescheduler.operator.openshift.io/role":"scheduler"}},"topologyKey":"kubernetes.io/hostname","matchLabelKeys":["kubescheduler.operator.openshift.io/revision"]}}]}},"tolerations":[{"key":"node-role.kubernetes.io/control-plane","operator":"Exists"},{"key":"node-role.kubernetes.io/master","operator":"Exists"}],"priorityClassName":"system-cluster-critical","enableServiceLinks":false}}}'
  spec.json: '{"managementState":"","imagePullSpec":"","imagePullPolicy":"","version":"","logging":{"level":0,"vmodule":""},"kubeSchedulerConfig":{"leaderElection":{"retryPeriod":"3s"}},"preset":"HighNodeUtilization","replicas":3,"secretMounts":["tls"],"resources":{"limits":{"memory":"1Gi"}},"forceRedeploymentReason":"once"}'
immutable: true
kind: ConfigMap
metadata:
  labels:
    kubescheduler.operator.openshift.io/config: cluster
    kubescheduler.operator.openshift.io/revision: 136fe15a8e
  name: scheduler-cluster-136fe15a8e
  namespace: openshift-scheduler
