package inpod

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/wording"
)

// startingReasons are those with which a container waits while nothing is wrong.
var startingReasons = []string{"", "ContainerCreating", "PodInitializing"}

// Trouble says why the job's pod will print no report, or returns nil if it has or still may. A pod that waits for a
// node is not in trouble: see Unplaced.
func (j Job) Trouble(pod *corev1.Pod) error {
	var labels []string
	for _, scheduler := range j.Schedulers {
		labels = append(labels, scheduler.Label)
	}
	return trouble(pod, labels)
}

func trouble(pod *corev1.Pod, labels []string) error {
	server := statusOf(pod, Container)
	switch exit := server.State.Terminated; {
	case exit != nil && exit.ExitCode == 0:
		return nil
	case pod.DeletionTimestamp != nil:
		return errDeleted
	case pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "":
		return fmt.Errorf("the rehearsal's pod failed: %s: %s", pod.Status.Reason, pod.Status.Message)
	}
	if err := containerTrouble("the rehearsal", imageOf(pod, Container), server.State, ownLastWords); err != nil {
		return err
	}
	for n, label := range labels {
		state := statusOf(pod, SchedulerContainer(n)).State
		if err := containerTrouble("the scheduler of "+label, imageOf(pod, SchedulerContainer(n)), state, wording.LastWords); err != nil {
			return err
		}
	}
	return nil
}

var errDeleted = errors.New("the rehearsal's pod was deleted")

func containerTrouble(who, image string, state corev1.ContainerState, lastWords func(log string) string) error {
	switch exit, waiting := state.Terminated, state.Waiting; {
	case exit != nil && exit.Reason == "OOMKilled":
		return fmt.Errorf("%s ran out of memory", who)
	case exit != nil:
		return errors.New(strings.TrimSuffix(fmt.Sprintf("%s exited with code %d: %s", who, exit.ExitCode, lastWords(exit.Message)), ": "))
	case waiting == nil || slices.Contains(startingReasons, waiting.Reason):
		return nil
	case strings.Contains(waiting.Reason, "Image"):
		return fmt.Errorf("%s cannot start, because the image %s cannot be pulled: %s", who, image, cmp.Or(waiting.Message, waiting.Reason))
	default:
		return fmt.Errorf("%s cannot start: %s", who, cmp.Or(waiting.Message, waiting.Reason))
	}
}

func ownLastWords(log string) string {
	if _, err := Read(strings.NewReader(log), nil); err != nil && !errors.Is(err, ErrUnfinished) {
		return err.Error()
	}
	return wording.LastWords(strings.Join(slices.DeleteFunc(strings.Split(log, "\n"), func(line string) bool { return strings.HasPrefix(line, "{") }), "\n"))
}

// Unplaced returns the words in which a scheduler has refused a pod, or else nothing.
func Unplaced(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			words, _, _ := strings.Cut(cmp.Or(condition.Message, condition.Reason), " preemption: ")
			return strings.TrimSuffix(words, " no new claims to deallocate,")
		}
	}
	return ""
}

func statusOf(pod *corev1.Pod, container string) corev1.ContainerStatus {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == container {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

func imageOf(pod *corev1.Pod, name string) string {
	for _, container := range pod.Spec.Containers {
		if container.Name == name {
			return container.Image
		}
	}
	return ""
}
