package serving

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/apis/apiserver"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/authenticatorfactory"
	"k8s.io/apiserver/pkg/authentication/request/anonymous"
	"k8s.io/apiserver/pkg/authentication/request/headerrequest"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/apiserver/pkg/authorization/path"
	"k8s.io/apiserver/pkg/authorization/union"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/client-go/kubernetes"
)

const (
	// authenticationConfigMap is where the API server publishes whom its extensions should believe.
	authenticationConfigMap = "extension-apiserver-authentication"
	reviewCacheTTL          = 10 * time.Second
	reviewTimeout           = 10 * time.Second
)

// delegation leaves it to the API server who a client is and what it may do. The options of k8s.io/apiserver
// do the same, but only from a kubeconfig file, not over the connection that the operator was given.
type delegation struct {
	authenticator authenticator.Request
	authorizer    authorizer.Authorizer
	requestHeader *authenticatorfactory.RequestHeaderConfig
	watchers      []dynamiccertificates.ControllerRunner
}

func newDelegation(kube kubernetes.Interface) (*delegation, error) {
	clientCA, err := dynamiccertificates.NewDynamicCAFromConfigMapController("client-ca", metav1.NamespaceSystem, authenticationConfigMap, "client-ca-file", kube)
	if err != nil {
		return nil, err
	}
	proxyCA, err := dynamiccertificates.NewDynamicCAFromConfigMapController("request-header", metav1.NamespaceSystem, authenticationConfigMap, "requestheader-client-ca-file", kube)
	if err != nil {
		return nil, err
	}
	headers := headerrequest.NewRequestHeaderAuthRequestController(authenticationConfigMap, metav1.NamespaceSystem, kube,
		"requestheader-username-headers", "requestheader-uid-headers", "requestheader-group-headers",
		"requestheader-extra-headers-prefix", "requestheader-allowed-names")
	d := &delegation{
		watchers: []dynamiccertificates.ControllerRunner{clientCA, proxyCA, headers},
		requestHeader: &authenticatorfactory.RequestHeaderConfig{
			CAContentProvider:   proxyCA,
			UsernameHeaders:     headerrequest.StringSliceProviderFunc(headers.UsernameHeaders),
			UIDHeaders:          headerrequest.StringSliceProviderFunc(headers.UIDHeaders),
			GroupHeaders:        headerrequest.StringSliceProviderFunc(headers.GroupHeaders),
			ExtraHeaderPrefixes: headerrequest.StringSliceProviderFunc(headers.ExtraHeaderPrefixes),
			AllowedClientNames:  headerrequest.StringSliceProviderFunc(headers.AllowedClientNames),
		},
	}

	backoff := &wait.Backoff{Duration: 500 * time.Millisecond, Factor: 1.5, Jitter: 0.2, Steps: 5}
	byAPIServer, _, err := authenticatorfactory.DelegatingAuthenticatorConfig{
		Anonymous:                          &apiserver.AnonymousAuthConfig{Enabled: true},
		TokenAccessReviewClient:            kube.AuthenticationV1(),
		TokenAccessReviewTimeout:           reviewTimeout,
		WebhookRetryBackoff:                backoff,
		CacheTTL:                           reviewCacheTTL,
		ClientCertificateCAContentProvider: clientCA,
		RequestHeaderConfig:                d.requestHeader,
	}.New()
	if err != nil {
		return nil, err
	}
	d.authenticator = authenticator.RequestFunc(func(request *http.Request) (*authenticator.Response, bool, error) {
		// An API server may be set up to show all webhooks credentials that it does not accept itself.
		if strings.HasPrefix(request.URL.Path, admissionPrefix) {
			return anonymous.NewAuthenticator(nil).AuthenticateRequest(request)
		}
		return byAPIServer.AuthenticateRequest(request)
	})

	// Neither the kubelet's probes nor, by default, the API server's calls of a webhook carry credentials.
	// Such a call gets here only with the right token in its path.
	open, err := path.NewAuthorizer([]string{"/healthz", "/livez", "/readyz", admissionPrefix + "*"})
	if err != nil {
		return nil, err
	}
	delegated, err := authorizerfactory.DelegatingAuthorizerConfig{
		SubjectAccessReviewClient: kube.AuthorizationV1(),
		AllowCacheTTL:             reviewCacheTTL,
		DenyCacheTTL:              reviewCacheTTL,
		WebhookRetryBackoff:       backoff,
	}.New()
	if err != nil {
		return nil, err
	}
	// The API server allows this group everything, and checks an APIService as a member of it twice a minute.
	privileged := authorizerfactory.NewPrivilegedGroups(user.SystemPrivilegedGroup)
	d.authorizer, err = union.New(
		union.NamedAuthorizer{AuthorizerName: "open", Authorizer: open},
		union.NamedAuthorizer{AuthorizerName: "privileged", Authorizer: privileged},
		union.NamedAuthorizer{AuthorizerName: "delegated", Authorizer: delegated},
	)
	return d, err
}

func (d *delegation) start(ctx context.Context, group *sync.WaitGroup) {
	for _, watcher := range d.watchers {
		group.Go(func() { watcher.Run(ctx, 1) })
	}
}
