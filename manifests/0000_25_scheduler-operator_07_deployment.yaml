apiVersion: apps/v1
kind: Deployment
metadata:
  name: kube-scheduler-operator
  namespace: openshift-scheduler-operator
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
  labels:
    app: kube-scheduler-operator
spec:
  # A single-node cluster installs this too. Elsewhere the operator adds a second replica, in a Deployment of its own.
  replicas: 1
  revisionHistoryLimit: 2
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app: kube-scheduler-operator
  template:
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: tmp
        kubescheduler.operator.openshift.io/keyed-paths: "true"
        kubescheduler.operator.openshift.io/operator-version: "0.0.1-snapshot"
        openshift.io/required-scc: restricted-v2
        target.workload.openshift.io/management: '{"effect": "PreferredDuringScheduling"}'
      labels:
        app: kube-scheduler-operator
    spec:
      serviceAccountName: kube-scheduler-operator
      priorityClassName: system-cluster-critical
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      # OpenShift assigns the UID; elsewhere the image's numeric user applies.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - {key: node-role.kubernetes.io/control-plane, operator: Exists}
            - matchExpressions:
              - {key: node-role.kubernetes.io/master, operator: Exists}
        # Required anti-affinity would neither start on one node nor surge on two.
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app: kube-scheduler-operator
              matchLabelKeys: [pod-template-hash]
      # Scores alone may put both replicas on one node. This lets them share one only while no other is open.
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: DoNotSchedule
        nodeTaintsPolicy: Honor
        labelSelector:
          matchLabels:
            app: kube-scheduler-operator
        matchLabelKeys: [pod-template-hash]
      tolerations:
      - {key: node-role.kubernetes.io/control-plane, operator: Exists}
      - {key: node-role.kubernetes.io/master, operator: Exists}
      - {key: CriticalAddonsOnly, operator: Exists}
      - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 120}
      - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 120}
      containers:
      - name: operator
        image: placeholder.invalid/kube-scheduler-operator:latest
        imagePullPolicy: IfNotPresent
        command: [kube-scheduler-operator]
        args: [operator, "--listen=:8443"]
        env:
        - name: IMAGE
          value: placeholder.invalid/hyperkube:latest
        - name: OPERAND_IMAGE_VERSION
          value: "0.0.1-snapshot-kubernetes"
        - name: OPERATOR_IMAGE_VERSION
          value: "0.0.1-snapshot"
        # Give up a connection to a dead API server after 4 s, in place of 45 s.
        - {name: HTTP2_READ_IDLE_TIMEOUT_SECONDS, value: "2"}
        - {name: HTTP2_PING_TIMEOUT_SECONDS, value: "2"}
        ports:
        - {name: https, containerPort: 8443}
        resources:
          requests: {cpu: 10m, memory: 64Mi}
        startupProbe:
          httpGet: {scheme: HTTPS, port: 8443, path: /healthz}
          periodSeconds: 2
          timeoutSeconds: 5
          failureThreshold: 150
        livenessProbe:
          httpGet: {scheme: HTTPS, port: 8443, path: /healthz}
          periodSeconds: 10
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {scheme: HTTPS, port: 8443, path: /readyz}
          periodSeconds: 2
          timeoutSeconds: 5
          failureThreshold: 3
        # API servers keep calling the webhook until the pod's removal from the Service has reached them.
        lifecycle:
          preStop:
            sleep: {seconds: 5}
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - {name: tmp, mountPath: /tmp}
      volumes:
      - name: tmp
        emptyDir: {}
