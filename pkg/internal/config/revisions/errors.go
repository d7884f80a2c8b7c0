package revisions

import "errors"

// ErrNotStored is wrapped by the error for a revision whose ConfigMap is missing or damaged.
var ErrNotStored = errors.New("not stored")
