package configs

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
)

// maxRecord is half of what the API server allows all of an object's annotations.
const maxRecord = 128 << 10

// withRecord puts the record on the ConfigMap of the revision that is to carry it. An empty annotation takes it off
// the others, also after a restart.
func withRecord(configMap *corev1.ConfigMap, plan rollout.Plan) *corev1.ConfigMap {
	var encoded []byte
	if names.RevisionOf(configMap) == plan.Status.CurrentRevision {
		record := plan.Record
		encoded, _ = json.Marshal(record) // It has only strings, numbers and times.
		if len(encoded) > maxRecord {
			record.History = nil
			encoded, _ = json.Marshal(record)
		}
	}
	metav1.SetMetaDataAnnotation(&configMap.ObjectMeta, names.RecordAnnotation, string(encoded))
	return configMap
}

// newerRecord chooses between a record, which may be nil, and a ConfigMap's. A backup can catch a record as it moves.
func newerRecord(known *rollout.Record, configMap *corev1.ConfigMap) *rollout.Record {
	found := &rollout.Record{}
	if json.Unmarshal([]byte(configMap.Annotations[names.RecordAnnotation]), found) != nil {
		return known
	}
	if known == nil || len(known.History) == 0 || len(found.History) > 0 && found.History[0].FinishedAt.After(known.History[0].FinishedAt.Time) {
		return found
	}
	return known
}
