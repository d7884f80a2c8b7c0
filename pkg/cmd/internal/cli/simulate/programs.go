package simulate

import (
	"cmp"
	"fmt"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/fetch"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/lineup"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/local"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/scheduler"
)

// Programs returns how to run each entry on this machine.
func (c *Cluster) Programs(entries ...lineup.Entry) ([]local.Program, error) {
	var programs []local.Program
	for _, entry := range entries {
		binary, err := c.binaryFor(entry)
		if err != nil {
			return nil, err
		}
		revision := entry.Revision
		programs = append(programs, local.Program{
			Description: scheduler.Describe(entry.Label, revision),
			Binary:      binary, Config: revision.Config, Args: revision.FeatureFlags(),
		})
	}
	return programs, nil
}

// binaryFor fetches only upstream's program. A file under review must not choose what runs on the reviewer's machine.
func (c *Cluster) binaryFor(entry lineup.Entry) (string, error) {
	if c.flags.binary != "" {
		return c.flags.binary, nil
	}
	spec, err := entry.Revision.Spec()
	if err != nil {
		return "", err
	}
	ways := "name a local program with --scheduler-binary"
	if c.command.Flag("in-cluster") != nil {
		ways += ", or run in a pod with --in-cluster"
	}
	if spec.ImagePullSpec != "" {
		return "", fmt.Errorf("%s has the custom image %s, whose program is not run on this machine unasked; %s", entry.Label, spec.ImagePullSpec, ways)
	}
	image := cmp.Or(c.flags.repository, c.Env.Repository, revisions.DefaultRepository) + ":v" + entry.Revision.Version
	path, err := fetch.Scheduler(c.command.Context(), image, c.command.ErrOrStderr())
	if err != nil && c.command.Context().Err() == nil {
		return "", fmt.Errorf("%w; %s", err, ways)
	}
	return path, err
}

// ProgramsBeside is Programs, but leaves out the others that cannot be run here. Their pods are then not covered.
func (c *Cluster) ProgramsBeside(first lineup.Entry, others ...lineup.Entry) ([]local.Program, error) {
	programs, err := c.Programs(first)
	for i := 0; err == nil && i < len(others); i++ {
		more, err := c.Programs(others[i])
		if programs = append(programs, more...); err != nil {
			c.Warn("config %s is left out: %v", others[i].Config, err)
		}
	}
	return programs, err
}
