# The mistake of Getting started. It keeps every pod off the GPU nodes, even those that must run there.
apiVersion: kubescheduler.operator.openshift.io/v1alpha1
kind: KubeSchedulerOperatorConfig
metadata: {name: cluster}
spec:
  kubeSchedulerConfig:
    profiles:
    - pluginConfig:
      - name: NodeAffinity
        args:
          addedAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchExpressions: [{key: pool, operator: NotIn, values: [gpu]}]
