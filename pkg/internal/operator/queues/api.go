package queues

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	openapinamer "k8s.io/apiserver/pkg/endpoints/openapi"
	genericserver "k8s.io/apiserver/pkg/server"

	visibilityv1alpha1 "github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/visibility/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/openapi"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/visibility"
)

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(visibilityv1alpha1.Install(scheme))
	// The generic server looks for its options and errors in the core group.
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	return scheme
}

// ConfigureOpenAPI describes the API to the generic server, which must know before it is made.
func (q *Queues) ConfigureOpenAPI(config *genericserver.Config) {
	namer := openapinamer.NewDefinitionNamer(q.scheme)
	config.OpenAPIConfig = genericserver.DefaultOpenAPIConfig(openapi.GetOpenAPIDefinitions, namer)
	config.OpenAPIV3Config = genericserver.DefaultOpenAPIV3Config(openapi.GetOpenAPIDefinitions, namer)
	config.OpenAPIConfig.Info.Title, config.OpenAPIV3Config.Info.Title = names.OperatorName, names.OperatorName
}

func (q *Queues) apiGroup() *genericserver.APIGroupInfo {
	codecs := serializer.NewCodecFactory(q.scheme)
	group := genericserver.NewDefaultAPIGroupInfo(visibilityv1alpha1.GroupName, q.scheme, runtime.NewParameterCodec(q.scheme), codecs)
	group.NegotiatedSerializer = withoutProtobuf{codecs}
	group.VersionedResourcesStorageMap[visibilityv1alpha1.GroupVersion.Version] = visibility.NewStorage(q)
	return &group
}

// withoutProtobuf makes a client that prefers protobuf, which our kinds lack, fall back on JSON.
type withoutProtobuf struct{ runtime.NegotiatedSerializer }

func (s withoutProtobuf) SupportedMediaTypes() []runtime.SerializerInfo {
	return slices.DeleteFunc(slices.Clone(s.NegotiatedSerializer.SupportedMediaTypes()), func(info runtime.SerializerInfo) bool {
		return info.MediaType == runtime.ContentTypeProtobuf
	})
}
