package cluster

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/nodes"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/rules"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/salvage"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// EveryNamespace stands for all of them in Edit.OptIn.
const EveryNamespace = "*"

// Edit is the pod rules and node groups that come with a candidate. Each takes the place of the cluster's of its name.
type Edit struct {
	Rules        []*v1alpha1.PodAssignmentRule        `json:"rules,omitempty"`
	ClusterRules []*v1alpha1.ClusterPodAssignmentRule `json:"clusterRules,omitempty"`
	Groups       []*v1alpha1.NodeAssignmentGroup      `json:"groups,omitempty"`
	// OptIn are namespaces that will opt in to rules, besides those that have.
	OptIn []string `json:"optIn,omitempty"`
}

// Empty says whether the edit changes nothing.
func (e Edit) Empty() bool { return len(e.Rules)+len(e.ClusterRules)+len(e.Groups)+len(e.OptIn) == 0 }

// Assignments stands in for the operator's pod webhook and its controller of node groups.
type Assignments struct {
	admission admission
	all       Edit
	index     *rules.Index
	// known is false if the cluster's rules could not be read, or a snapshot has none.
	known bool
	// served says whether rules may send pods to a profile.
	served func(profile string) bool
	// marked are the nodes that the edit's groups change, before and after.
	marked [][2]*corev1.Node
}

func (c *Cluster) loadAssignments(r *reader) *Assignments {
	a := &Assignments{admission: c.admission, served: func(string) bool { return true }}
	a.all.Rules, a.all.ClusterRules = readRules[v1alpha1.PodAssignmentRule](r, r.list(snapshot.Rules)), readRules[v1alpha1.ClusterPodAssignmentRule](r, r.list(snapshot.ClusterRules))
	a.index = rules.NewIndex(a.all.Rules, a.all.ClusterRules)
	a.known = len(a.all.Rules)+len(a.all.ClusterRules) > 0 || !r.source.Saved() && !slices.Contains(r.unread, snapshot.ClusterRules.GroupResource().String())
	return a
}

func readRules[T any](r *reader, objects []snapshot.Object) (all []*T) {
	for _, object := range objects {
		rule := new(T)
		if err := salvage.Unmarshal(object.Data, rule); err != nil {
			r.err = cmp.Or(r.err, fmt.Errorf("reading rule %s: %w", object.Name, err))
		}
		all = append(all, rule)
	}
	return all
}

func replacing[T metav1.Object](stored, edited []T) []T {
	return append(slices.DeleteFunc(slices.Clone(stored), func(old T) bool {
		return slices.ContainsFunc(edited, func(rule T) bool { return rule.GetNamespace() == old.GetNamespace() && rule.GetName() == old.GetName() })
	}), edited...)
}

// Assignments returns the cluster's with an edit. served says whether a scheduler provides a profile.
func (c *Cluster) Assignments(edit Edit, served func(profile string) bool) *Assignments {
	a := &Assignments{admission: c.admission, served: served, all: edit}
	a.all.Rules, a.all.ClusterRules = replacing(c.today.all.Rules, edit.Rules), replacing(c.today.all.ClusterRules, edit.ClusterRules)
	a.index = rules.NewIndex(a.all.Rules, a.all.ClusterRules)
	if len(edit.Groups) == 0 {
		return a
	}
	// Allocation reads the nodes' conditions, which only the store has.
	before := make([]*corev1.Node, len(c.Nodes))
	for i, n := range c.Nodes {
		before[i] = &corev1.Node{}
		c.store.Get(snapshot.Nodes, types.NamespacedName{Name: n.Name}, before[i])
	}
	after := before
	for _, group := range edit.Groups {
		after = nodes.Marked(group, after, time.Now())
	}
	for i := range before {
		if !equality.Semantic.DeepEqual(before[i], after[i]) {
			a.marked = append(a.marked, [2]*corev1.Node{before[i], after[i]})
		}
	}
	return a
}

// HasRules says whether the cluster has any pod rule.
func (c *Cluster) HasRules() bool { return len(c.today.all.Rules)+len(c.today.all.ClusterRules) > 0 }

// OptedIn says whether any namespace has opted in to pod rules.
func (c *Cluster) OptedIn() bool { return len(c.admission.optedIn) > 0 }

// MarksNodes says whether the assignments change any node's labels or taints.
func (a *Assignments) MarksNodes() bool { return len(a.marked) > 0 }

// Use changes the assignments until the store is reverted.
func (c *Cluster) Use(a *Assignments) (err error) {
	if a == c.assignments {
		return nil
	}
	for state, from := range []*Assignments{c.assignments, a} {
		for _, states := range from.marked {
			err = cmp.Or(err, c.ChangeNode(c.nodesByName[states[state].Name], func(node *corev1.Node) {
				node.Labels, node.Spec.Taints = states[state].Labels, states[state].Spec.Taints
			}))
		}
	}
	set(c, &c.assignments, a)
	return err
}

// ChangeNode changes a node's labels or spec.
func (c *Cluster) ChangeNode(n *Node, change func(*corev1.Node)) error {
	stored := &corev1.Node{}
	if n == nil || !c.store.Get(snapshot.Nodes, types.NamespacedName{Name: n.Name}, stored) {
		return nil
	}
	change(stored)
	set(c, &n.Node, &corev1.Node{ObjectMeta: stored.ObjectMeta, Spec: stored.Spec})
	return c.store.Put(snapshot.Nodes, stored)
}

func (a *Assignments) appliesIn(namespace string) bool {
	optIn := sets.New(a.all.OptIn...)
	return len(a.all.Rules)+len(a.all.ClusterRules) > 0 && (a.admission.optedIn.Has(namespace) || optIn.HasAny(namespace, EveryNamespace)) &&
		!a.admission.ignored.Has(namespace) && !slices.Contains(rules.ExemptNamespaces(), namespace)
}

// admit applies the rules as the webhook does. It says why the pod would be refused, if it would.
func (a *Assignments) admit(pod *corev1.Pod) (obstacle string) {
	if !a.appliesIn(pod.Namespace) {
		return ""
	}
	outcome, err := a.index.Admit(pod.Namespace, pod, a.served)
	if err == nil && len(outcome.Patch) > 0 {
		err = applyPatch(pod, outcome.Patch)
		a.admission.readmit(pod)
	}
	if err != nil {
		return "the pod rules refuse it: " + err.Error()
	}
	return ""
}

func applyPatch(pod *corev1.Pod, operations []rules.Operation) error {
	document, podErr := json.Marshal(pod)
	encoded, patchErr := json.Marshal(operations)
	patch, err := jsonpatch.DecodePatch(encoded)
	if err := cmp.Or(podErr, patchErr, err); err != nil {
		return err
	}
	if document, err = patch.Apply(document); err != nil {
		return err
	}
	*pod = corev1.Pod{}
	return json.Unmarshal(document, pod)
}
