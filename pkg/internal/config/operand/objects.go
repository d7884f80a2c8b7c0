// Package operand turns a revision into Kubernetes objects. It is pure.
package operand

import (
	"encoding/json"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/reconcile"
)

// Builder makes the objects that one config owns.
type Builder struct {
	Config *v1alpha1.KubeSchedulerOperatorConfig
	// SelfPlaced leaves the scheduler pods and the canary to the operator's binder.
	SelfPlaced bool
}

// Render returns the objects of a config whose revision has been rolled out.
func Render(config *v1alpha1.KubeSchedulerOperatorConfig, revision *revisions.Revision) []runtime.Object {
	b, replicas := Builder{Config: config}, ptr.Deref(config.Spec.Replicas, 2)
	stored := b.ConfigMap(revision, nil)
	stored.Annotations = nil
	children := slices.Concat(b.Identity(), []reconcile.Object{b.AuthenticationReader()}, b.LeasePermissions(nil),
		[]reconcile.Object{stored, b.Deployment(revision, replicas)}, b.Companions(replicas))
	objects := make([]runtime.Object, len(children))
	for i, child := range children {
		objects[i] = child
	}
	return objects
}

// Identity returns the ServiceAccount, and a scheduler's permissions.
func (b Builder) Identity() []reconcile.Object {
	name := names.Name(b.Config.Name)
	shared := names.SharedName(b.Config.Name)
	return []reconcile.Object{
		&corev1.ServiceAccount{TypeMeta: kind(corev1.SchemeGroupVersion, "ServiceAccount"), ObjectMeta: b.meta(names.Namespace, name)},
		b.clusterRoleBinding(shared, "system:kube-scheduler"),
		b.clusterRoleBinding(shared+":volumes", "system:volume-scheduler"),
	}
}

// AuthenticationReader lets a scheduler recognise client certificates on its metrics port. Tokens work without it.
func (b Builder) AuthenticationReader() reconcile.Object {
	return b.roleBinding(metav1.NamespaceSystem, names.SharedName(b.Config.Name), "extension-apiserver-authentication-reader")
}

// LeasePermissions lets the ServiceAccount hold its own and its canaries' leases.
func (b Builder) LeasePermissions(canaryLeases []string) []reconcile.Object {
	// system:kube-scheduler covers the primary's lease, and the creation of any.
	name, leases := names.Name(b.Config.Name), canaryLeases
	if b.Config.Name != v1alpha1.PrimaryName {
		leases = append([]string{name}, leases...)
	}
	if len(leases) == 0 {
		return nil
	}
	return []reconcile.Object{
		&rbacv1.Role{
			TypeMeta:   kind(rbacv1.SchemeGroupVersion, "Role"),
			ObjectMeta: b.meta(names.Namespace, name),
			Rules: []rbacv1.PolicyRule{{
				APIGroups: []string{"coordination.k8s.io"}, Resources: []string{"leases"}, ResourceNames: leases, Verbs: []string{"get", "update"},
			}},
		},
		b.roleBinding(names.Namespace, name, name),
	}
}

// ConfigMap returns the object that stores a revision, and its good outcome if it has one.
func (b Builder) ConfigMap(r *revisions.Revision, outcome *v1alpha1.RevisionOutcome) *corev1.ConfigMap {
	configMap := b.configMap(names.ConfigMapName(b.Config.Name, r.ID), r.Stored())
	configMap.Labels[names.RevisionLabel] = r.ID
	// An empty annotation replaces an outcome that the revision has lost, also after a restart.
	var entry []byte
	if outcome != nil {
		entry, _ = json.Marshal(outcome) // It has only strings, numbers and times.
	}
	configMap.Annotations = map[string]string{names.OutcomeAnnotation: string(entry)}
	return configMap
}

// OutcomeOn returns the outcome that ConfigMap has recorded, if any.
func OutcomeOn(configMap *corev1.ConfigMap) (outcome v1alpha1.RevisionOutcome, found bool) {
	err := json.Unmarshal([]byte(configMap.Annotations[names.OutcomeAnnotation]), &outcome)
	return outcome, err == nil && outcome.Revision == names.RevisionOf(configMap)
}

// Snapshots returns a revision's copies of the Secrets that it mounts.
func (b Builder) Snapshots(r *revisions.Revision) []reconcile.Object {
	var snapshots []reconcile.Object
	for n, data := range r.Secrets() {
		meta := b.meta(names.Namespace, names.SnapshotName(b.Config.Name, r.ID, n))
		meta.Labels[names.RevisionLabel] = r.ID
		snapshots = append(snapshots, &corev1.Secret{
			TypeMeta: kind(corev1.SchemeGroupVersion, "Secret"), ObjectMeta: meta,
			Type: corev1.SecretTypeOpaque, Immutable: ptr.To(true), Data: data,
		})
	}
	return snapshots
}

