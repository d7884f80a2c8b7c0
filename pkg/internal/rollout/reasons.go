package rollout

// Reason is why a gate answers as it does. Package message has the words for each.
type Reason int

// The reasons.
const (
	NoReason Reason = iota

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
	CanaryStarting
	CanaryPlacing
	LookingForRival
	RivalHasLease
	FirstUnconfirmed
	RevisionUnstored
	SwapWaits
	TakerUnverified
	DeploymentUpdating
	PodsUnready
	LeaseAwaited
	LeaderPlacing
	RehearsalStarting
	RehearsalReading
	RehearsalRunning

	// These are the cluster's doing, and say nothing of the revision.
	CanaryRefused
	CanaryInvalid
	CanaryUnplaced
	CanaryKeptLosingNodes
	PermissionRefused
	ProbeDenied
	ProbeGated
	ComparisonUnanswered
	ProbeRedirected
	ProbePreassigned

	// These are failures.
	ImageUnpullable
	ContainerUnstartable
	ContainerLate
	AccessMissing
	NeverReady
	Exited
	OutOfMemory
	OutOfImposedMemory
	ProbeUnanswered
	ProbeFails
	ProbeSlow
	ProbeRefused
	ProbeRefusedForMore
	SwapLate
	PodsLate
	LeaseUnheld
	LeaseLate
	LeaderHangs

	// These are doubts.
	NobodyPlaces
	OtherPodsIgnored
	CanarySkipped
	LeaderBusy
	LeaderUnasked

	// These are what a rehearsal has come to.
	SchedulesAlike
	ProfilesUnused
	RehearsalSays
	HarmStands
	NotShownSafe

	// These are why a revision goes ahead without a Safe verdict.
	ApprovedAnyway
	ServedBefore
	OnlyFollows
	NoOtherScheduler

	// These are why a rehearsal has no result.
	BaselineLost
	ImageUnknown
	RehearsalTooLarge
	RehearsalRefused
	RehearsalUnplaced
	RehearsalNodeLost
	RehearsalDeleted
	RehearsalBroke
	RehearsalStuck
	RehearsalLate

	endOfReasons
)

// clustersDoing says whether a reason keeps a canary from being tried at all.
func (r Reason) clustersDoing() bool { return r >= CanaryRefused && r <= ProbePreassigned }
