package integration_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// Most tests take the stream's word that no pod was left unbound.
func TestStream(t *testing.T) {
	t.Parallel()
	c := newClusterWithoutOperator(t, sandbox.Options{})
	pods := c.Kube.CoreV1().Pods(metav1.NamespaceDefault)
	s := newPodStream(c, "nobody")
	wantComplaint := func(c *cluster, want string) {
		c.Eventually("the stream to say that "+want, func(ctx context.Context) error {
			if err := s.reap(ctx); err == nil || !strings.Contains(err.Error(), want) {
				return fmt.Errorf("it says %w", err)
			}
			return nil
		})
	}
	c.must(s.offer(t.Context()))
	oldest := sets.List(s.waiting)[0]

	c.step("a pod that waits does not keep younger ones on their nodes", func(t *testing.T, c *cluster) {
		c.must(s.offer(t.Context()))
		younger := sets.List(s.waiting.Clone().Delete(oldest))[0]
		c.must(pods.Bind(t.Context(), &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: younger}, Target: corev1.ObjectReference{Kind: "Node", Name: "worker-1"},
		}, metav1.CreateOptions{}))
		c.Eventually("the younger pod to be deleted", func(ctx context.Context) error {
			_ = s.reap(ctx) // It complains of the oldest.
			return differs([]string{oldest}, c.podNamesWhere(metav1.NamespaceDefault, ""))
		})
		wantComplaint(c, oldest+" is not bound")
	})

	c.step("a pod that vanishes does not count as bound", func(t *testing.T, c *cluster) {
		c.must(pods.Delete(t.Context(), oldest, metav1.DeleteOptions{}))
		wantComplaint(c, "["+oldest+"] are missing")
	})
}
