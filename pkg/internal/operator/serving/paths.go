package serving

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
)

const (
	admissionPrefix = "/admission/"
	// linger is how long a path is answered after it has left a registration. Each API server learns of that through
	// a watch of its own.
	linger = time.Minute
	// patience is how long a call to an unknown path waits, since an API server may see a registration before this
	// replica does. It is well within the webhooks' timeout.
	patience = 2 * time.Second
)

// An API server shows a webhook no credentials unless its administrator sets that up, so the path is the credential.
// It is /admission/NAME/TOKEN, and one name's token tells nothing of another's.
func keyedPath(key, name string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(name))
	return admissionPrefix + name + "/" + hex.EncodeToString(mac.Sum(nil)[:16])
}

var keyedPaths = regexp.MustCompile(`(` + admissionPrefix + `[a-z]+/)[0-9a-f]{32}`)

// withoutTokens makes a text fit for those who may not read the registrations.
func withoutTokens(text string) string { return keyedPaths.ReplaceAllString(text, "${1}TOKEN") }

// paths decides which admission paths a replica answers: those of the stored key, which the leader may be about to
// register, and those that are registered, whoever put them there. So replicas need not agree on when a path changes.
type paths struct {
	// storedKey returns "" while there is none.
	storedKey func() string

	mu sync.RWMutex
	// registered has the time at which a path left its registration, or zero while it is there. It has only digests, so
	// that the time of a look-up tells nothing of a path.
	registered map[[sha256.Size]byte]time.Time
}

func newPaths(storedKey func() string) *paths {
	return &paths{storedKey: storedKey, registered: map[[sha256.Size]byte]time.Time{}}
}

// follower sees every version of a registration, also one that the leader puts right at once.
func (p *paths) follower() cache.ResourceEventHandler {
	changed := func(old, updated any) { p.replace(pathsOf(old), pathsOf(updated), time.Now()) }
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    func(added any) { changed(nil, added) },
		UpdateFunc: changed,
		DeleteFunc: func(deleted any) { changed(deleted, nil) },
	}
}

func pathsOf(object any) (found []string) {
	if tombstone, missed := object.(cache.DeletedFinalStateUnknown); missed {
		object = tombstone.Obj
	}
	registration, ok := object.(*unstructured.Unstructured)
	if !ok {
		return nil
	}
	for _, address := range append(stringsNamed(registration.Object, "path"), stringsNamed(registration.Object, "url")...) {
		if parsed, err := url.Parse(address); err == nil {
			found = append(found, parsed.Path)
		}
	}
	return found
}

func (p *paths) replace(old, updated []string, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for digest, left := range p.registered {
		if !lingers(left, now) {
			delete(p.registered, digest)
		}
	}
	for _, path := range old {
		p.registered[sha256.Sum256([]byte(path))] = now
	}
	for _, path := range updated {
		p.registered[sha256.Sum256([]byte(path))] = time.Time{}
	}
}

func lingers(left, now time.Time) bool { return left.IsZero() || now.Sub(left) < linger }

func webhookOf(path string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(path, admissionPrefix), "/")
	return name
}

func (p *paths) answers(path string, now time.Time) bool {
	if key := p.storedKey(); key != "" && hmac.Equal([]byte(path), []byte(keyedPath(key, webhookOf(path)))) {
		return true
	}
	p.mu.RLock()
	defer p.mu.RUnlock()
	left, known := p.registered[sha256.Sum256([]byte(path))]
	return known && lingers(left, now)
}

// guard stands before the generic server, so that a stranger's body is never read and takes none of its slots for
// requests in flight, and so that no token reaches its log or its metrics.
func (p *paths) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path := r.URL.Path; strings.HasPrefix(path, admissionPrefix) {
			answered := func(context.Context) (bool, error) { return p.answers(path, time.Now()), nil }
			if wait.PollUntilContextTimeout(r.Context(), patience/20, patience, true, answered) != nil {
				w.Header().Set("Connection", "close") // To keep it open, net/http would wait for the body.
				http.NotFound(w, r)
				return
			}
			r = r.Clone(r.Context())
			r.URL.Path, r.URL.RawPath = admissionPrefix+webhookOf(path), ""
			r.RequestURI = r.URL.RequestURI()
		}
		next.ServeHTTP(w, r)
	})
}
