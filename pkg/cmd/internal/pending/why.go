package pending

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	visibility "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/printer"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/refusal"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

type causeCount struct {
	Cause string `json:"cause"`
	Pods  int    `json:"pods"`
}

// groupByCause counts a pod under each of its causes, and puts the commonest first.
func groupByCause(pods []visibility.PendingWorkload) []causeCount {
	counts := map[string]int{}
	for i := range pods {
		for _, cause := range causesOf(&pods[i]) {
			counts[cause]++
		}
	}
	groups := make([]causeCount, 0, len(counts))
	for cause, count := range counts {
		groups = append(groups, causeCount{Cause: cause, Pods: count})
	}
	slices.SortFunc(groups, func(a, b causeCount) int { return cmp.Or(b.Pods-a.Pods, strings.Compare(a.Cause, b.Cause)) })
	return groups
}

func causesOf(pod *visibility.PendingWorkload) []string {
	switch {
	case pod.Message == "":
		return []string{string(pod.State)}
	case pod.State == visibility.StateUnschedulable:
		return refusal.Causes(pod.Message)
	default:
		return []string{string(pod.State) + ": " + pod.Message}
	}
}

func printCauses(w io.Writer, groups []causeCount) error {
	for _, group := range groups {
		if _, err := fmt.Fprintf(w, "%d %s: %s\n", group.Pods, wording.Plural(group.Pods, "pod"), printer.Escape(group.Cause)); err != nil {
			return err
		}
	}
	return nil
}
