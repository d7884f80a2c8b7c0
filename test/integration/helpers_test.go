// Package integration_test drives the operator's binary from outside, against a real control plane.
package integration_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	configclient "github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/clientset/versioned/typed/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// These are spelled out, so that a change to one of the operator's names fails a test.
const (
	primary          = "cluster"
	defaultScheduler = corev1.DefaultSchedulerName
	configLabel      = "kubescheduler.operator.openshift.io/config"
	roleLabel        = "kubescheduler.operator.openshift.io/role"
	revisionLabel    = "kubescheduler.operator.openshift.io/revision"
	confirmRemoval   = "kubescheduler.operator.openshift.io/confirm-removal"
)

type config = v1alpha1.KubeSchedulerOperatorConfig

// cluster is a sandbox, as one test or subtest sees it. Its methods fail that test.
type cluster struct {
	*sandbox.Fixture
	t *testing.T
}

// newCluster starts three workers and the operator. It has no scheduler and no config.
func newCluster(t *testing.T) *cluster {
	t.Helper()
	c := newClusterWithoutOperator(t, sandbox.Options{})
	c.StartOperator(sandbox.OperatorOptions{})
	return c
}

// newClusterWithoutOperator installs the manifests, and has three workers unless options name nodes.
func newClusterWithoutOperator(t *testing.T, options sandbox.Options) *cluster {
	t.Helper()
	options.Install = true
	if options.Nodes == nil {
		options.Nodes = sandbox.Workers(3)
	}
	return &cluster{Fixture: sandbox.New(t, options), t: t}
}

// step runs a subtest that later ones build on, so its failure ends the test.
func (c *cluster) step(name string, run func(t *testing.T, c *cluster)) {
	c.t.Helper()
	if !c.t.Run(name, func(t *testing.T) { run(t, &cluster{Fixture: c.For(t), t: t}) }) {
		c.t.FailNow()
	}
}

func (c *cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) configs() configclient.KubeSchedulerOperatorConfigInterface {
	return c.Client.KubeSchedulerV1alpha1().KubeSchedulerOperatorConfigs()
}

// create creates a config from its spec in YAML, which may be empty.
func (c *cluster) create(name, spec string) {
	c.t.Helper()
	created := &config{ObjectMeta: metav1.ObjectMeta{Name: name}}
	c.must(yaml.UnmarshalStrict([]byte(spec), &created.Spec))
	_, err := c.configs().Create(c.t.Context(), created, metav1.CreateOptions{})
	c.must(err)
}

// edit merges YAML into a config's spec. A null removes a field, and a list replaces the old one.
func (c *cluster) edit(name, spec string) {
	c.t.Helper()
	patch, err := yaml.YAMLToJSON([]byte(spec))
	c.must(err)
	_, err = c.configs().Patch(c.t.Context(), name, types.MergePatchType, fmt.Appendf(nil, `{"spec":%s}`, patch),
		metav1.PatchOptions{FieldValidation: metav1.FieldValidationStrict})
	c.must(err)
}

// replaceSpec leaves nothing of the last edit.
func (c *cluster) replaceSpec(name, spec string) error {
	value, err := yaml.YAMLToJSON([]byte(spec))
	if err != nil {
		return err
	}
	_, err = c.configs().Patch(c.t.Context(), name, types.JSONPatchType, fmt.Appendf(nil, `[{"op":"add","path":"/spec","value":%s}]`, value),
		metav1.PatchOptions{FieldValidation: metav1.FieldValidationStrict})
	return err
}

func configYAML(name, spec string) string {
	return fmt.Sprintf("apiVersion: kubescheduler.operator.openshift.io/v1alpha1\nkind: KubeSchedulerOperatorConfig\nmetadata: {name: %s}\nspec: %s\n", name, spec)
}

// settled waits until the latest edit is in effect, on standby or refused, and for any further conditions,
// such as "Active=True" or "Degraded=True/InvalidConfig". To wait for conditions alone, use AwaitConfig.
func (c *cluster) settled(name string, conditions ...string) *config {
	c.t.Helper()
	return c.AwaitConfig(name, append([]string{"Progressing=False"}, conditions...)...)
}

// serving waits until a config is settled, healthy and leads.
func (c *cluster) serving(name string) *config {
	c.t.Helper()
	return c.settled(name, "Available=True", "Degraded=False", "Active=True")
}

// conditionOf returns one of a config's conditions, or the zero value.
func conditionOf(config *config, kind string) operatorv1alpha1.OperatorCondition {
	for _, condition := range config.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return operatorv1alpha1.OperatorCondition{}
}

