// Package fidelity_test holds the answers of preview and drill against what a real control plane does.
package fidelity_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first scenario; each further one has the next")
	count     = flag.Int("scenarios", 0, "how many scenarios to run (default: a chosen few)")
	shrinking = flag.Int("shrink", 20, "how many smaller scenarios to try for each disagreement")
)

const (
	// repeats is how often a disagreement is played again, to see whether chance decides the real outcome.
	repeats = 5
	// enoughForShares is the least number of scenarios of which a quarter must be harmful.
	enoughForShares = 30
)

// worldNumber is what makes the names of nodes and workloads differ from one play to the next.
var worldNumber = regexp.MustCompile(`([a-z])[0-9]+`)

type outcome string

const (
	agreed       outcome = "agreed"
	missedHarm   outcome = "missed harm"
	falseAlarm   outcome = "false alarm"
	inconclusive outcome = "inconclusive"
	tie          outcome = "decided by a tie"
)

// comparison holds one command against the real control plane.
type comparison struct {
	generate func(seed uint64) scenario
	// chosenSeeds give scenarios of different kinds, which no tie decides.
	chosenSeeds []uint64
	// mostPercent is the share of the scenarios that may have each outcome.
	mostPercent map[outcome]int
	// arguments may write files into dir. The snapshot, the scheduler and the output's format are added to them.
	arguments func(t *testing.T, s scenario, dir string) []string
	read      func(output []byte) (answer, error)
	// happen does for real what the command is asked about.
	happen func(*world) []harm
}

// harm has a workload's name without its namespace and kind.
type harm struct{ workload, problem, detail string }

// answer is the command's. It is neither harmless nor harmful if the command cannot tell.
type answer struct {
	verdict           string
	harmless, harmful bool
	harms             []harm
	// doubts says why it cannot tell.
	doubts string
}

func (c comparison) run(t *testing.T, p *plane) {
	seeds := c.chosenSeeds
	if *count > 0 {
		seeds = nil
		for i := range uint64(*count) {
			seeds = append(seeds, *firstSeed+i)
		}
	}
	outcomes, played, harmful := map[outcome][]uint64{}, 0, 0
	var unnamed []uint64
	for _, seed := range seeds {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			s := c.generate(seed)
			if !p.hasDevices {
				s = s.without(device)
			}
			r := c.play(t, p, s)
			result := c.judge(t, p, r)
			t.Logf("%s: %s; %s", s.name(), result, r.answers())
			if played, outcomes[result] = played+1, append(outcomes[result], seed); r.harmful() && result != tie {
				harmful++
			}
			switch {
			case result == agreed && !r.namesTheHarm():
				unnamed = append(unnamed, seed)
				t.Logf("the verdict is right, but does not name all the real harm:\n%s", c.keep(t, r))
			case result == tie:
				t.Log(c.keep(t, r))
			case result != agreed:
				t.Logf("the smallest case found:\n%s", c.keep(t, c.shrink(t, p, r)))
			}
		})
	}
	t.Logf("%d scenarios, %d really harmful", played, harmful)
	t.Logf("%s: %d, of which %d name other harm than the real one %v", agreed, len(outcomes[agreed]), len(unnamed), unnamed)
	for _, o := range []outcome{missedHarm, falseAlarm, inconclusive, tie} {
		if t.Logf("%s: %d %v", o, len(outcomes[o]), outcomes[o]); 100*len(outcomes[o]) > c.mostPercent[o]*played {
			t.Errorf("%s: more than %d%% of the scenarios", o, c.mostPercent[o])
		}
	}
	if played >= enoughForShares && 4*harmful < played {
		t.Error("less than a quarter of the scenarios are really harmful")
	}
}

// result has both answers for one scenario.
type result struct {
	scenario
	snapshot, today string
	real            []harm
	said            answer
}

func (r result) harmful() bool { return len(r.real) > 0 }

func (r result) outcome() outcome {
	switch {
	case r.said.harmless && r.harmful():
		return missedHarm
	case r.said.harmful && !r.harmful():
		return falseAlarm
	case r.said.harmless || r.said.harmful:
		return agreed
	default:
		return inconclusive
	}
}

func (r result) namesTheHarm() bool {
	return !slices.ContainsFunc(r.real, func(h harm) bool {
		return !slices.ContainsFunc(r.said.harms, func(said harm) bool { return said.workload == h.workload && said.problem == h.problem })
	})
}

