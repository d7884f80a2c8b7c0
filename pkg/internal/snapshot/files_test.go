package snapshot

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

func TestObjectsAreServedAtTheVersionAskedForIfTheyFit(t *testing.T) {
	const slice = `"spec":{"driver":"d","devices":[{"name":"gpu",%s}]}`
	for _, c := range []struct {
		kind, from, to, body string
		want                 int
	}{
		{"ReplicaSet", "extensions/v1beta1", "apps/v1", `"spec":{}`, 1},
		{"DaemonSet", "extensions/v1beta1", "apps/v1", `"spec":{"templateGeneration":1}`, 1},
		{"PodDisruptionBudget", "policy/v1beta1", "policy/v1", `"spec":{"minAvailable":1}`, 1},
		{"CSINode", "storage.k8s.io/v1beta1", "storage.k8s.io/v1", `"spec":{"drivers":[]}`, 1},
		{"CSIStorageCapacity", "storage.k8s.io/v1", "storage.k8s.io/v1beta1", `"storageClassName":"fast"`, 1},
		{"ResourceSlice", "resource.k8s.io/v1beta2", "resource.k8s.io/v1", fmt.Sprintf(slice, `"attributes":{"a":{"int":1}}`), 1},
		{"ResourceSlice", "resource.k8s.io/v1alpha3", "resource.k8s.io/v1beta1", fmt.Sprintf(slice, `"basic":{}`), 1},
		{"ResourceSlice", "resource.k8s.io/v1beta1", "resource.k8s.io/v1", fmt.Sprintf(slice, `"basic":{}`), 0},
		{"Service", "serving.knative.dev/v1", "v1", `"spec":{}`, 0},
		{"PodGroup", "scheduling.x-k8s.io/v1alpha1", "scheduling.x-k8s.io/v1alpha1", `"spec":{"minMember":2}`, 1},
	} {
		files := openText(t, fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":{"name":"x"},%s}`, c.from, c.kind, c.body))
		if got := objectsOf(t, files, c.to, c.kind); len(got) != c.want {
			t.Errorf("%s of %s as %s: got %d, want %d", c.kind, c.from, c.to, len(got), c.want)
		}
	}
}

func TestAnOldBudgetWithAnEmptySelectorStillSelectsNothing(t *testing.T) {
	files := openText(t, `{"apiVersion":"policy/v1beta1","kind":"PodDisruptionBudget","metadata":{"name":"x"},"spec":{"selector":{}}}`)
	if got := objectsOf(t, files, "policy/v1", "PodDisruptionBudget")[0].(*policyv1.PodDisruptionBudget).Spec.Selector; got != nil {
		t.Errorf("got the selector %v", got)
	}
}

func TestACustomResourceIsNamedByItsDefinition(t *testing.T) {
	files := openText(t, `{"apiVersion":"example.com/v1","kind":"Mouse","metadata":{"name":"x"}}
{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition","metadata":{"name":"mice.example.com"},"spec":{"names":{"kind":"Mouse"}}}`)
	mice := schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "mice"}
	if list := must(files.List(t.Context(), mice)); list.Kind.Kind != "Mouse" || len(list.Objects) != 1 {
		t.Errorf("got %v", list)
	}
	if got := newestVersion(must(files.Resources(t.Context())), mice.GroupResource()); got != "v1" {
		t.Errorf("discovery has the version %q", got)
	}
}

func TestTheNewerOfTwoCopiesIsKept(t *testing.T) {
	at := func(version string) string {
		return strings.Replace(podJSON, `"metadata":{`, `"metadata":{"resourceVersion":"`+version+`",`, 1)
	}
	if got := objectsOf(t, openText(t, at("9")+at("10")+at("odd")), "v1", "Pod")[0].GetResourceVersion(); got != "10" {
		t.Errorf("got the resourceVersion %s, want 10", got)
	}
}

func TestAnOwnerMatchesWhicheverSideLacksTheUID(t *testing.T) {
	for _, uids := range [][2]string{{"", ""}, {"u", ""}, {"", "u"}, {"u", "u"}} {
		files := openText(t, fmt.Sprintf(`{"apiVersion":"v1","kind":"Pod","spec":{"containers":[{}]},"metadata":{"name":"p",
"ownerReferences":[{"apiVersion":"extensions/v1beta1","kind":"ReplicaSet","name":"set","controller":true,"uid":%q}]}}
{"apiVersion":"apps/v1","kind":"ReplicaSet","metadata":{"name":"set","namespace":"default","uid":%q}}`, uids[0], uids[1]))
		pod, set := objectsOf(t, files, "v1", "Pod")[0], objectsOf(t, files, "apps/v1", "ReplicaSet")[0]
		if set.GetUID() == "" || pod.GetUID() == set.GetUID() || !metav1.IsControlledBy(pod, set) {
			t.Errorf("with the UIDs %q, the pod names %v and its owner is %s", uids, pod.GetOwnerReferences(), set.GetUID())
		}
	}
}

