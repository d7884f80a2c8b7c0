package apiserver

import (
	"fmt"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

func TestAClientHearsOfDeletionsFirstAndOfTheRestInOrder(t *testing.T) {
	store := NewStore(t.Context(), nil)
	store.StartEmpty(snapshot.Pods, "Pod")
	put := func(name, data string) {
		store.PutEncoded(snapshot.Pods, snapshot.Object{Name: name, Data: []byte(data)})
	}
	v := newView(store.table(snapshot.Pods))
	var deleted, added []string
	for i := range 20 {
		put(fmt.Sprint("old-", i), "first")
	}
	v.listed = true
	put("early", "first")
	for i := range 20 {
		put(fmt.Sprint("new-", i), "first")
		store.Delete(snapshot.Pods, types.NamespacedName{Name: fmt.Sprint("old-", i)})
		deleted, added = append(deleted, fmt.Sprint("DELETED old-", i)), append(added, fmt.Sprint("ADDED new-", i))
	}
	put("early", "second")
	v.flush()

	var got []string
	for _, e := range v.events {
		got = append(got, fmt.Sprint(e.kind, " ", e.object.Name))
	}
	if want := slices.Concat(deleted, added, []string{"ADDED early"}); !slices.Equal(want, got) {
		t.Errorf("got %v, want %v", got, want)
	}
}
