package sandbox

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net"
	"os"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"k8s.io/utils/ptr"
)

const (
	credentialLifetime = 30 * 24 * time.Hour
	frontProxyUser     = "front-proxy-client"
)

// CA is a certificate authority. Its keys are ECDSA, since RSA keys would take longer than the rest of a start.
type CA struct {
	// CertPEM is the certificate to trust.
	CertPEM []byte

	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// NewCA creates a self-signed authority.
func NewCA(name string) (*CA, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	cert, err := certutil.NewSelfSignedCACert(certutil.Config{CommonName: name, NotBefore: time.Now().Add(-time.Hour)}, key)
	if err != nil {
		return nil, err
	}
	certPEM, err := certutil.EncodeCertificates(cert)
	return &CA{CertPEM: certPEM, cert: cert, key: key}, err
}

// Pool returns a pool that trusts only this authority.
func (ca *CA) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(ca.cert)
	return pool
}

// ServingCert issues a server's certificate for host names or IP addresses.
func (ca *CA) ServingCert(hosts ...string) (certPEM, keyPEM []byte, err error) {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "server"}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return ca.issue(template)
}

// ClientCert issues a user's certificate.
func (ca *CA) ClientCert(user string, groups ...string) (certPEM, keyPEM []byte, err error) {
	return ca.issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: user, Organization: groups},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
}

func (ca *CA) issue(template *x509.Certificate) (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template.NotBefore, template.NotAfter = ca.cert.NotBefore, time.Now().Add(credentialLifetime)
	template.KeyUsage = x509.KeyUsageDigitalSignature
	der, err := x509.CreateCertificate(rand.Reader, template, ca.cert, key.Public(), ca.key)
	if err != nil {
		return nil, nil, err
	}
	if certPEM, err = certutil.EncodeCertificates(&x509.Certificate{Raw: der}); err != nil {
		return nil, nil, err
	}
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return certPEM, keyPEM, err
}

// writeCredentials writes the files that etcd's and kube-apiserver's flags name.
func (c *Cluster) writeCredentials() (err error) {
	if c.CA, err = NewCA("sandbox"); err != nil {
		return err
	}
	frontProxyCA, err := NewCA("front-proxy")
	if err != nil {
		return err
	}
	etcdCA, err := NewCA(etcd)
	if err != nil {
		return err
	}
	write := func(name string, content []byte) error { return os.WriteFile(c.path(name), content, 0o600) }
	pair := func(name string) func(certPEM, keyPEM []byte, err error) error {
		return func(certPEM, keyPEM []byte, err error) error {
			return errors.Join(err, write(name+".crt", certPEM), write(name+".key", keyPEM))
		}
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	return errors.Join(err,
		write("service-accounts.key", signingKey),
		write("ca.crt", c.CA.CertPEM),
		write("front-proxy-ca.crt", frontProxyCA.CertPEM),
		write("etcd-ca.crt", etcdCA.CertPEM),
		pair("apiserver")(c.CA.ServingCert(c.Address.String())),
		pair("kubelet-client")(c.CA.ClientCert(apiServer)),
		pair("front-proxy-client")(frontProxyCA.ClientCert(frontProxyUser)),
		pair("etcd")(etcdCA.ServingCert(c.Address.String())),
		pair("etcd-client")(etcdCA.ClientCert(apiServer)),
	)
}

// UserKubeconfig writes a kubeconfig for a user and returns its path.
func (c *Cluster) UserKubeconfig(user string, groups ...string) (string, error) {
	certPEM, keyPEM, err := c.CA.ClientCert(user, groups...)
	if err != nil {
		return "", err
	}
	return c.writeKubeconfig(metav1.NamespaceDefault, &clientcmdapi.AuthInfo{ClientCertificateData: certPEM, ClientKeyData: keyPEM})
}

// serviceAccountKubeconfig writes a kubeconfig with a ServiceAccount's token and namespace, and returns its path.
func (c *Cluster) serviceAccountKubeconfig(ctx context.Context, namespace, name string) (string, error) {
	token, err := c.Kube.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, name, &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: ptr.To(int64(credentialLifetime.Seconds()))},
	}, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return c.writeKubeconfig(namespace, &clientcmdapi.AuthInfo{Token: token.Status.Token})
}

func (c *Cluster) writeKubeconfig(namespace string, user *clientcmdapi.AuthInfo) (string, error) {
	const name = "sandbox"
	content, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: "https://" + c.endpoint(apiServerPort).String(), CertificateAuthorityData: c.CA.CertPEM}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	})
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp(c.Dir, "kubeconfig-")
	if err != nil {
		return "", err
	}
	_, err = file.Write(content)
	return file.Name(), errors.Join(err, file.Close())
}
