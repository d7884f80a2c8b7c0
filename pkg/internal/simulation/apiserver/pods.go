package apiserver

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// keptEvents lets a scheduler that has just listed the pods watch on from there.
const keptEvents = 1 << 15

// podStore is guarded by Cluster.mu.
type podStore struct {
	bound  map[types.NamespacedName][]byte
	offers map[types.NamespacedName]*offer
	// events[i] has the resource version first+i+1.
	events []event
	first  int
	// watchers has the last version that each watch has sent.
	watchers map[*watcher]int
	// changed is closed, and replaced, when there is a new event or a watch has sent some.
	changed chan struct{}
}

type watcher struct{ client *Client }

type event struct {
	kind watch.EventType
	pod  snapshot.Object
	// only, if set, is the one client that has any use for the event.
	only *Client
}

type offer struct {
	Offer
	encoded snapshot.Object
	// chosen is the node of a binding that was turned down.
	chosen string
}

// Offer asks one scheduler to place one pod.
type Offer struct {
	To *Client
	// Pod has no node, and a name that no other pod has had.
	Pod *corev1.Pod
	// Dry turns the binding down, so that no scheduler sees a change.
	Dry bool
	// Answers gets one answer, and must have room for it.
	Answers chan<- Answer
}

// Answer is what became of an offer. Unless it has bound the pod, the pod is gone.
type Answer struct {
	Pod *corev1.Pod
	// Node is empty if the scheduler refused, for Reason and in the words of Message.
	Node            string
	Reason, Message string
	// Bound is the pod as the cluster has it now.
	Bound snapshot.Object
}

func newPodStore() podStore {
	return podStore{
		bound: map[types.NamespacedName][]byte{}, offers: map[types.NamespacedName]*offer{},
		first: 1, watchers: map[*watcher]int{}, changed: make(chan struct{}),
	}
}

func keyOf(pod snapshot.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
}

func (s *podStore) version() int { return s.first + len(s.events) }

func (s *podStore) signal() {
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *podStore) publish(e event) {
	s.events = append(s.events, e)
	if len(s.events)%keptEvents == 0 {
		drop := min(s.version()-keptEvents, s.slowest()) - s.first
		s.events, s.first = slices.Clone(s.events[drop:]), s.first+drop
	}
	s.signal()
}

func (s *podStore) slowest() int {
	slowest := math.MaxInt
	for _, sent := range s.watchers {
		slowest = min(slowest, sent)
	}
	return slowest
}

// Put adds a pod that has a node.
func (c *Cluster) Put(pod snapshot.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pods.bound[keyOf(pod)] = pod.Data
	c.pods.publish(event{kind: watch.Added, pod: pod})
}

// Remove deletes a pod that has a node.
func (c *Cluster) Remove(pod snapshot.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.pods.bound, keyOf(pod))
	c.pods.publish(event{kind: watch.Deleted, pod: pod})
}

// Offer adds a pod without a node.
func (c *Cluster) Offer(o Offer) error {
	encoded, err := snapshot.Encode(o.Pod)
	if err != nil {
		return fmt.Errorf("encoding pod %s: %w", o.Pod.Name, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pods.offers[keyOf(encoded)] = &offer{Offer: o, encoded: encoded}
	c.pods.publish(event{kind: watch.Added, pod: encoded, only: o.To})
	return nil
}

// Withdraw deletes the pods of all offers that are open. No answer comes after it.
func (c *Cluster) Withdraw() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range c.pods.offers {
		c.pods.close(o)
	}
}

func (s *podStore) close(o *offer) {
	delete(s.offers, keyOf(o.encoded))
	s.publish(event{kind: watch.Deleted, pod: o.encoded, only: o.To})
}

// Flush returns when every watch has sent every change, or ctx has ended.
func (c *Cluster) Flush(ctx context.Context) {
	for ctx.Err() == nil {
		c.mu.Lock()
		done, changed := c.pods.slowest() >= c.pods.version(), c.pods.changed
		c.mu.Unlock()
		if done {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// bind says whether a binding stands. A scheduler forgets a pod that it could not bind, and then says so in
// the pod's status. So that write, not the binding, ends a dry offer.
func (c *Cluster) bind(client *Client, key types.NamespacedName, node string) (stands bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := c.pods.offers[key]
	if o == nil || o.To != client || node == "" {
		return false
	}
	if o.Dry {
		o.chosen = node
		return false
	}
	bound := o.encoded
	bound.Data = merged(bound.Data, podSpecField, podNodeNameField, node)
	delete(c.pods.offers, key)
	c.pods.bound[key] = bound.Data
	c.pods.publish(event{kind: watch.Modified, pod: bound})
	o.Answers <- Answer{Pod: o.Pod, Node: node, Bound: bound}
	return true
}

// refuse takes a scheduler's word on a pod, and returns the pod if it was on offer.
func (c *Cluster) refuse(client *Client, key types.NamespacedName, conditions []corev1.PodCondition) (snapshot.Object, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := c.pods.offers[key]
	if o == nil || o.To != client {
		return snapshot.Object{}, false
	}
	i := slices.IndexFunc(conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodScheduled })
	if i < 0 {
		return o.encoded, true // It only nominates a node.
	}
	c.pods.close(o)
	if o.chosen != "" {
		o.Answers <- Answer{Pod: o.Pod, Node: o.chosen}
	} else {
		o.Answers <- Answer{Pod: o.Pod, Reason: conditions[i].Reason, Message: conditions[i].Message}
	}
	return o.encoded, true
}

// listPods returns the pods that a client can see, and their resource version.
func (c *Cluster) listPods(client *Client) (snapshot.List, int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	pods := make([]snapshot.Object, 0, len(c.pods.bound))
	for key, data := range c.pods.bound {
		pods = append(pods, snapshot.Object{Namespace: key.Namespace, Name: key.Name, Data: data})
	}
	var open []*offer
	for _, o := range c.pods.offers {
		if o.To == client {
			open = append(open, o)
		}
	}
	// A scheduler queues pods of one priority in the order in which it hears of them.
	slices.SortFunc(open, func(a, b *offer) int { return cmp.Compare(a.Pod.UID, b.Pod.UID) })
	for _, o := range open {
		pods = append(pods, o.encoded)
	}
	return snapshot.List{Kind: podKind, Objects: pods}, c.pods.version()
}

// startWatch returns nil if the events after a version are no longer kept.
func (c *Cluster) startWatch(client *Client, after int) *watcher {
	c.mu.Lock()
	defer c.mu.Unlock()
	if after < c.pods.first || after > c.pods.version() {
		return nil
	}
	w := &watcher{client: client}
	c.pods.watchers[w] = after
	return w
}

func (c *Cluster) endWatch(w *watcher) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.pods.watchers, w)
	c.pods.signal()
}

// eventsAfter notes that a watch has sent all up to a version, and returns what follows.
func (c *Cluster) eventsAfter(w *watcher, sent int) (events []event, changed <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pods.watchers[w] != sent {
		c.pods.watchers[w] = sent
		c.pods.signal()
	}
	return c.pods.events[sent-c.pods.first:], c.pods.changed
}
