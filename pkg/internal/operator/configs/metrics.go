package configs

import (
	"slices"
	"sync"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operator/serving"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/history"
)

var (
	rolloutsMetric = prometheus.NewDesc(serving.MetricPrefix+"rollouts_total",
		"Rollouts that ended while this replica led.", []string{"config", "outcome"}, nil)
	conditionMetric = prometheus.NewDesc(serving.MetricPrefix+"config_condition",
		"A config's condition: 1 if it is true, otherwise 0.", []string{"config", "condition", "reason"}, nil)
	revisionMetric = prometheus.NewDesc(serving.MetricPrefix+"config_revision_info",
		"The revision that a config runs. Always 1.", []string{"config", "revision"}, nil)
	heldMetric = prometheus.NewDesc(serving.MetricPrefix+"config_edit_held",
		"1 while a config's edit is held because its rehearsal could not tell, otherwise 0.", []string{"config"}, nil)

	countedOutcomes = []v1alpha1.Outcome{
		v1alpha1.OutcomeConfirmed, v1alpha1.OutcomeStandby, v1alpha1.OutcomeHeld, v1alpha1.OutcomeRejected, v1alpha1.OutcomeRolledBack, v1alpha1.OutcomeSuperseded,
	}
)

// metrics reads the cache at each scrape, so the series of a config go with it.
type metrics struct {
	configs   func() []*config
	durations *prometheus.HistogramVec

	mu       sync.Mutex
	rollouts map[string]map[v1alpha1.Outcome]float64
}

func newMetrics(configs func() []*config) *metrics {
	m := &metrics{configs: configs, rollouts: map[string]map[v1alpha1.Outcome]float64{}}
	m.durations = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    serving.MetricPrefix + "rollout_duration_seconds",
		Help:    "Time from the start of a rollout to its outcome.",
		Buckets: []float64{2, 5, 10, 20, 30, 60, 120, 300, 600, 1800},
	}, []string{"outcome"})
	for _, outcome := range countedOutcomes {
		m.durations.WithLabelValues(string(outcome))
	}
	return m
}

// count records the rollouts that ended between two states of a config.
func (m *metrics) count(old, updated *config) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, ended := range newOutcomes(&old.Status, &updated.Status) {
		if m.rollouts[updated.Name] == nil {
			m.rollouts[updated.Name] = map[v1alpha1.Outcome]float64{}
		}
		m.rollouts[updated.Name][ended.Outcome]++

		// A second outcome, such as the confirmation of a standby, may come months after the start.
		endedBefore := slices.ContainsFunc(old.Status.History, func(earlier v1alpha1.RevisionOutcome) bool {
			return earlier.Revision == ended.Revision && earlier.StartedAt.Equal(&ended.StartedAt)
		})
		if !endedBefore && !ended.StartedAt.IsZero() {
			m.durations.WithLabelValues(string(ended.Outcome)).Observe(ended.FinishedAt.Sub(ended.StartedAt.Time).Seconds())
		}
	}
}

func (m *metrics) forget(config string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.rollouts, config)
}

// Describe is part of prometheus.Collector.
func (m *metrics) Describe(descriptions chan<- *prometheus.Desc) {
	m.durations.Describe(descriptions)
	descriptions <- rolloutsMetric
	descriptions <- conditionMetric
	descriptions <- revisionMetric
	descriptions <- heldMetric
}

// Collect is part of prometheus.Collector.
func (m *metrics) Collect(samples chan<- prometheus.Metric) {
	m.durations.Collect(samples)
	configs := m.configs()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, config := range configs {
		// Without the zeros, increase() would miss the first rollout of each outcome.
		for _, outcome := range countedOutcomes {
			samples <- prometheus.MustNewConstMetric(rolloutsMetric, prometheus.CounterValue, m.rollouts[config.Name][outcome], config.Name, string(outcome))
		}
		for _, condition := range config.Status.Conditions {
			samples <- flag(conditionMetric, condition.Status == operatorv1alpha1.ConditionTrue, config.Name, condition.Type, condition.Reason)
		}
		rejection := history.Rejection(config)
		samples <- flag(heldMetric, rejection != nil && rejection.Reason == v1alpha1.ReasonRehearsalInconclusive, config.Name)
		if revision := config.Status.CurrentRevision; revision != "" {
			samples <- prometheus.MustNewConstMetric(revisionMetric, prometheus.GaugeValue, 1, config.Name, revision)
		}
	}
}

func flag(metric *prometheus.Desc, set bool, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, map[bool]float64{true: 1}[set], labels...)
}
