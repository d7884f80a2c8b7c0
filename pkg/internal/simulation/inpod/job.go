// Package inpod runs a rehearsal in a pod. The operator's image serves the simulated cluster on the pod's loopback, and
// each scheduler's own image runs beside it, without a credential for the real cluster.
package inpod

import (
	"fmt"
	"hash/crc32"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/drill"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/explain"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scheduler"
)

// Container names the container that serves the simulated cluster, and prints what Read reads.
const Container = "rehearsal"

// startLimit is the time for finding a node, pulling the images and reading the cluster.
const startLimit = 5 * time.Minute

// Job is one rehearsal.
type Job struct {
	// Name is that of the pod and the Secret.
	Name string
	// Config is the config to which the stored revisions belong.
	Config string
	// Image is the operator's. PullSecrets are for it, and are used besides those of the revisions.
	Image       string
	PullSecrets []string
	// Schedulers has the baseline first. The pod prefers the nodes of the last.
	Schedulers []Scheduler
	// Beside is that of simulation.Setup.
	Beside int
	// Options.Progress is called by Run, not in the pod.
	Options simulation.Options
	// Drill, if set, has drills run in place of a rehearsal, with all of Schedulers side by side.
	Drill *drill.Options
	// Explain, if set, has one pod explained in place of a rehearsal. With its Scores, the first scheduler logs those.
	Explain *explain.Options
	// Elsewhere are the profiles that other schedulers provide.
	Elsewhere []string
	// Credentials has a token for each of Schedulers.
	Credentials apiserver.Credentials
	// Size gives the pod its requests and limits.
	Size Size
	// SelfPlaced leaves the pod to the operator's binder.
	SelfPlaced bool
	// Warn, if set, is told of an object that Run could not delete.
	Warn func(error)
}

// Scheduler is a revision that takes part.
type Scheduler struct {
	// Label names it in the report.
	Label    string
	Revision *revisions.Revision
	// Stored mounts the revision's own copies of its Secrets, in place of the originals.
	Stored bool
	// Config is the config that has those copies, if it is not the job's.
	Config string
}

// SchedulerContainer names the container of a job's nth scheduler.
func SchedulerContainer(n int) string { return fmt.Sprintf("scheduler-%d", n) }

func (j Job) descriptions() (all []scheduler.Description) {
	for _, one := range j.Schedulers {
		all = append(all, scheduler.Describe(one.Label, one.Revision))
	}
	if j.Drill != nil || j.Explain != nil {
		return all
	}
	return simulation.Compared(all)
}

func (j Job) logsScores() bool { return j.Explain != nil && j.Explain.Scores != nil }

// address differs between jobs, since the sandbox's pods share one network. Its port is above those of service
// meshes' sidecars, and below the ephemeral ones.
func (j Job) address() string {
	const first, count = 16384, 16384
	return fmt.Sprintf("127.0.0.1:%d", first+crc32.ChecksumIEEE([]byte(j.Name))%count)
}

// deadline ends a pod that nobody has deleted, since its schedulers would run for ever.
func (j Job) deadline() time.Duration {
	const longest = 24 * time.Hour
	return startLimit + min(j.Options.Limit, longest)
}
