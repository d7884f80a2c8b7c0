package simulation

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/refusal"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
)

// ConfigFor returns the file with which the nth scheduler of a stage runs, given its real one and the path of its kubeconfig.
func ConfigFor(n int, scheduler Scheduler, effectiveYAML, kubeconfig string) (string, error) {
	return schedconfig.Detach(effectiveYAML, func(profile string) string { return alias(n, slices.Index(scheduler.Profiles, profile)) }, kubeconfig)
}

// alias lets several schedulers with the same profiles watch one cluster.
func alias(scheduler, profile int) string { return fmt.Sprintf("rehearsal-%d-%d", scheduler, profile) }

// player is a scheduler in a session.
type player struct {
	Scheduler
	n       int
	cluster *apiserver.Cluster
	// client is nil until start.
	client *apiserver.Client

	// run is nil once the process has been launched, or if somebody else does that.
	run    func()
	cancel context.CancelFunc
	// exited is nil until the process has been launched, and is closed after exit has been set.
	exited chan struct{}
	exit   error
}

func newPlayer(ctx context.Context, cluster *apiserver.Cluster, n int, scheduler Scheduler, launch func(context.Context, int) error) *player {
	p := &player{Scheduler: scheduler, n: n, cluster: cluster}
	if ctx, p.cancel = context.WithCancel(ctx); launch != nil {
		p.run = func() {
			p.exit = launch(ctx, n)
			close(p.exited)
		}
	}
	return p
}

// launch starts the process, which waits for start before it fills its caches.
func (p *player) launch() {
	if p.run != nil {
		p.exited = make(chan struct{})
		go p.run()
		p.run = nil
	}
}

func (p *player) start() {
	p.launch()
	p.client = p.cluster.Admit(p.n)
}

func (p *player) stop() {
	if p.cancel(); p.exited != nil {
		<-p.exited
	}
}

// serves takes a nil player for one that serves nothing.
func (p *player) serves(profile string) bool { return p != nil && slices.Contains(p.Profiles, profile) }

// inRealWords takes out of a scheduler's message what only the rehearsal put there.
func (p *player) inRealWords(message string) string {
	// Backward, since the alias of the second profile starts that of the eleventh.
	for i, profile := range slices.Backward(p.Profiles) {
		message = strings.ReplaceAll(message, alias(p.n, i), profile)
	}
	return refusal.WithoutPreemption(message)
}
