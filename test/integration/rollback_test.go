package integration_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

func TestAutomaticRollback(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	image, extender := newSwitchedImage(c, "example.com/scheduler:switched"), newStallingExtender(t)
	c.create(primary, "")
	c.serving(primary)
	c.stream(defaultScheduler)

	c.step("a good rollout moves the lease once", func(t *testing.T, c *cluster) {
		for _, preset := range []string{"NoScoring", "HighNodeUtilization"} {
			before := *c.primaryLease().LeaseTransitions
			c.edit(primary, "preset: "+preset)
			c.wantOnlyRevision(c.serving(primary).Status.RequestedRevision)
			if moves := *c.primaryLease().LeaseTransitions - before; moves != 1 {
				t.Errorf("the rollout of %s moved the lease %d times", preset, moves)
			}
		}
	})
	good := c.serving(primary).Status.CurrentRevision

	c.step("a revision that crashes once promoted never replaces the leader", func(t *testing.T, c *cluster) {
		before := *c.primaryLease().HolderIdentity
		image.set(crashSchedulers, true)
		c.wantRolledBack(c.editAndGet("imagePullSpec: "+image.name), good, crashWords)
		if after := *c.primaryLease().HolderIdentity; after != before {
			t.Errorf("the lease moved from %s to %s", before, after)
		}
	})

	c.step("a crash loop soon after confirmation", func(_ *testing.T, c *cluster) {
		image.set(crashSchedulers, false)
		asked := c.editAndGet("forceRedeploymentReason: mended")
		c.serving(primary)
		image.startCrashLoop(c)
		c.wantRolledBack(asked, good, crashWords)
	})

	c.step("a leader that is ready and renews its lease, but attempts no pod", func(_ *testing.T, c *cluster) {
		extender.stall()
		asked := c.editAndGet("{imagePullSpec: null, " + extender.spec() + "}")
		c.awaitStep(v1alpha1.StepConfirming)
		c.wantRolledBack(asked, good, "attempted no pod")
	})

	c.step("undoing the edit clears the condition and restarts nothing", func(_ *testing.T, c *cluster) {
		before := c.restartCounts(primary)
		c.edit(primary, "{kubeSchedulerConfig: null, forceRedeploymentReason: null}")
		c.serving(primary)
		c.wantNoRestart(before)
	})
}

// editAndGet edits the primary, and returns it as it was asked for.
func (c *cluster) editAndGet(spec string) *config {
	c.t.Helper()
	c.edit(primary, spec)
	asked, err := c.configs().Get(c.t.Context(), primary, metav1.GetOptions{})
	c.must(err)
	return asked
}

// wantRolledBack waits until the primary is back on a good revision, and checks what it says of the one asked for.
func (c *cluster) wantRolledBack(asked *config, good, cause string) {
	c.t.Helper()
	got := c.settled(primary, "Degraded=True/RolledBack", "Available=True", "Active=True")
	if diff := cmp.Diff(asked.Spec, got.Spec); diff != "" || got.Generation != asked.Generation {
		c.t.Errorf("the spec went from generation %d to %d (-asked +got):\n%s", asked.Generation, got.Generation, diff)
	}
	bad := got.Status.RequestedRevision
	if got.Status.CurrentRevision != good || bad == good || bad == "" {
		c.t.Errorf("revision %q runs and %q is requested, want %s to run in place of another", got.Status.CurrentRevision, bad, good)
	}
	c.wantMessage(got, "Degraded", "Revision "+bad+" was rolled back", cause, "Revision "+good+" keeps serving")
	if last := got.Status.History[0]; last.Revision != bad || last.Outcome != v1alpha1.OutcomeRolledBack {
		c.t.Errorf("the history starts with %+v, want %s rolled back", last, bad)
	}
	c.wantOnlyRevision(good)
}

