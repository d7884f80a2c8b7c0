// Package operator wires the controllers together, elects a leader, and runs them. Each feature is a package below it.
package operator

import (
	"context"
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
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/version"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operator/clusteroperator"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operator/configs"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operator/groups"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/selfhosting"
)

// Options are the operator's settings.
type Options struct {
	configs.Defaults
	// LeaderElect is false only for an operator that is known to be alone.
	LeaderElect bool
	// Listen is the address of the HTTPS server. Without it there is none, and no webhook is registered.
	Listen string
	// AdvertiseAddress is a HOST:PORT at which the API server calls the operator, instead of through its Service.
	AdvertiseAddress string
}

// task runs until its context ends.
type task func(ctx context.Context)

// tasks are what one process runs.
type tasks struct{ everyReplica, leader []task }

func oneWorker(controller factory.Controller) task {
	return func(ctx context.Context) { controller.Run(ctx, 1) }
}

func together(list []task) task {
	return func(ctx context.Context) {
		var group sync.WaitGroup
		for _, t := range list {
			group.Go(func() { t(ctx) })
		}
		group.Wait()
	}
}

// Run runs the operator until ctx ends or it loses its lease.
func Run(ctx context.Context, restConfig *rest.Config, options Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	clients, apiServer, err := cluster.Connect(ctx, restConfig)
	if err != nil {
		return err
	}
	platform, err := cluster.Detect(ctx, clients.Kube)
	if err != nil {
		return err
	}
	klog.InfoS("Starting", "version", version.Get(), "apiServer", apiServer.Version(), "openShift", platform.OpenShift, "kubeSystemClosed", platform.KubeSystemClosed)
	caches, err := cluster.NewCaches(clients, platform)
	if err != nil {
		return err
	}

	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: clients.Kube.CoreV1().Events("")})
	recorder := broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: names.OperatorName})
	log := events.NewLoggingEventRecorder(names.OperatorName, clock.RealClock{})

	compiler := configs.Compiler{Defaults: options.Defaults, Platform: platform, APIServer: apiServer, Caches: caches}
	schedulers := configs.New(clients, compiler, recorder, log)
	keepRecord, syncRecord := environmentRecord(clients.Kube, caches, compiler.Environment, log)
	binder := selfhosting.NewBinder(clients.Kube, caches, recorder, log)
	spreader := selfhosting.NewSpreader(clients.Kube, caches, options.Hostname, recorder, log)
	all := tasks{leader: []task{schedulers.Run, oneWorker(binder), oneWorker(spreader), keepRecord}}
	if options.IssueCertificate {
		all.leader = append(all.leader, schedulerCertificate(clients.Kube, caches, log))
	}
	if platform.OpenShift {
		all.leader = append(all.leader, clusteroperator.New(clients, compiler, log).Run)
	}
	if platform.Assignments {
		all.leader = append(all.leader, groups.New(clients, caches, log).Run)
	} else {
		klog.InfoS("Node groups and pod rules are off, since not all of their CRDs are installed")
	}
	if options.Listen != "" {
		served, err := serve(options, clients, platform, caches, schedulers, recorder, log)
		if err != nil {
			return err
		}
		all.everyReplica, all.leader = served.everyReplica, append(all.leader, served.leader...)
	}

	// Every replica fills its caches and serves, so that a follower takes over at once.
	caches.Start(ctx)
	go apiServer.Follow(ctx, func() {
		schedulers.SyncAll()
		syncRecord()
	})
	go func() {
		// The first lists hold whole nodes, and an idle process would keep their memory for many minutes.
		caches.WaitForSync(ctx)
		debug.FreeOSMemory()
	}()
	var serving sync.WaitGroup
	serving.Go(func() { together(all.everyReplica)(ctx) })
	defer func() {
		cancel()
		serving.Wait()
	}()
	if !options.LeaderElect {
		together(all.leader)(ctx)
		return nil
	}
	election, err := newElection(restConfig, platform.OpenShift)
	if err != nil {
		return err
	}
	return election.lead(ctx, together(all.leader))
}
