package serving

import "time"

const (
	// pathKeyKey is where our Secret has the key of the admission paths.
	pathKeyKey = "paths.key"
	// minKeyLength is that of crypto/rand's Text. A shorter key counts as damaged.
	minKeyLength = 26
)

// pathKeys is what one replica knows of the key of the admission paths.
type pathKeys struct {
	// stored is the latest that the Secret has held, and since says from when. It outlasts the Secret, so that a new
	// certificate changes no path.
	stored string
	since  time.Time
	// earlier was in use when stored came, as it does with a restore.
	earlier string
}

func (k pathKeys) seeing(key string, now time.Time) pathKeys {
	if len(key) < minKeyLength || key == k.stored {
		return k
	}
	return pathKeys{stored: key, since: now, earlier: k.inUse(now)}
}

// inUse is the key for the registrations. The first counts at once, since no replica is ready without it. Another
// waits until all replicas have seen it.
func (k pathKeys) inUse(now time.Time) string {
	if k.earlier != "" && now.Before(k.since.Add(settle)) {
		return k.earlier
	}
	return k.stored
}
