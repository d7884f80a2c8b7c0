package operand

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// Canary is one pod of a revision, under profile names that no real pod uses.
type Canary struct {
	Attempt  string
	Revision *revisions.Revision
	// Modest keeps the pod from preempting others to get a node.
	Modest bool
	// IgnoresOtherPods switches off the filters by which other pods can leave no node for a probe.
	IgnoresOtherPods bool
}

// CanaryConfigMap returns the canary's scheduler file: the revision's, with other profile names and another lease.
func (b Builder) CanaryConfigMap(c Canary) (*corev1.ConfigMap, error) {
	file, err := schedconfig.Rename(c.Revision.Config,
		func(profile string) string {
			return names.CanaryProfile(c.Attempt, slices.Index(c.Revision.Profiles, profile))
		},
		types.NamespacedName{Namespace: names.Namespace, Name: names.CanaryLeaseName(b.Config.Name, c.Attempt)})
	if err == nil && c.IgnoresOtherPods {
		file, err = schedconfig.WithoutFilters(file, "NodeResourcesFit", "InterPodAffinity")
	}
	if err != nil {
		return nil, fmt.Errorf("writing the canary's file for revision %s: %w", c.Revision.ID, err)
	}
	return b.configMap(names.CanaryName(b.Config.Name, c.Attempt), map[string]string{revisions.ConfigKey: file}), nil
}

// CanaryPod returns the canary. It is never restarted, so that its first crash stays to be read.
func (b Builder) CanaryPod(c Canary) *corev1.Pod {
	name := names.CanaryName(b.Config.Name, c.Attempt)
	template := b.template(c.Revision, names.RoleCanary, name)
	pod := b.pod(name, template.Labels, template.Spec)
	pod.Annotations = template.Annotations
	pod.Spec.TerminationGracePeriodSeconds = ptr.To[int64](2)
	if c.Modest {
		pod.Spec.PriorityClassName = names.CanaryPriorityClass
	}
	return pod
}

// Probe is a pod that exists only to be placed.
type Probe struct {
	Name          string
	SchedulerName string
	// Tolerant tolerates every taint; otherwise the probe tolerates none.
	Tolerant bool
	// Urgent goes to the head of a scheduler's queue.
	Urgent bool
	// Revision lends its image and its security context.
	Revision *revisions.Revision
}

// ProbePod returns a pod that requests nothing, preempts nobody and pulls no image.
func (b Builder) ProbePod(p Probe) *corev1.Pod {
	scheduler := p.Revision.Template.Spec.DeepCopy()
	pod := b.pod(p.Name, names.Selector(b.Config.Name, names.RoleProbe), corev1.PodSpec{
		SchedulerName:                 p.SchedulerName,
		PriorityClassName:             names.ProbePriorityClass,
		ServiceAccountName:            scheduler.ServiceAccountName,
		AutomountServiceAccountToken:  ptr.To(false),
		EnableServiceLinks:            ptr.To(false),
		TerminationGracePeriodSeconds: ptr.To[int64](0),
		SecurityContext:               scheduler.SecurityContext,
		Containers: []corev1.Container{{
			Name:            "probe",
			Image:           scheduler.Containers[0].Image,
			ImagePullPolicy: corev1.PullNever,
			Command:         []string{"kube-scheduler", "--version"},
			SecurityContext: scheduler.Containers[0].SecurityContext,
		}},
	})
	if p.Urgent {
		pod.Spec.PriorityClassName = names.CanaryPriorityClass
	}
	if p.Tolerant {
		pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	}
	return pod
}

// ProbeService selects the probes, because default spread constraints skip a pod that nothing selects.
func (b Builder) ProbeService() *corev1.Service {
	service := b.service("probes-"+b.Config.Name, names.RoleProbe)
	service.Spec.ClusterIP = corev1.ClusterIPNone
	return service
}

func (b Builder) pod(name string, labels map[string]string, spec corev1.PodSpec) *corev1.Pod {
	pod := &corev1.Pod{TypeMeta: kind(corev1.SchemeGroupVersion, "Pod"), ObjectMeta: b.meta(names.Namespace, name), Spec: spec}
	maps.Copy(pod.Labels, labels)
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	return pod
}
