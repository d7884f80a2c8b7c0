package rules

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// keyed is an item of a list, with what makes it the same as another. A rule's keys are computed once, not for each pod.
type keyed[T any] struct {
	key  string
	item *T
}

// message is a Kubernetes type, whose protobuf form is the same for equal values.
type message[T any] interface {
	*T
	Marshal() ([]byte, error)
}

func byContent[T any, P message[T]](items []T) []keyed[T] {
	list := make([]keyed[T], len(items))
	for i := range items {
		content, _ := P(&items[i]).Marshal() // The generated code fails only for custom types, and these have none.
		list[i] = keyed[T]{key: string(content), item: &items[i]}
	}
	return list
}

// byTaint leaves tolerationSeconds out of the key. Only the first toleration of a taint counts for eviction, so a
// rule's has to take the place of the API server's default instead of following it.
func byTaint(tolerations []corev1.Toleration) []keyed[corev1.Toleration] {
	list := make([]keyed[corev1.Toleration], len(tolerations))
	for i, t := range tolerations {
		key := strings.Join([]string{t.Key, string(cmp.Or(t.Operator, corev1.TolerationOpEqual)), t.Value, string(t.Effect)}, "\x00")
		list[i] = keyed[corev1.Toleration]{key: key, item: &tolerations[i]}
	}
	return list
}

// union appends the rules' items to base. An item whose key is there already takes that place.
func union[T any](base []keyed[T], rules []*rule, of func(*rule) []keyed[T]) []T {
	size := len(base)
	for _, r := range rules {
		size += len(of(r))
	}
	if size == 0 {
		return nil
	}
	items, places := make([]T, len(base), size), make(map[string]int, size)
	for i := len(base) - 1; i >= 0; i-- {
		items[i], places[base[i].key] = *base[i].item, i
	}
	for _, r := range rules {
		for _, next := range of(r) {
			if place, found := places[next.key]; found {
				items[place] = *next.item
			} else {
				places[next.key] = len(items)
				items = append(items, *next.item)
			}
		}
	}
	return items
}
