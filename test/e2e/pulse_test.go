//go:build bench

package e2e_test

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
)

// addSink adds a node without a kubelet, so that the measured pods cost the real one nothing.
func (c *cluster) addSink() {
	room := corev1.ResourceList{corev1.ResourcePods: resource.MustParse("100000")}
	_, err := c.kube.CoreV1().Nodes().Create(c.t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "sink", Labels: map[string]string{"pulse": "sink"}},
		Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: "pulse", Effect: corev1.TaintEffectNoSchedule}}},
		Status:     corev1.NodeStatus{Capacity: room, Allocatable: room},
	}, metav1.CreateOptions{})
	c.must(err)
}

// pulse times pods from their offer to their binding.
type pulse struct {
	*cluster
	run string

	mu              sync.Mutex
	offered, placed map[string]time.Time
}

// measure offers a scheduler five pods a second while disturb runs, and for a second after. It returns the
// longest wait among them, and how long after disturb began a pod for newProfile was placed, if one is named.
func (c *cluster) measure(schedulerName, newProfile string, disturb func()) (longest, effect time.Duration) {
	p := &pulse{cluster: c, run: "pulse-" + rand.String(6), offered: map[string]time.Time{}, placed: map[string]time.Time{}}
	pods, selection := c.kube.CoreV1().Pods(metav1.NamespaceDefault), metav1.ListOptions{LabelSelector: "pulse=" + p.run}
	watcher, err := pods.Watch(c.t.Context(), metav1.ListOptions{LabelSelector: selection.LabelSelector, ResourceVersion: "0"})
	c.must(err)
	defer watcher.Stop()
	go func() {
		for event := range watcher.ResultChan() {
			if pod, ok := event.Object.(*corev1.Pod); ok && pod.Spec.NodeName != "" {
				p.note(p.placed, pod.Name)
			}
		}
	}()

	witness := p.run + "-new"
	if newProfile != "" {
		p.offer(witness, newProfile)
	}
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		wait.NonSlidingUntil(func() { p.offer(p.run+"-"+rand.String(8), schedulerName) }, 200*time.Millisecond, stop)
	}()
	start := time.Now()
	disturb()
	time.AfterFunc(time.Second, func() { close(stop) })
	<-stopped

	c.eventually("every pod to be placed", func(context.Context) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		for name, offered := range p.offered {
			switch placed, found := p.placed[name]; {
			case !found:
				return fmt.Errorf("pod %s is not", name)
			case name == witness:
				effect = placed.Sub(start)
			default:
				longest = max(longest, placed.Sub(offered))
			}
		}
		return nil
	})
	c.must(pods.DeleteCollection(c.t.Context(), *metav1.NewDeleteOptions(0), selection))
	return longest, effect
}

func (p *pulse) note(times map[string]time.Time, pod string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, noted := times[pod]; !noted {
		times[pod] = time.Now()
	}
}

func (p *pulse) offer(name, schedulerName string) {
	p.note(p.offered, name)
	_, err := p.kube.CoreV1().Pods(metav1.NamespaceDefault).Create(p.t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"pulse": p.run}},
		Spec: corev1.PodSpec{
			SchedulerName:                schedulerName,
			NodeSelector:                 map[string]string{"pulse": "sink"},
			Tolerations:                  []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			AutomountServiceAccountToken: ptr.To(false),
			Containers:                   []corev1.Container{{Name: "none", Image: absentImage}},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		p.t.Errorf("offering a pod: %v", err)
	}
}
