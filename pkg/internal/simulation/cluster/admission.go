package cluster

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/simulation/apiserver"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// defaultTolerationSeconds is the API server's, unless a flag changes it.
const defaultTolerationSeconds = 300

// admission stands in for the API server's admission plugins that bear on scheduling.
type admission struct {
	// priorities has the default under the empty name.
	priorities map[string]*schedulingv1.PriorityClass
	runtimes   map[string]*nodev1.RuntimeClass
	// limits are each namespace's defaults for containers.
	limits map[string][]corev1.LimitRangeItem
	// skipped namespaces have opted out of rehearsals. optedIn and ignored ones have opted in to, or out of, pod rules.
	skipped, optedIn, ignored sets.Set[string]
}

func loadAdmission(r *reader, store *apiserver.Store) admission {
	a := admission{
		priorities: map[string]*schedulingv1.PriorityClass{}, runtimes: map[string]*nodev1.RuntimeClass{}, limits: map[string][]corev1.LimitRangeItem{},
		skipped: sets.New[string](), optedIn: sets.New[string](), ignored: sets.New[string](),
	}
	each(r, r.list(snapshot.PriorityClasses), func(class *schedulingv1.PriorityClass, _ snapshot.Object) {
		if a.priorities[class.Name] = class; class.GlobalDefault && (a.priorities[""] == nil || class.Value < a.priorities[""].Value) {
			a.priorities[""] = class
		}
	})
	each(r, r.list(snapshot.RuntimeClasses), func(class *nodev1.RuntimeClass, _ snapshot.Object) { a.runtimes[class.Name] = class })
	each(r, r.list(snapshot.LimitRanges), func(limits *corev1.LimitRange, _ snapshot.Object) {
		for _, item := range limits.Spec.Limits {
			if item.Type == corev1.LimitTypeContainer {
				a.limits[limits.Namespace] = append(a.limits[limits.Namespace], item)
			}
		}
	})
	each(r, r.stored(store, snapshot.Namespaces), func(namespace *corev1.Namespace, _ snapshot.Object) {
		if optedOut(namespace.Annotations) {
			a.skipped.Insert(namespace.Name)
		}
		if metav1.HasLabel(namespace.ObjectMeta, assignmentsv1alpha1.NamespaceEnabledLabel) {
			a.optedIn.Insert(namespace.Name)
		}
		if metav1.HasLabel(namespace.ObjectMeta, assignmentsv1alpha1.NamespaceIgnoreLabel) {
			a.ignored.Insert(namespace.Name)
		}
	})
	return a
}

// notePriority learns from a pod the value of a class that the snapshot lacks.
func (a admission) notePriority(pod *corev1.Pod) {
	if name := pod.Spec.PriorityClassName; name != "" && a.priorities[name] == nil && pod.Spec.Priority != nil {
		a.priorities[name] = &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Value: *pod.Spec.Priority, PreemptionPolicy: pod.Spec.PreemptionPolicy}
	}
}

// PriorityClasses returns those that are known, lowest first.
func (c *Cluster) PriorityClasses() []*schedulingv1.PriorityClass {
	return slices.Compact(slices.SortedFunc(maps.Values(c.admission.priorities), func(a, b *schedulingv1.PriorityClass) int {
		return cmp.Or(cmp.Compare(a.Value, b.Value), cmp.Compare(a.Name, b.Name))
	}))
}

// NamespaceLabels is empty for a namespace that is not known.
func (c *Cluster) NamespaceLabels(name string) map[string]string {
	namespace := &corev1.Namespace{}
	c.store.Get(snapshot.Namespaces, types.NamespacedName{Name: name}, namespace)
	return namespace.Labels
}

