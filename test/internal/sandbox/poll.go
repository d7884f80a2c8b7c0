package sandbox

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	pollInterval = 100 * time.Millisecond
	// pollTimeout is long, since only a failing test ever waits it out.
	pollTimeout = 3 * time.Minute
)

// Poll calls check until it returns nil, and otherwise returns its last error. It gives up at ctx's deadline, or after
// three minutes if there is none.
func Poll(ctx context.Context, check func(context.Context) error) error {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, pollTimeout)
		defer cancel()
	}
	var last error
	if wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		err := check(ctx)
		// A check that the deadline cut short says less than the one before it.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		return err == nil, nil
	}) != nil {
		return errors.Join(context.Cause(ctx), last)
	}
	return nil
}
