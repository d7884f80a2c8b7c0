package groups

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/nodes"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operator/serving"
)

var fullnessMetric = prometheus.NewDesc(serving.MetricPrefix+"packleft_node_fullness",
	"The larger of a PackLeft member's CPU and memory ratios of requests to allocatable.", []string{"group", "assignment", "node"}, nil)

// metrics replaces a group's series all at once, so that no scrape sees half of them.
type metrics struct {
	mu      sync.Mutex
	samples map[string][]prometheus.Metric
}

func (m *metrics) set(group string, plan *nodes.Plan) {
	var samples []prometheus.Metric
	for node, fullness := range plan.Fullness {
		samples = append(samples, prometheus.MustNewConstMetric(fullnessMetric, prometheus.GaugeValue, fullness, group, plan.Assigned[node], node))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.samples[group] = samples
}

func (m *metrics) forget(group string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.samples, group)
}

// Describe is part of prometheus.Collector.
func (m *metrics) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- fullnessMetric
}

// Collect is part of prometheus.Collector.
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, samples := range m.samples {
		for _, sample := range samples {
			out <- sample
		}
	}
}
