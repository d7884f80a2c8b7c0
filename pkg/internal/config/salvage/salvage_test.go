package salvage

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

func pathsOf(object metav1.Object) (paths []string) {
	for _, problem := range Problems(object) {
		paths = append(paths, problem.Path)
	}
	return paths
}

func TestAConfigLosesOnlyWhatIsUnreadable(t *testing.T) {
	for name, tc := range map[string]struct {
		spec, status string
		paths        []string
		wiped        bool
	}{
		"a whole number is read":                     {spec: `"replicas":1`},
		"a nearly whole number is named":             {spec: `"replicas":1.0000000000000002`, paths: []string{"spec.replicas"}},
		"an integer past 32 bits is named":           {spec: `"replicas":4294967296`, paths: []string{"spec.replicas"}},
		"an integer past 64 bits is named":           {spec: `"logging":{"level":1e+30}`, paths: []string{"spec.logging.level"}},
		"a bad quantity is named":                    {spec: `"resources":{"limits":{"cpu":"1e1.5"}}`, paths: []string{"spec.resources.limits[cpu]"}},
		"a quantity out of range is named":           {spec: `"resources":{"limits":{"cpu":"1e-1000000000"}}`, paths: []string{"spec.resources.limits[cpu]"}},
		"text like such a quantity is read":          {spec: `"nodeSelector":{"commit":"1e5839201"}`},
		"an item of another type is named":           {spec: `"secretMounts":["a",1]`, paths: []string{"spec.secretMounts[1]"}},
		"an unknown field of spec is named":          {spec: `"later":1,"replicas":1`, paths: []string{"spec.later"}},
		"an unknown field of the status is no fault": {spec: `"replicas":1`, status: `,"later":1`},
		"a bad number wipes the status":              {spec: `"replicas":1`, status: `,"replicas":1.5`, wiped: true},
		"a bad time wipes the status":                {spec: `"replicas":1`, status: `,"history":[{"startedAt":"2026-01-01t00:00:00z"}]`, wiped: true},
		"a bad status hides no bad spec":             {spec: `"replicas":1.5`, status: `,"replicas":1.5`, paths: []string{"spec.replicas"}, wiped: true},
	} {
		t.Run(name, func(t *testing.T) {
			document := fmt.Sprintf(`{"metadata":{"name":"a","annotations":{"b":"c"}},"spec":{%s,"preset":"NoScoring"},"status":{"currentRevision":"r"%s}}`, tc.spec, tc.status)
			var list v1alpha1.KubeSchedulerOperatorConfigList
			if err := Unmarshal(fmt.Appendf(nil, `{"items":[%s,{"spec":{"replicas":2}}],"metadata":{"resourceVersion":"7"}}`, document), &list); err != nil {
				t.Fatal(err)
			}
			if len(list.Items) != 2 || list.ResourceVersion != "7" || *list.Items[1].Spec.Replicas != 2 || pathsOf(&list.Items[1]) != nil {
				t.Fatalf("the rest of the list is not as it was: %+v", list)
			}
			config := &list.Items[0]
			if diff := cmp.Diff(tc.paths, pathsOf(config)); diff != "" {
				t.Errorf("the problems (-want +got):\n%s", diff)
			}
			if config.Name != "a" || config.Annotations["b"] != "c" || config.Spec.Preset != v1alpha1.PresetNoScoring || (config.Status.CurrentRevision == "") != tc.wiped {
				t.Errorf("got %+v", config)
			}
		})
	}
}

func TestProblemsTakeLittleRoom(t *testing.T) {
	var rule assignmentsv1alpha1.PodAssignmentRule
	document := fmt.Sprintf(`{"spec":{"scheduling":{"nodeSelector":{%q:1},"tolerations":[%s{}]}}}`, strings.Repeat("k", 1<<20), strings.Repeat(`{"tolerationSeconds":1.5},`, 1000))
	if err := Unmarshal([]byte(document), &rule); err != nil {
		t.Fatal(err)
	}
	if size := len(FieldErrors(&rule).ToAggregate().Error()); size > 1<<13 {
		t.Errorf("the problems take %d bytes", size)
	}
}

func TestOtherKindsAreNotSalvaged(t *testing.T) {
	if err := Unmarshal([]byte(`{"spec":{"priority":1.5}}`), &corev1.Pod{}); err == nil {
		t.Error("a pod with a bad priority was decoded")
	}
}
