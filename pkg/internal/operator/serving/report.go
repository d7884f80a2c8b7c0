package serving

import (
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func newFailingMetric() *prometheus.GaugeVec {
	return prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: MetricPrefix + "registration_failing",
		Help: "1 if the leader's last attempt to create, repair or delete a registration failed, otherwise 0.",
	}, []string{"kind", "name"})
}

// report tells administrators how a sync ended. A registration belongs to no config, so no condition can.
func (r *registrar) report(w *watchedRegistration, err error) {
	failing := r.failing.WithLabelValues(w.Kind.Kind, w.Name)
	if err == nil {
		failing.Set(0)
		return
	}
	failing.Set(1)
	subject := &corev1.ObjectReference{APIVersion: w.Kind.GroupVersion().String(), Kind: w.Kind.Kind, Name: w.Name}
	if live := only[unstructured.Unstructured](w.informer); live != nil {
		subject.UID = live.GetUID()
	}
	r.options.Recorder.Eventf(subject, corev1.EventTypeWarning, "RegistrationFailed",
		"The operator cannot bring %s %s up to date, and keeps trying: %s", w.Kind.Kind, w.Name, withoutTokens(err.Error()))
}
