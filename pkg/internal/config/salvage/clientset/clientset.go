// Package clientset is the generated clientset, with package salvage as the decoder of configs, groups and rules.
package clientset

import (
	"errors"
	"net/http"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	assignmentsv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/assignments/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/clientset/versioned"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/clientset/versioned/scheme"
	assignmentsclient "github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/clientset/versioned/typed/assignments/v1alpha1"
	configclient "github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/clientset/versioned/typed/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/salvage"
)

// New returns clients whose lists and watches outlast an object that cannot be decoded.
func New(config *rest.Config, httpClient *http.Client) (versioned.Interface, error) {
	// The generated constructors overwrite a config's serializer.
	restClient := func(version schema.GroupVersion) (*rest.RESTClient, error) {
		own := *config
		own.GroupVersion, own.APIPath, own.ContentType = &version, "/apis", runtime.ContentTypeJSON
		own.NegotiatedSerializer = serializer{scheme.Codecs.WithoutConversion()}
		if own.UserAgent == "" {
			own.UserAgent = rest.DefaultKubernetesUserAgent()
		}
		return rest.RESTClientForConfigAndClient(&own, httpClient)
	}
	generated, generatedErr := versioned.NewForConfigAndClient(config, httpClient)
	configs, configsErr := restClient(v1alpha1.GroupVersion)
	assignments, assignmentsErr := restClient(assignmentsv1alpha1.GroupVersion)
	if err := errors.Join(generatedErr, configsErr, assignmentsErr); err != nil {
		return nil, err
	}
	return clientset{Interface: generated, configs: configclient.New(configs), assignments: assignmentsclient.New(assignments)}, nil
}

type clientset struct {
	versioned.Interface
	configs     configclient.KubeSchedulerV1alpha1Interface
	assignments assignmentsclient.AssignmentsV1alpha1Interface
}

func (c clientset) KubeSchedulerV1alpha1() configclient.KubeSchedulerV1alpha1Interface {
	return c.configs
}

func (c clientset) AssignmentsV1alpha1() assignmentsclient.AssignmentsV1alpha1Interface {
	return c.assignments
}

type serializer struct{ runtime.NegotiatedSerializer }

func (s serializer) DecoderToVersion(plain runtime.Decoder, version runtime.GroupVersioner) runtime.Decoder {
	return s.NegotiatedSerializer.DecoderToVersion(decoder{plain}, version)
}

type decoder struct{ plain runtime.Decoder }

func (d decoder) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	// Into an Unknown, the plain decoder reads only the kind, and parses no quantity.
	_, kind, err := d.plain.Decode(data, defaults, &runtime.Unknown{})
	if err != nil {
		return nil, kind, err
	}
	object, err := runtime.UseOrCreateObject(scheme.Scheme, scheme.Scheme, *kind, into)
	if err != nil {
		return nil, kind, err
	}
	if err := salvage.Unmarshal(data, object); err != nil {
		return nil, kind, err
	}
	return object, kind, nil
}
