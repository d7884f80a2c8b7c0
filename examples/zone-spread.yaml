# The pods of each Service, ReplicaSet or StatefulSet are spread evenly over zones, unless they have spread
# constraints of their own. It is a preference: when a zone is full, they go to another.
apiVersion: kubescheduler.operator.openshift.io/v1alpha1
kind: KubeSchedulerOperatorConfig
metadata:
  name: cluster
spec:
  kubeSchedulerConfig:
    profiles:
    - plugins:
        score:
          enabled:
          - {name: PodTopologySpread, weight: 10}
      pluginConfig:
      - name: PodTopologySpread
        args:
          defaultingType: List
          defaultConstraints:
          - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway}
