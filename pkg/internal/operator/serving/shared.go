package serving

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Renew keeps a certificate for other programs to serve. Given the data of its Secret, which may be nil, it returns new data if
// that is due, and when to ask again. The previous CA stays in the bundle, since pods see a new Secret only after a while.
func Renew(data map[string][]byte, host string, now time.Time) (renewed map[string][]byte, again time.Duration, err error) {
	current := parseKeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if current.verifies(data[bundleKey], host, now) && now.Before(current.renewAt()) {
		return nil, recheck, nil
	}
	next, err := issue(host, lifetime)
	if err != nil {
		return nil, 0, err
	}
	return map[string][]byte{corev1.TLSCertKey: next.certPEM, corev1.TLSPrivateKeyKey: next.keyPEM, bundleKey: slices.Concat(next.ca(), current.ca())}, recheck, nil
}
