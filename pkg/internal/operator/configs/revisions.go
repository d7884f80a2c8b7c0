package configs

import (
	"maps"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/operand"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/reconcile"
)

// revisionStore remembers each config's revisions, so that a deleted ConfigMap can be restored even when
// spec has moved on.
type revisionStore struct {
	mu       sync.Mutex
	byConfig map[string]remembered
}

type remembered struct {
	// owner tells a config from an earlier one of its name.
	owner     types.UID
	revisions map[string]*revisions.Revision
}

// load adds to seen the revisions in the cluster, those remembered, and the requested one, in that order of
// trust: an immutable ConfigMap keeps the first spec that led to its revision.
func (s *revisionStore) load(seen *rollout.Seen, caches *cluster.Caches) (isCorrupt func(reconcile.Object) bool) {
	config, known := seen.Config, map[string]*revisions.Revision{}
	if requested := seen.Requested; requested != nil {
		known[requested.ID] = requested
	}
	s.mu.Lock()
	if kept := s.byConfig[config.Name]; kept.owner == config.UID {
		maps.Copy(known, kept.revisions)
	}
	s.mu.Unlock()

	corrupt := sets.New[string]()
	for _, configMap := range cluster.OfConfig[*corev1.ConfigMap](caches.Schedulers.Core().V1().ConfigMaps().Informer(), config.Name) {
		id := names.RevisionOf(configMap)
		if id == "" || !owns(config, configMap) {
			continue
		}
		seen.Record, seen.InheritedRevisions = newerRecord(seen.Record, configMap), seen.InheritedRevisions || inherits(config, configMap)
		if outcome, found := operand.OutcomeOn(configMap); found && rollout.Good(outcome.Outcome) {
			seen.Recorded = append(seen.Recorded, outcome)
		}
		if known[id].StoredIn(configMap) {
			continue
		}
		revision, err := revisions.LoadRevision(configMap)
		if err != nil {
			klog.ErrorS(err, "Replacing a revision's ConfigMap", "config", config.Name)
			corrupt.Insert(configMap.Name)
			continue
		}
		known[id] = revision
	}
	for id, revision := range known {
		known[id] = revision.WithSecrets(config.Name, caches.Secret)
	}
	seen.Revisions = known
	return func(child reconcile.Object) bool {
		_, isConfigMap := child.(*corev1.ConfigMap)
		return isConfigMap && corrupt.Has(child.GetName())
	}
}

func (s *revisionStore) keep(config *config, seen rollout.Seen, plan rollout.Plan) {
	kept := map[string]*revisions.Revision{}
	for _, revision := range plan.Revisions {
		kept[revision.ID] = revision
	}
	if plan.Untouched {
		kept = maps.Clone(seen.Revisions)
		maps.DeleteFunc(kept, func(id string, _ *revisions.Revision) bool { return id != config.Status.CurrentRevision })
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byConfig[config.Name] = remembered{owner: config.UID, revisions: kept}
}

func (s *revisionStore) forget(config string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byConfig, config)
}
