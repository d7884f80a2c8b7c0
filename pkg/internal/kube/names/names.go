// Package names says what the operator calls its objects, and reads the labels that it gives them.
package names

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

// Names that the install manifests share with the code.
const (
	// Namespace holds the schedulers.
	Namespace = "openshift-scheduler"
	// OperatorNamespace holds the operator.
	OperatorNamespace = "openshift-scheduler-operator"
	// OperatorName names the operator's Deployment, ServiceAccount, Service and lease.
	OperatorName = "kube-scheduler-operator"
	// RescuerName names the ServiceAccount of the pods that bind ours when nothing else does, and starts their names.
	RescuerName = "kube-scheduler-rescue"
	// RehearsalAccount names the ServiceAccount with which a rehearsal's pod reads the cluster.
	RehearsalAccount = "kube-scheduler-rehearsal"
	// Binder is the schedulerName of those of our own pods that only the operator may bind.
	Binder = "binder." + v1alpha1.GroupName
	// OperatorContainerName names the operator's container.
	OperatorContainerName = "operator"
	// ContainerName names the scheduler's container.
	ContainerName = "kube-scheduler"
	// SchedulersCertName is the Secret with the certificate that the operator issues for all schedulers, under the name SchedulersHost.
	SchedulersCertName = OperatorName + "-schedulers-cert"
	SchedulersHost     = "schedulers." + Namespace + ".svc"

	ProbePriorityClass  = OperatorName + "-probe"
	CanaryPriorityClass = OperatorName + "-canary"
)

// How the API names a config.
const (
	ConfigKind     = "KubeSchedulerOperatorConfig"
	ConfigResource = "kubescheduleroperatorconfigs"
)

// MaxConfigLength is the longest name of a config, since it names a Service.
const MaxConfigLength = 53

// Labels and annotations of what a config owns, besides v1alpha1.ConfigLabel.
const (
	// RoleLabel tells a config's pods apart.
	RoleLabel = v1alpha1.GroupName + "/role"
	// RevisionLabel names the revision that an object belongs to.
	RevisionLabel = v1alpha1.GroupName + "/revision"
	// OutcomeAnnotation is a good revision's entry of the history, as JSON on its ConfigMap.
	OutcomeAnnotation = v1alpha1.GroupName + "/outcome"
	// RecordAnnotation is what a status cannot be rebuilt without, as JSON on the serving revision's ConfigMap.
	RecordAnnotation = v1alpha1.GroupName + "/record"
	// NodeHashLabel tells the rescuers' pods apart. A node's name can be too long for a label.
	NodeHashLabel = v1alpha1.GroupName + "/node-hash"
	// VersionAnnotation is the OpenShift release of a pod that runs the operator's image.
	VersionAnnotation = v1alpha1.GroupName + "/operator-version"
	// ProfilesAnnotation lists, with commas, the scheduler names that a pod provides when it leads.
	ProfilesAnnotation = v1alpha1.GroupName + "/profiles"
)

// ScratchVolumesAnnotation lists a pod's emptyDirs that cluster-autoscaler may lose. Any other keeps it from removing the node.
const ScratchVolumesAnnotation = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"

// Role is a value of RoleLabel.
type Role string

// The roles of a config's pods.
const (
	RoleScheduler Role = "scheduler"
	RoleCanary    Role = "canary"
	RoleProbe     Role = "probe"
	RoleRehearsal Role = "rehearsal"
)

// Selector returns the labels of a config's pods of one role.
func Selector(config string, role Role) map[string]string {
	return map[string]string{v1alpha1.ConfigLabel: config, RoleLabel: string(role)}
}

// RoleOf returns the role of one of a config's pods.
func RoleOf(pod metav1.Object) Role { return Role(pod.GetLabels()[RoleLabel]) }

// RevisionOf returns the revision that an object belongs to.
func RevisionOf(object metav1.Object) string { return object.GetLabels()[RevisionLabel] }

// ConfigOf returns the name of the config that an object belongs to.
func ConfigOf(object metav1.Object) string { return object.GetLabels()[v1alpha1.ConfigLabel] }

// ProfilesOf returns the scheduler names that a scheduler pod provides when it leads.
func ProfilesOf(pod metav1.Object) []string {
	return strings.FieldsFunc(pod.GetAnnotations()[ProfilesAnnotation], func(r rune) bool { return r == ',' })
}

// Name is the name of a config's Deployment, ServiceAccount and Service.
func Name(config string) string { return "scheduler-" + config }

// SharedName is the name of a config's bindings outside our namespaces.
func SharedName(config string) string { return OperatorName + ":" + Name(config) }

// ConfigMapName is the name of the ConfigMap that stores a revision.
func ConfigMapName(config, revision string) string { return Name(config) + "-" + revision }

// SnapshotName is the name of the copy that a revision keeps of its nth mounted Secret.
func SnapshotName(config, revision string, n int) string {
	return fmt.Sprintf("%s-%d", ConfigMapName(config, revision), n)
}

// ServingCertName is the Secret into which OpenShift's service CA writes a scheduler's certificate.
func ServingCertName(config string) string { return Name(config) + "-serving-cert" }

// CanaryName is the name of the pod and the ConfigMap of one attempt's canary.
func CanaryName(config, attempt string) string { return Name(config) + "-canary-" + attempt }

// RehearsalName is the name of the pod and the Secret of one rehearsal.
func RehearsalName(config, id string) string { return Name(config) + "-rehearsal-" + id }

// CanaryLeaseName is the name of a canary's lease. No config's name has a dot, so it is no other config's lease.
func CanaryLeaseName(config, attempt string) string { return Name(config) + "." + attempt }

// CanaryProfile is the name under which a canary provides its revision's nth profile.
func CanaryProfile(attempt string, n int) string { return fmt.Sprintf("canary-%s-%d", attempt, n) }

// ParseLeaseName returns the config that a lease of Namespace belongs to, and the attempt if it is a canary's.
func ParseLeaseName(name string) (config, attempt string, ok bool) {
	rest, ok := strings.CutPrefix(name, Name(""))
	config, attempt, _ = strings.Cut(rest, ".")
	return config, attempt, ok
}

// Lease returns the lease that a config's pods compete for. The primary shares the stock scheduler's, so that
// the two take turns.
func Lease(config string, openShift bool) types.NamespacedName {
	switch {
	case config != v1alpha1.PrimaryName:
		return types.NamespacedName{Namespace: Namespace, Name: Name(config)}
	case openShift:
		return types.NamespacedName{Namespace: "openshift-kube-scheduler", Name: "kube-scheduler"}
	default:
		return types.NamespacedName{Namespace: metav1.NamespaceSystem, Name: "kube-scheduler"}
	}
}

// Hash returns a short, stable digest of its parts, fit for names and labels.
func Hash(parts ...string) string {
	digest := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(digest, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(digest.Sum(nil))[:10]
}
