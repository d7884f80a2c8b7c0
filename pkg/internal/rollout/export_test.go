package rollout

// These are package message's, which imports this package. Only an external test can set them.
var (
	Sentences       Wording
	UnservedWarning func(profile string) string
)
