package revisions

import "testing"

func TestWhatOnlyFollowsTheCluster(t *testing.T) {
	for name, test := range map[string]struct {
		before, after string
		follows       bool
	}{
		"the same spec":                   {before: "preset: NoScoring", after: "preset: NoScoring", follows: true},
		"a renewed Secret":                {before: "secretMounts: [a]", after: "secretMounts: [a]", follows: true},
		"an edit of logging beside it":    {after: "logging: {level: 4}", follows: true},
		"a default that was once written": {before: "{preset: LowNodeUtilization, version: 1.34.3}", follows: true},

		"an override":          {after: "kubeSchedulerConfig: {parallelism: 4}"},
		"a pinned version":     {after: "version: 1.34.2"},
		"a custom image":       {after: "imagePullSpec: example.com/a"},
		"leaving a custom one": {before: "imagePullSpec: example.com/a"},
		"a feature gate":       {after: "featureGates: {ContextualLogging: false}"},
		"another Secret":       {before: "secretMounts: [a]", after: "secretMounts: [b]"},
	} {
		t.Run(name, func(t *testing.T) {
			later := clusterWith(secrets{"a": "renewed", "b": "other"})
			later.Repository = "mirror.example/kube-scheduler"
			before, after := mustCompile(t, configWith(t, test.before), clusterWith(secrets{"a": "first"})), mustCompile(t, configWith(t, test.after), later)
			if got := after.AsksLike(before); got != test.follows || after.SchedulesLike(before) {
				t.Errorf("AsksLike is %t, want %t for revisions that do not schedule alike", got, test.follows)
			}
		})
	}
}
