package fidelity_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var willRetry = regexp.MustCompile(`error when evicting pods/"([^"]+)".*will retry`)

// drain runs kubectl drain again and again, until it ends or no eviction that it waits for is allowed.
func (w *world) drain() (harms []harm) {
	for _, pod := range where(w.allPods(), terminating) {
		if slices.Contains(w.chosen(), pod.Spec.NodeName) {
			w.dropFinalizers(pod)
			w.await("the end of pod "+pod.Name, func() bool { return w.current(pod) == nil })
		}
	}
	evictable := func(nodes ...string) []*corev1.Pod {
		return where(w.staying(nodes...), func(pod *corev1.Pod) bool {
			owner := metav1.GetControllerOf(pod)
			return owner == nil || owner.Kind != string(daemonSet)
		})
	}
	for {
		said, waitsFor, err := w.kubectlDrain()
		w.placeReplacements()
		left := evictable(w.chosen()...)
		if waitsFor == "" && err == nil {
			break
		}
		if i := slices.IndexFunc(left, func(pod *corev1.Pod) bool { return pod.Name == waitsFor }); i >= 0 {
			if left = evictable(left[i].Spec.NodeName); slices.ContainsFunc(left, w.mayEvict) {
				continue
			}
		} else if waitsFor != "" {
			continue
		}
		for _, pod := range left {
			switch {
			case metav1.GetControllerOf(pod) == nil && strings.Contains(said, "/"+pod.Name):
				harms = append(harms, harm{shortName(pod.Name), "NoController", "kubectl refuses it"})
			case waitsFor != "" || strings.Contains(said, fmt.Sprintf("%q", pod.Name)):
				harms = append(harms, harm{shortName(pod.Name), "BudgetBlocks", pod.Name})
			}
		}
		if len(harms) == 0 {
			w.t.Fatalf("kubectl drain: %v: %s", err, said)
		}
		break
	}
	for _, a := range w.apps {
		// A workload has only its worst problem.
		if h := w.lasting(a); h != (harm{}) {
			harms = append(where(harms, func(other harm) bool { return other.workload != a.name }), h)
		}
	}
	return harms
}

// kubectlDrain interrupts kubectl when a budget refuses a pod, since it would sleep five seconds. It returns that pod's name.
func (w *world) kubectlDrain() (said, waitsFor string, err error) {
	ctx, interrupt := context.WithCancel(w.ctx)
	defer interrupt()
	cmd := exec.CommandContext(ctx, filepath.Join(w.BinDir, "kubectl"), "--kubeconfig", w.Kubeconfig,
		"drain", "--ignore-daemonsets", "--delete-emptydir-data", "--selector", chosenLabel)
	cmd.Env = []string{"HOME=" + w.Dir}
	stderr, err := cmd.StderrPipe()
	w.check(err)
	w.check(cmd.Start())
	var output bytes.Buffer
	var ended atomic.Bool
	go func() {
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			if fmt.Fprintln(&output, lines.Text()); waitsFor == "" && willRetry.MatchString(lines.Text()) {
				waitsFor = willRetry.FindStringSubmatch(lines.Text())[1]
				interrupt()
			}
		}
		err = cmd.Wait()
		ended.Store(true)
		w.notice(nil)
	}()
	w.await("the end of kubectl drain", func() bool {
		w.runKubelets()
		return ended.Load()
	})
	return output.String(), waitsFor, err
}

func (w *world) mayEvict(pod *corev1.Pod) bool {
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}}
	err := w.kube.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		MaxRetries(0).Body(eviction).Do(w.ctx).Error()
	// A pod with two budgets gets an internal error.
	if !apierrors.IsTooManyRequests(err) && !apierrors.IsInternalError(err) {
		w.check(err)
	}
	return err == nil
}
