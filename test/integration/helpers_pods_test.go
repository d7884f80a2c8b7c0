package integration_test

import (
	"context"
	"fmt"
	"slices"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// podFor is a small pod for a scheduler name.
func podFor(schedulerName string) *corev1.Pod {
	pod := sandbox.Pod("", "1m", "1Mi")
	pod.GenerateName, pod.Spec.SchedulerName = "for-"+schedulerName+"-", schedulerName
	return pod
}

// restricted makes a pod one that the restricted security level admits, as the operator's namespaces ask.
func restricted(pod *corev1.Pod) *corev1.Pod {
	pod.Spec.SecurityContext = &corev1.PodSecurityContext{
		RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	pod.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
	return pod
}

// operatorPod looks like one of the operator's own.
func operatorPod() *corev1.Pod {
	pod := restricted(sandbox.Pod("operator", "1m", "1Mi"))
	pod.Namespace, pod.Spec.ServiceAccountName = sandbox.OperatorNamespace, "kube-scheduler-operator"
	return pod
}

func (c *cluster) addPod(pod *corev1.Pod) *corev1.Pod {
	c.t.Helper()
	created, err := c.Kube.CoreV1().Pods(pod.Namespace).Create(c.t.Context(), pod, metav1.CreateOptions{})
	c.must(err)
	return created
}

// awaitNodeOf creates a pod, and returns the node that it gets.
func (c *cluster) awaitNodeOf(pod *corev1.Pod) string {
	c.t.Helper()
	return c.AwaitBound(pod.Namespace, c.addPod(pod).Name)
}

// offer is placePod for a small pod.
func (c *cluster) offer(schedulerName string) sandbox.Binding {
	c.t.Helper()
	return c.placePod(podFor(schedulerName))
}

// placePod creates a pod, and returns the audit log's record of who bound it.
func (c *cluster) placePod(pod *corev1.Pod) (binding sandbox.Binding) {
	c.t.Helper()
	mark := c.Mark()
	pod = c.addPod(pod)
	c.Eventually("a binding of pod "+pod.Name, func(context.Context) error {
		for _, binding = range c.Bindings(mark) {
			if binding.Namespace == pod.Namespace && binding.Pod == pod.Name {
				return nil
			}
		}
		return fmt.Errorf("%s has not bound it", pod.Spec.SchedulerName)
	})
	return binding
}

// wantBoundBy offers a pod, and checks that one of the named config's serving pods binds it.
func (c *cluster) wantBoundBy(name, schedulerName string) sandbox.Binding {
	c.t.Helper()
	binding := c.offer(schedulerName)
	if _, ours := c.restartCounts(name)[binding.ByPod]; !ours || binding.User != schedulerUser(name) {
		c.t.Errorf("a pod for %s was bound by %s in pod %q, want a serving pod of config %s", schedulerName, binding.User, binding.ByPod, name)
	}
	return binding
}

func (c *cluster) wantBoundByStock() {
	c.t.Helper()
	if binding := c.offer(defaultScheduler); binding.User != sandbox.StockSchedulerUser {
		c.t.Errorf("a pod for %s was bound by %s, want the stock scheduler", defaultScheduler, binding.User)
	}
}

// schedulerUser is the user that a config's pods run as.
func schedulerUser(name string) string {
	return "system:serviceaccount:" + sandbox.SchedulerNamespace + ":scheduler-" + name
}

// servingPods returns a config's scheduler pods that are not being deleted, in name order.
func (c *cluster) servingPods(name string) []corev1.Pod {
	c.t.Helper()
	pods, err := c.Kube.CoreV1().Pods(sandbox.SchedulerNamespace).List(c.t.Context(), metav1.ListOptions{
		LabelSelector: configLabel + "=" + name + "," + roleLabel + "=scheduler",
	})
	c.must(err)
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

// restartCounts returns the restarts of each serving pod. It stays equal for as long as no scheduler restarts.
func (c *cluster) restartCounts(name string) map[string]int32 {
	c.t.Helper()
	counts := map[string]int32{}
	for _, pod := range c.servingPods(name) {
		counts[pod.Name] = 0
		for _, container := range pod.Status.ContainerStatuses {
			counts[pod.Name] += container.RestartCount
		}
	}
	return counts
}

// wantNoRestart checks that the primary's pods are those of an earlier restartCounts, and have not restarted.
func (c *cluster) wantNoRestart(before map[string]int32) {
	c.t.Helper()
	if diff := cmp.Diff(before, c.restartCounts(primary)); diff != "" {
		c.t.Errorf("the serving pods and their restarts (-before +after):\n%s", diff)
	}
}

// wantPrimaryUndisturbed checks that the primary's pods are the given ones, not restarted, and that they bind.
func (c *cluster) wantPrimaryUndisturbed(pods map[string]int32) {
	c.t.Helper()
	c.wantBoundBy(primary, defaultScheduler)
	c.wantNoRestart(pods)
}

// podNamesWhere returns the pods that match a field selector and are not being deleted.
func (c *cluster) podNamesWhere(namespace, fields string) (names []string) {
	c.t.Helper()
	pods, err := c.Kube.CoreV1().Pods(namespace).List(c.t.Context(), metav1.ListOptions{FieldSelector: fields})
	c.must(err)
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil {
			names = append(names, pod.Name)
		}
	}
	return names
}
