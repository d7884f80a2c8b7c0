package rollout

import (
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// orphans returns the ReplicaSets of a Deployment that was deleted and has been restored. The garbage collector
// can miss that around an outage, and their pods would then lead with an old revision for ever. A younger
// ReplicaSet may belong to a Deployment that the cache does not show yet.
func orphans(deployment *appsv1.Deployment, replicaSets []*appsv1.ReplicaSet) (found []*appsv1.ReplicaSet) {
	if deployment == nil {
		return nil
	}
	for _, set := range replicaSets {
		owner := metav1.GetControllerOfNoCopy(set)
		if owner != nil && owner.Name == deployment.Name && owner.UID != deployment.UID &&
			set.DeletionTimestamp == nil && set.CreationTimestamp.Before(&deployment.CreationTimestamp) {
			found = append(found, set)
		}
	}
	return found
}
