package install

import (
	"fmt"
	"io/fs"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scheduler-operator/kube-scheduler-operator/bindata"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// Monitoring returns the payload's monitoring for any Prometheus operator, and the dashboard. account is that of Prometheus.
func Monitoring(payload fs.FS, account types.NamespacedName) ([]byte, error) {
	var objects []*unstructured.Unstructured
	err := eachObject(payload, true, func(object *unstructured.Unstructured) error {
		dropReleaseAnnotations(object)
		objects = append(objects, object)
		switch object.GetKind() {
		case "RoleBinding", "ClusterRoleBinding":
			object.Object["subjects"] = []any{map[string]any{"kind": "ServiceAccount", "namespace": account.Namespace, "name": account.Name}}
		case "ServiceMonitor":
			if object.GetNamespace() == names.OperatorNamespace {
				return trust(object, names.OperatorName+"-self-signed-cert", "")
			}
			objects = append(objects, secondariesMonitor(object))
			if err := trust(objects[len(objects)-1], names.SchedulersCertName, names.SchedulersHost); err != nil {
				return err
			}
			return trust(object, names.SchedulersCertName, names.SchedulersHost)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	dashboard, err := bindata.Files.ReadFile("dashboard.json")
	if err != nil {
		return nil, err
	}
	// Grafana's sidecar loads the ConfigMaps with this label.
	return encode(append(objects, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap",
		"metadata": map[string]any{"namespace": names.OperatorNamespace, "name": names.OperatorName + "-dashboard", "labels": map[string]any{"grafana_dashboard": "1"}},
		"data":     map[string]any{names.OperatorName + ".json": string(dashboard)},
	}}))
}

// secondariesMonitor has only the first endpoint of the primary's, since every leader would report the requests of all pods.
func secondariesMonitor(primary *unstructured.Unstructured) *unstructured.Unstructured {
	monitor := primary.DeepCopy()
	monitor.SetName("secondaries")
	endpoints, _, _ := unstructured.NestedSlice(monitor.Object, "spec", "endpoints")
	monitor.Object["spec"] = map[string]any{
		"endpoints": endpoints[:min(len(endpoints), 1)],
		"selector": map[string]any{
			"matchLabels":      map[string]any{names.RoleLabel: string(names.RoleScheduler)},
			"matchExpressions": []any{map[string]any{"key": v1alpha1.ConfigLabel, "operator": "NotIn", "values": []any{v1alpha1.PrimaryName}}},
		},
	}
	return monitor
}

// trust has a monitor verify its targets by the CA in a Secret, and if serverName is set, by that name.
func trust(monitor *unstructured.Unstructured, secret, serverName string) error {
	endpoints, _, _ := unstructured.NestedSlice(monitor.Object, "spec", "endpoints")
	for _, endpoint := range endpoints {
		fields, _ := endpoint.(map[string]any)
		tls, ok := fields["tlsConfig"].(map[string]any)
		if !ok {
			return fmt.Errorf("an endpoint of %s has no tlsConfig", monitor.GetName())
		}
		delete(tls, "caFile")
		tls["ca"] = map[string]any{"secret": map[string]any{"name": secret, "key": corev1.ServiceAccountRootCAKey}}
		if serverName != "" {
			tls["serverName"] = serverName
		}
	}
	return unstructured.SetNestedSlice(monitor.Object, endpoints, "spec", "endpoints")
}
