apiVersion: v1
kind: Service
metadata:
  name: kube-scheduler-operator
  namespace: openshift-scheduler-operator
  annotations:
    include.release.openshift.io/self-managed-high-availability: "true"
    include.release.openshift.io/single-node-developer: "true"
    service.beta.openshift.io/serving-cert-secret-name: kube-scheduler-operator-serving-cert
  labels:
    app: kube-scheduler-operator
spec:
  selector:
    app: kube-scheduler-operator
  ports:
  - {name: https, port: 443, targetPort: 8443}
