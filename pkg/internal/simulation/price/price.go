// Package price says what a node costs: by a list that the user gives, or else by assumed rates.
package price

import (
	"math"

	"k8s.io/apimachinery/pkg/labels"
)

// HoursAMonth is a twelfth of a year.
const HoursAMonth = 730

// List has the prices of some nodes, for an hour. Its zero value has none.
type List struct {
	// Rules are in the order in which they apply.
	Rules []Rule             `json:"rules,omitempty"`
	Nodes map[string]float64 `json:"nodes,omitempty"`
}

// Rule prices the nodes that a label selector matches.
type Rule struct {
	Selector string  `json:"selector"`
	Hourly   float64 `json:"hourly"`
}

// Empty says whether all prices are assumed.
func (l List) Empty() bool { return len(l.Rules)+len(l.Nodes) == 0 }

// Lookup returns a function that finds a node's price.
func (l List) Lookup() func(name string, nodeLabels labels.Set) (hourly float64, listed bool) {
	selectors := make([]labels.Selector, len(l.Rules))
	for i, rule := range l.Rules {
		selectors[i], _ = labels.Parse(rule.Selector) // Read has checked it.
	}
	return func(name string, nodeLabels labels.Set) (float64, bool) {
		for i, selector := range selectors {
			if selector != nil && selector.Matches(nodeLabels) {
				return l.Rules[i].Hourly, true
			}
		}
		hourly, listed := l.Nodes[name]
		return hourly, listed
	}
}

// Size is what the assumed rates charge for.
type Size struct{ CPUs, GiB, GPUs float64 }

// Assumed is the price of an hour at OpenCost's default rates.
func Assumed(size Size, spot bool) float64 {
	const gpu = 0.95
	cpu, gib := 0.031611, 0.004237
	if spot {
		cpu, gib = 0.006655, 0.000892
	}
	return cpu*size.CPUs + gib*size.GiB + gpu*size.GPUs
}

// Monthly turns the price of an hour into that of a month, in whole cents.
func Monthly(hourly float64) float64 { return math.Round(100*HoursAMonth*hourly) / 100 }
