package integration_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// The edits, as JSON patches.
const (
	addArg     = `[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "-v=3"}]`
	editPort   = `[{"op": "replace", "path": "/spec/ports/0/port", "value": 8443}]`
	addSubject = `[{"op": "add", "path": "/subjects/-", "value": {"kind": "User", "name": "visitor"}}]`
	stripLabel = `[{"op": "remove", "path": "/metadata/labels/kubescheduler.operator.openshift.io~1config"}]`
)

func TestDrift(t *testing.T) {
	t.Parallel()
	const name, shared = "scheduler-batch", "kube-scheduler-operator:scheduler-batch"
	c := newCluster(t)
	c.Kubectl("create", "secret", "generic", "extender", "--namespace", sandbox.SchedulerNamespace, "--from-literal=token=example")
	c.Kubectl("create", "serviceaccount", name, "--namespace", sandbox.SchedulerNamespace)
	account, service, deployment := besideSchedulers(serviceAccounts, name), besideSchedulers(services, name), besideSchedulers(deployments, name)

	c.step("a foreign object is reported and not adopted", func(t *testing.T, c *cluster) {
		before := c.get(account)
		c.create("batch", "secretMounts: [extender]")
		// observedGeneration stays behind, since the spec has not taken effect.
		c.Eventually("a report of the foreign object", func(ctx context.Context) error {
			blocked, err := c.configs().Get(ctx, "batch", metav1.GetOptions{})
			if err != nil {
				return err
			}
			if degraded := conditionOf(blocked, "Degraded"); degraded.Status != "True" || degraded.Reason != "ForeignObject" {
				return fmt.Errorf("the condition is %+v", degraded)
			}
			c.wantMessage(blocked, "Degraded", "ServiceAccount", name)
			return nil
		})
		if diff := cmp.Diff(before, c.get(account)); diff != "" {
			t.Errorf("the foreign object was changed (-before +after):\n%s", diff)
		}
		c.delete(account)
		c.serving("batch")
	})

	c.step("a ReplicaSet that the garbage collector missed is deleted with its pods", testOrphanedReplicaSet)
	c.step("so is a pod whose ReplicaSet is gone", testOrphanedPod)

	revision := c.serving("batch").Status.CurrentRevision
	configMap := besideSchedulers(configMaps, name+"-"+revision)
	children := []struct {
		what string
		object
		edit string
	}{
		{"the Service", service, editPort},
		{"the revision's ConfigMap", configMap, ""},
		{"the copy of a Secret", besideSchedulers(secrets, configMap.name+"-0"), ""},
		{"the disruption budget", besideSchedulers(budgets, name), `[{"op": "replace", "path": "/spec/minAvailable", "value": 0}]`},
		{"the Role", besideSchedulers(roles, name), `[{"op": "add", "path": "/rules/0/verbs/-", "value": "delete"}]`},
		{"the RoleBinding", besideSchedulers(roleBindings, name), addSubject},
		{"the binding in kube-system", object{roleBindings, metav1.NamespaceSystem, shared}, addSubject},
		{"the ClusterRoleBinding", object{clusterRoleBindings, "", shared}, addSubject},
		{"the binding for volumes", object{clusterRoleBindings, "", shared + ":volumes"}, addSubject},
		{"the Deployment", deployment, addArg},
		{"the ServiceAccount", account, ""},
	}
	for _, child := range children {
		c.step(child.what+" is restored", func(_ *testing.T, c *cluster) {
			if child.edit != "" {
				c.wantRestored(child.object, "an edit", func() { c.patch(child.object, child.edit) })
			}
			c.wantRestored(child.object, "losing its label", func() { c.patch(child.object, stripLabel) })
			c.wantRestored(child.object, "its deletion", func() { c.delete(child.object) })
		})
	}

	c.step("pods whose tokens died with their ServiceAccount are replaced", func(_ *testing.T, c *cluster) {
		created := c.get(account).GetCreationTimestamp()
		c.Eventually("pods with valid tokens", func(context.Context) error {
			pods := c.servingPods("batch")
			for _, pod := range pods {
				if !pod.CreationTimestamp.After(created.Time) {
					return fmt.Errorf("pod %s is no younger than its ServiceAccount", pod.Name)
				}
			}
			if leader := c.serving("batch").Status.Leader; !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Name == leader }) {
				return fmt.Errorf("pod %s still leads", leader)
			}
			return nil
		})
		c.wantBoundBy("batch", "batch")
	})

	c.step("the serving revision is restored while spec is invalid", func(_ *testing.T, c *cluster) {
		c.edit("batch", "kubeSchedulerConfig: {parallelism: -1}")
		c.settled("batch", "Degraded=True/InvalidConfig")
		c.wantRestored(configMap, "its deletion", func() { c.delete(configMap) })
		c.wantRestored(service, "an edit", func() { c.patch(service, editPort) })
		c.wantRestored(deployment, "an edit", func() { c.patch(deployment, addArg) })
		c.edit("batch", "kubeSchedulerConfig: null")
		c.serving("batch")
	})

	c.step("Unmanaged touches nothing", func(t *testing.T, c *cluster) {
		c.edit("batch", "managementState: Unmanaged")
		c.settled("batch", "Upgradeable=False/Unmanaged")
		want, mark := content(c.get(service)), c.Mark()

		c.patch(service, editPort)
		c.delete(besideSchedulers(budgets, name))
		c.patch(deployment, `[{"op": "replace", "path": "/spec/replicas", "value": 1}]`)
		c.edit("batch", "preset: HighNodeUtilization")
		c.Eventually("a status that follows all of these", func(context.Context) error {
			if pods := c.settled("batch").Status.CurrentAvailability; pods == nil || pods.UpdatedReplicas != 1 {
				return fmt.Errorf("the status has %+v", pods)
			}
			return nil
		})
		c.wantBoundBy("batch", "batch")
		for _, request := range c.Requests(sandbox.OperatorUser, mark) {
			if request.Verb != "watch" && request.Resource != "kubescheduleroperatorconfigs/status" && request.Resource != "events" {
				t.Errorf("the operator made the request %s", request)
			}
		}

		c.edit("batch", "{managementState: Managed, preset: null}")
		c.awaitContent(service, "being managed again", want)
		c.serving("batch")
	})
}