// wantOnlyRevision waits until the primary's pods of one revision are all that a rollout has left, and checks that they bind.
func (c *cluster) wantOnlyRevision(revision string) {
	c.t.Helper()
	c.Eventually("no other revision, canary, probe or lease", func(ctx context.Context) error {
		pods, err := c.Kube.CoreV1().Pods(sandbox.SchedulerNamespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, pod := range pods.Items {
			if pod.Labels[roleLabel] != "scheduler" || pod.Labels[revisionLabel] != revision {
				return fmt.Errorf("pod %s of revision %s is left", pod.Name, pod.Labels[revisionLabel])
			}
		}
		// The primary's own lease is in kube-system.
		leases, err := c.Kube.CoordinationV1().Leases(sandbox.SchedulerNamespace).List(ctx, metav1.ListOptions{})
		if err == nil && len(leases.Items) > 0 {
			return fmt.Errorf("lease %s is left", leases.Items[0].Name)
		}
		return err
	})
	c.wantBoundBy(primary, defaultScheduler)
}

// awaitStep waits until the primary's rollout is at a step, and returns the revision that the step is about.
func (c *cluster) awaitStep(step v1alpha1.Step) (revision string) {
	c.t.Helper()
	c.Eventually("step "+string(step), func(context.Context) error {
		status := c.AwaitConfig(primary).Status
		for _, attempt := range []*v1alpha1.Attempt{status.Rollout.Canary, status.Rollout.Promotion} {
			if attempt != nil && attempt.Step == step {
				revision = attempt.Revision
				return nil
			}
		}
		return fmt.Errorf("the status says %q", status.TaskSummary)
	})
	return revision
}

// imageSwitch changes what containers of a switchedImage do from their next start.
type imageSwitch string

const (
	holdCanaries    imageSwitch = "hold-canary"
	holdSchedulers  imageSwitch = "hold-scheduler"
	crashSchedulers imageSwitch = "crash-scheduler"

	crashWords = "panic: only in production"
)

// switchedImage runs the real scheduler, unless one of its switches is on.
type switchedImage struct {
	t            *testing.T
	name, shared string
}

func newSwitchedImage(c *cluster, name string) switchedImage {
	return switchedImage{t: c.t, name: name, shared: c.MapScript(name, `
trap 'exit 0' TERM
case $(uname -n) in *-canary-*) role=canary ;; *) role=scheduler ;; esac
while [ -e "$SHARED/hold-$role" ]; do sleep 0.2; done
if [ -e "$SHARED/crash-$role" ]; then echo '`+crashWords+`' >&2; exit 2; fi
exec "$KUBE_SCHEDULER" "$@"`)}
}

func (i switchedImage) set(name imageSwitch, on bool) {
	path := filepath.Join(i.shared, string(name))
	err := os.RemoveAll(path)
	if on && err == nil {
		err = os.WriteFile(path, nil, 0o600)
	}
	if err != nil {
		i.t.Error(err)
	}
}

// startCrashLoop kills the primary's pods, which run this image, and keeps them from starting again.
func (i switchedImage) startCrashLoop(c *cluster) {
	c.t.Helper()
	i.set(crashSchedulers, true)
	for _, pod := range c.servingPods(primary) {
		c.Signal(pod.Namespace, pod.Name, syscall.SIGKILL)
	}
}

// stallingExtender passes every node. While it stalls it answers only canaries, so a leader hangs on its first pod.
type stallingExtender struct {
	url string

	mu      sync.Mutex
	resumed chan struct{}
}

func newStallingExtender(t *testing.T) *stallingExtender {
	e := &stallingExtender{}
	server := httptest.NewServer(e)
	t.Cleanup(func() {
		e.resume()
		server.Close()
	})
	e.url = server.URL
	return e
}

func (e *stallingExtender) spec() string {
	return fmt.Sprintf("kubeSchedulerConfig: {extenders: [{urlPrefix: %q, filterVerb: filter, nodeCacheCapable: true, httpTimeout: 1h}]}", e.url)
}

func (e *stallingExtender) stall() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.resumed = make(chan struct{})
}

func (e *stallingExtender) resume() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.resumed != nil {
		close(e.resumed)
		e.resumed = nil
	}
}

func (e *stallingExtender) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var args extenderv1.ExtenderArgs
	if err := json.NewDecoder(r.Body).Decode(&args); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	e.mu.Lock()
	resumed := e.resumed
	e.mu.Unlock()
	if resumed != nil && !strings.HasPrefix(args.Pod.Spec.SchedulerName, "canary-") {
		<-resumed
	}
	// The scheduler that asked may be gone by now.
	_ = json.NewEncoder(w).Encode(extenderv1.ExtenderFilterResult{NodeNames: args.NodeNames})
}
