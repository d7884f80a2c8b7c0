package integration_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// TestSpecReachesThePod edits several fields at a time, since every edit costs a rollout.
func TestSpecReachesThePod(t *testing.T) {
	t.Parallel()
	infra := sandbox.Node{
		Name: "infra", Labels: map[string]string{"pool": "infra"},
		Taints: []corev1.Taint{{Key: "infra", Effect: corev1.TaintEffectNoSchedule}},
	}
	c := newClusterWithoutOperator(t, sandbox.Options{Nodes: slices.Concat(sandbox.ControlPlane(1), sandbox.Workers(2), []sandbox.Node{infra})})
	c.StartOperator(sandbox.OperatorOptions{})

	c.step("an empty spec runs one pod on the only control-plane node", func(t *testing.T, c *cluster) {
		c.create(primary, "")
		c.serving(primary)
		pod := lonePodOf(c, c.SchedulerImage)
		if pod.Spec.NodeName != "control-plane-1" {
			t.Errorf("it runs on %s", pod.Spec.NodeName)
		}
	})
	c.step("the fields of the pod and its flags", testPodFields)
	c.step("reordering keys and profiles restarts nothing", func(t *testing.T, c *cluster) {
		before, pods := c.serving(primary), c.restartCounts(primary)
		// The API server sorts keys. Only the order of a list gets as far as the operator.
		c.edit(primary, "kubeSchedulerConfig: {profiles: [{schedulerName: other}, {schedulerName: default-scheduler}], parallelism: 7}")
		after := c.serving(primary)
		if after.Generation == before.Generation || after.Status.CurrentRevision != before.Status.CurrentRevision {
			t.Errorf("went from generation %d and revision %s to %d and %s, want only the generation to move",
				before.Generation, before.Status.CurrentRevision, after.Generation, after.Status.CurrentRevision)
		}
		c.wantNoRestart(pods)
	})
	c.step("forceRedeploymentReason replaces the pod", func(t *testing.T, c *cluster) {
		before := lonePodOf(c, c.SchedulerImage)
		c.edit(primary, "forceRedeploymentReason: once more")
		c.serving(primary)
		if lonePodOf(c, c.SchedulerImage).UID == before.UID {
			t.Errorf("pod %s still serves", before.Name)
		}
	})
	c.step("replicas adds a pod and keeps the leader", func(t *testing.T, c *cluster) {
		leader := lonePodOf(c, c.SchedulerImage).Name
		c.edit(primary, "replicas: 2")
		c.serving(primary)
		pods := c.restartCounts(primary)
		if restarts, kept := pods[leader]; len(pods) != 2 || !kept || restarts > 0 {
			t.Errorf("got pods and restarts %v, want %s untouched and one more", pods, leader)
		}
	})
}

func testPodFields(t *testing.T, c *cluster) {
	c.edit(primary, `
imagePullPolicy: Always
imagePullSecrets: [{name: pull}]
logging: {level: 3, vmodule: schedule_one=4}
featureGates: {ContextualLogging: false}
nodeSelector: {pool: infra}
tolerations: [{key: infra, operator: Exists}]
resources: {requests: {cpu: 20m}, limits: {memory: 1Gi}}
kubeSchedulerConfig: {parallelism: 7, profiles: [{schedulerName: default-scheduler}, {schedulerName: other}]}`)
	c.serving(primary)
	pod := lonePodOf(c, c.SchedulerImage)

	type fields struct {
		Node        string
		PullPolicy  corev1.PullPolicy
		PullSecrets []corev1.LocalObjectReference
		Resources   corev1.ResourceRequirements
	}
	want := fields{"infra", corev1.PullAlways, []corev1.LocalObjectReference{{Name: "pull"}}, corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("20m"), corev1.ResourceMemory: resource.MustParse("50Mi")},
		Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Gi")},
	}}
	container := pod.Spec.Containers[0]
	if diff := cmp.Diff(want, fields{pod.Spec.NodeName, container.ImagePullPolicy, pod.Spec.ImagePullSecrets, container.Resources}); diff != "" {
		t.Errorf("pod (-want +got):\n%s", diff)
	}
	wantPrinted(c, pod, `FLAG: --v="3"`, `FLAG: --vmodule="schedule_one=4"`, "ContextualLogging=false")
	c.wantBoundBy(primary, "other")
}

