package inpod

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func compile(t *testing.T, spec string) *revisions.Revision {
	config := &v1alpha1.KubeSchedulerOperatorConfig{}
	config.Name = v1alpha1.PrimaryName
	check(t, yaml.UnmarshalStrict([]byte(spec), &config.Spec))
	revision, problems := revisions.Compile(config, revisions.Offline(nil))
	if revision == nil {
		t.Fatal(problems.Errors)
	}
	return revision
}

func newJob(t *testing.T) Job {
	credentials, err := apiserver.NewCredentials(2)
	check(t, err)
	return Job{
		Name: "job", Config: v1alpha1.PrimaryName, Image: "example.com/operator", PullSecrets: []string{"mirror"}, Credentials: credentials,
		Options: simulation.Options{Scenario: report.Restart, Runs: 1, Limit: time.Minute},
		Schedulers: []Scheduler{
			{Label: "old", Stored: true, Revision: compile(t, "{secretMounts: [tls], imagePullSecrets: [{name: mirror}]}")},
			{Label: "new", Revision: compile(t, `{secretMounts: [tls], imagePullSecrets: [{name: own}], imagePullSpec: example.com/custom,
				imagePullPolicy: Always, nodeSelector: {pool: infra}, resources: {limits: {memory: 1Gi}}}`)},
		},
	}
}