// Deployment returns the serving pods of a revision.
func (b Builder) Deployment(r *revisions.Revision, replicas int32) *appsv1.Deployment {
	template := b.template(r, names.RoleScheduler, names.ConfigMapName(b.Config.Name, r.ID))
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, names.ProfilesAnnotation, strings.Join(r.Profiles, ","))

	surge := intstr.FromString("100%")
	if r.RequestsMoreThan(nil) {
		// These pods preempt, and the canary has shown only that there is room for one more.
		surge = intstr.FromInt32(1)
	}
	return &appsv1.Deployment{
		TypeMeta:   kind(appsv1.SchemeGroupVersion, "Deployment"),
		ObjectMeta: b.meta(names.Namespace, names.Name(b.Config.Name)),
		Spec: appsv1.DeploymentSpec{
			Replicas:             &replicas,
			RevisionHistoryLimit: ptr.To[int32](1),
			Selector:             &metav1.LabelSelector{MatchLabels: names.Selector(b.Config.Name, names.RoleScheduler)},
			Strategy: appsv1.DeploymentStrategy{
				Type:          appsv1.RollingUpdateDeploymentStrategyType,
				RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: &surge, MaxUnavailable: ptr.To(intstr.FromInt32(0))},
			},
			Template: *template,
		},
	}
}

// Companions returns what goes with the Deployment, though scheduling works without it.
func (b Builder) Companions(replicas int32) []reconcile.Object {
	name := names.Name(b.Config.Name)
	service := b.service(name, names.RoleScheduler)
	service.Annotations = map[string]string{"service.beta.openshift.io/serving-cert-secret-name": names.ServingCertName(b.Config.Name)}
	service.Spec.Ports = []corev1.ServicePort{{Name: revisions.PortName, Port: 443, TargetPort: intstr.FromInt32(revisions.SecurePort)}}
	if replicas < 2 {
		// A budget on a lone pod would block every drain of its node.
		return []reconcile.Object{service}
	}
	return []reconcile.Object{service, &policyv1.PodDisruptionBudget{
		TypeMeta:   kind(policyv1.SchemeGroupVersion, "PodDisruptionBudget"),
		ObjectMeta: b.meta(names.Namespace, name),
		Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable:               ptr.To(intstr.FromInt32(1)),
			Selector:                   &metav1.LabelSelector{MatchLabels: names.Selector(b.Config.Name, names.RoleScheduler)},
			UnhealthyPodEvictionPolicy: ptr.To(policyv1.AlwaysAllow),
		},
	}}
}

// Own makes an object that was built elsewhere one of the config's.
func (b Builder) Own(object reconcile.Object) reconcile.Object {
	meta := b.meta(object.GetNamespace(), object.GetName())
	object.SetLabels(labels.Merge(object.GetLabels(), meta.Labels))
	object.SetOwnerReferences(meta.OwnerReferences)
	return object
}

func (b Builder) template(r *revisions.Revision, role names.Role, configMap string) *corev1.PodTemplateSpec {
	template := r.Pod(b.Config.Name, role, configMap)
	if b.SelfPlaced {
		template.Spec.SchedulerName = names.Binder
	}
	return template
}

func (b Builder) service(name string, role names.Role) *corev1.Service {
	service := &corev1.Service{
		TypeMeta:   kind(corev1.SchemeGroupVersion, "Service"),
		ObjectMeta: b.meta(names.Namespace, name),
		Spec:       corev1.ServiceSpec{Selector: names.Selector(b.Config.Name, role)},
	}
	service.Labels[names.RoleLabel] = string(role)
	return service
}

func (b Builder) configMap(name string, data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		TypeMeta: kind(corev1.SchemeGroupVersion, "ConfigMap"), ObjectMeta: b.meta(names.Namespace, name),
		Immutable: ptr.To(true), Data: data,
	}
}

func (b Builder) clusterRoleBinding(name, role string) *rbacv1.ClusterRoleBinding {
	return &rbacv1.ClusterRoleBinding{
		TypeMeta: kind(rbacv1.SchemeGroupVersion, "ClusterRoleBinding"), ObjectMeta: b.meta("", name),
		RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role}, Subjects: b.subjects(),
	}
}

func (b Builder) roleBinding(namespace, name, role string) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		TypeMeta: kind(rbacv1.SchemeGroupVersion, "RoleBinding"), ObjectMeta: b.meta(namespace, name),
		RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: role}, Subjects: b.subjects(),
	}
}

func (b Builder) subjects() []rbacv1.Subject {
	return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: names.Namespace, Name: names.Name(b.Config.Name)}}
}

func (b Builder) meta(namespace, name string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{v1alpha1.ConfigLabel: b.Config.Name}}
	// The primary's objects have no owner reference: a foreground deletion, which GitOps tools use by
	// default, would have the garbage collector remove them while the operator holds the config back.
	if b.Config.Name != v1alpha1.PrimaryName && b.Config.UID != "" {
		meta.OwnerReferences = []metav1.OwnerReference{{
			APIVersion: v1alpha1.GroupVersion.String(), Kind: names.ConfigKind, Name: b.Config.Name, UID: b.Config.UID, Controller: ptr.To(true),
		}}
	}
	return meta
}

func kind(groupVersion schema.GroupVersion, name string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: groupVersion.String(), Kind: name}
}
