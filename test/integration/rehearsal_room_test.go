package integration_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

func TestARehearsalRunsOnAWorkerIfTheControlPlaneHasNoRoom(t *testing.T) {
	t.Parallel()
	nodes := slices.Concat(sandbox.ControlPlane(1), sandbox.Workers(1))
	nodes[0].Allocatable = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("512Mi")}
	c := newClusterWithoutOperator(t, sandbox.Options{Nodes: nodes})
	// The edit's rehearsal may reuse the count that was made for the first revision's.
	mark := c.Mark()
	c.StartOperator(sandbox.OperatorOptions{})
	image := newSwitchedImage(c, "example.com/switched")
	c.create(primary, "{imagePullSpec: "+image.name+"}")
	c.serving(primary)
	c.addWorkload("web", "")

	image.set(holdRehearsals, true)
	c.must(c.replaceSpec(primary, "{imagePullSpec: "+image.name+", kubeSchedulerConfig: {percentageOfNodesToScore: 60}}"))
	pod := c.awaitRehearsalPod()
	c.must(differs(nodes[1].Name, pod.Spec.NodeName))
	for _, container := range pod.Spec.Containers {
		if limit := container.Resources.Limits.Memory(); limit.IsZero() || !limit.Equal(*container.Resources.Requests.Memory()) {
			t.Errorf("%s has %v, want it to request all the memory that it may use", container.Name, container.Resources)
		}
	}
	image.set(holdRehearsals, false)
	c.must(differs(v1alpha1.RehearsalSafe, c.awaitConfirmed().Status.Rehearsal.Verdict))

	if !slices.ContainsFunc(c.Requests(sandbox.OperatorUser, mark), func(request sandbox.Request) bool {
		return strings.HasPrefix(request.URI, "/api/v1/nodes?limit=1")
	}) {
		t.Error("the operator has not counted the cluster")
	}
}
