package lineup

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/podinfo"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/history"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// Schedulers are those to ask about a pod.
type Schedulers struct {
	// Serving lacks the pod's profile if no scheduler has it.
	Serving Entry
	// Previous is set only for a pending pod, and then has its profile.
	Previous *Previous
}

// Previous is the good revision before the serving one.
type Previous struct {
	Entry
	ID string
}

// Profiles returns the profiles of both schedulers.
func (s Schedulers) Profiles() []string {
	if s.Previous == nil {
		return s.Serving.Revision.Profiles
	}
	return slices.Concat(s.Serving.Revision.Profiles, s.Previous.Revision.Profiles)
}

// ForPod returns the schedulers to ask about a pod.
func ForPod(ctx context.Context, cluster *Cluster, pod *corev1.Pod) (s Schedulers, err error) {
	profile := pod.Spec.SchedulerName
	if podinfo.IsDefaultScheduler(profile) && !slices.ContainsFunc(cluster.Configs, func(config v1alpha1.KubeSchedulerOperatorConfig) bool {
		return slices.Contains(config.Status.Profiles, profile)
	}) {
		profile = corev1.DefaultSchedulerName
	}
	if cluster.Against != "" {
		entries, err := cluster.Read(cluster.Against)
		if err != nil {
			return s, err
		}
		s.Serving = entries[max(0, slices.IndexFunc(entries, func(entry Entry) bool { return slices.Contains(entry.Revision.Profiles, profile) }))]
		return s, nil
	}

	// If no config has the profile, any of them may have dropped it.
	name, suspects := v1alpha1.PrimaryName, cluster.Configs
	if i := slices.IndexFunc(suspects, func(config v1alpha1.KubeSchedulerOperatorConfig) bool {
		return slices.Contains(config.Status.Profiles, profile)
	}); i >= 0 {
		name, suspects = suspects[i].Name, suspects[i:i+1]
	}
	for i := 0; i < len(suspects) && pod.Spec.NodeName == "" && s.Previous == nil; i++ {
		if previous := previousOf(ctx, cluster, &suspects[i]); previous != nil && slices.Contains(previous.Revision.Profiles, profile) {
			name, s.Previous = previous.Config, previous
		}
	}
	s.Serving, err = cluster.baseline(ctx, name, []string{profile})
	return s, err
}

// previousOf returns nil if there is no good revision before the serving one, or it cannot be read.
func previousOf(ctx context.Context, cluster *Cluster, config *v1alpha1.KubeSchedulerOperatorConfig) *Previous {
	good := history.GoodRevisions(config)
	if len(good) < 2 || config.Status.CurrentRevision == "" {
		return nil
	}
	revision, err := stored(ctx, cluster, config.Name, good[1])
	if err != nil {
		cluster.WarnOfPrevious(err)
	}
	if revision == nil {
		return nil
	}
	return &Previous{Entry{Label: "revision " + good[1], Config: config.Name, Revision: revision, Stored: cluster.Revision != nil}, good[1]}
}

// stored returns nil for a snapshot without the revision's ConfigMap, as most are.
func stored(ctx context.Context, cluster *Cluster, config, id string) (*revisions.Revision, error) {
	if cluster.Revision != nil {
		revision, _, err := cluster.Revision(ctx, config, id)
		return revision, err
	}
	list, err := cluster.Source.List(ctx, corev1.SchemeGroupVersion.WithResource("configmaps"))
	i := slices.IndexFunc(list.Objects, func(object snapshot.Object) bool {
		return object.Namespace == names.Namespace && object.Name == names.ConfigMapName(config, id)
	})
	if i < 0 {
		return nil, err
	}
	configMap := &corev1.ConfigMap{}
	if err := configMap.Unmarshal(list.Objects[i].Data); err != nil {
		return nil, err
	}
	return revisions.LoadRevision(configMap)
}

// WarnOfPrevious says why the previous revision is left out.
func (c *Cluster) WarnOfPrevious(err error) {
	c.Warn("the previous revision could not be asked: %v", err)
}
