// Package fleet generates a made-up production cluster of any size.
//
// One cell has 120 nodes in six pools and three zones, and about 2,000 pods: services with soft and hard spread, budgets,
// databases on zonal volumes, CI jobs on ephemeral volumes, GPUs by device plugin and by claim, DaemonSets, bare pods, and
// three pods that are Pending. 42 dense cells are Kubernetes' supported limit: 5,040 nodes and about 150,000 pods.
//
// Names of the first cell are plain, as in data/StatefulSet/zookeeper. The nodes and namespaces of the others end in -1, -2 and so on.
package fleet

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Options choose a cluster. The same options give the same one.
type Options struct {
	Seed uint64
	// Cells is at least one.
	Cells int
	// Dense adds small services, up to about 30 pods a node.
	Dense bool
}

// Object is a typed object that has its kind.
type Object interface {
	runtime.Object
	metav1.Object
}

// File writes the cluster into a test's temporary folder, and returns the path.
func File(t testing.TB, options Options) string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "fleet.json"))
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(Write(file, options), file.Close()); err != nil {
		t.Fatal(err)
	}
	return file.Name()
}

// Write prints the cluster as a List.
func Write(to io.Writer, options Options) (err error) {
	w, separator := bufio.NewWriter(to), "" // Its first error is kept for Flush.
	_, _ = w.WriteString(`{"apiVersion": "v1", "kind": "List", "items": [` + "\n")
	Generate(options, func(object Object) {
		_, _ = w.WriteString(separator)
		if separator = ","; err == nil {
			err = json.NewEncoder(w).Encode(object)
		}
	})
	_, _ = w.WriteString("]}\n")
	return errors.Join(err, w.Flush())
}

// Prices is a CSV of selector,hourly with a row for each pool.
func Prices() string {
	rows := []string{"selector,hourly"}
	for _, p := range pools {
		rows = append(rows, fmt.Sprintf("%s=%s,%g", corev1.LabelInstanceTypeStable, p.instanceType, p.hourly))
	}
	return strings.Join(rows, "\n") + "\n"
}

// Generate hands out each object, owners first. Objects share their maps and slices, so copy one before changing it.
func Generate(options Options, use func(Object)) {
	g := &generator{Rand: rand.New(rand.NewPCG(options.Seed, 0)), dense: options.Dense}
	g.namespace(metav1.NamespaceSystem)
	g.emit(resourceAPI, "DeviceClass", &resourcev1.DeviceClass{ObjectMeta: named("", gpuDriver), Spec: resourcev1.DeviceClassSpec{
		Selectors: []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{Expression: fmt.Sprintf("device.driver == %q", gpuDriver)}}},
	}})
	g.emit(storageAPI, "CSIDriver", &storagev1.CSIDriver{ObjectMeta: named("", diskDriver), Spec: storagev1.CSIDriverSpec{AttachRequired: new(true)}})
	g.emit(storageAPI, "StorageClass", &storagev1.StorageClass{
		ObjectMeta: named("", diskClass), Provisioner: diskDriver, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	})
	for _, name := range []string{batch, standard, critical} {
		g.emit("scheduling.k8s.io/v1", "PriorityClass", &schedulingv1.PriorityClass{ObjectMeta: named("", name), Value: priorities[name]})
	}
	daemons := g.daemonSets()
	for n := range max(1, options.Cells) {
		tag, before := "", len(g.objects)
		if n > 0 {
			tag = fmt.Sprint("-", n)
		}
		// A rare draw of workloads does not fit its nodes, and is made again.
		for g.cell(tag, daemons); g.overfull; g.cell(tag, daemons) {
			g.objects, g.overfull = g.objects[:before], false
		}
		for _, object := range g.objects {
			use(object)
		}
		g.objects = nil
	}
}

const (
	resourceAPI = "resource.k8s.io/v1"
	storageAPI  = "storage.k8s.io/v1"
	appsAPI     = "apps/v1"
	batchAPI    = "batch/v1"
)

type generator struct {
	*rand.Rand
	dense bool
	// objects, nodes and overfull are those of the present cell.
	objects  []Object
	nodes    []*node
	overfull bool
}

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

// emit gives an object its kind, a UID and an age. It returns what the objects that it controls have as their owners.
func (g *generator) emit(apiVersion, kind string, object Object) []metav1.OwnerReference {
	const month = 28 * 24 * 60
	object.GetObjectKind().SetGroupVersionKind(schema.FromAPIVersionAndKind(apiVersion, kind))
	object.SetUID(types.UID(fmt.Sprintf("%08x-%04x-4000-8000-%012x", g.Uint32(), g.IntN(1<<16), g.Int64N(1<<48))))
	object.SetCreationTimestamp(metav1.Date(2026, time.January, 1, 0, g.IntN(month), 0, 0, time.UTC))
	g.objects = append(g.objects, object)
	return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: object.GetName(), UID: object.GetUID(), Controller: new(true)}}
}

func (g *generator) namespace(name string) {
	g.emit("v1", "Namespace", &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelMetadataName: name}}})
}

func (g *generator) suffix(length int) string {
	const letters = "bcdfghjklmnpqrstvwxz2456789"
	text := make([]byte, length)
	for i := range text {
		text[i] = letters[g.IntN(len(letters))]
	}
	return string(text)
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }
