package revisions

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// The port of a scheduler's health and metrics.
const (
	SecurePort = 10259
	PortName   = "https"
)

const (
	forceAnnotation = v1alpha1.GroupName + "/force-redeployment"

	configDir      = "/etc/kube-scheduler"
	secretsDir     = "/etc/scheduler-secrets"
	servingCertDir = "/etc/scheduler-serving-cert"
)

// startSeconds keeps the kubelet from killing a scheduler that the rollout still waits for. A startup probe would
// delay readiness, and as part of the stored template it would not reach the revisions that exist already.
const startSeconds = 240

var defaultRequests = corev1.ResourceList{
	corev1.ResourceCPU:    resource.MustParse("15m"),
	corev1.ResourceMemory: resource.MustParse("50Mi"),
}

// podTemplate is the part of a scheduler's pod that the revision's ID is computed from.
func podTemplate(config *v1alpha1.KubeSchedulerOperatorConfig, image image, gates map[string]bool, env Environment) corev1.PodTemplateSpec {
	spec := &config.Spec
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{
			"openshift.io/required-scc":               "restricted-v2",
			"target.workload.openshift.io/management": `{"effect": "PreferredDuringScheduling"}`,
		}},
		Spec: corev1.PodSpec{
			ServiceAccountName:            names.Name(config.Name),
			PriorityClassName:             "system-cluster-critical",
			TerminationGracePeriodSeconds: ptr.To[int64](10),
			EnableServiceLinks:            ptr.To(false),
			ImagePullSecrets:              pullSecrets(spec, env),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot:   ptr.To(true),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []corev1.Container{container(spec, image, gates, env)},
		},
	}
	pod := &template.Spec
	place(pod, config, env.HasControlPlane)
	addVolume(pod, "tmp", "/tmp", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	if !env.AssignsUID {
		// Upstream's image would run as root.
		pod.SecurityContext.RunAsUser = ptr.To[int64](65532)
	}
	if env.hasServingCert(config.Name) {
		addVolume(pod, "serving-cert", servingCertDir, secretVolume(env.ServingCertName(config.Name)))
		pod.Containers[0].Args = append(pod.Containers[0].Args,
			"--tls-cert-file="+path.Join(servingCertDir, corev1.TLSCertKey),
			"--tls-private-key-file="+path.Join(servingCertDir, corev1.TLSPrivateKeyKey))
	}
	if spec.ForceRedeploymentReason != "" {
		template.Annotations[forceAnnotation] = names.Hash(spec.ForceRedeploymentReason)
	}
	return template
}

