package operator

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

const thisReplica = "this"

// memoryLock is a lease whose requests can be made to hang, so that its timings can be followed on a simulated clock.
type memoryLock struct {
	sync.Mutex
	record resourcelock.LeaderElectionRecord
	hangs  bool
}

func (l *memoryLock) use(ctx context.Context, change func()) error {
	l.Lock()
	if l.hangs {
		l.Unlock()
		<-ctx.Done()
		return ctx.Err()
	}
	defer l.Unlock()
	change()
	return nil
}

func (l *memoryLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	var record resourcelock.LeaderElectionRecord
	err := l.use(ctx, func() { record = l.record })
	return &record, fmt.Append(nil, record), err
}

func (l *memoryLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.use(ctx, func() { l.record = record })
}

func (l *memoryLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.Update(ctx, record)
}

func (*memoryLock) RecordEvent(string) {}
func (*memoryLock) Identity() string   { return thisReplica }
func (*memoryLock) Describe() string   { return "memory" }

func electionOn(lock *memoryLock) election {
	return election{lock: lock, duration: 15 * time.Second, renewDeadline: 10 * time.Second}
}

func TestALeaderThatCannotRenewStopsBeforeItsLeaseRunsOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lock := &memoryLock{}
		e := electionOn(lock)
		err := e.lead(t.Context(), func(ctx context.Context) {
			_ = lock.use(ctx, func() { lock.hangs = true })
			<-ctx.Done()
			if worked := time.Since(lock.record.RenewTime.Time); worked >= e.duration {
				t.Errorf("it worked for %s on a lease of %s", worked, e.duration)
			}
		})
		if err == nil {
			t.Error("it did not report the loss")
		}
	})
}

func TestShutdownReleasesOnlyOurOwnLease(t *testing.T) {
	for holder, want := range map[string]string{thisReplica: "", "successor": "successor"} {
		synctest.Test(t, func(t *testing.T) {
			lock := &memoryLock{}
			ctx, shutDown := context.WithCancel(t.Context())
			err := electionOn(lock).lead(ctx, func(working context.Context) {
				shutDown()
				<-working.Done()
				synctest.Wait()
				if lock.record.HolderIdentity != thisReplica {
					t.Error("the lease was released before the work had stopped")
				}
				lock.record.HolderIdentity = holder
			})
			if got := lock.record.HolderIdentity; err != nil || got != want {
				t.Errorf("a lease held by %q is left to %q with error %v, want %q", holder, got, err, want)
			}
		})
	}
}
