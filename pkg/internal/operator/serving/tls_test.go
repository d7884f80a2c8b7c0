package serving

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

func TestTLSProfileChangesWithoutRestart(t *testing.T) {
	pair := mustIssue(t, testHost, lifetime)
	var profile atomic.Pointer[TLSProfile]
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.TLS = tlsConfig(func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &pair.tls, nil }, func() TLSProfile { return *profile.Load() })
	server.StartTLS()
	defer server.Close()

	const aes128, aes256 = tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384
	client := tls.Dialer{Config: &tls.Config{
		ServerName: testHost, RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12, MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{aes128},
	}}
	client.Config.RootCAs.AppendCertsFromPEM(pair.ca())
	for name, tc := range map[string]struct {
		profile  TLSProfile
		connects bool
	}{
		"the default":         {TLSProfile{}, true},
		"a newer version":     {TLSProfile{MinVersion: "VersionTLS13"}, false},
		"the client's cipher": {TLSProfile{MinVersion: "VersionTLS12", CipherSuites: []string{tls.CipherSuiteName(aes128)}}, true},
		"only another cipher": {TLSProfile{CipherSuites: []string{tls.CipherSuiteName(aes256)}}, false},
	} {
		profile.Store(&tc.profile)
		connection, err := client.DialContext(t.Context(), "tcp", server.Listener.Addr().String())
		if connects := err == nil; connects != tc.connects {
			t.Errorf("%s: got %v, want connects=%t", name, err, tc.connects)
		}
		if err == nil {
			_ = connection.Close()
		}
	}
}
