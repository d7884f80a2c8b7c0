package schedconfig

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

func TestMergeProperties(t *testing.T) {
	const rounds = 300
	presets := []v1alpha1.Preset{v1alpha1.PresetLowNodeUtilization, high, noScoring}
	accepted := 0
	for seed := range uint64(rounds) {
		r := rand.New(rand.NewPCG(seed, 0))
		override := randomOverride(r)
		opts := Options{Name: pick(r, v1alpha1.PrimaryName, "batch"), Preset: pick(r, presets...)}
		text := shuffledJSON(t, r, override)
		first, problems := Build([]byte(text), opts)
		if len(problems.Errors) > 0 {
			continue
		}
		accepted++

		if reordered, _ := Build([]byte(shuffledJSON(t, r, override)), opts); reordered.YAML != first.YAML {
			t.Fatalf("seed %d: order matters for %s:\n%s", seed, text, cmp.Diff(first, reordered))
		}
		if again, _ := buildYAML(t, first.YAML, opts); again.YAML != first.YAML {
			t.Fatalf("seed %d: not idempotent for %s:\n%s", seed, text, cmp.Diff(first, again))
		}
		if !contains(decode(t, first.YAML), override) {
			t.Fatalf("seed %d: part of %s is lost in\n%s", seed, text, first.YAML)
		}
	}
	if accepted < rounds/2 {
		t.Errorf("only %d of %d overrides were accepted, too few to show much", accepted, rounds)
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// some keeps each field with a chance of two in three.
func some(r *rand.Rand, fields object) object {
	for _, key := range sortedKeys(fields) {
		if r.IntN(3) == 0 {
			delete(fields, key)
		}
	}
	return fields
}

func randomOverride(r *rand.Rand) object {
	pluginSet := func() object {
		set := object{}
		for _, name := range []string{"NodeResourcesFit", "NodeResourcesBalancedAllocation", "TaintToleration", "ImageLocality"} {
			switch r.IntN(5) {
			case 0:
				entry := some(r, object{"weight": 1 + r.Int64N(9)})
				entry["name"] = name
				set[enabled] = append(listAt(set, enabled), entry)
			case 1:
				set[disabled] = append(listAt(set, disabled), object{"name": name})
			}
		}
		return set
	}
	var profiles []any
	for _, name := range []string{"b", "a", "c"}[:1+r.IntN(3)] {
		profile := some(r, object{
			"percentageOfNodesToScore": r.Int64N(101),
			"plugins":                  some(r, object{score: pluginSet(), multiPoint: pluginSet()}),
			"pluginConfig": []any{
				object{"name": "NodeResourcesFit", "args": some(r, object{
					"ignoredResources": []any{"example.com/a"},
					"scoringStrategy":  object{"type": pick(r, "LeastAllocated", "MostAllocated"), "resources": []any{object{"name": "cpu", "weight": 1 + r.Int64N(100)}}},
				})},
				object{"name": "InterPodAffinity", "args": some(r, object{"hardPodAffinityWeight": r.Int64N(3)})},
			},
		})
		profile["schedulerName"] = name
		profiles = append(profiles, profile)
	}
	return some(r, object{
		"profiles":         profiles,
		"enableProfiling":  pick(r, true, false),
		"clientConnection": some(r, object{"qps": 5.5, "burst": r.Int64N(500)}),
		"leaderElection":   some(r, object{"leaseDuration": "1m", "retryPeriod": "3s"}),
	})
}

// shuffledJSON writes keys and profiles in a random order.
func shuffledJSON(t *testing.T, r *rand.Rand, value any) string {
	var parts []string
	switch value := value.(type) {
	case object:
		for _, key := range sortedKeys(value) {
			child := value[key]
			if key == "profiles" {
				profiles := slices.Clone(listAt(value, key))
				r.Shuffle(len(profiles), func(i, j int) { profiles[i], profiles[j] = profiles[j], profiles[i] })
				child = profiles
			}
			parts = slices.Insert(parts, r.IntN(len(parts)+1), `"`+key+`":`+shuffledJSON(t, r, child))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case []any:
		for _, item := range value {
			parts = append(parts, shuffledJSON(t, r, item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func contains(whole, part any) bool {
	switch part := part.(type) {
	case object:
		fields, ok := whole.(object)
		return ok && !slices.ContainsFunc(sortedKeys(part), func(key string) bool { return !contains(fields[key], part[key]) })
	case []any:
		items, ok := whole.([]any)
		return ok && !slices.ContainsFunc(part, func(wanted any) bool {
			return !slices.ContainsFunc(items, func(item any) bool { return contains(item, wanted) })
		})
	}
	return whole == part
}
