package groups

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/workqueue"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/nodes"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
)

const (
	parallelNodeWrites = 16
	// nodeWritesPerSync keeps a sync well inside its timeout, and gives other groups a turn.
	nodeWritesPerSync = 1000
)

// nodeWriter writes marks, and remembers what the cache has yet to show. It is for one goroutine.
type nodeWriter struct {
	client corev1client.NodeInterface
	// written has the nodes as the API server returned them.
	written map[string]*corev1.Node
	// outdated has the resource versions that the API server refused to write over.
	outdated map[string]string
}

// current replaces the cached nodes that are older than our own writes.
func (w *nodeWriter) current(cached []*corev1.Node) []*corev1.Node {
	written, outdated := map[string]*corev1.Node{}, map[string]string{}
	for i, node := range cached {
		if ours := w.written[node.Name]; ours != nil {
			if order, err := resourceversion.CompareResourceVersion(ours.ResourceVersion, node.ResourceVersion); err == nil && order > 0 {
				cached[i], written[node.Name] = ours, ours
			}
		}
		if version := cached[i].ResourceVersion; w.outdated[node.Name] == version {
			outdated[node.Name] = version
		}
	}
	w.written, w.outdated = written, outdated
	return cached
}

// write makes as many of the changes as it can, and says whether that was all of them.
func (w *nodeWriter) write(ctx context.Context, changes []nodes.Change) (done bool, err error) {
	var batch []nodes.Change
	for _, change := range changes {
		if len(batch) < nodeWritesPerSync && w.outdated[change.Node.Name] == "" {
			batch = append(batch, change)
		}
	}
	results, failures := make([]*corev1.Node, len(batch)), make([]error, len(batch))
	// Every piece runs, so that each has a result or a failure. Once ctx has ended they fail at once.
	workqueue.ParallelizeUntil(context.WithoutCancel(ctx), parallelNodeWrites, len(batch), func(i int) {
		results[i], failures[i] = w.patch(ctx, batch[i])
	})

	done = len(batch) == len(changes)
	for i, failure := range failures {
		node := batch[i].Node
		done = done && failure == nil
		switch {
		case failure == nil:
			w.written[node.Name] = results[i]
		case apierrors.IsConflict(failure), apierrors.IsNotFound(failure):
			w.outdated[node.Name] = node.ResourceVersion
		case err == nil:
			err = fmt.Errorf("marking node %s: %w", node.Name, failure)
		}
	}
	return done, err
}

// patch cannot be an update, since cached nodes are trimmed. The taint list is atomic, so without the
// resource version it would drop a taint that another controller has just added.
func (w *nodeWriter) patch(ctx context.Context, change nodes.Change) (_ *corev1.Node, err error) {
	defer panicToError(&err)
	patch, err := json.Marshal(map[string]any{
		"metadata": map[string]any{"resourceVersion": change.Node.ResourceVersion, "labels": change.Labels},
		"spec":     map[string]any{"taints": change.Taints},
	})
	if err != nil {
		return nil, err
	}
	node, err := w.client.Patch(ctx, change.Node.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	if err != nil {
		return nil, err
	}
	cluster.TrimNode(node)
	return node, nil
}
