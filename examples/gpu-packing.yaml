# Pods that ask for GPUs go to the node with the most GPUs in use, which keeps whole nodes free for
# pods that need many. Other pods are packed by CPU and memory.
apiVersion: kubescheduler.operator.openshift.io/v1alpha1
kind: KubeSchedulerOperatorConfig
metadata:
  name: cluster
spec:
  preset: HighNodeUtilization
  kubeSchedulerConfig:
    profiles:
    - pluginConfig:
      - name: NodeResourcesFit
        args:
          scoringStrategy:
            resources:
            - {name: nvidia.com/gpu, weight: 10}
            - {name: cpu, weight: 1}
            - {name: memory, weight: 1}
