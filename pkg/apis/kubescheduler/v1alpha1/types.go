package v1alpha1

import (
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	// PrimaryName is the name of the config that provides default-scheduler.
	PrimaryName = "cluster"

	// ConfigLabel holds a config's name on every object that it owns, and on its pods.
	ConfigLabel = GroupName + "/config"

	// ConfirmRemovalAnnotation lets an active primary be removed or deleted, if it is set to "true".
	ConfirmRemovalAnnotation = GroupName + "/confirm-removal"

	// ApprovedRevisionAnnotation holds the ID of one revision, which goes ahead whatever its rehearsal finds.
	// The revision must still pass its canary.
	ApprovedRevisionAnnotation = GroupName + "/approved-revision"

	// RehearsalAnnotation leaves the pods of a workload or a namespace out of previews and rehearsals, if it is set to Skip.
	RehearsalAnnotation = GroupName + "/rehearsal"

	// BoundByCreatorAnnotation marks, in a snapshot, a pod whose creator set its nodeName.
	BoundByCreatorAnnotation = GroupName + "/bound-by-creator"
)

// KubeSchedulerOperatorConfig runs one kube-scheduler Deployment. The config named "cluster" is the primary
// and provides default-scheduler. Any other is a secondary: it provides the profiles that its override names,
// or else one profile named after itself.
//
// +genclient
// +genclient:nonNamespaced
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=ksoc
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z0-9]([-a-z0-9]{0,51}[a-z0-9])?$')",message="the name must be at most 53 lower-case letters, digits and dashes, because it names a Service"
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.status.currentRevision`
// +kubebuilder:printcolumn:name="Available",type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name="Progressing",type=string,JSONPath=`.status.conditions[?(@.type=="Progressing")].status`
// +kubebuilder:printcolumn:name="Degraded",type=string,JSONPath=`.status.conditions[?(@.type=="Degraded")].status`
// +kubebuilder:printcolumn:name="Active",type=string,JSONPath=`.status.conditions[?(@.type=="Active")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.currentVersionAvailability.version`,priority=1
// +kubebuilder:printcolumn:name="Profiles",type=string,JSONPath=`.status.profiles`,priority=1
// +kubebuilder:printcolumn:name="Summary",type=string,JSONPath=`.status.taskSummary`,priority=1
type KubeSchedulerOperatorConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says how the scheduler differs from the built-in defaults. Every field is optional.
	Spec KubeSchedulerOperatorConfigSpec `json:"spec,omitempty"`

	// status says what runs, and how the last edits went.
	Status KubeSchedulerOperatorConfigStatus `json:"status,omitempty"`
}

// KubeSchedulerOperatorConfigSpec says how a scheduler differs from the built-in defaults.
type KubeSchedulerOperatorConfigSpec struct {
	operatorv1alpha1.OperatorSpec `json:",inline"`

	// kubeSchedulerConfig is a sparse KubeSchedulerConfiguration that is merged over the preset: write only
	// what you want to change. Maps merge deeply; profiles merge by schedulerName; pluginConfig and the
	// enabled and disabled lists merge by name; other lists are replaced. apiVersion and kind may be left out.
	//
	// +kubebuilder:pruning:PreserveUnknownFields
	// +nullable
	KubeSchedulerConfig runtime.RawExtension `json:"kubeSchedulerConfig,omitzero"`

	// preset picks the built-in defaults that every profile starts from. LowNodeUtilization (the default)
	// spreads pods, HighNodeUtilization packs them, and NoScoring takes the first node that fits.
	Preset Preset `json:"preset,omitempty"`

	// replicas is the number of scheduler pods, of which one leads. The default is 2, or 1 where only one
	// node is eligible.
	//
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=20
	Replicas *int32 `json:"replicas,omitempty"`

	// takeover is read on the primary only. With Always (the default) it runs in any case. With IfAlone it
	// runs no pods while OpenShift's own scheduler operator is installed.
	Takeover Takeover `json:"takeover,omitempty"`

	// secretMounts names Secrets of the openshift-scheduler namespace, such as an extender's certificates.
	// Each is mounted at /etc/scheduler-secrets/NAME. A change to their content rolls out like an edit.
	//
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	SecretMounts []string `json:"secretMounts,omitempty"`

	// nodeSelector picks the nodes for the scheduler's pods. Without it they run on control-plane nodes
	// where the cluster has any, else on any Linux node.
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// tolerations are given to the scheduler's pods, besides those for control-plane nodes.
	//
	// +listType=atomic
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// resources of the scheduler's container. CPU and memory requests that are left out keep their defaults.
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`

	// imagePullSecrets name Secrets of the openshift-scheduler namespace with which to pull the image.
	//
	// +listType=atomic
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`

	// featureGates switches the scheduler's feature gates on or off, by name.
	FeatureGates map[string]bool `json:"featureGates,omitempty"`

	// rolloutPolicy is Verified (the default), by which a revision must place probe pods before and after
	// it is promoted, or Unverified, which skips the probes and the rehearsal. A revision that crashes is rejected either way.
	RolloutPolicy RolloutPolicy `json:"rolloutPolicy,omitempty"`

	// rehearsalPolicy says what becomes of an edit that, in a copy of the cluster, strands or misplaces the
	// cluster's workloads. Enforce (the default) rejects it, and holds an edit whose rehearsal cannot tell. Warn lets
	// both through with warnings, and Skip does not rehearse.
	RehearsalPolicy RehearsalPolicy `json:"rehearsalPolicy,omitempty"`

	// forceRedeploymentReason is free text. Any change to it restarts the scheduler, and retries an edit
	// that was rejected.
	ForceRedeploymentReason string `json:"forceRedeploymentReason,omitempty"`

	// pendingWorkloadsAPI is Enabled or Disabled (the default). While any config enables it, the operator
	// serves the API that lists the pods waiting for each scheduler.
	PendingWorkloadsAPI PendingWorkloadsAPI `json:"pendingWorkloadsAPI,omitempty"`
}

// Preset names a set of built-in defaults.
//
// +kubebuilder:validation:Enum="";LowNodeUtilization;HighNodeUtilization;NoScoring
type Preset string

// The presets.
const (
	PresetLowNodeUtilization  Preset = "LowNodeUtilization"
	PresetHighNodeUtilization Preset = "HighNodeUtilization"
	PresetNoScoring           Preset = "NoScoring"
)

// Takeover says whether the primary runs beside OpenShift's own scheduler operator.
//
// +kubebuilder:validation:Enum="";Always;IfAlone
type Takeover string

// The values of Takeover.
const (
	TakeoverAlways  Takeover = "Always"
	TakeoverIfAlone Takeover = "IfAlone"
)

// RolloutPolicy says whether a revision has to place probe pods.
//
// +kubebuilder:validation:Enum="";Verified;Unverified
type RolloutPolicy string

// The values of RolloutPolicy.
const (
	RolloutPolicyVerified   RolloutPolicy = "Verified"
	RolloutPolicyUnverified RolloutPolicy = "Unverified"
)

// PendingWorkloadsAPI switches the API that lists waiting pods.
//
// +kubebuilder:validation:Enum="";Enabled;Disabled
type PendingWorkloadsAPI string

// The values of PendingWorkloadsAPI.
const (
	PendingWorkloadsAPIEnabled  PendingWorkloadsAPI = "Enabled"
	PendingWorkloadsAPIDisabled PendingWorkloadsAPI = "Disabled"
)

// KubeSchedulerOperatorConfigList is a list of configs.
//
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
// +kubebuilder:object:root=true
type KubeSchedulerOperatorConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KubeSchedulerOperatorConfig `json:"items"`
}

// KubeSchedulerConfig is a kind that an override may carry in place of KubeSchedulerConfiguration.
//
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type KubeSchedulerConfig struct {
	metav1.TypeMeta `json:",inline"`
}
