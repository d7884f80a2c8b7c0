package visibility

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

const (
	benchmarkPage = 100
	smallIndex    = 10_000
	largeIndex    = 100_000
)

// benchmarkPod is pod i of one scheduler. Every tenth is in team-0, and the rest spread over 200 namespaces.
// The pods of a workload share an owner and a message.
func benchmarkPod(i, podsPerWorkload int) *corev1.Pod {
	r, workload, team := rand.New(rand.NewPCG(uint64(i), 0)), i/podsPerWorkload, 0
	if i%10 != 0 {
		team = 1 + r.IntN(200)
	}
	owner := fmt.Sprintf("checkout-worker-%010d", workload)
	pod := newPod(fmt.Sprint("team-", team), fmt.Sprintf("%s-%06d", owner, i), "batch", unplaced(corev1.PodReasonUnschedulable, fmt.Sprintf(
		"0/%d nodes are available: 3 node(s) had untolerated taint(s), 212 Insufficient cpu, 40 Insufficient memory. "+
			"preemption: 0/255 nodes are available: 3 Preemption is not helpful for scheduling, 252 No preemption victims found for incoming pod.", workload)))
	pod.CreationTimestamp = metav1.NewTime(epoch.Add(time.Duration(r.IntN(86400)) * time.Second))
	pod.Spec.Priority = ptr.To(1000 * r.Int32N(5))
	pod.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: "apps/v1", Kind: "ReplicaSet", Name: owner, UID: types.UID(fmt.Sprintf("%036d", workload)),
		Controller: ptr.To(true), BlockOwnerDeletion: ptr.To(true),
	}}
	return pod
}

func benchmarkSource(size, podsPerWorkload int) fixedSource {
	source := sourceOf()
	for i := range size {
		source.index.Set(benchmarkPod(i, podsPerWorkload))
	}
	return source
}

// BenchmarkPage reads 100 pods. The target is 1 ms with 100,000 pods, and twice the cost with 10,000. The
// random offset keeps a page from staying in the processor's cache.
func BenchmarkPage(b *testing.B) {
	for _, size := range []int{smallIndex, largeIndex} {
		source := benchmarkSource(size, 20)
		for _, route := range []struct {
			name, namespace string
			last            int
		}{{"cluster", "", size - benchmarkPage}, {"local", "team-0", size/10 - benchmarkPage}} {
			for _, offset := range []struct {
				name     string
				from, to int
			}{{"first", 0, 0}, {"middle", route.last / 2, route.last / 2}, {"last", route.last, route.last}, {"random", 0, route.last}} {
				b.Run(fmt.Sprintf("pods=%d/route=%s/offset=%s", size, route.name, offset.name), func(b *testing.B) {
					r := rand.New(rand.NewPCG(1, 1))
					b.ReportAllocs()
					for b.Loop() {
						page, err := getPage(b.Context(), source, route.namespace, "batch", int64(offset.from+r.IntN(offset.to-offset.from+1)), benchmarkPage)
						if err != nil || len(page.Items) != benchmarkPage {
							b.Fatalf("the page is not full: %v", err)
						}
					}
				})
			}
		}
	}
}

// BenchmarkSet moves one pod to another place in its queues.
func BenchmarkSet(b *testing.B) {
	for _, size := range []int{smallIndex, largeIndex} {
		b.Run(fmt.Sprintf("pods=%d", size), func(b *testing.B) {
			source, pod, r := benchmarkSource(size, 20), benchmarkPod(0, 20), rand.New(rand.NewPCG(1, 1))
			for b.Loop() {
				*pod.Spec.Priority = 1000 * r.Int32N(5)
				source.index.Set(pod)
			}
		})
	}
}

// BenchmarkIndexMemory fails above 1 KiB a pod. With one pod a workload, no owner or message is shared.
func BenchmarkIndexMemory(b *testing.B) {
	for _, podsPerWorkload := range []int{20, 1} {
		b.Run(fmt.Sprintf("pods=%d/podsPerWorkload=%d", largeIndex, podsPerWorkload), func(b *testing.B) {
			var perPod float64
			for b.Loop() {
				before := liveBytes()
				source := benchmarkSource(largeIndex, podsPerWorkload)
				perPod = max(perPod, (liveBytes()-before)/largeIndex)
				runtime.KeepAlive(source)
			}
			b.ReportMetric(perPod, "B/pod")
			if perPod > 1024 {
				b.Errorf("the index holds %.0f bytes a pod, want at most 1024", perPod)
			}
		})
	}
}

// liveBytes collects until the heap stops shrinking, because package unique frees a value over several cycles.
func liveBytes() float64 {
	var last, now runtime.MemStats
	for {
		runtime.GC()
		runtime.ReadMemStats(&now)
		if last.HeapAlloc > 0 && now.HeapAlloc >= last.HeapAlloc {
			return float64(now.HeapAlloc)
		}
		last = now
	}
}
