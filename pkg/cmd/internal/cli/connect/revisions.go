package connect

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/history"
)

// Revision returns a stored revision, and the spec that it came from.
func (c *Clients) Revision(ctx context.Context, config, id string) (*revisions.Revision, *v1alpha1.KubeSchedulerOperatorConfigSpec, error) {
	configMap, err := c.Kube.CoreV1().ConfigMaps(names.Namespace).Get(ctx, names.ConfigMapName(config, id), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil, fmt.Errorf("revision %s of config %s is %w; only good revisions and those in use are kept", id, config, revisions.ErrNotStored)
	}
	if err != nil {
		return nil, nil, c.Failed("reading revision "+id, err)
	}
	var spec *v1alpha1.KubeSchedulerOperatorConfigSpec
	revision, err := revisions.LoadRevision(configMap)
	if err == nil {
		spec, err = revision.Spec()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("revision %s of config %s is %w intact: %w", id, config, revisions.ErrNotStored, err)
	}
	return revision, spec, nil
}

// GoodSpecs returns the specs of those of a config's good revisions that are still stored.
func (c *Clients) GoodSpecs(ctx context.Context, config *v1alpha1.KubeSchedulerOperatorConfig) (history.Specs, error) {
	specs := history.Specs{}
	for _, id := range history.GoodRevisions(config) {
		switch _, spec, err := c.Revision(ctx, config.Name, id); {
		case err == nil:
			specs[id] = spec
		case !errors.Is(err, revisions.ErrNotStored):
			return nil, err
		}
	}
	return specs, nil
}
