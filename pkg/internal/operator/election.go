package operator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	libraryelection "github.com/openshift/library-go/pkg/config/leaderelection"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operand"
)

// lead runs work while this process holds the operator's lease, and releases the lease only once work has stopped.
func lead(ctx context.Context, restConfig *rest.Config, openShift bool, work task) error {
	duration, renew := 15*time.Second, 10*time.Second
	if openShift {
		long := libraryelection.LeaderElectionDefaulting(configv1.LeaderElection{}, operand.OperatorNamespace, operand.OperatorName)
		duration, renew = long.LeaseDuration.Duration, long.RenewDeadline.Duration
	}
	hostname, err := os.Hostname()
	if err != nil {
		return fmt.Errorf("naming this replica: %w", err)
	}
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, operand.OperatorNamespace, operand.OperatorName,
		resourcelock.ResourceLockConfig{Identity: hostname + "_" + string(uuid.NewUUID())}, restConfig, renew)
	if err != nil {
		return fmt.Errorf("setting up leader election: %w", err)
	}

	elected := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: lock, LeaseDuration: duration, RenewDeadline: renew, RetryPeriod: 2 * time.Second, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) { elected <- term },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return fmt.Errorf("setting up leader election: %w", err)
	}
	election, resign := context.WithCancel(context.WithoutCancel(ctx))
	resigned := make(chan struct{})
	go func() {
		defer close(resigned)
		elector.Run(election)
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
	return nil
}