func TestObjectsThatShareAUIDGetTheirOwn(t *testing.T) {
	const pod = `{"apiVersion":"v1","kind":"Pod","spec":{"containers":[{}]},"metadata":{"name":%q,"uid":"0",
"ownerReferences":[{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"set","controller":true,"uid":"0"}]}}`
	files := openText(t, fmt.Sprintf(pod, "a")+fmt.Sprintf(pod, "b")+`
{"apiVersion":"apps/v1","kind":"ReplicaSet","metadata":{"name":"set","uid":"0"}}
{"apiVersion":"v1","kind":"PersistentVolumeClaim","metadata":{"name":"data","uid":"0"}}
{"apiVersion":"v1","kind":"PersistentVolume","metadata":{"name":"disk","uid":"own"},"spec":{"claimRef":{"namespace":"default","name":"data","uid":"0"}}}`)
	pods, set := objectsOf(t, files, "v1", "Pod"), objectsOf(t, files, "apps/v1", "ReplicaSet")[0]
	if pods[0].GetUID() == pods[1].GetUID() || !metav1.IsControlledBy(pods[0], set) || !metav1.IsControlledBy(pods[1], set) {
		t.Errorf("got %v, and their owner %s", pods, set.GetUID())
	}
	volume, claim := objectsOf(t, files, "v1", "PersistentVolume")[0].(*corev1.PersistentVolume), objectsOf(t, files, "v1", "PersistentVolumeClaim")[0]
	if volume.UID != "own" || volume.Spec.ClaimRef.UID != claim.GetUID() {
		t.Errorf("got %v, and its claim %s", volume, claim.GetUID())
	}
}

func TestTheVersionIsTheRecordedOneOrTheNewestKubelets(t *testing.T) {
	node := func(kubelet string) string {
		return fmt.Sprintf(`{"apiVersion":"v1","kind":"Node","metadata":{"name":%q},"status":{"nodeInfo":{"kubeletVersion":%[1]q}}}`, kubelet)
	}
	nodes := node("v1.9.0") + node("v1.33.2-eks-1") + node("v1.32.0")
	for text, want := range map[string]string{
		nodeJSON: "<nil>",
		nodes:    "1.33.2",
		written(t, openText(t, nodes), WriteOptions{ServerVersion: "v1.34.1+k3s1", YAML: true}): "1.34.1",
	} {
		if got := openText(t, text).KubernetesVersion().String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAPodIsTrimmedAndDefaulted(t *testing.T) {
	files := openText(t, `
apiVersion: v1
kind: Pod
metadata:
  name: web
  uid: u
  annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}", example.com/gang: a}
  managedFields: [{manager: kubectl}]
spec:
  hostNetwork: true
  resources: {limits: {cpu: 4, hugepages-2Mi: 2Mi}}
  containers:
  - {name: c, image: web, command: [run], env: [{name: A}], livenessProbe: {}, volumeMounts: [{name: key}],
     ports: [{containerPort: 80}], resources: {requests: {cpu: 1}, limits: {cpu: 2, memory: 1Gi}}}
  volumes: [{name: key, secret: {}}, {name: data, persistentVolumeClaim: {claimName: data}}]
status: {podIP: 192.0.2.1, containerStatuses: [{name: c}], nominatedNodeName: n1}
`)
	want := &corev1.Pod{}
	if err := yaml.UnmarshalStrict([]byte(`
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: default, uid: u, resourceVersion: "1", annotations: {example.com/gang: a}}
spec:
  hostNetwork: true
  schedulerName: default-scheduler
  resources: {requests: {cpu: 1, memory: 1Gi, hugepages-2Mi: 2Mi}, limits: {cpu: 4, hugepages-2Mi: 2Mi}}
  containers:
  - {name: c, image: web, ports: [{containerPort: 80, hostPort: 80, protocol: TCP}],
     resources: {requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 2, memory: 1Gi}}}
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
status: {phase: Pending, nominatedNodeName: n1}
`), want); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, objectsOf(t, files, "v1", "Pod")[0]); diff != "" {
		t.Error(diff)
	}
}

func TestANodeAndAMadeUpNamespaceGetTheirDefaults(t *testing.T) {
	files := openText(t, listJSON)
	if got := objectsOf(t, files, "v1", "Node")[0].(*corev1.Node).Status.Allocatable.Cpu().Value(); got != 4 {
		t.Errorf("got %d allocatable CPUs, want 4", got)
	}
	if got := objectsOf(t, files, "v1", "Namespace")[0].GetLabels(); got[corev1.LabelMetadataName] != "shop" {
		t.Errorf("the namespace has the labels %v", got)
	}
}
