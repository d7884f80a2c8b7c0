apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: kube-scheduler-operator-probe
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
description: For the pods that test a scheduler. They preempt nobody, and autoscalers ignore priorities below -10.
value: -1000
preemptionPolicy: Never
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: kube-scheduler-operator-canary
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
description: For a scheduler's canary that requests more than the serving revision. It goes first in the queue, but preempts nobody.
value: 1000000000
preemptionPolicy: Never
