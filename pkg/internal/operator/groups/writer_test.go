package groups

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/nodes"
)

type nodePatcher struct {
	corev1client.NodeInterface
	answer func(name string) (*corev1.Node, error)
	calls  atomic.Int64
}

func (p *nodePatcher) Patch(_ context.Context, name string, _ types.PatchType, _ []byte, _ metav1.PatchOptions, _ ...string) (*corev1.Node, error) {
	p.calls.Add(1)
	return p.answer(name)
}

func nodeAt(name, version string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: version}}
}

func TestNoNodeIsWrittenTwiceWhileTheCacheIsBehind(t *testing.T) {
	const count = 5000
	for name, tc := range map[string]struct {
		answer func(string) (*corev1.Node, error)
		done   bool
	}{
		"after a write": {answer: func(name string) (*corev1.Node, error) { return nodeAt(name, "10"), nil }, done: true},
		"after a conflict": {answer: func(name string) (*corev1.Node, error) {
			return nil, apierrors.NewConflict(corev1.Resource("nodes"), name, errors.New("changed"))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			client := &nodePatcher{answer: tc.answer}
			writer := nodeWriter{client: client}
			var done bool
			for range count/nodeWritesPerSync + 2 {
				cached := make([]*corev1.Node, count)
				for i := range cached {
					cached[i] = nodeAt(fmt.Sprint(i), "9")
				}
				var changes []nodes.Change
				for _, node := range writer.current(cached) {
					if node.ResourceVersion == "9" {
						changes = append(changes, nodes.Change{Node: node})
					}
				}
				var err error
				if done, err = writer.write(t.Context(), changes); err != nil {
					t.Fatal(err)
				}
			}
			if calls := client.calls.Load(); calls != count || done != tc.done {
				t.Errorf("%d writes and done=%t, want %d and %t", calls, done, count, tc.done)
			}
		})
	}
}

func TestAPanicInANodeWriteIsAnError(t *testing.T) {
	writer := nodeWriter{client: &nodePatcher{answer: func(string) (*corev1.Node, error) { panic("a bug") }}}
	done, err := writer.write(t.Context(), []nodes.Change{{Node: nodeAt("a", "1")}})
	if done || err == nil || !strings.Contains(err.Error(), "a bug") {
		t.Errorf("got done=%t and %v", done, err)
	}
}