// wantMessage checks that a condition's message has each of the parts.
func (c *cluster) wantMessage(config *config, kind string, parts ...string) {
	c.t.Helper()
	for _, part := range parts {
		if message := conditionOf(config, kind).Message; !strings.Contains(message, part) {
			c.t.Errorf("%s of %s says %q, want %q in it", kind, config.Name, message, part)
		}
	}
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

// podFor is a small pod for a scheduler name.
func podFor(schedulerName string) *corev1.Pod {
	pod := sandbox.Pod("", "1m", "1Mi")
	pod.GenerateName, pod.Spec.SchedulerName = "offered-", schedulerName
	return pod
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

// schedulerUser is the user that a config's pods run as.
func schedulerUser(name string) string {
	return "system:serviceaccount:" + sandbox.SchedulerNamespace + ":scheduler-" + name
}

// stream offers four pods a second until stop is called or the test ends, and then fails the test if any
// of them stays unbound. stop returns how many there were.
func (c *cluster) stream(schedulerName string) (stop func() int) {
	// The test's own context is cancelled before its cleanups run.
	ctx := context.WithoutCancel(c.t.Context())
	s := &podStream{cluster: c, schedulerName: schedulerName}
	stopping := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		ticker := time.NewTicker(250 * time.Millisecond)
		defer ticker.Stop()
		for {
			// A test may take the API server away. What counts is that every pod which it accepted is bound.
			s.lastErr = errors.Join(s.offer(ctx), s.reap(ctx))
			select {
			case <-stopping:
				return
			case <-ticker.C:
			}
		}
	})
	stop = sync.OnceValue(func() int {
		close(stopping)
		running.Wait()
		if s.offered == 0 {
			c.t.Errorf("the stream for %s created no pod: %v", schedulerName, s.lastErr)
		}
		if c.t.Failed() {
			return s.offered
		}
		if err := sandbox.Poll(ctx, s.reap); err != nil {
			c.t.Errorf("%s left %d of %d pods unbound: %v", schedulerName, len(s.waiting), s.offered, err)
		}
		return s.offered
	})
	c.t.Cleanup(func() { stop() })
	return stop
}

type podStream struct {
	*cluster
	schedulerName string
	offered       int
	// waiting has the pods that were not yet seen bound, oldest first.
	waiting []string
	lastErr error
}

func (s *podStream) offer(ctx context.Context) error {
	pod, err := s.Kube.CoreV1().Pods(metav1.NamespaceDefault).Create(ctx, podFor(s.schedulerName), metav1.CreateOptions{})
	if err != nil {
		return err
	}
	s.offered++
	s.waiting = append(s.waiting, pod.Name)
	return nil
}

// reap deletes the pods that are bound, so that the nodes never fill up. It fails at the first that is not.
func (s *podStream) reap(ctx context.Context) error {
	pods := s.Kube.CoreV1().Pods(metav1.NamespaceDefault)
	for len(s.waiting) > 0 {
		pod, err := pods.Get(ctx, s.waiting[0], metav1.GetOptions{})
		if err != nil {
			return err
		}
		if pod.Spec.NodeName == "" {
			return fmt.Errorf("pod %s is not bound: %+v", pod.Name, pod.Status.Conditions)
		}
		s.waiting = s.waiting[1:]
		if err := pods.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0)); err != nil {
			return err
		}
	}
	return nil
}

// awaitEvent waits for an event with the given reason, such as kubectl describe shows for this very config.
func (c *cluster) awaitEvent(config *config, reason string) (event corev1.Event) {
	c.t.Helper()
	c.Eventually("event "+reason+" on config "+config.Name, func(ctx context.Context) error {
		events, err := c.Kube.CoreV1().Events(metav1.NamespaceAll).List(ctx, metav1.ListOptions{
			FieldSelector: fmt.Sprintf("involvedObject.kind=KubeSchedulerOperatorConfig,involvedObject.uid=%s,reason=%s", config.UID, reason),
		})
		if err != nil {
			return err
		}
		if len(events.Items) == 0 {
			return errors.New("there is none")
		}
		event = events.Items[len(events.Items)-1]
		return nil
	})
	return event
}

func (c *cluster) inBulk(count int, create func(ctx context.Context, i int) error) {
	errs := make([]error, count)
	workqueue.ParallelizeUntil(c.t.Context(), 16, count, func(i int) { errs[i] = create(c.t.Context(), i) })
	c.must(errors.Join(errs...))
}
