package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
)

const (
	// pageTimeout is a little above the minute that an API server allows itself.
	pageTimeout = 70 * time.Second
	// listAttempts is for lists that expire: etcd compacts its history every five minutes.
	listAttempts = 3
)

type live struct {
	discovery discovery.DiscoveryInterface
	builtin   rest.Interface
	custom    dynamic.Interface
}

// Live returns a source that reads a cluster. It makes no request yet, and never any but GET.
func Live(config *rest.Config) (Source, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.RateLimiter, config.Timeout = -1, nil, cmp.Or(config.Timeout, pageTimeout)
	config.WarningHandlerWithContext = rest.NoWarnings{}
	config.UserAgent = cmp.Or(config.UserAgent, rest.DefaultKubernetesUserAgent())
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("setting up the client: %w", err)
	}
	source := &live{}
	if source.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, client); err != nil {
		return nil, fmt.Errorf("setting up the client: %w", err)
	}
	if source.custom, err = dynamic.NewForConfigAndClient(config, client); err != nil {
		return nil, fmt.Errorf("setting up the client: %w", err)
	}
	typed := rest.CopyConfig(config)
	typed.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	typed.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	if source.builtin, err = rest.UnversionedRESTClientForConfigAndClient(typed, client); err != nil {
		return nil, fmt.Errorf("setting up the client: %w", err)
	}
	return source, nil
}

func (l *live) List(ctx context.Context, resource schema.GroupVersionResource) (List, error) {
	list, err := l.listOnce(ctx, resource)
	for attempt := 1; attempt < listAttempts && apierrors.IsResourceExpired(err); attempt++ {
		list, err = l.listOnce(ctx, resource)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return List{}, fmt.Errorf("listing %s: %w", resource.GroupResource(), err)
	}
	sortObjects(list.Objects)
	return list, nil
}

func (l *live) listOnce(ctx context.Context, resource schema.GroupVersionResource) (List, error) {
	list := List{Kind: kindOf(resource)}
	// The pager reads ahead and keeps what it is given, so it is given only the way to the next page.
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := l.page(ctx, resource, options)
		if err != nil {
			return nil, err
		}
		position, err := meta.ListAccessor(page)
		if err != nil {
			return nil, err
		}
		if list.Kind.Empty() {
			list.Kind = resource.GroupVersion().WithKind(strings.TrimSuffix(page.GetObjectKind().GroupVersionKind().Kind, "List"))
		}
		return &metav1.List{ListMeta: metav1.ListMeta{Continue: position.GetContinue()}}, meta.EachListItem(page, list.add)
	})
	pages.FullListIfExpired = false
	_, _, err := pages.List(ctx, metav1.ListOptions{})
	return list, err
}

func (l *List) add(item runtime.Object) error {
	object, ok := item.(apiObject)
	if !ok {
		return fmt.Errorf("%T has no metadata", item)
	}
	// A custom resource's list can have any name.
	if kind := object.GetObjectKind().GroupVersionKind(); !kind.Empty() {
		l.Kind = kind
	}
	trim(object)
	identify(l.Kind, object)
	encoded, err := Encode(object)
	l.Objects = append(l.Objects, encoded)
	return err
}

func (l *live) page(ctx context.Context, resource schema.GroupVersionResource, options metav1.ListOptions) (runtime.Object, error) {
	if !Builtin(kindOf(resource)) {
		return l.custom.Resource(resource).List(ctx, options)
	}
	root := path.Join("/apis", resource.Group)
	if resource.Group == "" {
		root = "/api"
	}
	return l.builtin.Get().AbsPath(root, resource.Version, resource.Resource).
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Do(ctx).Get()
}

func (l *live) Gaps() []string { return nil }

func (l *live) Saved() bool { return false }

func (l *live) Resources(ctx context.Context) ([]*metav1.APIResourceList, error) {
	// The discovery client takes no context.
	var lists []*metav1.APIResourceList
	answered := make(chan error, 1)
	go func() {
		var err error
		_, lists, err = l.discovery.ServerGroupsAndResources()
		answered <- err
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-answered:
		// Many clusters have an aggregated API that is down, such as that of the metrics server.
		if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
			return nil, fmt.Errorf("asking which resources the cluster has: %w", err)
		}
		return lists, nil
	}
}
