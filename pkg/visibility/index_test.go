package visibility

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
)

var randomNamespaces = []string{"a", "a-b", "c"}

// randomPod draws from few values, so that each tie-break of the rank is needed.
func randomPod(r *rand.Rand) *corev1.Pod {
	pod := newPod(randomNamespaces[r.IntN(3)], fmt.Sprint("pod-", r.IntN(1000)), []string{"batch", "batch", "batch", "idle"}[r.IntN(4)])
	pod.Spec.Priority = ptr.To([]int32{-2000000000, 0, 5, 2000000000}[r.IntN(4)])
	pod.CreationTimestamp = metav1.NewTime(epoch.Add(time.Duration(r.IntN(200)) * time.Second))
	if r.IntN(4) == 0 {
		gated(pod)
	}
	return pod
}

// plainSort is the reference: a queue's items, from sorting all pods by a key that spells out the rank.
func plainSort(pods map[string]*corev1.Pod, namespace, scheduler string) []v1alpha1.PendingWorkload {
	byKey := map[string]*corev1.Pod{}
	for _, pod := range pods {
		if pod.Spec.SchedulerName == scheduler {
			byKey[fmt.Sprintf("%d %011d %d %s %s", len(pod.Spec.SchedulingGates), 1<<32-int64(*pod.Spec.Priority),
				pod.CreationTimestamp.Unix(), pod.Namespace, pod.Name)] = pod
		}
	}
	items, local := []v1alpha1.PendingWorkload{}, map[string]int32{}
	for i, key := range slices.Sorted(maps.Keys(byKey)) {
		pod := byKey[key]
		if why := causeOf(pod); namespace == "" || namespace == pod.Namespace {
			items = append(items, v1alpha1.PendingWorkload{
				ObjectMeta: pod.ObjectMeta, Priority: *pod.Spec.Priority, LocalQueueName: scheduler,
				PositionInClusterQueue: int32(i), PositionInLocalQueue: local[pod.Namespace], State: why.state, Message: why.message,
			})
		}
		local[pod.Namespace]++
	}
	return items
}

func checkQueue(t *testing.T, r *rand.Rand, source fixedSource, want []v1alpha1.PendingWorkload, namespace, scheduler string) {
	t.Helper()
	for _, bounds := range [][2]int{{0, len(want)}, {r.IntN(len(want) + 5), r.IntN(2 * maxBlock)}} {
		offset, limit := bounds[0], bounds[1]
		page, err := getPage(t.Context(), source, namespace, scheduler, int64(offset), int64(limit))
		must(t, err)
		same(t, len(want), int(page.Total))
		// cmp is too slow for this many items, so it only explains a difference.
		if items := want[min(offset, len(want)):min(offset+limit, len(want))]; !reflect.DeepEqual(items, page.Items) {
			same(t, items, page.Items)
		}
	}

	status := v1alpha1.QueueStatus{Config: source.Served()[scheduler], Total: int32(len(want))}
	for _, item := range want {
		if status.Oldest == nil {
			status.States = map[v1alpha1.State]int32{}
		}
		if status.Oldest == nil || item.CreationTimestamp.Before(status.Oldest) {
			status.Oldest = &item.CreationTimestamp
		}
		status.States[item.State]++
	}
	s := localScope
	if namespace == "" {
		s = clusterScope
	}
	got, err := getQueue(request.WithNamespace(t.Context(), namespace), source, s, scheduler)
	must(t, err)
	same(t, status, got.status)
}

func TestIndexAgreesWithAPlainSort(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r, source, pods := rand.New(rand.NewPCG(seed, 0)), sourceOf(), map[string]*corev1.Pod{}
			// Queues grow until blocks split, and shrink until they merge, twice.
			for round, leavePercent := range []int{0, 10, 10, 50, 100, 100, 100, 100, 0, 30, 90, 90} {
				for range 2500 {
					pod := randomPod(r)
					key := pod.Namespace + "/" + pod.Name
					delete(pods, key)
					switch {
					case r.IntN(100) >= leavePercent:
						pods[key] = pod
						source.index.Set(pod)
					case r.IntN(2) == 0:
						pod.Spec.NodeName = "node-1"
						source.index.Set(pod)
					default:
						source.index.Delete(pod.Namespace, pod.Name)
					}
				}
				if round == 9 {
					var list []any
					for _, pod := range pods {
						list = append(list, pod)
					}
					must(t, NewStore(source.index).Replace(list, ""))
				}
				for _, namespace := range append([]string{""}, randomNamespaces...) {
					for _, scheduler := range []string{"batch", "idle"} {
						checkQueue(t, r, source, plainSort(pods, namespace, scheduler), namespace, scheduler)
					}
				}
			}
			for _, pod := range pods {
				source.index.Delete(pod.Namespace, pod.Name)
			}
			same(t, 0, len(source.index.pods)+len(source.index.queues))
		})
	}
}

func TestAQueueDrainsFromItsHead(t *testing.T) {
	const size = 3 * maxBlock
	source, name := sourceOf(), func(i int) string { return fmt.Sprintf("pod-%04d", i) }
	for i := range size {
		source.index.Set(newPod("a", name(i), "batch"))
	}
	for i := range size - 1 {
		source.index.Delete("a", name(i))
		page, err := getPage(t.Context(), source, "a", "batch", int64(size-i-2), 1)
		must(t, err)
		same(t, []any{name(size - 1), size - i - 2}, []any{page.Items[0].Name, int(page.Items[0].PositionInClusterQueue)})
	}
}

func TestAPageIsConsistentWhilePodsChange(t *testing.T) {
	source := sourceOf()
	var writers sync.WaitGroup
	defer writers.Wait()
	for seed := range uint64(2) {
		writers.Go(func() {
			r := rand.New(rand.NewPCG(seed, 1))
			for range 10000 {
				source.index.Set(randomPod(r))
			}
		})
	}
	for range 100 {
		page, err := getPage(t.Context(), source, "", "batch", 0, v1alpha1.MaxLimit)
		must(t, err)
		local := map[string]int32{}
		for _, item := range page.Items {
			if item.PositionInLocalQueue != local[item.Namespace] {
				t.Fatalf("%s/%s has local position %d, want %d", item.Namespace, item.Name, item.PositionInLocalQueue, local[item.Namespace])
			}
			local[item.Namespace]++
		}
	}
}
