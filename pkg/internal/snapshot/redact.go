package snapshot

import (
	"encoding/json"
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// readAnnotations are those that kube-scheduler or a rehearsal reads.
var readAnnotations = sets.New(
	RevisionAnnotation,
	DefaultClassAnnotation,
	appsv1.DeprecatedTemplateGeneration,
	v1alpha1.RehearsalAnnotation,
	v1alpha1.BoundByCreatorAnnotation,
	assignmentsv1alpha1.AppliedRulesAnnotation,
	"resource.kubernetes.io/extended-resource-claim",
	corev1.MirrorPodAnnotationKey,
	corev1.BetaStorageClassAnnotation,
	corev1.MigratedPluginsAnnotationKey,
	volumehelpers.AnnBindCompleted,
	volumehelpers.AnnBoundByController,
	volumehelpers.AnnSelectedNode,
	names.ProfilesAnnotation,
	scaleDownDisabled, safeToEvict, doNotDisrupt, localStorage,
)

// privateFields are where drivers' settings, which can hold credentials, and a cluster's addresses are.
var privateFields = map[string][]string{
	"Node":                  {"spec.providerID", "spec.podCIDR", "spec.podCIDRs", "status.addresses", "status.daemonEndpoints"},
	"PersistentVolume":      {"spec.csi.volumeAttributes", "spec.flexVolume.options", "spec.mountOptions", "status.message"},
	"StorageClass":          {"parameters", "mountOptions"},
	"VolumeAttachment":      {"spec.source.inlineVolumeSpec", "status.attachmentMetadata", "status.attachError", "status.detachError"},
	"DeviceClass":           {"spec.config"},
	"ResourceClaimTemplate": {"spec.spec.devices.config"},
	"ResourceClaim":         {"spec.devices.config", "status.allocation.devices.config", "status.devices"},
}

// redact returns an object, as untyped JSON, without what should not be shown to others.
func redact(kind schema.GroupVersionKind, object Object) (map[string]any, error) {
	decoded, err := Decode(kind, object)
	if err != nil {
		return nil, err
	}
	if node, ok := decoded.(*storagev1.CSINode); ok {
		for i := range node.Spec.Drivers {
			node.Spec.Drivers[i].NodeID = ""
		}
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(decoded)
	if err != nil {
		return nil, err
	}
	for _, path := range privateFields[kind.Kind] {
		unstructured.RemoveNestedField(fields, strings.Split(path, ".")...)
	}
	if kind.Kind != names.ConfigKind {
		redactAnnotations(fields)
		return fields, nil
	}
	// The annotations in a config's spec are part of its revision.
	unstructured.RemoveNestedField(fields, "metadata", "annotations")
	document, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	if document, err = schedconfig.Redact(document); err != nil {
		return nil, err
	}
	var redacted map[string]any
	err = utilyaml.Unmarshal(document, &redacted)
	return redacted, err
}

// redactAnnotations reaches the templates of pods and claims too.
func redactAnnotations(value any) {
	switch value := value.(type) {
	case map[string]any:
		metadata, _ := value["metadata"].(map[string]any)
		annotations, _ := metadata["annotations"].(map[string]any)
		maps.DeleteFunc(annotations, func(key string, _ any) bool { return !readAnnotations.Has(key) })
		if len(annotations) == 0 {
			delete(metadata, "annotations")
		}
		for _, child := range value {
			redactAnnotations(child)
		}
	case []any:
		for _, item := range value {
			redactAnnotations(item)
		}
	}
}
