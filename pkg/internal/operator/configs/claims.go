package configs

import (
	"maps"
	"sync"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/message"
)

// claims says which config holds which profiles. Caches lag behind decisions, so two workers that asked
// them could both take one profile. Instead, decisions are made one at a time against this ledger.
type claims struct {
	mu       sync.Mutex
	byConfig map[string]rollout.Claim
}

func (c *claims) decide(caches *cluster.Caches, seen rollout.Seen, now time.Time) rollout.Plan {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byConfig == nil {
		c.byConfig = map[string]rollout.Claim{}
		for name, profiles := range storedClaims(caches) {
			c.byConfig[name] = rollout.Claim{Holds: profiles, Wants: profiles}
		}
	}
	seen.Others = maps.Clone(c.byConfig)
	delete(seen.Others, seen.Config.Name)
	plan := rollout.Next(seen, now, message.Of)
	c.byConfig[seen.Config.Name] = plan.Claim
	return plan
}

func (c *claims) forget(config string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byConfig, config)
}

// storedClaims are those of the last operator that led.
func storedClaims(caches *cluster.Caches) map[string][]string {
	stored := map[string][]string{}
	for _, config := range caches.AllConfigs() {
		profiles := rollout.StatusClaims(&config.Status)
		for _, pod := range caches.PodsOf(config.Name) {
			profiles = append(profiles, names.ProfilesOf(pod)...)
		}
		stored[config.Name] = profiles
	}
	return stored
}
