package configs

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/klog/v2"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
)

const (
	// listTimeout fits in the webhook's own, and bounds how long a rollout's step is held up.
	listTimeout = 2 * time.Second
	// unservedSample allows for pods that are being deleted, which no field selector leaves out.
	unservedSample = 20
)

// findUnserved says, for each profile that it could list, whether pending pods name it and no other config provides it.
// It asks the API server, because no cache holds users' pods while the visibility API is disabled.
func (c *Controller) findUnserved(ctx context.Context, name string, profiles []string) map[string]bool {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	configs := c.caches.AllConfigs()
	unserved := map[string]bool{}
	for _, profile := range profiles {
		if slices.ContainsFunc(configs, func(other *config) bool { return other.Name != name && slices.Contains(other.Status.Profiles, profile) }) {
			unserved[profile] = false
			continue
		}
		pods, err := c.kube.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{
			FieldSelector: fields.Set{"spec.schedulerName": profile, "spec.nodeName": "", "status.phase": string(corev1.PodPending)}.AsSelector().String(),
			LabelSelector: names.RoleLabel + "!=" + string(names.RoleProbe),
			Limit:         unservedSample,
		})
		if err != nil {
			klog.ErrorS(err, "Cannot list the pending pods of a removed profile", "config", name, "profile", profile)
			continue
		}
		if waits := slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil }); waits || pods.Continue == "" {
			unserved[profile] = waits
		}
	}
	return unserved
}

// unused says whether it is certain that no pod names any of the profiles.
func (c *Controller) unused(ctx context.Context, profiles []string) bool {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	return !slices.ContainsFunc(profiles, func(profile string) bool {
		pods, err := c.kube.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{
			FieldSelector: fields.AndSelectors(
				fields.OneTermEqualSelector("spec.schedulerName", profile), fields.OneTermNotEqualSelector("metadata.namespace", names.Namespace),
			).String(),
			Limit: 1,
		})
		if err != nil {
			klog.ErrorS(err, "Cannot list the pods of a new profile", "profile", profile)
		}
		return err != nil || len(pods.Items) > 0 || pods.Continue != ""
	})
}

// unservedAnswer keeps a config that syncs often from listing pods as often.
type unservedAnswer struct {
	unserved        map[string]bool
	resourceVersion string
}

// observeUnserved asks anew whenever the config has changed, so that a rollout's last step has a fresh answer.
func (c *Controller) observeUnserved(ctx context.Context, config *config, requested *revisions.Revision) map[string]bool {
	profiles := rollout.DroppedProfiles(config, requested)
	if len(profiles) == 0 {
		return nil
	}
	cached, _ := c.unserved.Get(config.Name)
	answer, found := cached.(unservedAnswer)
	if !found || answer.resourceVersion != config.ResourceVersion {
		answer = unservedAnswer{c.findUnserved(ctx, config.Name, profiles), config.ResourceVersion}
		c.unserved.Set(config.Name, answer, rollout.DroppedRecheck)
	}
	return answer.unserved
}
