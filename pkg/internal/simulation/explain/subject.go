package explain

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/refusal"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/report"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// maxRecorded leaves room for the reasons of many tainted pools.
const maxRecorded = 4096

// Subject is a pod to explain.
type Subject struct {
	Pod *corev1.Pod
	// Source is for the setup. Its pods are those among which Pod was found.
	Source snapshot.Source
}

type listedPods struct {
	snapshot.Source
	pods snapshot.List
}

func (l listedPods) List(ctx context.Context, resource schema.GroupVersionResource) (snapshot.List, error) {
	if resource == snapshot.Pods {
		return l.pods, nil
	}
	return l.Source.List(ctx, resource)
}

// FindSubject reads a pod, whose profile then tells which scheduler to ask.
func FindSubject(ctx context.Context, source snapshot.Source, name types.NamespacedName) (Subject, error) {
	pods, err := source.List(ctx, snapshot.Pods)
	if err != nil {
		return Subject{}, fmt.Errorf("reading the cluster: %w", err)
	}
	hint := ""
	for _, object := range pods.Objects {
		switch {
		case object.Name != name.Name:
		case object.Namespace != name.Namespace:
			hint = "; there is one in namespace " + object.Namespace
		default:
			subject := Subject{Pod: &corev1.Pod{}, Source: listedPods{source, pods}}
			return subject, subject.Pod.Unmarshal(object.Data)
		}
	}
	return Subject{}, fmt.Errorf("there is no pod %q in namespace %s%s", name.Name, name.Namespace, hint)
}

// WithoutRehearsal returns the explanation if it needs no scheduler, or if none of the profiles is the pod's.
// Otherwise it returns nil.
func (s Subject) WithoutRehearsal(profiles []string) *report.Explanation {
	var gates []string
	for _, gate := range s.Pod.Spec.SchedulingGates {
		gates = append(gates, gate.Name)
	}
	switch {
	case podinfo.Finished(s.Pod):
		return s.notRehearsed("it has finished")
	case s.Pod.DeletionTimestamp != nil:
		return s.notRehearsed("it is being deleted")
	case cluster.IsStatic(s.Pod):
		return s.notRehearsed("it is a static pod, which its kubelet runs without asking a scheduler")
	case len(gates) > 0:
		return s.notRehearsed("no scheduler looks at it until its scheduling gates are removed: " + strings.Join(gates, ", "))
	case !slices.Contains(profiles, s.Pod.Spec.SchedulerName) &&
		(!podinfo.IsDefaultScheduler(s.Pod.Spec.SchedulerName) || !slices.Contains(profiles, corev1.DefaultSchedulerName)):
		return s.notRehearsed(s.unserved())
	default:
		return nil
	}
}

func (s Subject) unserved() string {
	return fmt.Sprintf("no known scheduler provides its schedulerName, %s", s.Pod.Spec.SchedulerName)
}

func (s Subject) notRehearsed(why string) *report.Explanation {
	explanation := s.explanation()
	explanation.Outcome, explanation.Message = report.NotRehearsed, why
	return explanation
}

func (s Subject) explanation() *report.Explanation {
	explanation := &report.Explanation{
		Pod: s.Pod.Namespace + "/" + s.Pod.Name, Profile: s.Pod.Spec.SchedulerName, Node: s.Pod.Spec.NodeName, NominatedNode: s.Pod.Status.NominatedNodeName,
	}
	for _, condition := range s.Pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && s.Pod.Spec.NodeName == "" && condition.Reason != corev1.PodReasonSchedulingGated {
			explanation.Recorded = wording.Truncate(refusal.WithoutPreemption(condition.Message), maxRecorded)
		}
	}
	return explanation
}
