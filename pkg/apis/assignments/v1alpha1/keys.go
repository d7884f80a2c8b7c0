package v1alpha1

// The keys by which nodes, namespaces and pods take part.
const (
	// GroupKeyPrefix and a group's name make the node label and taint whose value is the node's assignment.
	GroupKeyPrefix = "nag." + GroupName + "/"
	// PackLeftKeyPrefix and a group's name make the node label and taint whose value is a PackLeftState.
	PackLeftKeyPrefix = "nag.packleft.scheduling.kube-valet.io/"
	// ProtectedNodeLabel keeps a node out of every group, if it is "true".
	ProtectedNodeLabel = "nags.kube-valet.io/protected"

	// GroupFinalizer holds a group until its marks are off every node.
	GroupFinalizer = "nag.finalizer.kube-valet.io"
	// PackLeftFinalizer is never added, but is released from groups that kube-valet made.
	PackLeftFinalizer = "packleft." + GroupFinalizer

	// NamespaceEnabledLabel opts a namespace in to rules, whatever its value.
	NamespaceEnabledLabel = "kube-valet.io/enabled"
	// NamespaceIgnoreLabel opts a namespace out, even if it has NamespaceEnabledLabel.
	NamespaceIgnoreLabel = "kube-valet.io/ignore"
	// ProtectedPodLabel exempts a pod from every rule, if it is "true".
	ProtectedPodLabel = "pod.initializer.kube-valet.io/protected"
	// AppliedRulesAnnotation names the rules that were applied to a pod.
	AppliedRulesAnnotation = GroupName + "/applied-rules"
)
