package operator

import (
	"errors"
	"time"

	"github.com/openshift/library-go/pkg/operator/events"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operator/configs"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operator/groups"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operator/guard"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operator/podrules"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operator/queues"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operator/serving"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
)

// serve sets up all that is served on the operator's port.
func serve(options Options, clients *cluster.Clients, platform cluster.Platform, caches *cluster.Caches, schedulers *configs.Controller,
	recorder record.EventRecorder, log events.Recorder) (tasks, error) {
	visibility := queues.New(clients.Kube, caches, log)
	server, err := serving.New(serving.Options{
		Listen: options.Listen,
		Endpoint: serving.Endpoint{
			Service: types.NamespacedName{Namespace: names.OperatorNamespace, Name: names.OperatorName},
			Address: options.AdvertiseAddress,
		},
		Owner:    names.OperatorName,
		Kube:     clients.Kube,
		Dynamic:  clients.Dynamic,
		Log:      log,
		Recorder: recorder,
		Plain: func() bool {
			return hasPlainReplica(cluster.All(caches.OperatorPods.Lister()), options.Hostname, time.Now())
		},
		TLSProfile: func() (profile serving.TLSProfile) {
			profile.MinVersion, profile.CipherSuites = caches.OpenShift.TLS()
			return profile
		},
		WaitForCaches: caches.WaitForSync,
		Configure:     visibility.ConfigureOpenAPI,
	})
	if err != nil {
		return tasks{}, err
	}

	wake := server.Register(validatingRegistration(platform)).Wake
	// The paths follow the replicas. A pod of an earlier release is seen well before it is ready, so a downgrade is safe too.
	replicaChanged := func(any) { wake() }
	if _, err := caches.OperatorPods.Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: replicaChanged, DeleteFunc: replicaChanged}); err != nil {
		return tasks{}, err
	}
	groups.Serve(server, caches)
	schedulers.AddHold(visibility.Hold)
	return tasks{everyReplica: []task{server.Run, visibility.Run}, leader: []task{server.KeepRegistered}},
		errors.Join(schedulers.Serve(server), podrules.Serve(server, clients, caches, platform), visibility.Serve(server), guard.Register(server, caches))
}

// validatingRegistration is one object for all that the operator checks.
func validatingRegistration(platform cluster.Platform) serving.Registration {
	return serving.Registration{
		Kind: admissionregistrationv1.SchemeGroupVersion.WithKind("ValidatingWebhookConfiguration"),
		Name: names.OperatorName,
		Want: func(target serving.Target) runtime.Object {
			webhooks := []admissionregistrationv1.ValidatingWebhook{configs.ValidatingWebhook(target)}
			if platform.Assignments {
				webhooks = append(webhooks, podrules.ValidatingWebhook(target), groups.ValidatingWebhook(target))
			}
			return &admissionregistrationv1.ValidatingWebhookConfiguration{Webhooks: webhooks}
		},
	}
}
