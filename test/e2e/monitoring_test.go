package e2e_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/kubebin"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// prometheusAddress is on the loopback of the throwaway node's own network namespace.
const prometheusAddress = "127.0.0.1:19090"

// serviceMonitor has what the Prometheus operator would read of ours.
type serviceMonitor struct {
	metav1.PartialObjectMetadata
	Spec struct {
		Selector  metav1.LabelSelector
		Endpoints []struct {
			Path, Scheme string
			HonorLabels  bool
			TLSConfig    struct {
				ServerName string
				CA         struct{ Secret corev1.SecretKeySelector }
			}
		}
	}
}

var dashboardQuery = regexp.MustCompile(`"expr": ("(?:[^"\\]|\\.)*")|"query": "label_values\((\w+),`)

// checkMonitoring runs a real Prometheus, and stands in for the Prometheus operator and for Grafana.
func checkMonitoring(c *cluster) {
	program := kubebin.Tool(c.t, "prometheus")
	if *onNode != "env" {
		c.t.Skip("SKIPPED: Prometheus reaches the pods only from the real node")
	}
	c.addMonitoringCRDs()
	c.kubectl("create", "namespace", "monitoring")
	c.t.Cleanup(func() { c.kubectl("delete", "namespace", "monitoring") })
	c.kubectl("create", "serviceaccount", "prometheus-k8s", "--namespace", "monitoring")
	c.followPage("alerts.md", "Turn it on")
	for _, name := range []string{"batch", primary} {
		c.eventually("the certificate to reach "+name, func(context.Context) error {
			if config := c.serving(name); !strings.Contains(c.mounted(config), "--tls-cert-file") {
				return errors.New("its revision has none")
			}
			return nil
		})
	}

	dir := c.t.TempDir()
	settings, err := yaml.Marshal(map[string]any{"global": map[string]string{"scrape_interval": "1s"}, "scrape_configs": c.scrapeConfigs(dir)})
	c.must(errors.Join(err, os.WriteFile(filepath.Join(dir, "prometheus.yml"), settings, 0o600)))
	prometheus := exec.CommandContext(c.t.Context(), program, "--web.listen-address="+prometheusAddress)
	prometheus.Dir = dir
	c.must(prometheus.Start())
	c.t.Cleanup(func() { _ = prometheus.Wait() }) // The test's context has killed it.
	for _, job := range []string{operatorName, "scheduler-batch", "scheduler-" + primary} {
		c.awaitSeries(`min(up{job="` + job + `"}) == 1`)
	}

	// Something must have happened: pods were placed, one was refused, and a rollout ended. A rejected one keeps the pods.
	namespace, homeless := c.newNamespace(), idlePod(corev1.DefaultSchedulerName)
	homeless.Spec.NodeSelector = map[string]string{"no": "such-node"}
	_, err = c.kube.CoreV1().Pods(namespace).Create(c.t.Context(), homeless, metav1.CreateOptions{})
	c.must(err)
	c.edit(primary, fmt.Sprintf("{imagePullSpec: %q}", absentImage))
	c.settled(primary, "Degraded=True")
	c.edit(primary, "{imagePullSpec: null}")
	c.serving(primary)

	dashboard := c.kubectl("get", "configmap", operatorName+"-dashboard", "--namespace", sandbox.OperatorNamespace, `--output=jsonpath={.data.*}`)
	queries := dashboardQuery.FindAllStringSubmatch(dashboard, -1)
	if len(queries) < 10 {
		c.t.Fatalf("found only %d queries in: %s", len(queries), dashboard)
	}
	c.wantBoundBy(primary, corev1.DefaultSchedulerName)
	c.wantBoundBy(primary, corev1.DefaultSchedulerName)
	for _, match := range queries {
		query := match[2]
		if query == "" {
			c.must(json.Unmarshal([]byte(match[1]), &query))
		}
		c.awaitSeries(strings.NewReplacer("$config", primary, "$__rate_interval", "5m").Replace(query))
	}
	// The CRDs go with this test, and Helm could not uninstall objects of a kind that is gone.
	_, err = c.shell("helm upgrade kube-scheduler-operator charts/kube-scheduler-operator --namespace kube-system --reuse-values --set monitoring.enabled=false --wait")
	c.must(err)
	c.eventually("the certificate to leave the primary", func(context.Context) error {
		if strings.Contains(c.mounted(c.serving(primary)), "--tls-cert-file") {
			return errors.New("its revision has it")
		}
		return nil
	})
}