func testOrphanedReplicaSet(_ *testing.T, c *cluster) {
	oldPods := c.servingPods("batch")
	orphan := besideSchedulers(replicaSets, metav1.GetControllerOf(&oldPods[0]).Name)
	mark := c.Mark()
	c.must(c.SignalControllerManager(syscall.SIGSTOP))
	c.delete(besideSchedulers(deployments, "scheduler-batch"))
	c.Eventually("the operator to delete the ReplicaSet", func(context.Context) error {
		var deleted []string
		for _, request := range c.Requests(sandbox.OperatorUser, mark) {
			if request.Verb == "delete" && request.Resource == replicaSets.Resource && request.Code == http.StatusOK {
				deleted = append(deleted, request.Name)
			}
		}
		return differs([]string{orphan.name}, deleted)
	})

	c.must(c.SignalControllerManager(syscall.SIGCONT))
	for _, pod := range oldPods {
		c.awaitGone(besideSchedulers(allPods, pod.Name))
	}
	c.serving("batch")
	c.wantBoundBy("batch", "batch")
}

func testOrphanedPod(_ *testing.T, c *cluster) {
	serving := c.servingPods("batch")[0]
	owner := metav1.GetControllerOf(&serving)
	serving.Spec.Affinity = nil // The API server has merged keys into it, which it would refuse the second time.
	owner.UID = "of-a-deleted-replica-set"
	pods := c.restartCounts("batch")

	c.must(c.SignalControllerManager(syscall.SIGSTOP))
	orphan := c.addPod(&corev1.Pod{Spec: serving.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: serving.Namespace, GenerateName: serving.GenerateName, Labels: serving.Labels, OwnerReferences: []metav1.OwnerReference{*owner},
	}})
	c.awaitGone(besideSchedulers(allPods, orphan.Name))
	// The restored Deployment's ReplicaSet is old enough to be judged by now, and nothing could have made it anew.
	c.get(besideSchedulers(replicaSets, owner.Name))
	c.must(c.SignalControllerManager(syscall.SIGCONT))
	c.must(differs(pods, c.restartCounts("batch")))
}

func (c *cluster) wantRestored(o object, after string, disturb func()) {
	c.t.Helper()
	want := content(c.get(o))
	disturb()
	c.awaitContent(o, after, want)
}

func (c *cluster) awaitContent(o object, after string, want map[string]any) {
	c.t.Helper()
	c.Eventually(fmt.Sprintf("the repair of %s after %s", o, after), func(ctx context.Context) error {
		live, err := o.in(c).Get(ctx, o.name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		return differs(want, content(live))
	})
}

// content is an object without what the cluster assigns to it.
func content(live *unstructured.Unstructured) map[string]any {
	fields := live.DeepCopy().Object
	fields["metadata"] = map[string]any{"labels": live.GetLabels(), "owners": live.GetOwnerReferences()}
	delete(fields, "status")
	unstructured.RemoveNestedField(fields, "spec", "clusterIP")
	unstructured.RemoveNestedField(fields, "spec", "clusterIPs")
	return fields
}
