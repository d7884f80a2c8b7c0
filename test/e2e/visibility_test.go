package e2e_test

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	visibility "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// checkVisibilityUntilUninstall has the aggregation layer call the operator through its Service. It leaves the API
// enabled, so that the uninstall has to remove the APIService before it can delete its namespaces.
func checkVisibilityUntilUninstall(c *cluster) {
	name := ownName()
	_, err := c.command(configYAML(name, "{replicas: 1, pendingWorkloadsAPI: Enabled}"), "kubectl", "create", "--filename", "-")
	c.must(err)
	c.serving(name)

	namespace, misspelled := c.newNamespace(), name+"x"
	_, err = c.kube.CoreV1().Pods(namespace).Create(c.t.Context(), idlePod(misspelled), metav1.CreateOptions{})
	c.must(err)
	listed := func(ctx context.Context) error {
		page, err := c.ours.VisibilityV1alpha1().LocalQueues(namespace).PendingWorkloads(ctx, misspelled, visibility.PendingWorkloadOptions{})
		if err == nil && (len(page.Items) != 1 || page.Items[0].State != visibility.StateNoKnownScheduler) {
			return fmt.Errorf("the queue has %+v", page.Items)
		}
		return err
	}
	c.eventually("the pod to be listed", listed)
	c.eventually("kubectl to discover the API", func(context.Context) error {
		_, err := c.command("", "kubectl", "get", "clusterqueues."+visibility.GroupName, misspelled)
		return err
	})

	operator := []string{"deployment/" + operatorName, "--namespace", sandbox.OperatorNamespace}
	c.kubectl(append([]string{"scale", "--replicas=1"}, operator...)...)
	c.kubectl(append([]string{"wait", "--for=jsonpath={.status.replicas}=1", "--timeout=3m"}, operator...)...)
	c.eventually("the remaining replica to list the pod", listed)
	c.kubectl("delete", "namespace", namespace, "--timeout=3m")
	c.kubectl(append([]string{"scale", "--replicas=2"}, operator...)...)
	c.kubectl(append([]string{"rollout", "status", "--timeout=3m"}, operator...)...)
}
