package rollout

import (
	"slices"
	"time"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
)

// DroppedRecheck is how often the pods of a dropped profile are looked for, since they send no event.
const DroppedRecheck = 30 * time.Second

// Dropping returns the profiles that a status provides or is promoting, and that are not kept. It leaves out
// default-scheduler, which a primary hands to another scheduler.
func Dropping(status *v1alpha1.KubeSchedulerOperatorConfigStatus, kept []string) []string {
	dropping := sets.New(status.Profiles...)
	if promotion := status.Rollout.Promotion; promotion != nil {
		dropping.Insert(promotion.Profiles...)
	}
	return sets.List(dropping.Delete(kept...).Delete(corev1.DefaultSchedulerName))
}

// DroppedProfiles returns the profiles that Seen.Unserved is asked about: those on their way out, and those that
// had pending pods when they went. At rest there is none.
func DroppedProfiles(config *v1alpha1.KubeSchedulerOperatorConfig, requested *revisions.Revision) []string {
	status := &config.Status
	kept := status.Profiles
	switch rejection := status.Rollout.Rejection; {
	case RemovalAsked(config):
		kept = nil
	case config.Spec.ManagementState == operatorv1alpha1.Unmanaged:
	case requested != nil && (rejection == nil || rejection.Revision != requested.ID):
		kept = requested.Profiles
	case status.Rollout.Promotion != nil:
		kept = status.Rollout.Promotion.Profiles
	}
	gone := sets.New(status.Rollout.DroppedProfiles...).Delete(status.Profiles...)
	return sets.List(gone.Insert(Dropping(status, kept)...))
}

// droppedProfiles returns those still to be asked about, and of these the ones that pending pods name.
// It keeps to its last word on a profile whose pods could not be listed.
func (f facts) droppedProfiles() (dropped, unserved []string) {
	for _, profile := range DroppedProfiles(f.Config, f.Requested) {
		waiting, known := f.Unserved[profile]
		if known && !waiting {
			continue
		}
		dropped = append(dropped, profile)
		if waiting || slices.Contains(f.Config.Status.Rollout.StrandedProfiles, profile) {
			unserved = append(unserved, profile)
		}
	}
	return dropped, unserved
}
