package visibility

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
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

// BenchmarkPage reports how long a page of 100 takes with 10,000 pods and with 100,000, and the ratio of the two.
// The sizes take turns and medians are compared, so that other load on the machine does not decide the ratio.
// The random offset keeps a page from staying in the processor's cache.
func BenchmarkPage(b *testing.B) {
	small, large := benchmarkSource(smallIndex, 20), benchmarkSource(largeIndex, 20)
	// Otherwise the first case is timed while the garbage of the setup is collected.
	runtime.GC()
	r := rand.New(rand.NewPCG(1, 1))
	for _, route := range []struct{ name, namespace string }{{"cluster", ""}, {"local", "team-0"}} {
		for _, offset := range []struct {
			name string
			pick func(last int64) int64
		}{
			{"first", func(int64) int64 { return 0 }},
			{"middle", func(last int64) int64 { return last / 2 }},
			{"last", func(last int64) int64 { return last }},
			{"random", r.Int64N},
		} {
			b.Run(fmt.Sprintf("route=%s/offset=%s", route.name, offset.name), func(b *testing.B) {
				var smallTimes, largeTimes []time.Duration
				for b.Loop() {
					smallTimes = append(smallTimes, timePages(b, small, route.namespace, offset.pick)...)
					largeTimes = append(largeTimes, timePages(b, large, route.namespace, offset.pick)...)
				}
				smallPage, largePage := median(smallTimes), median(largeTimes)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(smallPage), "ns/page@10k")
				b.ReportMetric(float64(largePage), "ns/page@100k")
				b.ReportMetric(float64(largePage)/float64(smallPage), "ratio")
			})
		}
	}
}

func timePages(b *testing.B, source Source, namespace string, pick func(last int64) int64) []time.Duration {
	b.Helper()
	whole, err := getPage(b.Context(), source, namespace, "batch", 0, 0)
	must(b, err)
	times := make([]time.Duration, 200)
	for i := range times {
		offset, start := pick(int64(whole.Total-benchmarkPage)), time.Now()
		page, err := getPage(b.Context(), source, namespace, "batch", offset, benchmarkPage)
		times[i] = time.Since(start)
		if err != nil || len(page.Items) != benchmarkPage {
			b.Fatalf("the page is not full: %v", err)
		}
	}
	return times
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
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
