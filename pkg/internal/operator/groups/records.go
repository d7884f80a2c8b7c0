package groups

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	corev1listers "k8s.io/client-go/listers/core/v1"
)

const recordPrefix = "node-group."

// records are empty ConfigMaps, one for each group that may have marks on nodes. Marks without a group look
// the same whether its finalizer was forced off, or kube-valet made them and the group is yet to be applied.
// Only the former have a record, and are removed.
type records struct {
	client corev1client.ConfigMapInterface
	lister corev1listers.ConfigMapNamespaceLister
}

func groupOfRecord(configMap metav1.Object) []string {
	if name, ok := strings.CutPrefix(configMap.GetName(), recordPrefix); ok {
		return []string{name}
	}
	return nil
}

func (r records) has(group string) bool {
	_, err := r.lister.Get(recordPrefix + group)
	return err == nil
}

func (r records) add(ctx context.Context, group string) error {
	if r.has(group) {
		return nil
	}
	_, err := r.client.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: recordPrefix + group}}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("recording the group: %w", err)
	}
	return nil
}

func (r records) remove(ctx context.Context, group string) error {
	if err := r.client.Delete(ctx, recordPrefix+group, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("removing the group's record: %w", err)
	}
	return nil
}
