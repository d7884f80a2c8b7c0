package operator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	libraryelection "github.com/openshift/library-go/pkg/config/leaderelection"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// election is this process's part in the contest for the operator's lease.
type election struct {
	lock                    resourcelock.Interface
	duration, renewDeadline time.Duration
}

func newElection(restConfig *rest.Config, openShift bool) (election, error) {
	e := election{duration: 15 * time.Second, renewDeadline: 10 * time.Second}
	if openShift {
		long := libraryelection.LeaderElectionDefaulting(configv1.LeaderElection{}, names.OperatorNamespace, names.OperatorName)
		e.duration, e.renewDeadline = long.LeaseDuration.Duration, long.RenewDeadline.Duration
	}
	hostname, err := os.Hostname()
	if err != nil {
		return election{}, fmt.Errorf("naming this replica: %w", err)
	}
	e.lock, err = resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, names.OperatorNamespace, names.OperatorName,
		resourcelock.ResourceLockConfig{Identity: hostname + "_" + string(uuid.NewUUID())}, restConfig, e.renewDeadline)
	if err != nil {
		return election{}, fmt.Errorf("setting up leader election: %w", err)
	}
	return e, nil
}

// lead runs work while this process holds the lease, and releases the lease only once work has stopped.
func (e election) lead(ctx context.Context, work task) error {
	elected := make(chan context.Context, 1)
	// ReleaseOnCancel would also release after a failed renewal, and end the term only then, when the lease has run out.
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: e.lock, LeaseDuration: e.duration, RenewDeadline: e.renewDeadline, RetryPeriod: 2 * time.Second,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) { elected <- term },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return fmt.Errorf("setting up leader election: %w", err)
	}
	standing, resign := context.WithCancel(context.WithoutCancel(ctx))
	resigned := make(chan struct{})
	go func() {
		defer close(resigned)
		elector.Run(standing)
	}()

	select {
	case <-ctx.Done():
	case term := <-elected:
		working, stop := context.WithCancel(ctx)
		context.AfterFunc(term, stop)
		work(working)
	}
	resign()
	<-resigned
	if ctx.Err() == nil {
		return errors.New("lost the operator's lease")
	}
	if elector.IsLeader() {
		if err := e.release(context.WithoutCancel(ctx)); err != nil {
			klog.ErrorS(err, "Leaving the operator's lease to run out")
		}
	}
	return nil
}

// release lets a follower lead at once. The lock writes on the condition that the lease is still as it was read.
func (e election) release(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	record, _, err := e.lock.Get(ctx)
	if err != nil || record.HolderIdentity != e.lock.Identity() {
		return err
	}
	record.HolderIdentity, record.LeaseDurationSeconds, record.RenewTime = "", 1, metav1.Now()
	return e.lock.Update(ctx, *record)
}
