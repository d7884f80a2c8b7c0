package payload

import (
	"slices"
	"strings"
	"testing"

	"github.com/openshift/library-go/pkg/manifest"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

// builtInRoles are the only roles from outside the payload that it may bind, or let the operator bind.
var builtInRoles = []string{
	"system:kube-scheduler", "system:volume-scheduler", "system:auth-delegator", "extension-apiserver-authentication-reader",
}

// excess says what is too broad about a rule, if anything.
func excess(rule rbacv1.PolicyRule) string {
	words := slices.Concat(rule.Verbs, rule.APIGroups, rule.Resources, rule.ResourceNames, rule.NonResourceURLs)
	switch {
	case strings.Contains(strings.Join(words, " "), "*"):
		return "a wildcard"
	case slices.Contains(rule.Verbs, "escalate"), slices.ContainsFunc(rule.Verbs, func(verb string) bool { return strings.HasPrefix(verb, "impersonate") }):
		return "a way round RBAC"
	case !slices.Contains(rule.Verbs, "bind"):
		return ""
	case len(rule.ResourceNames) == 0, slices.ContainsFunc(rule.ResourceNames, func(name string) bool { return !slices.Contains(builtInRoles, name) }):
		return "binding other roles"
	}
	return ""
}

func TestBroadRulesAreRecognised(t *testing.T) {
	for name, rule := range map[string]rbacv1.PolicyRule{
		"any verb":           {Verbs: []string{"get", "*"}},
		"any group":          {APIGroups: []string{"*"}},
		"any subresource":    {Resources: []string{"*/status"}},
		"any URL":            {NonResourceURLs: []string{"/apis/*"}},
		"escalate":           {Verbs: []string{"escalate"}},
		"impersonate":        {Verbs: []string{"impersonate"}},
		"bind any role":      {Verbs: []string{"bind"}},
		"bind cluster-admin": {Verbs: []string{"bind"}, ResourceNames: []string{"system:kube-scheduler", "cluster-admin"}},
	} {
		if excess(rule) == "" {
			t.Errorf("%s passes", name)
		}
	}
}

func TestNoRoleIsBroad(t *testing.T) {
	manifests := payload(t)
	bindable := slices.Clone(builtInRoles)
	// A ClusterRole has all the fields of a Role, and likewise for bindings.
	for _, role := range append(all[rbacv1.ClusterRole](t, manifests, "ClusterRole"), all[rbacv1.ClusterRole](t, manifests, "Role")...) {
		bindable = append(bindable, role.Name)
		if role.AggregationRule != nil {
			t.Errorf("%s takes its rules from other roles", role.Name)
		}
		aggregated := strings.Contains(metav1.FormatLabelSelector(&metav1.LabelSelector{MatchLabels: role.Labels}), "aggregate-to")
		for _, rule := range role.Rules {
			if problem := excess(rule); problem != "" {
				t.Errorf("%s %s/%s allows %s: %v", role.Kind, role.Namespace, role.Name, problem, &rule)
			}
			if aggregated && slices.Contains(rule.Resources, "kubescheduleroperatorconfigs") {
				t.Errorf("%s hands configs to users who are not cluster administrators", role.Name)
			}
			if role.Kind == "ClusterRole" && slices.Contains(rule.Resources, "secrets") {
				t.Errorf("%s reaches Secrets in every namespace", role.Name)
			}
		}
	}
	for _, kind := range []string{"ClusterRoleBinding", "RoleBinding"} {
		for _, binding := range all[rbacv1.RoleBinding](t, manifests, kind) {
			if !slices.Contains(bindable, binding.RoleRef.Name) {
				t.Errorf("%s %s grants %s", kind, binding.Name, binding.RoleRef.Name)
			}
		}
	}
}

func TestARehearsalMayOnlyList(t *testing.T) {
	const account = "kube-scheduler-rehearsal"
	manifests := payload(t)
	var bound []string
	for _, binding := range append(all[rbacv1.RoleBinding](t, manifests, "ClusterRoleBinding"), all[rbacv1.RoleBinding](t, manifests, "RoleBinding")...) {
		if slices.ContainsFunc(binding.Subjects, func(subject rbacv1.Subject) bool { return subject.Name == account }) {
			bound = append(bound, binding.RoleRef.Kind+"/"+binding.RoleRef.Name)
		}
	}
	equal(t, "its roles", []string{"ClusterRole/" + account}, bound)
	roles := all[rbacv1.ClusterRole](t, manifests, "ClusterRole")
	for _, rule := range roles[slices.IndexFunc(roles, func(role rbacv1.ClusterRole) bool { return role.Name == account })].Rules {
		if !slices.Equal(rule.Verbs, []string{"list"}) || slices.Contains(rule.Resources, "configmaps") {
			t.Errorf("it has the rule %v", &rule)
		}
	}
}

func operatorPod(t *testing.T, manifests []manifest.Manifest) corev1.PodTemplateSpec {
	t.Helper()
	return all[appsv1.Deployment](t, manifests, "Deployment")[0].Spec.Template
}

func TestTheOperatorRunsRestrictedUnderAnyUID(t *testing.T) {
	pod := operatorPod(t, payload(t)).Spec
	equal(t, "pod", &corev1.PodSecurityContext{
		RunAsNonRoot: ptr.To(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}, pod.SecurityContext)
	equal(t, "container", &corev1.SecurityContext{
		AllowPrivilegeEscalation: ptr.To(false), ReadOnlyRootFilesystem: ptr.To(true),
		Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}, pod.Containers[0].SecurityContext)
}

func TestSelectorsAndPortsMeetTheOperator(t *testing.T) {
	manifests := payload(t)
	pod := operatorPod(t, manifests)
	service := all[corev1.Service](t, manifests, "Service")[0]
	equal(t, "the Service's selector", pod.Labels, service.Spec.Selector)
	equal(t, "the Service's port", pod.Spec.Containers[0].Ports[0].ContainerPort, service.Spec.Ports[0].TargetPort.IntVal)
	equal(t, "the budget's selector", pod.Labels, all[policyv1.PodDisruptionBudget](t, manifests, "PodDisruptionBudget")[0].Spec.Selector.MatchLabels)
}

func TestNetworkPoliciesOpenOnePortEach(t *testing.T) {
	got := map[string][]string{}
	for _, policy := range all[networkingv1.NetworkPolicy](t, payload(t), "NetworkPolicy") {
		equal(t, policy.Name, []networkingv1.PolicyType{"Ingress", "Egress"}, policy.Spec.PolicyTypes)
		var open []string
		for _, rule := range policy.Spec.Ingress {
			for _, port := range rule.Ports {
				open = append(open, port.Port.String())
			}
		}
		if len(policy.Spec.Egress) > 0 {
			open = append(open, "egress")
		}
		got[policy.Namespace+": "+metav1.FormatLabelSelector(&policy.Spec.PodSelector)] = open
	}
	equal(t, "openings", map[string][]string{
		"openshift-scheduler-operator: <none>":                                       nil,
		"openshift-scheduler-operator: app=kube-scheduler-operator":                  {"8443", "egress"},
		"openshift-scheduler-operator: app=kube-scheduler-rescue":                    {"egress"},
		"openshift-scheduler: <none>":                                                nil,
		"openshift-scheduler: " + v1alpha1.GroupName + "/role in (canary,scheduler)": {"10259", "egress"},
		"openshift-scheduler: " + v1alpha1.GroupName + "/role=rehearsal":             {"egress"},
	}, got)
}
