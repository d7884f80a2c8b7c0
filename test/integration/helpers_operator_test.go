package integration_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net/http"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	webhookConfiguration = "kube-scheduler-operator"
	typoAdvice           = "did you mean percentageOfNodesToScore?"
)

func (c *cluster) registration(ctx context.Context) (*admissionregistrationv1.ValidatingWebhookConfiguration, error) {
	return c.Kube.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(ctx, webhookConfiguration, metav1.GetOptions{})
}

// webhookRefuses returns nil if the API server, through the webhook, refuses a typo.
func (c *cluster) webhookRefuses(ctx context.Context) error {
	typo := &config{ObjectMeta: metav1.ObjectMeta{Name: "typo"}}
	typo.Spec.KubeSchedulerConfig.Raw = []byte(`{"percentageOfNodeToScore":30}`)
	_, err := c.configs().Create(ctx, typo, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), typoAdvice) {
		return errors.Join(errors.New("the webhook did not refuse a typo"), err)
	}
	return nil
}

func (c *cluster) awaitWebhook() {
	c.t.Helper()
	c.Eventually("the webhook", func(ctx context.Context) error {
		_, err := c.registration(ctx)
		return errors.Join(err, c.webhookRefuses(ctx))
	})
}

type operatorResponse struct {
	code        int
	body        string
	certificate *x509.Certificate
}

// askOperator makes a new connection that trusts what the registration does.
func (c *cluster) askOperator(path, token string) operatorResponse {
	c.t.Helper()
	registration, err := c.registration(c.t.Context())
	c.must(err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(registration.Webhooks[0].ClientConfig.CABundle)
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}}

	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodGet, "https://"+c.OperatorAddress()+path, nil)
	c.must(err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	c.must(err)
	body, err := io.ReadAll(response.Body)
	c.must(errors.Join(err, response.Body.Close()))
	return operatorResponse{code: response.StatusCode, body: string(body), certificate: response.TLS.PeerCertificates[0]}
}

// allowScraping creates the ServiceAccount scraper, which may read the operator's metrics.
func (c *cluster) allowScraping() {
	c.t.Helper()
	c.Kubectl("create", "serviceaccount", "scraper")
	c.Kubectl("create", "clusterrole", "scraper", "--verb=get", "--non-resource-url=/metrics")
	c.Kubectl("create", "clusterrolebinding", "scraper", "--clusterrole=scraper", "--serviceaccount=default:scraper")
}

func (c *cluster) token(account string) string {
	c.t.Helper()
	return strings.TrimSpace(c.Kubectl("create", "token", account))
}

// scrape returns the operator's metrics, after allowScraping.
func (c *cluster) scrape() string {
	c.t.Helper()
	return c.askOperator("/metrics", c.token("scraper")).body
}
