package rescue

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWhichNodeIsChosen(t *testing.T) {
	for name, test := range map[string]struct {
		nodes    string
		mayCrowd bool
		want     string
	}{
		"a live node with room comes first":                 {"full-live free-silent free-live", true, "free-live"},
		"a full node that is live comes before silent ones": {"free-silent full-silent full-live", true, "full-live"},
		"among silent nodes, one with room comes first":     {"full-silent free-silent", true, "free-silent"},
		"a full and silent node is better than none":        {"full-silent", true, "full-silent"},
		"a pod that may not crowd takes a silent node":      {"full-live free-silent", false, "free-silent"},
		"a pod that may not crowd gets no full node":        {"full-live", false, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var nodes []*corev1.Node
			for name := range strings.FieldsSeq(test.nodes) {
				nodes = append(nodes, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}})
			}
			node, err := choose(nodes, test.mayCrowd,
				func(node *corev1.Node) (bool, error) { return strings.HasPrefix(node.Name, "free"), nil },
				func(node *corev1.Node) bool { return strings.HasSuffix(node.Name, "silent") })
			if errors.Is(err, ErrNoNode) != (test.want == "") || err == nil && node.Name != test.want {
				t.Errorf("got %v and %v, want %q", node, err, test.want)
			}
		})
	}
}
