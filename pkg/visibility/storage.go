package visibility

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
)

const (
	clusterQueues    = "clusterqueues"
	localQueues      = "localqueues"
	pendingWorkloads = "/pendingworkloads"
)

// Source is what the storage asks at each request. It must be safe for concurrent use.
type Source interface {
	// Index returns the pending pods. While it returns nil, as it must until caches have synced and while
	// the API is disabled, every route answers 503.
	Index() *Index
	// Served maps each scheduler name to the config that serves it. The storage only reads the map.
	Served() map[string]string
}

// NewStorage returns the storage of every route, by its path within the group and version.
func NewStorage(source Source) map[string]rest.Storage {
	return map[string]rest.Storage{
		clusterQueues:                    &CqREST{source: source},
		clusterQueues + pendingWorkloads: NewPendingWorkloadsInCqREST(source),
		localQueues:                      &LqREST{source: source},
		localQueues + pendingWorkloads:   NewPendingWorkloadsInLqREST(source),
	}
}

// requested returns the queue that a request names.
func requested(ctx context.Context, s scope, name string) (queueID, error) {
	id := queueID{shelf{scope: s}, name}
	if s == localScope {
		if id.namespace = request.NamespaceValue(ctx); id.namespace == "" {
			return queueID{}, apierrors.NewBadRequest("a local queue needs a namespace")
		}
	}
	return id, nil
}

func getQueue(ctx context.Context, source Source, s scope, name string) (namedStatus, error) {
	id, err := requested(ctx, s, name)
	if err != nil {
		return namedStatus{}, err
	}
	v, err := observe(source)
	if err != nil {
		return namedStatus{}, err
	}
	return v.queue(id)
}
