package fleet

import (
	"bytes"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcehelpers "k8s.io/component-helpers/resource"
)

func TestTheSameSeedGivesTheSameCluster(t *testing.T) {
	var lists [3]bytes.Buffer
	for i, seed := range []uint64{1, 1, 2} {
		if err := Write(&lists[i], Options{Seed: seed}); err != nil {
			t.Fatal(err)
		}
	}
	if same, other := bytes.Equal(lists[0].Bytes(), lists[1].Bytes()), bytes.Equal(lists[0].Bytes(), lists[2].Bytes()); !same || other {
		t.Errorf("the same seed gives the same list: %t; another seed does: %t", same, other)
	}
}

func TestDenseCellsHaveThirtyPodsANodeAndOverfillNone(t *testing.T) {
	free, pods := map[string]corev1.ResourceList{}, 0
	var pending []string
	Generate(Options{Seed: 1, Cells: 2, Dense: true}, func(object Object) {
		switch object := object.(type) {
		case *corev1.Node:
			free[object.Name] = object.Status.Allocatable.DeepCopy()
		case *corev1.Pod:
			if pods++; object.Status.Phase == corev1.PodPending {
				pending = append(pending, object.Namespace+"/"+object.Labels["app"])
			}
			if object.Status.Phase != corev1.PodRunning {
				return
			}
			for name, request := range resourcehelpers.PodRequests(object, resourcehelpers.PodResourcesOptions{}) {
				left := free[object.Spec.NodeName][name]
				if left.Sub(request); left.Sign() < 0 {
					t.Errorf("node %s has too little %s for pod %s", object.Spec.NodeName, name, object.Name)
				}
				free[object.Spec.NodeName][name] = left
			}
		}
	})
	if len(free) != 240 || pods < 28*240 || pods > 32*240 {
		t.Errorf("there are %d nodes and %d pods", len(free), pods)
	}
	if want := []string{"payments/hsm", "data/analytics", "data/vectors", "payments-1/hsm", "data-1/analytics", "data-1/vectors"}; !slices.Equal(pending, want) {
		t.Errorf("Pending are %v, want %v", pending, want)
	}
}
