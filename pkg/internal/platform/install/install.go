// Package install derives, from the release payload, the install for a cluster without a cluster-version operator.
package install

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

const (
	// monitoringLevel starts the names of the files that serve OpenShift's Prometheus.
	monitoringLevel = "0000_90_"
	separator       = "---\n"
	// versionPlaceholder is replaced by the release's version when a release is built.
	versionPlaceholder = "0.0.1-snapshot"
)

// releaseVariables tell the operator that it is part of a release.
var releaseVariables = []string{"IMAGE", "OPERAND_IMAGE_VERSION", "OPERATOR_IMAGE_VERSION"}

// Render returns YAML documents in an order that one kubectl apply accepts. The options must be valid.
func Render(payload fs.FS, options Options) ([]byte, error) {
	var objects []*unstructured.Unstructured
	err := eachObject(payload, false, func(object *unstructured.Unstructured) error {
		if !options.SkipKubeSystem || object.GetNamespace() != metav1.NamespaceSystem {
			objects = append(objects, object)
		}
		return adapt(object, options)
	})
	if err != nil {
		return nil, err
	}
	documents, err := encode(objects)
	if err != nil || options.Monitoring == "" {
		return documents, err
	}
	namespace, name, _ := strings.Cut(options.Monitoring, "/")
	monitoring, err := Monitoring(payload, types.NamespacedName{Namespace: namespace, Name: name})
	return slices.Concat(documents, []byte(separator), monitoring), err
}

func encode(objects []*unstructured.Unstructured) ([]byte, error) {
	documents := make([][]byte, len(objects))
	for i, object := range objects {
		var err error
		if documents[i], err = yaml.Marshal(object.Object); err != nil {
			return nil, err
		}
	}
	return bytes.Join(documents, []byte(separator)), nil
}

// Part names one object of the install.
type Part struct {
	Kind            schema.GroupVersionKind
	Namespace, Name string
}

// Parts names what Render returns.
func Parts(payload fs.FS) (parts []Part, err error) {
	err = eachObject(payload, false, func(object *unstructured.Unstructured) error {
		parts = append(parts, Part{object.GroupVersionKind(), object.GetNamespace(), object.GetName()})
		return nil
	})
	return parts, err
}

// eachObject visits either the objects of monitoring, or all others.
func eachObject(payload fs.FS, monitoring bool, use func(*unstructured.Unstructured) error) error {
	files, err := fs.Glob(payload, "*.yaml")
	if err != nil {
		return err
	}
	for _, file := range files {
		if strings.HasPrefix(file, monitoringLevel) != monitoring {
			continue
		}
		if err := eachObjectOf(payload, file, use); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return nil
}

func eachObjectOf(payload fs.FS, file string, use func(*unstructured.Unstructured) error) error {
	content, err := fs.ReadFile(payload, file)
	if err != nil {
		return err
	}
	for decoder := utilyaml.NewYAMLToJSONDecoder(bytes.NewReader(content)); ; {
		var object unstructured.Unstructured
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		// Such an object is the ClusterOperator, or the default config, which would start a scheduler unasked.
		if object.Object == nil || strings.HasSuffix(object.GroupVersionKind().Group, ".openshift.io") {
			continue
		}
		if err := use(&object); err != nil {
			return err
		}
	}
}

func dropReleaseAnnotations(object *unstructured.Unstructured) {
	annotations := object.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.Contains(key, "release.openshift.io/") })
	if len(annotations) == 0 {
		annotations = nil
	}
	object.SetAnnotations(annotations)
}

func adapt(object *unstructured.Unstructured, options Options) error {
	dropReleaseAnnotations(object)
	if object.GetKind() != "Deployment" || object.GetName() != names.OperatorName {
		return nil
	}

	var deployment appsv1.Deployment
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &deployment); err != nil {
		return err
	}
	deployment.Spec.Replicas = new(int32(2)) // Only in a release does the operator add the second itself.
	adaptPod(&deployment.Spec.Template, options)
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&deployment)
	if err != nil {
		return err
	}
	delete(content, "status")
	object.Object = content
	return nil
}

func adaptPod(pod *corev1.PodTemplateSpec, options Options) {
	maps.DeleteFunc(pod.Annotations, func(_, value string) bool { return value == versionPlaceholder })

	// A managed cluster has no control-plane nodes.
	nodes := pod.Spec.Affinity.NodeAffinity
	for _, term := range nodes.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		nodes.PreferredDuringSchedulingIgnoredDuringExecution = append(nodes.PreferredDuringSchedulingIgnoredDuringExecution,
			corev1.PreferredSchedulingTerm{Weight: 100, Preference: term})
	}
	nodes.RequiredDuringSchedulingIgnoredDuringExecution = nil

	container := &pod.Spec.Containers[0]
	container.Image = options.Image
	container.Env = slices.DeleteFunc(container.Env, func(v corev1.EnvVar) bool { return slices.Contains(releaseVariables, v.Name) })
	if options.SchedulerRepository != "" {
		container.Args = append(container.Args, "--scheduler-repository="+options.SchedulerRepository)
	}
	for _, secret := range options.ImagePullSecrets {
		container.Args = append(container.Args, "--image-pull-secret="+secret)
		pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: secret})
	}
	if options.Monitoring != "" {
		container.Args = append(container.Args, "--scheduler-certificate")
	}
}
