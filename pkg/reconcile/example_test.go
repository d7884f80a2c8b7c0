package reconcile_test

import (
	"context"
	"fmt"
	"time"

	"github.com/openshift/library-go/pkg/controller/factory"
	"github.com/openshift/library-go/pkg/operator/events"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/utils/clock"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/reconcile"
)

// This controller publishes each Service's address in a ConfigMap, and says so in a condition.
func Example() {
	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()
	client := fake.NewClientset(&corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: "1"}})
	shared := informers.NewSharedInformerFactory(client, 0)

	owner := reconcile.Owner[*corev1.Service, corev1.ServiceStatus]{
		Kind:     corev1.SchemeGroupVersion.WithKind("Service"),
		Informer: shared.Core().V1().Services().Informer(),
		Client:   func(ns string) reconcile.OwnerClient[*corev1.Service] { return client.CoreV1().Services(ns) },
		Status:   func(service *corev1.Service) *corev1.ServiceStatus { return &service.Status },
		OnError: func(_ *corev1.Service, status *corev1.ServiceStatus, err error) {
			meta.SetStatusCondition(&status.Conditions,
				metav1.Condition{Type: "Published", Status: metav1.ConditionFalse, Reason: "SyncFailed", Message: err.Error()})
		},
		OnWritten: func(_, _ *corev1.Service) { stop() }, // Ends the example.
	}
	configMaps := reconcile.Child(shared.Core().V1().ConfigMaps().Informer(),
		func(ns string) reconcile.ChildClient[*corev1.ConfigMap] { return client.CoreV1().ConfigMaps(ns) },
		reconcile.ChildOptions[*corev1.ConfigMap]{})

	publish := func(_ context.Context, service *corev1.Service) (reconcile.Children, reconcile.Result[corev1.ServiceStatus], error) {
		address := &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{
				Namespace:       service.Namespace,
				Name:            service.Name + "-address",
				OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(service, owner.Kind)},
			},
			Data: map[string]string{"host": service.Name + "." + service.Namespace + ".svc"},
		}
		meta.SetStatusCondition(&service.Status.Conditions,
			metav1.Condition{Type: "Published", Status: metav1.ConditionTrue, Reason: "AsExpected"})
		return reconcile.Children{Required: []reconcile.Object{address}}, reconcile.Result[corev1.ServiceStatus]{Status: service.Status}, nil
	}

	controller := reconcile.RegisterGeneratingHandler(factory.New(), "Publisher", owner, []reconcile.ChildKind{configMaps},
		publish, events.NewInMemoryRecorder("example", clock.RealClock{}))
	shared.Start(ctx.Done())
	controller.Run(ctx, 1)

	address, err := client.CoreV1().ConfigMaps("shop").Get(context.Background(), "web-address", metav1.GetOptions{})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(address.Data["host"])
	// Output: web.shop.svc
}
