package explain

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/cmd/internal/cli/simulate"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/history"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/snapshot"
)

// schedulers are those to ask about a pod.
type schedulers struct {
	// serving lacks the pod's profile if no scheduler has it.
	serving simulate.Entry
	// previous is set only for a pending pod, and then has its profile.
	previous *previousRevision
}

type previousRevision struct {
	simulate.Entry
	id string
}

func (s schedulers) profiles() []string {
	if s.previous == nil {
		return s.serving.Revision.Profiles
	}
	return slices.Concat(s.serving.Revision.Profiles, s.previous.Revision.Profiles)
}

func schedulersFor(ctx context.Context, cluster *simulate.Cluster, against string, pod *corev1.Pod) (s schedulers, err error) {
	profile := pod.Spec.SchedulerName
	if against != "" {
		entries, err := cluster.Read(against)
		if err != nil {
			return s, err
		}
		s.serving = entries[max(0, slices.IndexFunc(entries, func(entry simulate.Entry) bool { return slices.Contains(entry.Revision.Profiles, profile) }))]
		return s, nil
	}

	// If no config has the profile, any of them may have dropped it.
	name, suspects := v1alpha1.PrimaryName, cluster.Configs
	if i := slices.IndexFunc(suspects, func(config v1alpha1.KubeSchedulerOperatorConfig) bool {
		return slices.Contains(config.Status.Profiles, profile)
	}); i >= 0 {
		name, suspects = suspects[i].Name, suspects[i:i+1]
	}
	for i := 0; i < len(suspects) && pod.Spec.NodeName == "" && s.previous == nil; i++ {
		if previous := previousOf(ctx, cluster, &suspects[i]); previous != nil && slices.Contains(previous.Revision.Profiles, profile) {
			name, s.previous = previous.Config, previous
		}
	}
	s.serving, err = cluster.Baseline(name, []string{profile})
	return s, err
}

// previousOf returns nil if there is no good revision before the serving one, or it cannot be read.
func previousOf(ctx context.Context, cluster *simulate.Cluster, config *v1alpha1.KubeSchedulerOperatorConfig) *previousRevision {
	good := history.GoodRevisions(config)
	if len(good) < 2 || config.Status.CurrentRevision == "" {
		return nil
	}
	revision, err := stored(ctx, cluster, config.Name, good[1])
	if err != nil {
		warnOfPrevious(cluster, err)
	}
	if revision == nil {
		return nil
	}
	return &previousRevision{simulate.Entry{Label: "revision " + good[1], Config: config.Name, Revision: revision, Stored: cluster.Clients != nil}, good[1]}
}

// stored returns nil for a snapshot without the revision's ConfigMap, as most are.
func stored(ctx context.Context, cluster *simulate.Cluster, config, id string) (*revisions.Revision, error) {
	if cluster.Clients != nil {
		revision, _, err := cluster.Clients.Revision(ctx, config, id)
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

func warnOfPrevious(cluster *simulate.Cluster, err error) {
	cluster.Warn("the previous revision could not be asked: %v", err)
}
