//go:build ha

package e2e_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"text/tabwriter"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/figures"
)

var (
	upgradeTo   = flag.String("upgrade-to", "", "the version for kubeadm upgrade, such as 1.34.3")
	minimumHold = flag.Duration("hold", 20*time.Second, "how long each fault lasts at least")
)

// The faults that the stock scheduler meets too.
const (
	leaderLosesPower = "the leader loses power"
	leaderIsCutOff   = "the leader is cut off"
	allLosePower     = "all control planes lose power"
)

// fault is one way to hurt the cluster.
type fault struct {
	name string
	// prepare, if set, runs before pods are timed.
	prepare func(*trial)
	cause   func(*trial)
	limit   limit
}

// limit is the longest that a pod may wait: a margin above the stock scheduler's longest wait in some faults, if any.
type limit struct {
	margin time.Duration
	above  []string
}

var (
	oneNodeLimit = limit{margin: 3 * time.Second, above: []string{leaderLosesPower, leaderIsCutOff}}

	stockFaults = []fault{
		{name: leaderLosesPower, cause: powerOffLeader},
		{name: leaderIsCutOff, cause: cutOffLeader},
		{name: allLosePower, cause: blackOut},
	}

	ourFaults = []fault{
		{name: leaderLosesPower, cause: powerOffLeader, limit: oneNodeLimit},
		{name: leaderIsCutOff, cause: cutOffLeader, limit: oneNodeLimit},
		{name: "another control plane loses power", prepare: connectLeaderElsewhere, cause: powerOffAnother, limit: oneNodeLimit},
		{name: "the leader loses power after drains", cause: drainAndPowerOffLeader, limit: oneNodeLimit},
		{name: "both schedulers lose power", prepare: setOneOperatorApart, cause: powerOffSchedulers, limit: limit{margin: 90 * time.Second}},
		{name: "all our pods lose power", prepare: gatherOperators, cause: powerOffSchedulers, limit: limit{margin: 90 * time.Second}},
		{name: allLosePower, cause: blackOut, limit: limit{margin: 15 * time.Second, above: []string{allLosePower}}},
		{name: "a NoExecute taint", cause: taintControlPlanes, limit: limit{margin: 30 * time.Second}},
		{name: "the namespace is deleted", cause: deleteNamespace, limit: limit{margin: 30 * time.Second}},
		{name: "the manifests are deleted", cause: deleteManifests, limit: limit{margin: 30 * time.Second}},
		{name: "the config is restored", cause: restoreConfig, limit: limit{margin: 3 * time.Second}},
		{name: "kubeadm upgrade", prepare: prepareUpgrade, cause: upgradeByRecipe, limit: limit{margin: 3 * time.Second}},
	}
)

// waits holds the longest wait of a pod by the fault's name.
type waits map[string]time.Duration

func (l limit) given(stock waits) (time.Duration, error) {
	var reference time.Duration
	for _, name := range l.above {
		wait, measured := stock[name]
		if !measured {
			return 0, fmt.Errorf("there is no limit, since %q was not measured for the stock scheduler on this cluster", name)
		}
		reference = max(reference, wait)
	}
	return reference + l.margin, nil
}

// TestFaults runs on a cluster of hack/kubeadm-cluster.sh. docs/performance.md has the method.
func TestFaults(t *testing.T) {
	c := connect(t)
	c.needDisposable("it cuts the power of nodes")
	c.addSink()
	stock := c.loadStockWaits()
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "FAULT\tSTOCK\tOURS\tLIMIT\tRESULT")
	defer func() { c.must(table.Flush()) }()

	// A kept cluster may have been taken over already.
	if len(c.pods(stockSchedulers)) > 0 {
		for _, f := range stockFaults {
			c.run("stock: "+f.name, func(c *cluster) {
				trial := c.newTrial(stockSchedulers)
				trial.play(f)
				if !c.t.Failed() {
					stock[f.name] = trial.longestWait()
					figures.Report("stock, "+f.name, "%s", seconds(stock[f.name]))
					c.saveStockWaits(stock)
				}
			})
		}
	}

	installed := false
	for _, f := range ourFaults {
		c.run("ours: "+f.name, func(c *cluster) {
			if !installed {
				c.follow("Install")
				c.kubectl("delete", "ksoc", "batch")
				if len(c.pods(stockSchedulers)) > 0 {
					c.follow("Take over from the stock scheduler")
					c.awaitNoStockScheduler()
				}
				installed = true
			}
			trial := c.newTrial(ourSchedulers)
			defer func() { fmt.Fprintln(table, trial.judge(f, stock)) }()
			trial.play(f)
		})
	}
}

// judge holds the longest wait against the limit, also after the trial has failed, and returns a row of the table.
func (t *trial) judge(f fault, stock waits) string {
	reference, longest, allowed, result := "-", "-", "-", "passed"
	if wait, measured := stock[f.name]; measured {
		reference = seconds(wait)
	}
	if t.pulse != nil {
		longest = seconds(t.longestWait())
		limit, err := f.limit.given(stock)
		if err == nil {
			allowed = seconds(limit)
			if t.longestWait() > limit {
				err = fmt.Errorf("a pod waited %s, and the limit is %s", longest, allowed)
			}
		}
		if err != nil {
			t.t.Error(err)
		}
		figures.Report("ours, "+f.name, "%s; limit %s%s", longest, allowed, t.remark)
	}
	switch {
	case t.t.Failed():
		result = "FAILED"
	case t.t.Skipped():
		result = "SKIPPED"
	}
	return fmt.Sprintf("%s\t%s\t%s\t%s\t%s%s", f.name, reference, longest, allowed, result, t.remark)
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.1f s", d.Seconds()) }

// The stock scheduler's figures stay with the cluster, for later runs on a kept one.
func stockWaitsFile() string { return filepath.Join(os.Getenv("CLUSTER_DIR"), "stock-waits.json") }

func (c *cluster) loadStockWaits() waits {
	stock := waits{}
	data, err := os.ReadFile(stockWaitsFile())
	if !errors.Is(err, fs.ErrNotExist) {
		c.must(err)
		c.must(json.Unmarshal(data, &stock))
	}
	return stock
}

func (c *cluster) saveStockWaits(stock waits) {
	data, err := json.Marshal(stock)
	c.must(err)
	c.must(os.WriteFile(stockWaitsFile(), data, 0o600))
}

// TestBootstrap runs on a cluster that kubeadm made without a scheduler.
func TestBootstrap(t *testing.T) {
	c := connect(t)
	c.needDisposable("it adds a static pod")
	if len(c.pods(stockSchedulers)) > 0 {
		t.Fatal("the cluster has a stock scheduler")
	}
	manifest, err := c.shell(`kube-scheduler-operator bootstrap --image "$IMAGE"`)
	c.must(err)
	c.node("sh", "-ec", `printf %s "$0" >/etc/kubernetes/manifests/kube-scheduler-bootstrap.yaml`, manifest)
	c.follow("Install")
	c.kubectl("apply", "--filename", "examples/bin-packing.yaml")
	c.serving(primary)
	c.wantBoundBy(primary, corev1.DefaultSchedulerName)

	namespace := c.newNamespace()
	c.kubectl("run", "ordinary", "--namespace", namespace, "--image", "localhost/pause:1")
	c.kubectl("wait", "pod/ordinary", "--namespace", namespace, "--for=condition=Ready", "--timeout=3m")
}
