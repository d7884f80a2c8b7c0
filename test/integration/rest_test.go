package integration_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

const (
	// restPeriod is longer than a lease lasts, so that it includes the wake-up at which one would have run out.
	restPeriod = 20 * time.Second
	heartbeat  = 2 * time.Second
)

// testRest has nodes report and pods come and go meanwhile, neither of which is the operator's business.
func testRest(t *testing.T, c *cluster) {
	c.serving(primary)
	c.stream(defaultScheduler)
	mark := c.Mark()

	// What follows the last edit may still be on its way, so the period starts anew at each other request.
	// Renewals are its clock: they show that the operator was alive, and that the log records it.
	c.Eventually(fmt.Sprint(restPeriod, " with nothing but the lease and watches"), func(context.Context) error {
		var renewals, others []sandbox.Request
		for _, request := range c.Requests(sandbox.OperatorUser, mark) {
			switch {
			case request.Verb == "watch":
			case request.Resource == "leases" && request.Namespace == sandbox.OperatorNamespace:
				renewals = append(renewals, request)
			default:
				renewals, others = nil, append(others, request)
			}
		}
		if len(others) > 0 && others[len(others)-1].Time.Sub(others[0].Time) > restPeriod {
			t.Fatalf("the operator keeps making requests: %v", others)
		}
		if len(renewals) == 0 || renewals[len(renewals)-1].Time.Sub(renewals[0].Time) < restPeriod {
			return fmt.Errorf("%d lease requests since the last of %v", len(renewals), others)
		}
		t.Logf("%d lease requests at rest, after %d other requests: %v", len(renewals), len(others), others)
		return nil
	})
}
