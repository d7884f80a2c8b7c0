package snapshot

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

func written(t testing.TB, source Source, options WriteOptions) string {
	t.Helper()
	var text strings.Builder
	if err := Write(t.Context(), &text, source, options); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestASnapshotLosesOnlyAnnotationsOfARealCluster(t *testing.T) {
	shop := must(Open(t.Context(), []string{shopPath}, nil))
	want := contents(t, shop)
	for _, object := range want {
		annotations := object.GetAnnotations()
		delete(annotations, "deployment.kubernetes.io/desired-replicas")
		delete(annotations, "deployment.kubernetes.io/max-replicas")
	}
	for _, inYAML := range []bool{false, true} {
		if diff := cmp.Diff(want, contents(t, openText(t, written(t, shop, WriteOptions{YAML: inYAML})))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestASnapshotHoldsNothingPrivate(t *testing.T) {
	const template = `metadata: {name: x, annotations: {note: PRIVATE}}, spec: {containers: [{env: [{value: PRIVATE}], args: [PRIVATE], command: [PRIVATE]}]}`
	text := written(t, openText(t, `
- {apiVersion: v1, kind: Pod, `+template+`}
- {apiVersion: batch/v1, kind: Job, metadata: {name: x}, spec: {template: {`+template+`}}}
- {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: x}, spec: {volumeClaimTemplates: [{metadata: {annotations: {note: PRIVATE}}}]}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: {a: PRIVATE}}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: x}, spec: {csi: {driver: kept-driver, volumeAttributes: {a: PRIVATE}}}}
- {apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: x}, spec: {drivers: [{name: kept-driver, nodeID: PRIVATE}]}}
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: x}, parameters: {password: PRIVATE}}
- {apiVersion: resource.k8s.io/v1beta1, kind: DeviceClass, metadata: {name: kept-class}, spec: {config: [{opaque: {parameters: {a: PRIVATE}}}]}}
- apiVersion: `+v1alpha1.GroupVersion.String()+`
  kind: KubeSchedulerOperatorConfig
  metadata: {name: kept-config, annotations: {note: PRIVATE}}
  spec: {kubeSchedulerConfig: {extenders: [{tlsConfig: {keyData: PRIVATE}}]}}
`), WriteOptions{})
	if strings.Contains(text, "PRIVATE") || strings.Count(text, "kept-") != 4 {
		t.Errorf("got %s", text)
	}
}

func TestASnapshotCannotDriveATerminal(t *testing.T) {
	for _, escaped := range []string{`\u001b[2J`, `\u009b`, `\u007f`, `\u202e`, `\u2028`, `\udb40\udc01`, `a\r\n- b`} {
		files := openText(t, strings.Replace(podJSON, `"name":"c"`, `"name":"c","image":"`+escaped+`"`, 1))
		for _, inYAML := range []bool{false, true} {
			text := written(t, files, WriteOptions{YAML: inYAML})
			if strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
				t.Errorf("got %q", text)
			}
			if diff := cmp.Diff(contents(t, files), contents(t, openText(t, text))); diff != "" {
				t.Error(diff)
			}
		}
	}
}

// forbidding refuses one resource.
type forbidding struct {
	Source
	resource string
}

func (f forbidding) List(ctx context.Context, resource schema.GroupVersionResource) (List, error) {
	if resource.Resource == f.resource {
		return List{}, apierrors.NewForbidden(resource.GroupResource(), "", errors.New("no"))
	}
	return f.Source.List(ctx, resource)
}

func TestOnlyAnOptionalKindMayBeForbidden(t *testing.T) {
	files := openText(t, listJSON)
	var leftOut []string
	written(t, forbidding{files, "jobs"}, WriteOptions{LeftOut: func(r schema.GroupResource) { leftOut = append(leftOut, r.String()) }})
	if !slices.Equal(leftOut, []string{"jobs.batch"}) {
		t.Errorf("left out %v, want the Jobs", leftOut)
	}
	if err := Write(t.Context(), &strings.Builder{}, forbidding{files, "pods"}, WriteOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("got %v, want Forbidden", err)
	}
}