func TestImagesAndSecrets(t *testing.T) {
	t.Parallel()
	const release, custom = "example.com/release:1", "example.com/custom:1"
	c := newClusterWithoutOperator(t, sandbox.Options{Nodes: sandbox.Workers(1)})
	apiServer := version.MustParseSemantic(c.Version)
	pinned := apiServer.WithPatch(apiServer.Patch() + 1).String()
	upstream := "registry.k8s.io/kube-scheduler:v" + pinned
	for _, image := range []string{release, upstream, custom} {
		c.MapScript(image, `echo "mounted: $(cat /etc/scheduler-secrets/tls/ca.crt)"; exec "$KUBE_SCHEDULER" "$@"`)
	}
	c.StartOperator(sandbox.OperatorOptions{Env: []string{"IMAGE=" + release}})
	setSecret := func(c *cluster, content string) {
		c.ApplyYAML(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: tls, namespace: %s}, stringData: {ca.crt: %s}}", sandbox.SchedulerNamespace, content))
	}

	c.step("IMAGE is the default, and follows upgrades", func(_ *testing.T, c *cluster) {
		c.create(primary, "")
		c.settled(primary, "Active=True", "Degraded=False", "Upgradeable=True")
		lonePodOf(c, release)
	})
	c.step("version beats IMAGE, and holds upgrades back", func(_ *testing.T, c *cluster) {
		c.edit(primary, "version: "+pinned)
		c.settled(primary, "Active=True", "Degraded=False", "Upgradeable=False/VersionPinned")
		lonePodOf(c, upstream)
	})
	c.step("a version newer than the API server is refused", func(_ *testing.T, c *cluster) {
		c.edit(primary, fmt.Sprintf("version: 1.%d.0", apiServer.Minor()+1))
		c.wantMessage(c.settled(primary, "Degraded=True/InvalidConfig"), "Degraded", "spec.version", "newer than the API server")
		lonePodOf(c, upstream)
	})
	c.step("a missing Secret is refused", func(_ *testing.T, c *cluster) {
		c.edit(primary, fmt.Sprintf("{version: %s, imagePullSpec: '%s', secretMounts: [tls]}", pinned, custom))
		c.wantMessage(c.settled(primary, "Degraded=True/InvalidConfig"), "Degraded", "spec.secretMounts[0]", `"tls"`)
		lonePodOf(c, upstream)
		c.wantBoundBy(primary, defaultScheduler)
	})
	c.step("creating it lets the edit through, and imagePullSpec beats version", func(_ *testing.T, c *cluster) {
		setSecret(c, "first")
		c.serving(primary)
		wantPrinted(c, lonePodOf(c, custom), "mounted: first")
	})
	c.step("new content rolls out", func(_ *testing.T, c *cluster) {
		before := c.serving(primary).Status.CurrentRevision
		setSecret(c, "second")
		c.Eventually("a new revision", func(context.Context) error {
			if c.serving(primary).Status.CurrentRevision == before {
				return fmt.Errorf("revision %s still serves", before)
			}
			return nil
		})
		wantPrinted(c, lonePodOf(c, custom), "mounted: second")
	})
	c.step("an unmanaged scheduler holds upgrades back", func(_ *testing.T, c *cluster) {
		c.edit(primary, "managementState: Unmanaged")
		c.AwaitConfig(primary, "Upgradeable=False/Unmanaged")
	})
}

// lonePodOf checks that the primary has one pod, of the given image, and returns it.
func lonePodOf(c *cluster, image string) corev1.Pod {
	c.t.Helper()
	pods := c.servingPods(primary)
	if len(pods) != 1 {
		c.t.Fatalf("got pods %v, want one", c.restartCounts(primary))
	}
	if got := pods[0].Spec.Containers[0].Image; got != image {
		c.t.Errorf("the pod runs %s, want %s", got, image)
	}
	return pods[0]
}

// wantPrinted checks what a pod that is ready has said of itself at its start.
func wantPrinted(c *cluster, pod corev1.Pod, parts ...string) {
	c.t.Helper()
	log, err := c.Kubelet.Log(pod.Namespace, pod.Name)
	c.must(err)
	for _, part := range parts {
		if !strings.Contains(log, part) {
			c.t.Errorf("pod %s has not printed %s", pod.Name, part)
		}
	}
}
