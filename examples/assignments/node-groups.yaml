# Two nodes for ingress alone, a quarter for batch work, and the rest for everything else.
apiVersion: assignments.kube-valet.io/v1alpha1
kind: NodeAssignmentGroup
metadata:
  name: pools
spec:
  assignments:
  - name: ingress
    numDesired: 2
    mode: LabelAndTaint
  - name: batch
    percentDesired: 25
  defaultAssignment:
    name: general
