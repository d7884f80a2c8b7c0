package serving

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/openshift/library-go/pkg/controller/factory"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/platform/cluster"
)

const (
	// OpenShift publishes its service CA in every namespace.
	serviceCAConfigMap = "openshift-service-ca.crt"
	serviceCAKey       = "service-ca.crt"

	serviceSecretSuffix = "-serving-cert"
	ownSecretSuffix     = "-self-signed-cert"

	bundleKey       = "ca.crt"
	previousCertKey = "previous.crt"
	previousKeyKey  = "previous.key"
)

// certificates runs on every replica, so that none waits for a leader to become ready. Of two that write
// the Secret at once, the API server refuses one.
type certificates struct {
	options   Options
	registrar *registrar

	ownSecret, serviceSecret, serviceCA cache.SharedIndexInformer

	plan atomic.Pointer[certificatePlan]
	keys atomic.Pointer[pathKeys]
	// placeholder lets the kubelet, which verifies nothing, probe a replica that has no certificate yet.
	placeholder func() (*keyPair, error)
}

func newCertificates(options Options, registrar *registrar) *certificates {
	kube, service := options.Kube, options.Endpoint.Service
	c := &certificates{
		options:       options,
		registrar:     registrar,
		ownSecret:     coreinformers.NewFilteredSecretInformer(kube, service.Namespace, 0, nil, cluster.Named(service.Name+ownSecretSuffix)),
		serviceSecret: coreinformers.NewFilteredSecretInformer(kube, service.Namespace, 0, nil, cluster.Named(service.Name+serviceSecretSuffix)),
		serviceCA:     coreinformers.NewFilteredConfigMapInformer(kube, service.Namespace, 0, nil, cluster.Named(serviceCAConfigMap)),
		placeholder:   sync.OnceValues(func() (*keyPair, error) { return issue(options.Endpoint.host(), lifetime) }),
	}
	c.plan.Store(&certificatePlan{})
	c.keys.Store(&pathKeys{})
	return c
}

func (c *certificates) ready() bool       { return c.plan.Load().serve != nil && c.storedKey() != "" }
func (c *certificates) bundle() []byte    { return c.plan.Load().bundle }
func (c *certificates) storedKey() string { return c.keys.Load().stored }

func (c *certificates) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if pair := c.plan.Load().serve; pair != nil {
		return &pair.tls, nil
	}
	pair, err := c.placeholder()
	if err != nil {
		return nil, err
	}
	return &pair.tls, nil
}

func (c *certificates) run(ctx context.Context) {
	var watching sync.WaitGroup
	defer watching.Wait()
	inputs := c.registrar.informers()
	for _, informer := range []cache.SharedIndexInformer{c.ownSecret, c.serviceSecret, c.serviceCA} {
		inputs = append(inputs, informer)
		watching.Go(func() { informer.RunWithContext(ctx) })
	}
	// There may be no object to cause a first event.
	first := factory.NewSyncContext("Certificates", c.options.Log)
	first.Queue().Add(factory.DefaultQueueKey)
	factory.New().WithSyncContext(first).WithInformers(inputs...).WithSync(c.sync).ToController("Certificates", c.options.Log).Run(ctx, 1)
}

func (c *certificates) sync(ctx context.Context, syncContext factory.SyncContext) error {
	state, stored := c.observe()
	now := time.Now()
	plan := planCertificates(state, now)
	var key string
	if stored != nil {
		key = string(stored.Data[pathKeyKey])
	}
	keys := c.keys.Load().seeing(key, now)

	c.keys.Store(&keys)
	c.plan.Store(&plan)
	if plan.serve != nil && !plan.serve.same(state.serving) {
		leaf := plan.serve.chain[0]
		klog.InfoS("Serving a new certificate", "issuer", leaf.Issuer.CommonName, "expires", leaf.NotAfter)
	}
	c.registrar.wake()
	syncContext.Queue().AddAfter(factory.DefaultQueueKey, time.Until(plan.wakeAt))
	if keys.inUse(now) != keys.stored {
		syncContext.Queue().AddAfter(factory.DefaultQueueKey, time.Until(keys.since.Add(settle)))
	}

	switch {
	case plan.change == issueNew:
		// For an APIService the API server expects the Service's name, whichever address it calls.
		pair, err := issue(state.host, lifetime, c.options.Endpoint.serviceHost())
		if err != nil {
			return err
		}
		return c.store(ctx, stored, ownPairs{current: pair, previous: plan.outgoing})
	case plan.change == dropPrevious:
		return c.store(ctx, stored, ownPairs{current: state.own.current})
	case len(key) < minKeyLength:
		return c.store(ctx, stored, state.own)
	default:
		return nil
	}
}

func (c *certificates) observe() (state certificateState, stored *corev1.Secret) {
	last := c.plan.Load()
	state = certificateState{
		host: c.options.Endpoint.host(), registered: c.registrar.bundles(), serving: last.serve, trustedSince: last.trustedSince,
	}
	if stored = only[corev1.Secret](c.ownSecret); stored != nil {
		state.own.current = parseKeyPair(stored.Data[corev1.TLSCertKey], stored.Data[corev1.TLSPrivateKeyKey])
		state.own.previous = parseKeyPair(stored.Data[previousCertKey], stored.Data[previousKeyKey])
	}
	if secret := only[corev1.Secret](c.serviceSecret); secret != nil {
		state.service = parseKeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	}
	if configMap := only[corev1.ConfigMap](c.serviceCA); configMap != nil {
		state.serviceCA = []byte(configMap.Data[serviceCAKey])
	}
	return state, stored
}

func (c *certificates) store(ctx context.Context, stored *corev1.Secret, pairs ownPairs) (err error) {
	data := map[string][]byte{corev1.TLSCertKey: pairs.current.certPEM, corev1.TLSPrivateKeyKey: pairs.current.keyPEM, bundleKey: pairs.bundle()}
	data[pathKeyKey] = []byte(cmp.Or(c.storedKey(), rand.Text()))
	if pairs.previous != nil {
		data[previousCertKey], data[previousKeyKey] = pairs.previous.certPEM, pairs.previous.keyPEM
	}
	service := c.options.Endpoint.Service
	secrets, name := c.options.Kube.CoreV1().Secrets(service.Namespace), service.Name+ownSecretSuffix
	if stored == nil {
		_, err = secrets.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Type: corev1.SecretTypeTLS, Data: data}, metav1.CreateOptions{})
	} else {
		updated := stored.DeepCopy()
		updated.Data = data
		_, err = secrets.Update(ctx, updated, metav1.UpdateOptions{})
	}
	// If another replica was quicker, its write is about to wake this one.
	if err != nil && !apierrors.IsAlreadyExists(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("writing Secret %s/%s: %w", service.Namespace, name, err)
	}
	return nil
}