func container(spec *v1alpha1.KubeSchedulerOperatorConfigSpec, image image, gates map[string]bool, env Environment) corev1.Container {
	readiness := "/readyz"
	if minor := image.minor(); minor != 0 && minor < 31 {
		readiness = "/healthz"
	}
	return corev1.Container{
		Name:            names.ContainerName,
		Image:           image.ref,
		ImagePullPolicy: cmp.Or(corev1.PullPolicy(spec.ImagePullPolicy), corev1.PullIfNotPresent),
		Command:         []string{"kube-scheduler"},
		Args:            args(spec, image, gates, env),
		Ports:           []corev1.ContainerPort{{Name: PortName, ContainerPort: SecurePort}},
		Resources:       resources(spec.Resources),
		// A rollout waits for readiness twice, so it is asked for every second.
		ReadinessProbe:           httpsProbe(readiness, 1, 5),
		LivenessProbe:            httpsProbe("/healthz", 10, 6),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: ptr.To(false),
			ReadOnlyRootFilesystem:   ptr.To(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}

func args(spec *v1alpha1.KubeSchedulerOperatorConfigSpec, image image, gates map[string]bool, env Environment) []string {
	list := []string{"--config=" + path.Join(configDir, ConfigKey), fmt.Sprintf("-v=%d", spec.Logging.Level)}
	flag := func(name, value string) {
		if value != "" {
			list = append(list, "--"+name+"="+value)
		}
	}
	var settings []string
	for _, gate := range slices.Sorted(maps.Keys(gates)) {
		settings = append(settings, fmt.Sprintf("%s=%t", gate, gates[gate]))
	}
	flag("vmodule", spec.Logging.Vmodule)
	flag("feature-gates", strings.Join(settings, ","))
	if image.emulated != 0 {
		flag("emulated-version", fmt.Sprintf("1.%d", image.emulated))
	}
	flag("tls-min-version", env.TLSMinVersion)
	flag("tls-cipher-suites", strings.Join(env.TLSCipherSuites, ","))
	return list
}

// resources spells out every request, also those that the API server would copy from a limit.
func resources(asked *corev1.ResourceRequirements) corev1.ResourceRequirements {
	result := corev1.ResourceRequirements{Requests: defaultRequests.DeepCopy()}
	if asked == nil {
		return result
	}
	result.Limits = asked.Limits
	for name, limit := range asked.Limits {
		if request, has := result.Requests[name]; !has || request.Cmp(limit) > 0 {
			result.Requests[name] = limit
		}
	}
	maps.Copy(result.Requests, asked.Requests)
	return result
}

func pullSecrets(spec *v1alpha1.KubeSchedulerOperatorConfigSpec, env Environment) []corev1.LocalObjectReference {
	if len(spec.ImagePullSecrets) > 0 {
		return spec.ImagePullSecrets
	}
	var secrets []corev1.LocalObjectReference
	for _, name := range env.ImagePullSecrets {
		secrets = append(secrets, corev1.LocalObjectReference{Name: name})
	}
	return secrets
}

func httpsProbe(path string, period, failures int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{
			Path: path, Port: intstr.FromInt32(SecurePort), Scheme: corev1.URISchemeHTTPS,
		}},
		PeriodSeconds:    period,
		TimeoutSeconds:   5,
		FailureThreshold: failures,
	}
}

func addVolume(pod *corev1.PodSpec, name, dir string, source corev1.VolumeSource) {
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	mounts := &pod.Containers[0].VolumeMounts
	*mounts = append(*mounts, corev1.VolumeMount{Name: name, MountPath: dir, ReadOnly: source.EmptyDir == nil})
}

func secretVolume(name string) corev1.VolumeSource {
	return corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name}}
}

// Pod completes the stored template for one role, reading the scheduler file from the given ConfigMap.
func (r *Revision) Pod(config string, role names.Role, configMap string) *corev1.PodTemplateSpec {
	template := r.Template.DeepCopy()
	template.Labels = names.Selector(config, role)
	template.Labels[names.RevisionLabel] = r.ID
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, names.ScratchVolumesAnnotation, "tmp")
	template.Spec.Tolerations, template.Spec.TopologySpreadConstraints = r.Tolerations(), r.spread(role)
	template.Spec.Containers[0].Env = append(template.Spec.Containers[0].Env, PingVariables()...)
	if liveness := template.Spec.Containers[0].LivenessProbe; liveness != nil {
		liveness.InitialDelaySeconds = startSeconds
	}
	addVolume(&template.Spec, "config", configDir, corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
		LocalObjectReference: corev1.LocalObjectReference{Name: configMap},
		Items:                []corev1.KeyToPath{{Key: ConfigKey, Path: ConfigKey}},
	}})
	for n, mount := range r.SecretMounts(config) {
		// A copy is mounted, so that a bad certificate cannot reach the serving pods past the canary.
		addVolume(&template.Spec, fmt.Sprintf("secret-%d", n), mount.Dir, secretVolume(mount.Copy))
	}
	return template
}

// SecretMount is one of a config's secretMounts.
type SecretMount struct {
	// Original is the Secret that the spec names, and Copy the one that a stored revision keeps of it.
	Original, Copy string
	// Dir is where the scheduler's file expects it.
	Dir string
}

// SecretMounts returns the Secrets that the revision mounts.
func (r *Revision) SecretMounts(config string) []SecretMount {
	var mounts []SecretMount
	for n, mount := range r.Mounts {
		mounts = append(mounts, SecretMount{Original: mount.Name, Copy: names.SnapshotName(config, r.ID, n), Dir: path.Join(secretsDir, mount.Name)})
	}
	return mounts
}
