package operator

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/assignments/nodes"
)

var fullnessMetric = prometheus.NewDesc(metricPrefix+"packleft_node_fullness",
	"The larger of a PackLeft member's CPU and memory ratios of requests to allocatable.", []string{"group", "assignment", "node"}, nil)

// groupMetrics replaces a group's series all at once, so that no scrape sees half of them.
type groupMetrics struct {
	mu      sync.Mutex
	samples map[string][]prometheus.Metric
}

func (m *groupMetrics) set(group string, plan *nodes.Plan) {
	var samples []prometheus.Metric
	for node, fullness := range plan.Fullness {
		samples = append(samples, prometheus.MustNewConstMetric(fullnessMetric, prometheus.GaugeValue, fullness, group, plan.Assigned[node], node))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.samples[group] = samples
}

func (m *groupMetrics) forget(group string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.samples, group)
}

// Describe is part of prometheus.Collector.
func (m *groupMetrics) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- fullnessMetric
}

// Collect is part of prometheus.Collector.
func (m *groupMetrics) Collect(out chan<- prometheus.Metric) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, samples := range m.samples {
		for _, sample := range samples {
			out <- sample
		}
	}
}