func TestEachContainerMountsOnlyWhatIsItsOwn(t *testing.T) {
	job := newJob(t)
	pod := job.Pod()
	secret, err := job.Secret()
	check(t, err)
	got := map[string][]string{}
	for n, container := range pod.Spec.Containers {
		for _, mount := range container.VolumeMounts {
			volume := pod.Spec.Volumes[slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
			switch {
			case volume.Projected != nil:
				got[container.Name] = append(got[container.Name], "the token")
			case volume.Secret == nil:
			case volume.Secret.SecretName != job.Name:
				got[container.Name] = append(got[container.Name], volume.Secret.SecretName+" at "+mount.MountPath)
			default:
				var content string
				for _, item := range volume.Secret.Items {
					got[container.Name], content = append(got[container.Name], item.Path), content+string(secret.Data[item.Key])
				}
				for owner, token := range job.Credentials.Tokens {
					equal(t, fmt.Sprint(container.Name, " has token ", owner), n == 0 || n == owner+1, strings.Contains(content, token))
				}
			}
		}
	}
	equal(t, "mounts", map[string][]string{
		"rehearsal":   {"job.json", "the token"},
		"scheduler-0": {"config.yaml", "kubeconfig", names.SnapshotName(job.Config, job.Schedulers[0].Revision.ID, 0) + " at /etc/scheduler-secrets/tls"},
		"scheduler-1": {"config.yaml", "kubeconfig", "tls at /etc/scheduler-secrets/tls"},
	}, got)
	equal(t, "automountServiceAccountToken", new(false), pod.Spec.AutomountServiceAccountToken)
}

func TestThePodIsPulledLikeTheCandidateButIsNotItsConfigs(t *testing.T) {
	job := newJob(t)
	job.SelfPlaced = true
	pod := job.Pod()
	candidate := pod.Spec.Containers[2]
	equal(t, "pull secrets", []corev1.LocalObjectReference{{Name: "mirror"}, {Name: "own"}}, pod.Spec.ImagePullSecrets)
	equal(t, "image", "example.com/custom Always", fmt.Sprint(candidate.Image, " ", candidate.ImagePullPolicy))
	equal(t, "limit", "256Mi", candidate.Resources.Limits.Memory().String())
	equal(t, "schedulerName", names.Binder, pod.Spec.SchedulerName)
	equal(t, "config", "", names.ConfigOf(pod))
}

func TestTheWhatIfReachesThePod(t *testing.T) {
	job := newJob(t)
	selector, err := labels.Parse("pool in (a,b),!gpu")
	check(t, err)
	job.Options.WhatIf.Add, job.Options.WhatIf.WithoutNodes = []runtime.Object{&appsv1.Deployment{Spec: appsv1.DeploymentSpec{Replicas: new(int32(7))}}}, selector
	data, err := job.encodeScript()
	check(t, err)
	script, err := decodeScript(data)
	check(t, err)
	equal(t, "selector", selector.String(), script.Options.WhatIf.WithoutNodes.String())
	equal(t, "replicas", 7, *script.Options.WhatIf.Add[0].(*appsv1.Deployment).Spec.Replicas)

	job.Options.WhatIf.Add = []runtime.Object{&corev1.Node{Spec: corev1.NodeSpec{ProviderID: strings.Repeat("x", corev1.MaxSecretSize)}}}
	if _, err := job.Secret(); !strings.Contains(fmt.Sprint(err), "a Secret holds at most") {
		t.Errorf("too large a job gave %v", err)
	}
}

func TestAJobOfAnotherReleaseIsRefused(t *testing.T) {
	if _, err := decodeScript([]byte(`{"options":[],"format": 1}`)); !strings.Contains(fmt.Sprint(err), "format 1") {
		t.Errorf("the error is %v", err)
	}
}

func TestTheLogHasProgressTwiceASecondAndThenTheEnd(t *testing.T) {
	var log strings.Builder
	writer := &lineWriter{out: &log}
	for done := range 11 {
		writer.step(time.UnixMilli(int64(100*done)), &simulation.Progress{Done: done})
	}
	log.WriteString("W1226 a library's warning\n")
	unfinished := log.String()
	check(t, writer.end(&report.Report{Runs: 3}, nil))

	var seen []int
	result, err := Read(strings.NewReader(log.String()), func(progress simulation.Progress) { seen = append(seen, progress.Done) })
	check(t, err)
	equal(t, "progress", []int{0, 5, 10}, seen)
	equal(t, "runs", 3, result.Runs)
	if _, err := Read(strings.NewReader(unfinished+`{"report":{"ru`), nil); !errors.Is(err, ErrUnfinished) {
		t.Errorf("a log that was cut gave %v", err)
	}
}

func TestTroubleIsNamed(t *testing.T) {
	job := newJob(t)
	for want, status := range map[string]string{
		"<nil>": "{containerStatuses: [{name: rehearsal, state: {waiting: {reason: ContainerCreating}}}]}",
		"the rehearsal's pod failed: Evicted: no disk": "{phase: Failed, reason: Evicted, message: no disk}",
		"the rehearsal ran out of memory":              "{containerStatuses: [{name: rehearsal, state: {terminated: {exitCode: 137, reason: OOMKilled}}}]}",
		"the rehearsal exited with code 137":           `{containerStatuses: [{name: rehearsal, state: {terminated: {exitCode: 137, message: '{"progress":{}}'}}}]}`,
		"the rehearsal exited with code 1: no nodes":   `{containerStatuses: [{name: rehearsal, state: {terminated: {exitCode: 1, message: '{"error":"no nodes"}'}}}]}`,
		"the scheduler of old exited with code 0":      "{containerStatuses: [{name: scheduler-0, state: {terminated: {}}}]}",
		"the scheduler of old cannot start: as root":   "{containerStatuses: [{name: scheduler-0, state: {waiting: {reason: CreateContainerConfigError, message: as root}}}]}",
		"the scheduler of new cannot start, because the image example.com/custom cannot be pulled: ErrImagePull": "{containerStatuses: [{name: scheduler-1, state: {waiting: {reason: ErrImagePull}}}]}",
	} {
		pod := job.Pod()
		check(t, yaml.UnmarshalStrict([]byte(status), &pod.Status))
		equal(t, status, want, fmt.Sprint(job.Trouble(pod)))
	}
}

func TestTheVerdictIsTheLastNewsWhileTheForecastIsMade(t *testing.T) {
	var log strings.Builder
	start := time.Unix(1, 0)
	writer := &lineWriter{out: &log, sparingSince: start}
	writer.step(start, &simulation.Progress{Done: 1, Pods: 9})
	for second := range 600 {
		writer.step(start.Add(time.Duration(second)*time.Second), nil)
	}
	if lines := strings.Count(log.String(), "\n"); lines < 60 || lines > 80 {
		t.Errorf("ten minutes took %d lines", lines)
	}
	log.WriteString("\t" + `{"verdict":{"verdict":"Safe"}}` + "\n")
	if news := ReadNews(log.String()); news.Verdict != nil || news.Step < 590 || news.Done != 1 {
		t.Errorf("before the verdict, the news is %+v", news)
	}

	log.Reset()
	writer.verdict(&v1alpha1.Rehearsal{Verdict: v1alpha1.RehearsalSafe})
	writer.step(start.Add(time.Hour), &simulation.Progress{Run: 1})
	equal(t, "news", News{Verdict: &v1alpha1.Rehearsal{Verdict: v1alpha1.RehearsalSafe}}, ReadNews(log.String()))
}

func TestAJobRunsOutOfTimeOnlyAtAStandstill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, moved, stop := whileMoving(t.Context(), time.Minute)
		defer stop()
		start := time.Now()
		for range 10 {
			<-time.After(59 * time.Second)
			moved()
		}
		<-ctx.Done()
		equal(t, "time", 590*time.Second+time.Minute, time.Since(start))
		equal(t, "out of time", true, errors.Is(context.Cause(ctx), simulation.ErrOutOfTime))
	})
}

func TestABaselineThatRunsInTheCandidatesProcessHasNoContainer(t *testing.T) {
	job := newJob(t)
	job.Schedulers = []Scheduler{{Revision: compile(t, "{}")}, {Revision: compile(t, "preset: HighNodeUtilization")}}
	var containers []string
	for _, container := range job.Pod().Spec.Containers {
		containers = append(containers, container.Name)
	}
	equal(t, "containers", []string{Container, SchedulerContainer(1)}, containers)
}
