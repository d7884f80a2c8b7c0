package rollout

// Reason is why a gate answers as it does. report_findings.go has the words for each.
type Reason int

const (
	noReason Reason = iota

	// These are why a step is left for another.
	superseded
	undone
	canaryLost
	crowdedOut
	givesWay
	otherLeads
	replicasChanged
	revisionLost
	watchOver
	standbyOver

	// These are what a step waits for.
	nothingToDo
	canaryStarting
	canaryPlacing
	lookingForRival
	rivalHasLease
	firstUnconfirmed
	revisionUnstored
	swapWaits
	takerUnverified
	deploymentUpdating
	podsUnready
	leaseAwaited
	leaderPlacing
	rehearsalStarting
	rehearsalRunning

	// These are the cluster's doing, and say nothing of the revision.
	canaryRefused
	canaryInvalid
	canaryUnplaced
	canaryKeptLosingNodes
	permissionRefused
	probeDenied
	comparisonUnanswered
	probeRedirected
	probePreassigned

	// These are failures.
	imageUnpullable
	containerUnstartable
	containerLate
	accessMissing
	neverReady
	exited
	outOfMemory
	outOfImposedMemory
	probeUnanswered
	probeFails
	probeSlow
	probeRefused
	probeRefusedForMore
	swapLate
	podsLate
	leaseUnheld
	leaseLate
	leaderHangs

	// These are doubts.
	nobodyPlaces
	otherPodsIgnored
	canarySkipped
	leaderBusy
	leaderUnasked

	// These are what a rehearsal has come to.
	schedulesAlike
	profilesUnused
	rehearsalSays
	harmStands
	notShownSafe

	// These are why a revision goes ahead without a Safe verdict.
	approvedAnyway
	servedBefore
	onlyFollows
	noOtherScheduler

	// These are why a rehearsal has no result.
	baselineLost
	imageUnknown
	rehearsalTooLarge
	rehearsalRefused
	rehearsalUnplaced
	rehearsalNodeLost
	rehearsalDeleted
	rehearsalBroke
	rehearsalLate

	endOfReasons
)

// clustersDoing says whether a reason keeps a canary from being tried at all.
func (r Reason) clustersDoing() bool { return r >= canaryRefused && r <= probePreassigned }