// admit takes a pod as its creator sends it.
func (a admission) admit(pod *corev1.Pod) {
	snapshot.DefaultPod(pod)
	spec := &pod.Spec
	spec.SchedulingGates = nil
	for _, item := range a.limits[pod.Namespace] {
		for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
			for i := range containers {
				snapshot.FillIn(&containers[i].Resources.Limits, item.Default, item.Max)
				snapshot.FillIn(&containers[i].Resources.Requests, item.DefaultRequest, item.Default, item.Max, item.Min)
			}
		}
	}
	if class := a.priorities[spec.PriorityClassName]; class != nil {
		spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy = class.Name, new(class.Value), cmp.Or(class.PreemptionPolicy, spec.PreemptionPolicy)
	}
	a.readmit(pod)
}

// readmit runs the plugins that put back what a webhook may have overwritten.
func (a admission) readmit(pod *corev1.Pod) {
	spec := &pod.Spec
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		if !slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool {
			return (t.Key == key || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "")
		}) {
			spec.Tolerations = append(spec.Tolerations, corev1.Toleration{
				Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(defaultTolerationSeconds)),
			})
		}
	}
	if spec.RuntimeClassName == nil || a.runtimes[*spec.RuntimeClassName] == nil {
		return
	}
	class := a.runtimes[*spec.RuntimeClassName]
	if class.Overhead != nil {
		spec.Overhead = class.Overhead.PodFixed.DeepCopy()
	}
	if class.Scheduling != nil {
		spec.NodeSelector = union(spec.NodeSelector, class.Scheduling.NodeSelector)
		spec.Tolerations = appendMissing(spec.Tolerations, class.Scheduling.Tolerations, nil, tolerationKey)
	}
}

func union(base, over map[string]string) map[string]string {
	if len(over) == 0 {
		return base
	}
	all := map[string]string{}
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}

func tolerationKey(t corev1.Toleration) string {
	return t.Key + " " + string(cmp.Or(t.Operator, corev1.TolerationOpEqual)) + " " + t.Value + " " + string(t.Effect)
}

// appendMissing appends the items whose keys are neither in the list nor among the known ones.
func appendMissing[T any](list, items, known []T, key func(T) string) []T {
	for _, item := range items {
		same := func(other T) bool { return key(other) == key(item) }
		if !slices.ContainsFunc(list, same) && !slices.ContainsFunc(known, same) {
			list = append(list, item)
		}
	}
	return list
}

// keyedSelector is a selector into which the API server merges some of the pod's own labels.
type keyedSelector struct {
	*metav1.LabelSelector
	keys     []string
	operator metav1.LabelSelectorOperator
}

func keyedSelectors(pod *corev1.Pod) (all []keyedSelector) {
	add := func(selector *metav1.LabelSelector, keys []string, operator metav1.LabelSelectorOperator) {
		if selector != nil && len(keys) > 0 {
			all = append(all, keyedSelector{selector, keys, operator})
		}
	}
	addTerms := func(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		for _, weighted := range preferred {
			required = append(slices.Clip(required), weighted.PodAffinityTerm)
		}
		for _, term := range required {
			add(term.LabelSelector, term.MatchLabelKeys, metav1.LabelSelectorOpIn)
			add(term.LabelSelector, term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn)
		}
	}
	for _, spread := range pod.Spec.TopologySpreadConstraints {
		add(spread.LabelSelector, spread.MatchLabelKeys, metav1.LabelSelectorOpIn)
	}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAffinity != nil {
		addTerms(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		addTerms(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	return all
}

func mergeLabelKeys(pod *corev1.Pod) {
	for _, selector := range keyedSelectors(pod) {
		for _, key := range selector.keys {
			if value, has := pod.Labels[key]; has {
				selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: selector.operator, Values: []string{value}})
			}
		}
	}
}

func unmergeLabelKeys(pod *corev1.Pod) {
	for _, selector := range keyedSelectors(pod) {
		selector.MatchExpressions = slices.DeleteFunc(selector.MatchExpressions, func(e metav1.LabelSelectorRequirement) bool {
			return e.Operator == selector.operator && slices.Contains(selector.keys, e.Key) && slices.Equal(e.Values, []string{pod.Labels[e.Key]})
		})
	}
}
