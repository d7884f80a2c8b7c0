package rollout

import "time"

// The deadlines compare timestamps, so the clocks of the operator and the cluster must agree within a few seconds.
// docs/rollouts.md names those that a user may wait for.
const (
	// readyLimit is how long a running scheduler may take to fill its caches, and slowReadyLimit the same on a retry.
	// A pod's liveness probe starts only after both.
	readyLimit, slowReadyLimit = 90 * time.Second, 4 * time.Minute
	// excuseAfter is how long a return to a good revision waits for the cluster to admit its canary.
	excuseAfter = 5 * time.Second
	// logAfter is how long a scheduler may be unready before its log is searched for a cause.
	logAfter = 10 * time.Second
	// silenceLimit is how long a scheduler may leave a probe alone while it attempts no other pod.
	silenceLimit = 30 * time.Second
	// slowAfter is the least time over a probe that is blamed on an extender, since timestamps count whole seconds.
	// A long queue of probes raises it to slowPerProbe for each.
	slowAfter, slowPerProbe = 3 * time.Second, 100 * time.Millisecond
	// errorLimit is how long a leader may keep failing on a probe, since the API server can fail one binding.
	errorLimit = 5 * time.Second
	// handoverLimit is how long the stock scheduler's followers may take to pick up a free lease.
	handoverLimit = 10 * time.Second
	// stepLimit bounds what has no tighter deadline: a pull, a surge, a probe behind a moving queue.
	stepLimit = 5 * time.Minute
	// probation is how long after its rollout a crash loop is blamed on a revision.
	probation = 10 * time.Minute

	// roomLimit is how long a rehearsal's pod may wait for a node. It lets the binder have a try.
	roomLimit = 6 * time.Second
	// rehearsalTime is how long a rehearsal may run while it makes progress. A check of pending pods, which any user's pod
	// can start, has only checkTime.
	rehearsalTime, checkTime = 10 * time.Minute, time.Minute
	// overtime is for a rehearsal that does not stop by itself when its time is up, or after a minute without progress.
	overtime       = 40 * time.Second
	rehearsalLimit = time.Minute + overtime
	// A rehearsal's log sends no event. It is read each quickLook for the first quickFor, and then each second.
	quickLook, quickFor = 200 * time.Millisecond, 15 * time.Second
	// watchPeriod is how long after a rollout pending pods are judged, and checkGap the least pause between two checks.
	watchPeriod, checkGap = 30 * time.Minute, 10 * time.Second
	// checkAgainAfter is how long a check's answer holds for a pod that is still pending.
	checkAgainAfter = 5 * time.Minute

	// longestRuleGap bounds the pause between two checks of the pods that rules send, which doubles with each check until
	// there has been none for ruleMemory.
	longestRuleGap, ruleMemory = 15 * time.Minute, time.Hour

	// standbyPeriod is how often a standby is rehearsed again, and standbyRetry the same after any verdict but Safe.
	standbyPeriod, standbyRetry = 24 * time.Hour, time.Hour
	// takerGrace is how long an edit that drops a needed profile waits for the config that takes it, which may be saved a moment later.
	takerGrace = 2 * recheck

	// aloneAfter is the silence that shows that no scheduler runs without a lease.
	aloneAfter = 5 * time.Second
	// lookAgainAfter is the pause before such a scheduler, once seen, is probed again.
	lookAgainAfter = 30 * time.Second

	firstRetry = 10 * time.Second
	lastRetry  = 5 * time.Minute

	// ShortLimit is how long replicas may be short, as in a node's reboot, before that is a fault.
	ShortLimit = 2 * time.Minute
	// obstacleLimit is how long the cluster may keep a canary from running before that is a fault, and stallLimit the same for
	// any other wait. It is longer than every deadline above.
	obstacleLimit, stallLimit = 2 * time.Minute, 15 * time.Minute
	// canaryGap is how long a new canary waits for the last one to go, so that a burst of edits starts few.
	canaryGap = 3 * time.Second
	// orphanAfter is how long the owner of a new pod or ReplicaSet may take to reach the cache.
	orphanAfter = 10 * time.Second
	// lostAfter is how long past its grace period a pod is taken to be on a node that is gone.
	lostAfter = 30 * time.Second
	// recheck is how often a config looks at what sends it no event: other configs' claims, a pod's log.
	recheck = 2 * time.Second
)
