package clientset

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/clientset/versioned/scheme"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/salvage"
)

func TestTheDecoderReadsWhatAServerSends(t *testing.T) {
	decoder, err := runtime.NewClientNegotiator(serializer{scheme.Codecs.WithoutConversion()}, v1alpha1.GroupVersion).Decoder(runtime.ContentTypeJSON, nil)
	if err != nil {
		t.Fatal(err)
	}
	object, err := runtime.Decode(decoder, []byte(`{"apiVersion":"`+v1alpha1.GroupVersion.String()+
		`","kind":"KubeSchedulerOperatorConfig","spec":{"resources":{"limits":{"cpu":"1e-1000000000"}}}}`))
	if config, ok := object.(*v1alpha1.KubeSchedulerOperatorConfig); !ok || len(salvage.Problems(config)) != 1 {
		t.Errorf("got %v and %v, want a config with one problem", object, err)
	}
	object, _, err = decoder.Decode([]byte(`{"apiVersion":"v1","kind":"Status","code":410}`), nil, &v1alpha1.KubeSchedulerOperatorConfig{})
	if status, ok := object.(*metav1.Status); !ok || status.Code != 410 {
		t.Errorf("got %v and %v, want the status", object, err)
	}
}
