// Package operator wires the controllers, and holds those that act on what the pure packages decide.
package operator

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"

	"github.com/openshift/library-go/pkg/controller/factory"
	"github.com/openshift/library-go/pkg/operator/events"
	corev1 "k8s.io/api/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/clientset/versioned/scheme"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operand"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/version"
)

// Options are the operator's settings.
type Options struct {
	// LeaderElect is false only for an operator that is known to be alone.
	LeaderElect bool
	// Image is the release's scheduler image.
	Image string
	// Release is the version of the OpenShift release whose payload installed the operator, if one did.
	Release string
	// SchedulerRepository replaces upstream's, for a mirror.
	SchedulerRepository string
	// ImagePullSecrets are used by schedulers whose configs name none.
	ImagePullSecrets []string
	// Listen is the address of the HTTPS server. Without it there is none, and no webhook is registered.
	Listen string
	// AdvertiseAddress is a HOST:PORT at which the API server calls the operator, instead of through its Service.
	AdvertiseAddress string
}

// task runs until its context ends.
type task func(ctx context.Context)

func withWorkers(controller factory.Controller, workers int) task {
	return func(ctx context.Context) { controller.Run(ctx, workers) }
}

func together(tasks ...task) task {
	return func(ctx context.Context) {
		var group sync.WaitGroup
		for _, t := range tasks {
			group.Go(func() { t(ctx) })
		}
		group.Wait()
	}
}

// Run runs the operator until ctx ends or it loses its lease.
func Run(ctx context.Context, restConfig *rest.Config, options Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	cluster, err := connect(ctx, restConfig)
	if err != nil {
		return err
	}
	klog.InfoS("Starting", "version", version.Get(), "apiServer", cluster.apiServer.version(), "openShift", cluster.platform.openShift)

	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: cluster.kube.CoreV1().Events("")})
	recorder := broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: operand.OperatorName})
	log := events.NewLoggingEventRecorder(operand.OperatorName, clock.RealClock{})

	caches, err := newCaches(cluster)
	if err != nil {
		return fmt.Errorf("setting up the caches: %w", err)
	}
	configs := newConfigController(cluster, caches, options, recorder, log)
	leading := together(
		withWorkers(configs.controller, 4),
		configs.activity.run,
		reportToOpenShift(cluster, caches, configs, log),
		withWorkers(newBinder(cluster, caches, recorder, log), 1),
		keepNodeGroups(cluster, caches, log),
	)

	serve := together()
	if options.Listen != "" {
		server, err := newServer(cluster, caches, configs, options, log)
		if err != nil {
			return err
		}
		serve, leading = together(server.Run, configs.queues.run), together(leading, server.KeepRegistered)
	}

	// Every replica fills its caches and serves, so that a standby takes over at once.
	caches.start(ctx)
	go func() {
		// The first lists hold whole nodes, and an idle process would keep their memory for many minutes.
		caches.waitForSync(ctx)
		debug.FreeOSMemory()
	}()
	var serving sync.WaitGroup
	serving.Go(func() { serve(ctx) })
	defer func() {
		cancel()
		serving.Wait()
	}()
	go cluster.apiServer.follow(ctx, configs.enqueueAll)
	if !options.LeaderElect {
		leading(ctx)
		return nil
	}
	return lead(ctx, restConfig, cluster.platform, leading)
}
