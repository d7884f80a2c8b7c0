package visibility

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestStoreFollowsAReflectorsCalls(t *testing.T) {
	source := sourceOf(newPod("a", "stale", "batch"))
	store := NewStore(source.index)
	holds := func(want ...string) {
		t.Helper()
		page, err := getPage(t.Context(), source, "", "batch", 0, 10)
		must(t, err)
		var got []string
		for _, item := range page.Items {
			got = append(got, item.Name)
		}
		same(t, want, got)
	}

	if err := store.Replace([]any{&corev1.Node{}}, "1"); err == nil {
		t.Error("a list of nodes was accepted")
	}
	same(t, false, store.HasSynced())
	holds("stale")

	trimmed, err := store.Transformer()(newPod("a", "one", "batch", func(p *corev1.Pod) { p.Spec.Containers = make([]corev1.Container, 1) }))
	must(t, err)
	same[any](t, newPod("a", "one", "batch"), trimmed)
	bound := newPod("a", "bound", "batch", func(p *corev1.Pod) { p.Spec.NodeName = "node-1" })
	must(t, store.Replace([]any{trimmed, bound}, "2"))
	same(t, true, store.HasSynced())
	holds("one")

	must(t, store.Add(newPod("a", "two", "batch")))
	holds("one", "two")
	must(t, store.Update(newPod("a", "one", "batch", gated)))
	must(t, store.Resync())
	holds("two", "one")
	must(t, store.Delete(newPod("a", "two", "batch")))
	holds("one")
}