func (c *cluster) addMonitoringCRDs() {
	for _, kind := range []string{"ServiceMonitor", "PrometheusRule"} {
		plural := strings.ToLower(kind) + "s"
		name := plural + ".monitoring.coreos.com"
		_, err := c.command(fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %s}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: %s, plural: %s}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`,
			name, kind, plural), "kubectl", "create", "--filename", "-")
		c.must(err)
		c.t.Cleanup(func() { c.kubectl("delete", "crd", name) })
		c.kubectl("wait", "crd/"+name, "--for=condition=Established")
	}
}

// scrapeConfigs has a job for each endpoint of each monitor, with the token of Prometheus's ServiceAccount.
func (c *cluster) scrapeConfigs(dir string) (jobs []map[string]any) {
	var monitors struct{ Items []serviceMonitor }
	c.must(json.Unmarshal([]byte(c.kubectl("get", "servicemonitors", "--all-namespaces", "--output=json")), &monitors))
	token := strings.TrimSpace(c.kubectl("create", "token", "prometheus-k8s", "--namespace", "monitoring"))
	for _, monitor := range monitors.Items {
		for _, endpoint := range monitor.Spec.Endpoints {
			name := fmt.Sprint(monitor.Name, len(jobs))
			secret, err := c.kube.CoreV1().Secrets(monitor.Namespace).Get(c.t.Context(), endpoint.TLSConfig.CA.Secret.Name, metav1.GetOptions{})
			c.must(err)
			c.must(os.WriteFile(filepath.Join(dir, name), secret.Data[endpoint.TLSConfig.CA.Secret.Key], 0o600))
			jobs = append(jobs, map[string]any{
				"job_name": name, "scheme": endpoint.Scheme, "metrics_path": cmp.Or(endpoint.Path, "/metrics"), "honor_labels": endpoint.HonorLabels, "bearer_token": token,
				"tls_config": map[string]string{"ca_file": name, "server_name": endpoint.TLSConfig.ServerName}, "static_configs": c.targetsOf(monitor),
			})
		}
	}
	return jobs
}

func (c *cluster) targetsOf(monitor serviceMonitor) (targets []map[string]any) {
	services, err := c.kube.CoreV1().Services(monitor.Namespace).List(c.t.Context(), metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(&monitor.Spec.Selector)})
	c.must(err)
	for _, service := range services.Items {
		pods, err := c.kube.CoreV1().Pods(service.Namespace).List(c.t.Context(), metav1.ListOptions{LabelSelector: labels.FormatLabels(service.Spec.Selector)})
		c.must(err)
		for _, pod := range pods.Items {
			if pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning {
				targets = append(targets, map[string]any{
					"targets": []string{net.JoinHostPort(pod.Status.PodIP, service.Spec.Ports[0].TargetPort.String())},
					"labels":  map[string]string{"job": service.Name, "namespace": service.Namespace},
				})
			}
		}
	}
	return targets
}

// awaitSeries waits until a query gives a number.
func (c *cluster) awaitSeries(query string) {
	c.t.Helper()
	c.eventually("data for "+query, func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+prometheusAddress+"/api/v1/query?query="+url.QueryEscape(query), nil)
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		var answer struct {
			Error string
			Data  struct{ Result []struct{ Value [2]any } }
		}
		err = errors.Join(json.NewDecoder(response.Body).Decode(&answer), response.Body.Close())
		if err == nil && (len(answer.Data.Result) == 0 || answer.Data.Result[0].Value[1] == "NaN") {
			err = fmt.Errorf("the answer is %+v", answer)
		}
		return err
	})
}
