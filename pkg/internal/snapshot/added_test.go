package snapshot

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/guard"
)

const serviceJSON = `{"apiVersion":"v1","kind":"Service","metadata":{"name":"web"}}`

func deployment(replicas int, resources string) string {
	return fmt.Sprintf("{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: %d, template: {spec: {containers: [{resources: %s}, {resources: %[2]s}]}}}}", replicas, resources)
}

func TestNonsenseCannotBeAdded(t *testing.T) {
	for text, want := range map[string]string{
		deployment(-3, "{}"): "spec.replicas must not be negative",
		"{apiVersion: batch/v1, kind: CronJob, metadata: {name: a}, spec: {jobTemplate: {spec: {parallelism: -1}}}}": "parallelism must not be negative",
		deployment(1, "{requests: {cpu: '1e100'}}"):              "more than any node",
		deployment(1, "{limits: {cpu: 1e16}}"):                   "more than any node",
		deployment(1, "{limits: {memory: 1Ei}}"):                 "memory is 2Ei",
		deployment(1, "{requests: {cpu: -1}}"):                   "cpu must not be negative",
		deployment(1, "{requests: {cpu: '1e1000000000'}}"):       "requests[cpu]",
		deployment(1, "{requests: {cpu: '1e-1000000000'}}"):      "requests[cpu]",
		deployment(1, "{requests: {cpu: 1e-1000000000}}"):        "would be read as 0",
		strings.Replace(nodeJSON, `"4"`, `"1e100"`, 1):           "Node n1: cpu is",
		strings.Replace(deployment(1, "{}"), "web", "a/b", 1):    "may not contain '/'",
		deployment(0, "{}"):                                      "adds nothing",
		serviceJSON:                                              "adds nothing",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}": "adds nothing",
		"{apiVersion: v1, kind: List, items: []}":                "adds nothing",
	} {
		_, err := ReadObjects(t.Context(), []string{"-"}, strings.NewReader(text))
		wantError(t, err, want)
	}
}

func TestEachAddedFileMustHaveAUse(t *testing.T) {
	paths := []string{"-", filepath.Join(folderOf(t, map[string]string{"pod": podJSON}), "pod")}
	if _, err := ReadObjects(t.Context(), paths, strings.NewReader(serviceJSON)); err != nil {
		t.Errorf("a Service beside a pod: %v", err)
	}
	_, err := ReadObjects(t.Context(), paths, strings.NewReader(strings.Replace(serviceJSON, "Service", "Secret", 1)))
	wantError(t, err, "standard input: adds nothing")
}

func TestAliasBombsAreRefused(t *testing.T) {
	pod := func(aliases int) string {
		return "--- {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{image: &a " + strings.Repeat("x", 1<<17) + ", args: [" + strings.Repeat("*a,", aliases) + "]}]}}\n"
	}
	openText(t, pod(70))
	for _, text := range []string{pod(20_000), pod(70) + pod(70)} {
		_, err := Open(t.Context(), []string{"-"}, strings.NewReader(text))
		wantError(t, err, "aliases expand")
		_, err = ReadObjects(t.Context(), []string{"-"}, strings.NewReader(text))
		wantError(t, err, "aliases expand")
	}
}

func TestNoQuantityOfATenantStopsASnapshot(t *testing.T) {
	const huge = "1e5839201"
	text := `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a","labels":{"commit":"` + huge + `"},"annotations":{"a":"1e-1000000000"}},` +
		`"spec":{"containers":[{"resources":{"requests":{"cpu":"` + huge + `"}}}]}}`
	live := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse(huge)}}}}}}
	live.Labels = map[string]string{"commit": huge}
	trim(live)
	for _, object := range []apiObject{live, objectsOf(t, openText(t, text), "v1", "Pod")[0], objectsOf(t, openText(t, asYAML(text)), "v1", "Pod")[0]} {
		pod := object.(*corev1.Pod)
		if cpu := pod.Spec.Containers[0].Resources.Requests.Cpu(); !cpu.Equal(resource.MustParse(guard.Ceiling)) || pod.Labels["commit"] != huge {
			t.Errorf("got %s CPUs and the labels %v", cpu, pod.Labels)
		}
	}
}
