// Package scheduler puts questions about pods to a kube-scheduler that watches the simulated cluster.
package scheduler

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// Scheduler answers questions, each time after it has seen every earlier change to the store.
type Scheduler interface {
	// Ask returns the answers in the order of the questions. Pods that are asked about together compete for room.
	Ask(ctx context.Context, questions ...Question) ([]Answer, error)
	// Describe needs no running process.
	Describe() Description
}

// Description is what a simulation has to know of a scheduler.
type Description struct {
	// Label names it in a report.
	Label string `json:"label"`
	// Profiles are in the order of its file.
	Profiles     []string `json:"profiles"`
	HasExtenders bool     `json:"hasExtenders,omitempty"`
	// Filtering has, by profile, what decides which nodes a pod may take.
	Filtering map[string]schedconfig.Filtering `json:"filtering"`
	// Lists is true if it answers the questions that list nodes. It then calls an extender, so a profile without scores
	// takes any node that fits, not the first.
	Lists bool `json:"lists,omitempty"`
	// Custom is true if its plugins may read anything of a pod. Process is the same for schedulers that can share one.
	Custom  bool   `json:"custom,omitempty"`
	Process string `json:"process"`
	// Guest is true if its profiles run in the process of the next scheduler, which saves a second copy of the cluster.
	Guest bool `json:"guest,omitempty"`
}

// Describe describes a revision.
func Describe(label string, revision *revisions.Revision) Description {
	return Description{
		Label: label, Profiles: revision.Profiles, HasExtenders: revision.HasExtenders(), Filtering: revision.Filtering(),
		Custom: revision.HasCustomImage(), Process: revision.ProcessDigest(),
	}
}

// Serves says whether the scheduler has a profile.
func (d Description) Serves(profile string) bool { return slices.Contains(d.Profiles, profile) }

// Kind is what a question asks for.
type Kind int

// The kinds of questions.
const (
	// Place binds the pod if a node has room. The caller must then put Answer.Bound into the store.
	Place Kind = iota
	// Preempt is Place, but lets the scheduler remove pods of lower priority.
	Preempt
	// Try asks which node the scheduler would choose.
	Try
	// ListSome asks for as many fitting nodes as the scheduler would score, and ListAll for all of them.
	ListSome
	ListAll
	// ListUpstream asks which nodes pass upstream's default filters, whatever the scheduler's own settings are.
	ListUpstream
)

// Question is about a pod without a node. The scheduler gets a copy under a name of its own.
type Question struct {
	Kind Kind
	Pod  *corev1.Pod
	// Devices is true if the scheduler may have to allocate some for the pod.
	Devices bool
}

// Answer is what a scheduler made of a question.
type Answer struct {
	// Copy is the pod that was offered.
	Copy types.NamespacedName
	// Node is the scheduler's choice, and Bound the copy on it.
	Node  string
	Bound snapshot.Object
	// Nodes answer a question that lists them.
	Nodes []string
	// Message says why there is no node: the scheduler's refusal or, if Erred, its error.
	Message string
	Erred   bool
	// Unanswered is true if the scheduler works, but cannot be made to judge this pod.
	Unanswered bool
	// WouldProvision is true if the scheduler began to bind the pod's volumes. That is left to the caller.
	WouldProvision bool
	// Claims are the ResourceClaims that the scheduler has created for the pod.
	Claims []string
	// Took is the time from the offer to the answer.
	Took time.Duration

	nominated string
}

// Controllers react to a scheduler's writes.
type Controllers interface {
	// Preempted deletes a victim.
	Preempted(pod types.NamespacedName)
	// VolumeClaimed binds the claim to which a scheduler has given a volume.
	VolumeClaimed(volume *corev1.PersistentVolume) error
	// NodeSelected provisions a volume for a claim.
	NodeSelected(claim *corev1.PersistentVolumeClaim, node string) error
}
