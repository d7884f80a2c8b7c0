package schedconfig

import (
	"crypto/tls"
	"crypto/x509"
	"net/netip"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"
)

const (
	secretMountsDir   = "/etc/scheduler-secrets/"
	serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount/"
)

func (c *checker) checkExtenders(path *field.Path, extenders []configv1.Extender) {
	hasBinder := false
	managed := map[string]bool{}
	for i, extender := range extenders {
		path := path.Index(i)
		c.checkExtender(path, extender)
		c.checkExtenderTLS(path, extender)
		if extender.BindVerb != "" && hasBinder {
			c.errorf(path.Child("bindVerb"), "only one extender may bind")
		}
		hasBinder = hasBinder || extender.BindVerb != ""

		for j, resource := range extender.ManagedResources {
			path := path.Child("managedResources").Index(j).Child("name")
			switch {
			case !isExtendedResource(resource.Name):
				c.errorf(path, "must be an extended resource such as example.com/gpu, not %q", resource.Name)
			case managed[resource.Name]:
				c.errorf(path, "%q is listed twice among the extenders", resource.Name)
			}
			managed[resource.Name] = true
		}
	}
}

func (c *checker) checkExtender(path *field.Path, extender configv1.Extender) {
	// The URL may hold a password, so it is not quoted.
	if u, err := url.Parse(extender.URLPrefix); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		c.errorf(path.Child("urlPrefix"), "must be a URL that starts with http:// or https:// and names a host")
	} else if host := u.Hostname(); isLocal(host) {
		c.warnf(path.Child("urlPrefix"), "%s is the loopback address of the scheduler's own pod, where no extender runs; put the extender behind a Service, and name that", host)
	}
	if extender.FilterVerb+extender.PrioritizeVerb+extender.PreemptVerb+extender.BindVerb == "" {
		c.warnf(path, "is never called: it has no filterVerb, prioritizeVerb, preemptVerb or bindVerb")
	}
	if extender.PrioritizeVerb != "" && extender.Weight <= 0 {
		c.errorf(path.Child("weight"), "must be at least 1 when there is a prioritizeVerb")
	}
	if extender.HTTPTimeout.Duration < 0 {
		c.errorf(path.Child("httpTimeout"), "must not be negative")
	}
	unchecked := len(ignoredByScheduler([]configv1.Extender{extender})) > 0
	switch {
	case unchecked && extender.FilterVerb == "":
		c.warnf(path.Child("managedResources"), "with ignoredByScheduler and no filterVerb, nothing checks that a node has the resource; add the filterVerb")
	case unchecked && extender.Ignorable:
		c.warnf(path.Child("ignorable"), "together with ignoredByScheduler, pods are bound to nodes without their resource while the extender is down; remove one of the two")
	case !unchecked && len(extender.ManagedResources) > 0 && !extender.Ignorable:
		c.warnf(path.Child("ignorable"), "is not true, so pods that ask for the managedResources stay pending while the extender is down; "+
			"set it if the scheduler's own count of them is enough, and otherwise set ignoredByScheduler")
	}
}

func ignoredByScheduler(extenders []configv1.Extender) (names []string) {
	for _, extender := range extenders {
		for _, resource := range extender.ManagedResources {
			if resource.IgnoredByScheduler {
				names = append(names, resource.Name)
			}
		}
	}
	return names
}

func isLocal(host string) bool {
	address, err := netip.ParseAddr(host)
	name := "." + strings.TrimSuffix(strings.ToLower(host), ".")
	return strings.HasSuffix(name, ".localhost") || err == nil && (address.IsLoopback() || address.IsUnspecified())
}

func (c *checker) checkExtenderTLS(extenderPath *field.Path, extender configv1.Extender) {
	path, config := extenderPath.Child("tlsConfig"), ptr.Deref(extender.TLSConfig, configv1.ExtenderTLSConfig{})
	hasCA := config.CAFile != "" || len(config.CAData) > 0
	switch {
	case config.Insecure && hasCA:
		c.errorf(path.Child("insecure"), "cannot be true together with caFile or caData")
	case config.Insecure:
		c.warnf(path.Child("insecure"), "the extender's certificate is not verified")
	case extender.EnableHTTPS && !hasCA:
		c.warnf(extenderPath.Child("enableHTTPS"), "without tlsConfig.caFile or caData, the extender's certificate is not verified")
	}
	if len(config.CAData) > 0 && !x509.NewCertPool().AppendCertsFromPEM(config.CAData) {
		c.errorf(path.Child("caData"), "holds no PEM certificate")
	}

	hasCert, hasKey := config.CertFile != "" || len(config.CertData) > 0, config.KeyFile != "" || len(config.KeyData) > 0
	if hasCert != hasKey {
		c.warnf(path, "no client certificate is sent: that needs both certFile or certData, and keyFile or keyData")
	}
	if len(config.KeyData) > 0 {
		c.warnf(path.Child(keyDataField), "is readable by all who can read the config or its ConfigMap; use spec.secretMounts and keyFile")
		if _, err := tls.X509KeyPair(config.CertData, config.KeyData); err != nil && len(config.CertData) > 0 {
			c.errorf(path.Child(keyDataField), "must be the PEM private key of the certificate in certData")
		}
	}

	files := map[string]string{"caFile": config.CAFile, "certFile": config.CertFile, "keyFile": config.KeyFile}
	for _, key := range sortedKeys(files) {
		file := files[key]
		if file != "" && !c.opts.CustomImage && !strings.HasPrefix(file, secretMountsDir) && !strings.HasPrefix(file, serviceAccountDir) {
			c.warnf(path.Child(key), "%q is not mounted in the scheduler's pod; spec.secretMounts puts a Secret at %sNAME", file, secretMountsDir)
		}
	}
}
