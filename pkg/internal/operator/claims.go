package operator

import (
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operand"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
)

// claims says which config holds which profiles. Caches lag behind decisions, so two workers that asked
// them could both take one profile. Instead, decisions are made one at a time against this ledger.
type claims struct {
	mu       sync.Mutex
	byConfig map[string][]string
}

func (c *claims) decide(caches *caches, seen rollout.Seen, now time.Time) rollout.Plan {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byConfig == nil {
		c.byConfig = storedClaims(caches)
	}
	lister := caches.configs().Lister()
	seen.ClaimedBy = func(profile string) string {
		for name, profiles := range c.byConfig {
			if name == seen.Config.Name || !slices.Contains(profiles, profile) {
				continue
			}
			if _, err := lister.Get(name); err == nil {
				return name
			}
			delete(c.byConfig, name)
		}
		return ""
	}
	plan := rollout.Next(seen, now)
	if c.byConfig[seen.Config.Name] = plan.Claims; len(plan.Claims) == 0 {
		delete(c.byConfig, seen.Config.Name)
	}
	return plan
}

// storedClaims are those of the last operator that led.
func storedClaims(caches *caches) map[string][]string {
	stored := map[string][]string{}
	configs, _ := caches.configs().Lister().List(labels.Everything())
	for _, config := range configs {
		profiles := rollout.StatusClaims(&config.Status)
		for _, pod := range ofConfig[*corev1.Pod](caches.schedulers.Core().V1().Pods().Informer(), config.Name) {
			profiles = append(profiles, operand.ProfilesOf(pod)...)
		}
		stored[config.Name] = profiles
	}
	return stored
}
