package serving

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"time"

	"github.com/openshift/library-go/pkg/crypto"
	"k8s.io/apimachinery/pkg/util/sets"
	certutil "k8s.io/client-go/util/cert"
)

// keyPair is a serving certificate, the rest of its chain, and its key.
type keyPair struct {
	certPEM, keyPEM []byte
	tls             tls.Certificate
	chain           []*x509.Certificate
}

// issue makes a certificate under a CA of its own. The CA's key is dropped, so it can sign nothing else.
func issue(host string, lifetime time.Duration, aliases ...string) (*keyPair, error) {
	signer, err := crypto.MakeSelfSignedCAConfigForDuration(fmt.Sprint("kube-scheduler-operator@", time.Now().UnixNano()), lifetime)
	if err != nil {
		return nil, fmt.Errorf("making a CA: %w", err)
	}
	ca := crypto.CA{Config: signer, SerialGenerator: &crypto.RandomSerialGenerator{}}
	issued, err := ca.MakeServerCertForDuration(sets.New(host).Insert(aliases...), lifetime)
	if err != nil {
		return nil, fmt.Errorf("making a certificate for %s: %w", host, err)
	}
	certPEM, keyPEM, err := issued.GetPEMBytes()
	if err != nil {
		return nil, fmt.Errorf("encoding a certificate: %w", err)
	}
	return parseKeyPair(certPEM, keyPEM), nil
}

// parseKeyPair returns nil for a pair that is absent or damaged.
func parseKeyPair(certPEM, keyPEM []byte) *keyPair {
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return nil
	}
	chain, err := certutil.ParseCertsPEM(certPEM)
	if err != nil {
		return nil
	}
	return &keyPair{certPEM: certPEM, keyPEM: keyPEM, tls: pair, chain: chain}
}

func (p *keyPair) same(other *keyPair) bool {
	return p != nil && other != nil && bytes.Equal(p.certPEM, other.certPEM)
}

// ca is the CA of a pair from issue, and empty for none.
func (p *keyPair) ca() []byte {
	if p == nil {
		return nil
	}
	return pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: p.chain[len(p.chain)-1].Raw})
}

// renewAt is two thirds into the certificate's life.
func (p *keyPair) renewAt() time.Time {
	leaf := p.chain[0]
	return leaf.NotAfter.Add(-leaf.NotAfter.Sub(leaf.NotBefore) / 3)
}

// verifies says whether a client that trusts the bundle would accept the pair from host.
func (p *keyPair) verifies(bundle []byte, host string, now time.Time) bool {
	if p == nil {
		return false
	}
	options := x509.VerifyOptions{DNSName: host, Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), CurrentTime: now}
	// Otherwise a replica whose clock is behind would replace each certificate that another has just issued.
	if leaf := p.chain[0]; now.Before(leaf.NotBefore) {
		options.CurrentTime = leaf.NotBefore
	}
	options.Roots.AppendCertsFromPEM(bundle)
	for _, intermediate := range p.chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	_, err := p.chain[0].Verify(options)
	return err == nil
}
