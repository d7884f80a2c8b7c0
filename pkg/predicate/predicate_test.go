package predicate_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/openshift/library-go/pkg/controller/factory"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/predicate"
)

// source is an informer whose events the test sends.
type source struct {
	factory.Informer
	cache.ResourceEventHandler
}

func (s *source) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	s.ResourceEventHandler = handler
	return nil, nil
}

// passed returns the events that get through p when send stands in for the informer.
func passed(t *testing.T, p predicate.Predicate, send func(cache.ResourceEventHandler)) []string {
	t.Helper()
	var got []string
	informer := &source{}
	if _, err := predicate.Filter(informer, p).AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { got = append(got, "create") },
		UpdateFunc: func(_, _ any) { got = append(got, "update") },
		DeleteFunc: func(any) { got = append(got, "delete") },
	}); err != nil {
		t.Fatal(err)
	}
	send(informer)
	return got
}

func node() *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "1", ResourceVersion: "1", Labels: map[string]string{"zone": "a"}},
		Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: "k", Value: "v", Effect: corev1.TaintEffectNoSchedule}}},
		Status: corev1.NodeStatus{
			Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "192.0.2.1"}},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

func edited(edit func(*corev1.Node)) *corev1.Node {
	n := node()
	n.ResourceVersion = "2"
	edit(n)
	return n
}

func TestFilter(t *testing.T) {
	life := func(h cache.ResourceEventHandler) {
		h.OnAdd(node(), false)
		h.OnUpdate(node(), edited(func(*corev1.Node) {}))
		h.OnDelete(node())
	}
	replace := func(h cache.ResourceEventHandler) { h.OnUpdate(node(), edited(func(n *corev1.Node) { n.UID = "2" })) }
	never := func(metav1.Object) bool { return false }
	bare := edited(func(n *corev1.Node) { n.ResourceVersion, n.Status.Addresses = "0", nil })

	for name, tc := range map[string]struct {
		predicate predicate.Predicate
		send      func(cache.ResourceEventHandler)
		want      []string
	}{
		"CreatePredicate passes creates":       {predicate.CreatePredicate{}, life, []string{"create"}},
		"CreateDeletePredicate drops updates":  {predicate.CreateDeletePredicate{}, life, []string{"create", "delete"}},
		"a nil function passes":                {predicate.Funcs{}, life, []string{"create", "update", "delete"}},
		"a function decides its sort of event": {predicate.Funcs{CreateFunc: never, DeleteFunc: never}, life, []string{"update"}},
		"a node's creation and deletion pass":  {predicate.NodePredicate{}, life, []string{"create", "delete"}},
		"a replaced object is a delete and a create": {
			predicate.CreateDeletePredicate{}, replace, []string{"delete", "create"},
		},
		"a resync never passes": {
			predicate.Funcs{}, func(h cache.ResourceEventHandler) { h.OnUpdate(node(), node()) }, nil,
		},
		"a tombstone always passes": {
			predicate.Funcs{DeleteFunc: never},
			func(h cache.ResourceEventHandler) { h.OnDelete(cache.DeletedFinalStateUnknown{Key: "a", Obj: node()}) },
			[]string{"delete"},
		},
		"a new node passes once it has addresses": {
			predicate.NodePredicate{},
			func(h cache.ResourceEventHandler) { h.OnAdd(bare, false); h.OnUpdate(bare, node()) },
			[]string{"update"},
		},
		"a pod is not a node": {
			predicate.NodePredicate{Labels: true},
			func(h cache.ResourceEventHandler) {
				h.OnAdd(&corev1.Pod{}, false)
				h.OnUpdate(&corev1.Pod{}, &corev1.Pod{})
				h.OnDelete(&corev1.Pod{})
			},
			nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(tc.want, passed(t, tc.predicate, tc.send)); diff != "" {
				t.Errorf("events (-want +got):\n%s", diff)
			}
		})
	}
}

func TestNodePredicatePassesOnlyWhatIsChosen(t *testing.T) {
	choices := map[string]predicate.NodePredicate{
		"addresses": {Addresses: true},
		"labels":    {Labels: true},
		"taints":    {Taints: true},
		"readiness": {Readiness: true},
	}
	for name, tc := range map[string]struct {
		edit  func(*corev1.Node)
		wakes string
	}{
		"a heartbeat":          {func(n *corev1.Node) { n.Status.Conditions[0].LastHeartbeatTime = metav1.Unix(1, 0) }, ""},
		"an annotation":        {func(n *corev1.Node) { n.Annotations = map[string]string{"a": "b"} }, ""},
		"a new address":        {func(n *corev1.Node) { n.Status.Addresses[0].Address = "192.0.2.2" }, "addresses"},
		"losing all addresses": {func(n *corev1.Node) { n.Status.Addresses = nil }, "addresses"},
		"an empty label":       {func(n *corev1.Node) { n.Labels["role"] = "" }, "labels"},
		"a taint's value":      {func(n *corev1.Node) { n.Spec.Taints[0].Value = "w" }, "taints"},
		"a taint's effect":     {func(n *corev1.Node) { n.Spec.Taints[0].Effect = corev1.TaintEffectNoExecute }, "taints"},
		"a cordon":             {func(n *corev1.Node) { n.Spec.Unschedulable = true }, "taints"},
		"turning unready":      {func(n *corev1.Node) { n.Status.Conditions[0].Status = corev1.ConditionFalse }, "readiness"},
		"losing the condition": {func(n *corev1.Node) { n.Status.Conditions = nil }, "readiness"},
	} {
		t.Run(name, func(t *testing.T) {
			for choice, p := range choices {
				if got, want := p.Update(node(), edited(tc.edit)), choice == tc.wakes; got != want {
					t.Errorf("with %s chosen, passed = %v, want %v", choice, got, want)
				}
			}
		})
	}
}
