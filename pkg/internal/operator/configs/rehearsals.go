package configs

import (
	"context"
	"fmt"
	"hash/fnv"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/operand"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/inpod"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/reconcile"
)

// stepMemory outlasts the pause between two looks at a rehearsal's log.
const stepMemory = 10 * time.Minute

// observeRehearsals adds what the config's rehearsals have come to, and what a new one would need.
func (c *Controller) observeRehearsals(ctx context.Context, seen *rollout.Seen) {
	status := &seen.Config.Status
	seen.OperatorImage = c.compiler.operatorImage()
	if seen.NeedsDefault() {
		var profiles []string
		if seen.Requested != nil {
			profiles = seen.Requested.Profiles
		}
		seen.Default, _ = revisions.Default(seen.Config.Name, profiles, c.compiler.Environment())
	}
	seen.ProfilesUnused = seen.NeedsProfileUse() && !c.rulesName(seen.Requested.Profiles) && c.unused(ctx, seen.Requested.Profiles)

	harmful := status.Rehearsal != nil && status.Rehearsal.Verdict == v1alpha1.RehearsalHarmful && (status.Rollout.Canary != nil || status.Rollout.Rejection != nil)
	seen.Rehearsals = map[string]rollout.RehearsalNews{}
	for _, pod := range seen.Pods {
		if names.RoleOf(pod) == names.RoleRehearsal {
			news := c.newsOf(ctx, pod)
			seen.Rehearsals[pod.Name], harmful = news, harmful || news.Result != nil && news.Result.Verdict == v1alpha1.RehearsalHarmful
		}
	}
	if harmful || status.Rollout.Rejection != nil && status.Rollout.Rejection.Nodes != "" {
		seen.NodesDigest = digestOf(c.caches.AllNodes())
	}
}

func (c *Controller) newsOf(ctx context.Context, pod *corev1.Pod) (news rollout.RehearsalNews) {
	var err error
	switch news.Result, err = inpod.Summary(pod); {
	case err != nil:
		news.Trouble = err.Error()
	case inpod.Running(pod):
		logged := inpod.ReadNews(c.readLog(ctx, pod, inpod.Container, 5))
		news.Result, news.Forecasting = logged.Verdict, logged.Verdict != nil
		news.Done, news.Pods, news.MovedAt = logged.Done, logged.Pods, c.movedAt(pod, logged.Step)
	}
	return news
}

// movedAt is when a rehearsal was first seen at a step, by our own clock. One whose log cannot be read counts as moving: it
// stops by itself at a standstill, and its result comes with its exit.
func (c *Controller) movedAt(pod *corev1.Pod, step int) time.Time {
	type sighting struct {
		step int
		at   time.Time
	}
	cached, _ := c.steps.Get(pod.UID)
	last, _ := cached.(sighting)
	if step == 0 || step != last.step {
		last = sighting{step, time.Now()}
	}
	c.steps.Set(pod.UID, last, stepMemory)
	return last.at
}

// digestOf changes with what the nodes offer to pods, and not with their order.
func digestOf(nodes []*corev1.Node) string {
	var sum uint64
	for _, node := range nodes {
		hash := fnv.New64a()
		fmt.Fprint(hash, node.Name, node.Labels, node.Spec.Unschedulable)
		for _, taint := range node.Spec.Taints {
			fmt.Fprint(hash, taint.ToString())
		}
		allocatable := map[corev1.ResourceName]string{}
		for name, amount := range node.Status.Allocatable {
			allocatable[name] = amount.String()
		}
		fmt.Fprint(hash, allocatable)
		sum += hash.Sum64()
	}
	return strconv.FormatUint(sum, 16)
}

// rehearsalObjects makes new credentials each time. keepCredentials sees to it that only the first are used.
func rehearsalObjects(build operand.Builder, wanted rollout.Rehearsal, seen rollout.Seen, pullSecrets []string, size inpod.Size) ([]reconcile.Object, error) {
	credentials, err := apiserver.NewCredentials(2)
	if err != nil {
		return nil, err
	}
	job := inpod.Job{
		Name: wanted.Name, Config: seen.Config.Name, Image: seen.OperatorImage, PullSecrets: pullSecrets, Size: size,
		Schedulers: []inpod.Scheduler{
			{Label: "the baseline", Revision: wanted.Baseline, Stored: true, Config: wanted.BaselineOf},
			{Label: "the edit", Revision: wanted.Candidate, Stored: true},
		},
		Options: simulation.Options{
			Scenario: report.Restart, Runs: 1, Limit: wanted.Time(), ForOperator: true, NoForecast: !wanted.Forecast, OnlySent: wanted.OnlySent,
		},
		Elsewhere: wanted.Elsewhere, Credentials: credentials, SelfPlaced: build.SelfPlaced,
	}
	if wanted.OnlyPending {
		job.Options.Scenario = report.Pending
	}
	secret, err := job.Secret()
	if err != nil {
		return nil, err
	}
	pod := job.Pod()
	// On a full node it is the first to give way, so that a canary preempts no user's pod in its place.
	pod.Spec.PriorityClassName = names.ProbePriorityClass
	return []reconcile.Object{build.Own(secret), build.Own(pod)}, nil
}

func keepCredentials(want, live *corev1.Secret) {
	if names.RoleOf(want) == names.RoleRehearsal {
		want.Data = live.Data
	}
}
