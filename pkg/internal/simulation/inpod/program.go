package inpod

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/drill"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/explain"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// Perform is the program of Container. It prints for Read what it returns.
func Perform(ctx context.Context, out io.Writer) (*report.Report, error) {
	lines := &lineWriter{out: out}
	result, err := perform(ctx, lines)
	if ctx.Err() != nil {
		result, err = nil, errors.New("the rehearsal's pod was stopped")
	}
	return result, errors.Join(err, lines.end(result, err))
}

func perform(ctx context.Context, lines *lineWriter) (*report.Report, error) {
	data, err := os.ReadFile(path.Join(filesDir, scriptFile))
	if err != nil {
		return nil, fmt.Errorf("this command runs only in a rehearsal's pod: %w", err)
	}
	script, err := decodeScript(data)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", script.Address)
	if err != nil {
		return nil, fmt.Errorf("starting the simulated cluster: %w", err)
	}
	defer func() { _ = listener.Close() }()
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, err
	}
	moved := func() {}
	if script.Options.ForOperator {
		var stop func()
		ctx, moved, stop = whileMoving(ctx, standstillLimit)
		defer stop()
		lines.sparingSince = time.Now()
		script.Options.Decided = func(result *report.Report) { lines.verdict(summaryOf(result)) }
	}
	step := func(progress *simulation.Progress) {
		moved()
		lines.step(time.Now(), progress)
	}
	step(nil)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return pageCounter{next, func() { step(nil) }} })
	live, err := snapshot.Live(config)
	if err != nil {
		return nil, err
	}
	script.Options.Progress = func(progress simulation.Progress) { step(&progress) }
	setup := simulation.Setup{
		Source: withoutPod{Source: live, name: script.Pod}, Listener: listener,
		Credentials: script.Credentials, Schedulers: script.Schedulers, Beside: script.Beside, Elsewhere: script.Elsewhere,
	}
	if script.Drill != nil {
		script.Drill.Common = script.Options
		drills, err := drill.Run(ctx, setup, *script.Drill)
		return &report.Report{Drills: drills}, err
	}
	if script.Explain != nil {
		explanation, err := explain.Run(ctx, setup, *script.Explain)
		return &report.Report{Explanation: explanation}, err
	}
	result, err := simulation.Run(ctx, setup, script.Options)
	if result != nil && errors.Is(err, simulation.ErrOutOfTime) {
		err = nil // What was found before the standstill counts.
	}
	if err == nil && script.Options.ForOperator {
		// Nobody reads the nodes' loads, which would take megabytes of the log.
		result.Today.Placement.Loads, result.Baseline.Placement.Loads, result.Candidates[0].Placement.Loads = nil, nil, nil
		err = leaveSummary(result)
	}
	return result, err
}

// withoutPod hides the rehearsal's own pod, which would take room and make its node count as used.
type withoutPod struct {
	snapshot.Source
	name string
}

func (w withoutPod) List(ctx context.Context, resource schema.GroupVersionResource) (snapshot.List, error) {
	list, err := w.Source.List(ctx, resource)
	if resource == snapshot.Pods {
		list.Objects = slices.DeleteFunc(slices.Clone(list.Objects), func(pod snapshot.Object) bool {
			return pod.Namespace == names.Namespace && pod.Name == w.name
		})
	}
	return list, err
}
