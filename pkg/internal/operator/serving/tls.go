package serving

import (
	"crypto/tls"
	"fmt"

	cliflag "k8s.io/component-base/cli/flag"
)

// TLSProfile is spelled as in Kubernetes' flags. The zero value means TLS 1.2 or later, with Go's ciphers.
type TLSProfile struct {
	MinVersion   string
	CipherSuites []string
}

func tlsConfig(certificate func(*tls.ClientHelloInfo) (*tls.Certificate, error), profile func() TLSProfile) *tls.Config {
	base := &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: certificate,
		// The authenticator verifies a client's certificate, and a client may have a token instead.
		ClientAuth: tls.RequestClientCert,
		// HTTP/2 would let a client without credentials tie the server up with reset streams.
		NextProtos: []string{"http/1.1"},
	}
	outer := base.Clone()
	outer.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
		config, wanted := base.Clone(), profile()
		var err error
		if config.MinVersion, err = cliflag.TLSVersion(wanted.MinVersion); err != nil {
			return nil, fmt.Errorf("reading the TLS profile: %w", err)
		}
		if config.CipherSuites, err = cliflag.TLSCipherSuites(wanted.CipherSuites); err != nil {
			return nil, fmt.Errorf("reading the TLS profile: %w", err)
		}
		return config, nil
	}
	return outer
}