func (r result) answers() string {
	return fmt.Sprintf("really %v; said %s %v %s", r.real, r.said.verdict, r.said.harms, r.said.doubts)
}

// shortName takes the name of a workload, or of one of its pods.
func shortName(name string) string {
	name, _, _ = strings.Cut(name[strings.LastIndex(name, "/")+1:], "-")
	return name
}

// play starts again if the machine was too busy for the nodes' heartbeats.
func (c comparison) play(t *testing.T, p *plane, s scenario) (r result) {
	stalled := func() (stalled bool) {
		defer func() {
			if cause := recover(); cause != nil {
				if err, _ := cause.(error); !errors.Is(err, errStalled) {
					panic(cause)
				}
				stalled = true
			}
		}()
		r = c.playOnce(t, p, s)
		return false
	}
	for tries := 1; stalled(); tries++ {
		if t.Log(errStalled); tries == repeats {
			t.FailNow()
		}
	}
	return r
}

// playOnce gives the command a snapshot of today's cluster, and meanwhile does the same for real. Neither learns the other's answer.
func (c comparison) playOnce(t *testing.T, p *plane, s scenario) result {
	w := p.build(t, s)
	snapshot, err := p.RunCLI(w.ctx, "snapshot")
	if err != nil || snapshot.ExitCode != 0 {
		t.Fatalf("snapshot: %v %s", err, snapshot.Stderr)
	}
	r := result{scenario: s, snapshot: snapshot.Stdout}
	for _, a := range w.apps {
		r.today += fmt.Sprintf("today: %s is on %v, and has %d pending\n", a.name, a.homes, a.waiting)
	}
	arguments := append(c.command(t, r, t.TempDir()), "--scheduler-binary", filepath.Join(p.BinDir, "kube-scheduler"), "--output=json")
	var output sandbox.Result
	answered := make(chan error, 1)
	go func() {
		var err error
		output, err = p.RunCLI(w.ctx, arguments...)
		answered <- err
	}()
	r.real = c.happen(w)
	w.check(<-answered)
	if r.said, err = c.read([]byte(output.Stdout)); err != nil {
		t.Fatalf("%s: %v; exit code %d, and: %s\n%s", arguments[0], err, output.ExitCode, output.Stderr, c.keep(t, r))
	}
	if r.said.harmless != (output.ExitCode == 0) || r.said.harmful != (output.ExitCode == 1) {
		t.Errorf("the verdict is %s, and the exit code %d", r.said.verdict, output.ExitCode)
	}
	return r
}

func (c comparison) judge(t *testing.T, p *plane, r result) outcome {
	if o := r.outcome(); o == missedHarm || o == falseAlarm {
		for range repeats {
			// Only a difference from the same start shows a tie.
			if again := c.play(t, p, r.scenario); again.harmful() != r.harmful() && again.sameStart(r) {
				t.Logf("played again: %s", again.answers())
				return tie
			}
		}
	}
	return r.outcome()
}

func (r result) sameStart(other result) bool {
	return worldNumber.ReplaceAllString(r.today, "$1") == worldNumber.ReplaceAllString(other.today, "$1")
}

// shrink takes away whatever the disagreement does not need.
func (c comparison) shrink(t *testing.T, p *plane, r result) result {
	for tries, next := 0, 0; tries < *shrinking && next < len(r.simpler()); tries++ {
		if smaller := c.play(t, p, r.simpler()[next]); smaller.outcome() == r.outcome() && (smaller.said.doubts == "") == (r.said.doubts == "") {
			r = smaller
		} else {
			next++
		}
	}
	return r
}

func write(t *testing.T, dir, name, content string) string {
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func (c comparison) command(t *testing.T, r result, dir string) []string {
	return append(c.arguments(t, r.scenario, dir), "--snapshot", write(t, dir, "snapshot.json", r.snapshot))
}

// keep saves a case in bin/fidelity, and describes it.
func (c comparison) keep(t *testing.T, r result) string {
	root, err := sandbox.Root()
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(root, "bin", "fidelity", fmt.Sprint(r.Seed, "-", r.name()))
	if err := os.MkdirAll(dir, 0o750); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("%s%s%s\nkube-scheduler-operator %s", r.scenario, r.today, r.answers(), strings.Join(c.command(t, r, dir), " "))
}
