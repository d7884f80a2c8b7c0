package rollout

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestOrphans(t *testing.T) {
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "scheduler-cluster", UID: "restored", CreationTimestamp: metav1.Now()}}
	for name, test := range map[string]struct {
		owner types.UID
		age   time.Duration
		want  int
	}{
		"one of the deleted Deployment is an orphan":  {"deleted", time.Minute, 1},
		"one that the restored one adopted is not":    {"restored", time.Minute, 0},
		"nor is one of a Deployment that is not seen": {"newer", -time.Minute, 0},
	} {
		set := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{
			CreationTimestamp: metav1.NewTime(deployment.CreationTimestamp.Add(-test.age)),
			OwnerReferences:   []metav1.OwnerReference{{Name: deployment.Name, UID: test.owner, Controller: new(true)}},
		}}
		if got := len(orphans(deployment, []*appsv1.ReplicaSet{set})); got != test.want {
			t.Errorf("%s: got %d orphans, want %d", name, got, test.want)
		}
	}
}
