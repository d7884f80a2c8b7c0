package pending

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	visibility "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/refusal"
)

const (
	noneOfFive = "0/5 nodes are available: "
	preemption = "preemption: 0/5 nodes are available: 2 No preemption victims found for incoming pod, 3 Preemption is not helpful for scheduling."
)

// reasonCases want nil for a message that is shown as it is.
var reasonCases = map[string]struct {
	message string
	want    []string
}{
	"preemption's reasons are not causes": {noneOfFive + "2 Insufficient memory, 5 Insufficient cpu. " + preemption, []string{"Insufficient cpu", "Insufficient memory"}},
	"preemption may be disabled":          {noneOfFive + "5 Insufficient cpu.", []string{"Insufficient cpu"}},
	"another plugin may speak before it":  {noneOfFive + "5 Insufficient cpu. no new claims to deallocate, " + preemption, []string{"Insufficient cpu"}},
	"or in its place":                     {noneOfFive + "5 Insufficient cpu. no new claims to deallocate", []string{"Insufficient cpu"}},
	"a reason keeps its dots":             {noneOfFive + "5 Insufficient example.com/gpu. " + preemption, []string{"Insufficient example.com/gpu"}},
	"and its sentences":                   {noneOfFive + "5 Rack is hot. Try later. " + preemption, []string{"Rack is hot. Try later"}},
	"and its commas": {
		noneOfFive + "1 node(s) had taint {a.b/c: }, that the pod didn't tolerate, 4 Too many pods.",
		[]string{"Too many pods", "node(s) had taint {a.b/c: }, that the pod didn't tolerate"},
	},
	"and a number that counts no nodes":  {noneOfFive + "5 needs 8 GiB, 16 GiB with swap, 0 free.", []string{"needs 8 GiB, 16 GiB with swap, 0 free"}},
	"a repeated reason counts once":      {noneOfFive + "2 Too many pods, 3 Too many pods.", []string{"Too many pods"}},
	"a verdict for all nodes is whole":   {noneOfFive + `claim "a.b" not found, 2 others are. ` + preemption, []string{`claim "a.b" not found, 2 others are`}},
	"another shape is shown as it is":    {message: "no nodes available to schedule pods"},
	"so is a message that was cut short": {message: noneOfFive + "2 Insufficient memory, 3 Insuff"},
	"and one without a reason":           {message: noneOfFive + "5 ."},
	"and one with too many nodes":        {message: "0/99999999999999999999 nodes are available: 1 Too many pods."},
}

func TestParseReasons(t *testing.T) {
	for name, tc := range reasonCases {
		t.Run(name, func(t *testing.T) {
			want := tc.want
			if want == nil {
				want = []string{tc.message}
			}
			if diff := cmp.Diff(want, refusal.Reasons(tc.message)); diff != "" {
				t.Errorf("reasons (-want +got):\n%s", diff)
			}
		})
	}
}

func TestNodesThatAPodNeverWantedAreNoCause(t *testing.T) {
	const (
		taint    = "node(s) had untolerated taint {gpu: yes}"
		selector = "node(s) didn't match Pod's node affinity/selector"
		unwanted = noneOfFive + "2 " + taint + ", 1 " + selector
	)
	for message, want := range map[string][]string{
		unwanted + ", 1 node(s) were unschedulable, 1 Insufficient cpu.": {"Insufficient cpu"},
		unwanted + ", 2 node(s) didn't match pod anti-affinity rules.":   {"node(s) didn't match pod anti-affinity rules"},
		unwanted + ".": {selector, taint},
	} {
		if diff := cmp.Diff(want, causesOf(&visibility.PendingWorkload{State: visibility.StateUnschedulable, Message: message})); diff != "" {
			t.Errorf("%s (-want +got):\n%s", message, diff)
		}
	}
}

func FuzzParseReasons(f *testing.F) {
	for _, tc := range reasonCases {
		f.Add(tc.message)
	}
	f.Fuzz(func(t *testing.T, message string) {
		reasons := refusal.Reasons(message)
		if len(reasons) == 0 {
			t.Fatal("the pod would be counted under no cause")
		}
		for i, reason := range reasons {
			if !strings.Contains(message, reason) || (reason == "" && message != "") || slices.Contains(reasons[:i], reason) {
				t.Errorf("reason %q of %q is made up, empty or repeated", reason, reasons)
			}
		}
	})
}

// growingQueue gains a pod at its head after each page.
type growingQueue struct{ pods []visibility.PendingWorkload }

func (q *growingQueue) PendingWorkloads(_ context.Context, _ string, options visibility.PendingWorkloadOptions) (*visibility.PendingWorkloadsSummary, error) {
	rest := q.pods[options.Offset:]
	page := &visibility.PendingWorkloadsSummary{Total: int32(len(q.pods)), Items: rest[:min(len(rest), int(options.Limit))]}
	q.pods = slices.Concat(make([]visibility.PendingWorkload, 1), q.pods)
	return page, nil
}

func TestReadQueueHasEachPodOnce(t *testing.T) {
	want := make([]visibility.PendingWorkload, 2*visibility.DefaultLimit+1)
	for i := range want {
		want[i].Name = strconv.Itoa(i)
	}
	got, err := readQueue(t.Context(), &growingQueue{pods: want}, "batch")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("pods (-want +got):\n%s", diff)
	}
}

func TestPendingOutput(t *testing.T) {
	now := time.Now()
	pod := func(name string, state visibility.State, message string) visibility.PendingWorkload {
		return visibility.PendingWorkload{
			ObjectMeta:     metav1.ObjectMeta{Namespace: "shop", Name: name, CreationTimestamp: metav1.NewTime(now.Add(-time.Minute))},
			LocalQueueName: "batch", State: state, Message: message,
		}
	}
	pods := []visibility.PendingWorkload{
		pod("a", visibility.StateError, "bad\x1b[2J\nline"),
		pod("b", visibility.StateWaiting, ""),
		pod("c", visibility.StateUnschedulable, noneOfFive+"5 Insufficient cpu."),
		pod("d", visibility.StateUnschedulable, noneOfFive+"1 Too many pods, 4 Insufficient cpu."),
	}
	var got strings.Builder
	if err := printPending(&got, pods[:2], false, now); err != nil {
		t.Fatal(err)
	}
	if err := printCauses(&got, groupByCause(pods)); err != nil {
		t.Fatal(err)
	}
	want := `POD  SCHEDULER  POSITION  PRIORITY  AGE  STATE    MESSAGE
a    batch      0         0         60s  Error    bad\x1b[2J\nline
b    batch      0         0         60s  Waiting  -
2 pods: Insufficient cpu
1 pod: Error: bad\x1b[2J\nline
1 pod: Too many pods
1 pod: Waiting
`
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Errorf("output (-want +got):\n%s", diff)
	}
}
