package integration_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

func TestAnEditWaitsForItsExtender(t *testing.T) {
	t.Parallel()
	const chosen = "worker-2"
	c := newCluster(t)
	c.create(primary, "replicas: 1")

	ca, err := sandbox.NewCA("extender")
	c.must(err)
	cert, key, err := ca.ClientCert("scheduler")
	c.must(err)
	_, err = c.Kube.CoreV1().Secrets(sandbox.SchedulerNamespace).Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "extender"},
		Data:       map[string][]byte{"ca.crt": ca.CertPEM, "tls.crt": cert, "tls.key": key},
	}, metav1.CreateOptions{})
	c.must(err)
	c.serving(primary)
	stop := c.stream(defaultScheduler)

	address := c.vacantAddress()
	rejected := c.wantCanaryRejects(fmt.Sprintf(`
replicas: 1
secretMounts: [extender]
kubeSchedulerConfig:
  extenders:
  - urlPrefix: https://%s
    filterVerb: filter
    nodeCacheCapable: true
    enableHTTPS: true
    tlsConfig:
      caFile: /etc/scheduler-secrets/extender/ca.crt
      certFile: /etc/scheduler-secrets/extender/tls.crt
      keyFile: /etc/scheduler-secrets/extender/tls.key`, address), address, "connection refused", "tried again")

	var slow atomic.Bool
	var slowCalls atomic.Int32
	c.serveMutualTLSExtender(address, ca, func(pod *corev1.Pod) []string {
		if !strings.HasPrefix(pod.Name, "hopeless-") {
			return []string{chosen}
		}
		if slow.Load() {
			time.Sleep(time.Second) // This is the extender's work, not a wait.
			slowCalls.Add(1)
		}
		return nil
	})
	serving := c.serving(primary)
	if serving.Generation != rejected.Generation || serving.Status.CurrentRevision != rejected.Status.RequestedRevision {
		t.Errorf("revision %s of generation %d serves, want the rejected %s of generation %d",
			serving.Status.CurrentRevision, serving.Generation, rejected.Status.RequestedRevision, rejected.Generation)
	}
	for range 5 {
		if node := c.wantBoundBy(primary, defaultScheduler).Node; node != chosen {
			t.Errorf("a pod is on %s, but the extender passes only %s", node, chosen)
		}
	}

	// A new leader tries these again before any probe, and writes nothing to a pod whose verdict stands.
	c.step("a leader that is busy with unschedulable pods is not taken to hang", func(_ *testing.T, c *cluster) {
		const hopeless = 40
		for i := range hopeless {
			pod := sandbox.Pod(fmt.Sprint("hopeless-", i), "0", "0")
			c.addPod(pod)
		}
		c.offer(defaultScheduler) // It queues behind them, so they have all been tried.
		slow.Store(true)
		c.edit(primary, "logging: {level: 3}")
		c.Eventually("the new leader to be busy for longer than the silence limit", func(context.Context) error {
			seen := c.AwaitConfig(primary)
			if conditionOf(seen, "Progressing").Status == "False" {
				return nil
			}
			if !strings.HasPrefix(conditionOf(seen, "Progressing").Message, "Confirming") {
				slowCalls.Store(0)
			}
			if seconds := slowCalls.Load(); seconds < 35 {
				return fmt.Errorf("it has been for %d s", seconds)
			}
			return nil
		})
		slow.Store(false) // Their retries would keep a probe waiting until the step's deadline.
		c.wantConfirmedAtFirstTry()
	})
	stop() // The extender's cleanup would come first.
}

// vacantAddress returns a host and port of this sandbox at which nothing listens.
func (c *cluster) vacantAddress() string {
	c.t.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(c.Address.String(), "0"))
	c.must(err)
	c.must(listener.Close())
	return listener.Addr().String()
}

// serveMutualTLSExtender runs an extender that filters by pass, and answers only clients that ca has signed.
func (c *cluster) serveMutualTLSExtender(address string, ca *sandbox.CA, pass func(*corev1.Pod) []string) {
	c.t.Helper()
	cert, key, err := ca.ServingCert(c.Address.String())
	c.must(err)
	pair, err := tls.X509KeyPair(cert, key)
	c.must(err)
	listener, err := net.Listen("tcp", address)
	c.must(err)

	filter := func(w http.ResponseWriter, r *http.Request) {
		var args extenderv1.ExtenderArgs
		if err := json.NewDecoder(r.Body).Decode(&args); err != nil || args.NodeNames == nil {
			http.Error(w, "want ExtenderArgs with node names", http.StatusBadRequest)
			return
		}
		allowed := pass(args.Pod)
		passed := slices.DeleteFunc(*args.NodeNames, func(name string) bool { return !slices.Contains(allowed, name) })
		_ = json.NewEncoder(w).Encode(extenderv1.ExtenderFilterResult{NodeNames: &passed}) // A canary may be stopped mid-call.
	}
	server := &httptest.Server{
		Listener: listener,
		Config:   &http.Server{Handler: http.HandlerFunc(filter), ReadHeaderTimeout: time.Minute},
		TLS:      &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: ca.Pool()},
	}
	server.StartTLS()
	c.t.Cleanup(server.Close)
}
