package operator

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestWhichReplicasKeepThePathsPlain(t *testing.T) {
	const replica = "metadata: {name: other, labels: {app: kube-scheduler-operator, pod-template-hash: old}}"
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	pod := func(overlay string) *corev1.Pod {
		pod := &corev1.Pod{}
		for _, document := range []string{replica, overlay} {
			if err := yaml.UnmarshalStrict([]byte(document), pod); err != nil {
				t.Fatal(err)
			}
		}
		return pod
	}
	self := pod("metadata: {name: self, labels: {pod-template-hash: new}}")
	for overlay, want := range map[string]bool{
		"status: {phase: Pending}":                                        true,
		"metadata: {deletionTimestamp: '2026-01-01T12:00:20Z'}":           true,
		"metadata: {deletionTimestamp: '2026-01-01T11:00:00Z'}":           false,
		"status: {phase: Failed}":                                         false,
		"metadata: {labels: {app: rescuer}}":                              false,
		"metadata: {labels: {pod-template-hash: new}}":                    false,
		"metadata: {annotations: {" + keyedPathsAnnotation + ": 'true'}}": false,
	} {
		if got := hasPlainReplica([]*corev1.Pod{self, pod(overlay)}, self.Name, now); got != want {
			t.Errorf("%s: got %t", overlay, got)
		}
	}
}
