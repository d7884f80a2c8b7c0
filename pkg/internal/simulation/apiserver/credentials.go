package apiserver

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Credentials are made for one simulated cluster, and open nothing else.
type Credentials struct {
	// Certificate and Key are the server's, in PEM, for the address 127.0.0.1.
	Certificate []byte `json:"certificate"`
	Key         []byte `json:"key"`
	// Tokens has one for each scheduler.
	Tokens []string `json:"tokens"`
}

// NewCredentials uses an elliptic curve, since client-go's RSA keys would take a tenth of a preview's time to make.
func NewCredentials(schedulers int) (c Credentials, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return c, fmt.Errorf("making a key: %w", err)
	}
	const slack = 7 * 24 * time.Hour // They may be made on a machine with another clock.
	template := &x509.Certificate{
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		NotBefore: time.Now().Add(-slack), NotAfter: time.Now().Add(slack),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return c, fmt.Errorf("making a certificate: %w", err)
	}
	c.Certificate = pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der})
	for range schedulers {
		c.Tokens = append(c.Tokens, rand.Text())
	}
	c.Key, err = keyutil.MarshalPrivateKeyToPEM(key)
	return c, err
}

// Kubeconfig is the nth scheduler's, for a simulated cluster at 127.0.0.1:PORT.
func (c Credentials) Kubeconfig(n int, address string) ([]byte, error) {
	const name = "rehearsal"
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: "https://" + address, CertificateAuthorityData: c.Certificate}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: c.Tokens[n]}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
}

// ExtenderURL is where the nth scheduler calls the server's own extender.
func (c Credentials) ExtenderURL(n int, address string) string {
	return "https://" + address + extenderPath + c.Tokens[n]
}
