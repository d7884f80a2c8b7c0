package serving

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestARenewedSecretStillTrustsThePreviousCertificate(t *testing.T) {
	const host = "schedulers.example"
	now := time.Now()
	first, _, err := Renew(nil, host, now)
	if err != nil {
		t.Fatal(err)
	}
	if early, _, _ := Renew(first, host, now.Add(lifetime/2)); early != nil {
		t.Error("it is renewed before its time")
	}
	second, _, err := Renew(first, host, now.Add(lifetime*3/4))
	if err != nil {
		t.Fatal(err)
	}
	for i, data := range []map[string][]byte{first, second} {
		if !parseKeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey]).verifies(second[bundleKey], host, now) {
			t.Errorf("the new bundle does not trust certificate %d", i+1)
		}
	}
}
