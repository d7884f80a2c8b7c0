package v1alpha1

// The types of a config's conditions.
const (
	// ConditionAvailable is true when a scheduler pod is ready, or by takeover: IfAlone none is wanted.
	ConditionAvailable = "Available"
	// ConditionProgressing is true while a change is on its way.
	ConditionProgressing = "Progressing"
	// ConditionDegraded is true when spec is not what runs and will not be, replicas are short for long, or a rival schedules.
	ConditionDegraded = "Degraded"
	// ConditionActive is true when one of the config's pods holds the lease.
	ConditionActive = "Active"
	// ConditionUpgradeable is true when the next Kubernetes minor is safe.
	ConditionUpgradeable = "Upgradeable"
	// ConditionStrandingPods is true while pods are pending that the previous revision would place, or that a pod rule has
	// kept from a default scheduler that would. It is unknown while that cannot be checked, and absent until it is first true or unknown.
	ConditionStrandingPods = "StrandingPods"
	// ConditionSafeToTakeOver has the verdict of a standby's daily rehearsal. It is absent without one.
	ConditionSafeToTakeOver = "SafeToTakeOver"
)

// The reasons of a config's conditions. docs/troubleshooting.md says what to do about each.
const (
	ReasonAsExpected = "AsExpected"

	ReasonNoReadyPods = "NoReadyPods"
	ReasonRemoved     = "Removed"
	ReasonStandby     = "Standby"

	ReasonVerifying  = "Verifying"
	ReasonRollingOut = "RollingOut"
	ReasonRemoving   = "Removing"

	ReasonInvalidConfig       = "InvalidConfig"
	ReasonProfileConflict     = "ProfileConflict"
	ReasonCanaryFailed        = "CanaryFailed"
	ReasonRehearsalFailed     = "RehearsalFailed"
	ReasonRolledBack          = "RolledBack"
	ReasonRemovalHeld         = "RemovalHeld"
	ReasonReplicasUnavailable = "ReplicasUnavailable"
	ReasonForeignObject       = "ForeignObject"
	ReasonSyncFailed          = "SyncFailed"
	ReasonRolloutStalled      = "RolloutStalled"
	ReasonRivalScheduler      = "RivalScheduler"

	ReasonRehearsalInconclusive = "RehearsalInconclusive"

	ReasonLeaseHeldByOtherScheduler  = "LeaseHeldByOtherScheduler"
	ReasonOtherSchedulerWithoutLease = "OtherSchedulerWithoutLease"
	ReasonOtherSchedulerWithOwnLease = "OtherSchedulerWithOwnLease"
	ReasonLeaseNotHeld               = "LeaseNotHeld"

	ReasonRefusedByEdit     = "RefusedByEdit"
	ReasonSentByRule        = "SentByRule"
	ReasonCheckInconclusive = "CheckInconclusive"

	ReasonUnmanaged       = "Unmanaged"
	ReasonVersionPinned   = "VersionPinned"
	ReasonEditNotInEffect = "EditNotInEffect"
)
