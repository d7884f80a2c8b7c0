package serving

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/utils/ptr"
)

// servicePort is the port of the operator's Service.
const servicePort = 443

// Endpoint is how the API server reaches the server.
type Endpoint struct {
	// Service also gives the certificates' Secrets their namespace and the start of their names.
	Service types.NamespacedName
	// Address, if set, is a HOST:PORT that is called instead of the Service.
	Address string
}

// CheckAddress says why a HOST:PORT cannot be an Endpoint's Address.
func CheckAddress(address string) error {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return fmt.Errorf("%q is not HOST:PORT", address)
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return fmt.Errorf("the port of %q is not a number from 1 to 65535", address)
	}
	if ip, err := netip.ParseAddr(host); ip.IsUnspecified() || err != nil && len(validation.IsDNS1123Subdomain(host)) > 0 {
		return fmt.Errorf("%q does not start with a host's name or IP address", address)
	}
	return nil
}

func (e Endpoint) address() string {
	if e.Address != "" {
		return e.Address
	}
	return net.JoinHostPort(e.serviceHost(), strconv.Itoa(servicePort))
}

func (e Endpoint) serviceHost() string { return e.Service.Name + "." + e.Service.Namespace + ".svc" }

// host is the name that the API server expects in the certificate.
func (e Endpoint) host() string {
	host, _, _ := net.SplitHostPort(e.address())
	return host
}

// Target is what a registration has to say of the server.
type Target struct {
	Endpoint
	CABundle []byte
	// Plain is true while a replica runs that answers only paths without a token.
	Plain bool

	key string
}

// Webhook points at what [Server.Admit] serves under a name.
func (t Target) Webhook(name string) admissionregistrationv1.WebhookClientConfig {
	config, path := admissionregistrationv1.WebhookClientConfig{CABundle: t.CABundle}, keyedPath(t.key, name)
	if t.Plain {
		path = admissionPrefix + name
	}
	if t.Address != "" {
		config.URL = ptr.To("https://" + t.Address + path)
		return config
	}
	config.Service = &admissionregistrationv1.ServiceReference{
		Namespace: t.Service.Namespace, Name: t.Service.Name, Path: &path, Port: ptr.To[int32](servicePort),
	}
	return config
}

// SpecWebhook has the API server put the specs of some of our own resources to what [Server.Admit] serves under a name.
func (t Target) SpecWebhook(name string, api schema.GroupVersion, resources []string, operations ...admissionregistrationv1.OperationType) admissionregistrationv1.ValidatingWebhook {
	return admissionregistrationv1.ValidatingWebhook{
		Name:         name + "." + api.Group,
		ClientConfig: t.Webhook(name),
		Rules: []admissionregistrationv1.RuleWithOperations{{
			Operations: operations,
			Rule:       admissionregistrationv1.Rule{APIGroups: []string{api.Group}, APIVersions: []string{api.Version}, Resources: resources},
		}},
		// An edit of a finalizer or an annotation does not even wait for an operator that is unreachable.
		MatchConditions: []admissionregistrationv1.MatchCondition{{
			Name:       "changes-spec",
			Expression: "request.operation != 'UPDATE' || object.metadata.generation != oldObject.metadata.generation",
		}},
		// What is stored is checked again before use, and an edit may be what mends a cluster whose operator cannot run.
		// Failing closed would also show the path in the error.
		FailurePolicy:           ptr.To(admissionregistrationv1.Ignore),
		TimeoutSeconds:          ptr.To[int32](5),
		SideEffects:             ptr.To(admissionregistrationv1.SideEffectClassNone),
		AdmissionReviewVersions: []string{"v1"},
	}
}

// APIService points at what [Server.InstallAPIGroup] serves. It can name only a Service, so with an Address that
// Service must be of type ExternalName, and name the Address's host.
func (t Target) APIService(api schema.GroupVersion) *apiregistrationv1.APIService {
	_, port, _ := net.SplitHostPort(t.address())
	number, _ := strconv.ParseUint(port, 10, 16) // CheckAddress has passed it.
	return &apiregistrationv1.APIService{Spec: apiregistrationv1.APIServiceSpec{
		Group:    api.Group,
		Version:  api.Version,
		Service:  &apiregistrationv1.ServiceReference{Namespace: t.Service.Namespace, Name: t.Service.Name, Port: ptr.To(int32(number))},
		CABundle: t.CABundle,
		// Below the 1000 of custom resources, so that a name which one of them has too, as Kueue's queues do, stays theirs.
		GroupPriorityMinimum: 100,
		VersionPriority:      100,
	}}
}
