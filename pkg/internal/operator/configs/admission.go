package configs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/salvage"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/schedconfig"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operator/serving"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/rollout/message"
)

// edit is a change to a config, and all that it is judged by.
type edit struct {
	serving.Request[config]
	env revisions.Environment
	// lease is the one that the config's pods compete for, or nil.
	lease *coordinationv1.Lease
	// claims has the profiles that each config holds.
	claims map[string][]string
	// unserved says which of some profiles are named by pending pods.
	unserved func(profiles []string) map[string]bool
}

func (c *Controller) admit(request serving.Request[config]) serving.Verdict {
	name := cmp.Or(request.New, request.Old).Name
	return judge(edit{
		Request: request, env: c.compiler.environment(), lease: c.caches.LeaseOf(name), claims: storedClaims(c.caches),
		unserved: func(profiles []string) map[string]bool { return c.findUnserved(context.Background(), name, profiles) },
	}, time.Now())
}

func judge(e edit, now time.Time) serving.Verdict {
	switch {
	case e.New == nil:
		return e.judgeRemoval(e.Old, now)
	case e.addsUnreadable():
		return serving.Verdict{Refusal: invalid(e.New.Name, salvage.Problems(e.New))}
	case e.Old != nil && equality.Semantic.DeepEqual(e.Old.Spec, e.New.Spec):
		return serving.Verdict{}
	case e.New.Spec.ManagementState == operatorv1alpha1.Removed:
		return e.judgeRemoval(e.New, now)
	case e.onlyUnmanages():
		// This is the emergency brake, so mistakes that are already stored must not block it.
		return serving.Verdict{Warnings: e.idle(now)}
	}

	// GitOps tools apply in no fixed order, so a Secret may follow its config.
	env := e.env
	env.Secret = nil
	revision, problems := revisions.Compile(e.New, env)
	var verdict serving.Verdict
	for _, warning := range problems.Warnings {
		verdict.Warnings = append(verdict.Warnings, warning.String())
	}
	if revision == nil {
		verdict.Refusal = invalid(e.New.Name, problems.Errors)
		return verdict
	}
	verdict.Warnings = slices.Concat(e.idle(now), e.missingSecrets(), e.takenProfiles(revision), e.unservedPods(revision.Profiles), verdict.Warnings)
	return verdict
}

func (e edit) judgeRemoval(config *config, now time.Time) serving.Verdict {
	if !rollout.RemovalNeedsConfirmation(config, e.lease, now) {
		return serving.Verdict{Warnings: e.unservedPods(nil)}
	}
	advice := fmt.Sprintf("it provides default-scheduler, and no other scheduler holds the lease. Start one, then confirm with: kubectl annotate ksoc %s %s=true",
		config.Name, v1alpha1.ConfirmRemovalAnnotation)
	if e.Old != nil && e.New != nil && rollout.RemovalAsked(e.Old) {
		return serving.Verdict{Warnings: []string{fmt.Sprintf("the removal of config %s is held: %s", config.Name, advice)}}
	}
	return serving.Verdict{Refusal: &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden,
		Message: fmt.Sprintf("removing config %s could stop all scheduling: %s", config.Name, advice),
	}}}
}

// addsUnreadable comes before any comparison of the specs, which lack the values that could not be decoded.
func (e edit) addsUnreadable() bool {
	return slices.ContainsFunc(salvage.Problems(e.New), func(problem schedconfig.Problem) bool {
		return e.Old == nil || !slices.Contains(salvage.Problems(e.Old), problem)
	})
}

func (e edit) onlyUnmanages() bool {
	if e.Old == nil {
		return false
	}
	unmanaged := e.Old.Spec
	unmanaged.ManagementState = operatorv1alpha1.Unmanaged
	return equality.Semantic.DeepEqual(unmanaged, e.New.Spec)
}

// idle says why the spec will not change how pods are scheduled.
func (e edit) idle(now time.Time) []string {
	const prefix = "this spec has no effect "
	leader := rollout.OtherLeader(e.New, e.lease, now)
	switch {
	case e.New.Spec.ManagementState == operatorv1alpha1.Unmanaged:
		return []string{prefix + "while spec.managementState is Unmanaged"}
	case leader != "":
		return []string{fmt.Sprintf(prefix+"while another scheduler, on %q, holds lease %s/%s", leader, e.lease.Namespace, e.lease.Name)}
	case e.New.Status.Rollout.OtherSchedulerSeenAt != nil:
		return []string{prefix + "while another scheduler provides default-scheduler without a lease"}
	case rollout.Condition(&e.New.Status, v1alpha1.ConditionActive).Reason == v1alpha1.ReasonOtherSchedulerWithOwnLease:
		return []string{prefix + "while another scheduler provides default-scheduler under a lease of its own"}
	case e.New.Spec.Takeover == v1alpha1.TakeoverIfAlone && rollout.Condition(&e.New.Status, v1alpha1.ConditionActive).Reason == v1alpha1.ReasonStandby:
		return []string{prefix + "while spec.takeover is IfAlone and OpenShift's own scheduler operator is installed"}
	default:
		return nil
	}
}

func (e edit) missingSecrets() (warnings []string) {
	for i, name := range e.New.Spec.SecretMounts {
		if _, found := e.env.Secret(name); !found {
			warnings = append(warnings, fmt.Sprintf("spec.secretMounts[%d]: there is no Secret %q in namespace %s yet; the rollout waits for it", i, name, names.Namespace))
		}
	}
	return warnings
}

// takenProfiles only warns, since one commit may move a profile between two configs.
func (e edit) takenProfiles(revision *revisions.Revision) (warnings []string) {
	for _, other := range slices.Sorted(maps.Keys(e.claims)) {
		for _, profile := range revision.Profiles {
			if other != e.New.Name && slices.Contains(e.claims[other], profile) {
				warnings = append(warnings, fmt.Sprintf("config %s provides profile %s; the rollout waits until it is renamed here or removed there", other, profile))
			}
		}
	}
	return warnings
}

// unservedPods warns of the profiles that are not kept, and that pending pods name.
func (e edit) unservedPods(kept []string) (warnings []string) {
	if e.Old == nil {
		return nil
	}
	dropping := rollout.Dropping(&e.Old.Status, kept)
	unserved := e.unserved(dropping)
	for _, profile := range dropping {
		if unserved[profile] {
			warnings = append(warnings, message.UnservedWarning(profile))
		}
	}
	return warnings
}

// invalid has the shape of the API server's own validation errors, which clients list field by field.
func invalid(name string, problems []schedconfig.Problem) *apierrors.StatusError {
	refusal := apierrors.NewInvalid(configKind.GroupKind(), name, nil)
	status := &refusal.ErrStatus
	lines := make([]string, len(problems))
	for i, problem := range problems {
		lines[i] = problem.String()
		status.Details.Causes = append(status.Details.Causes, metav1.StatusCause{Type: metav1.CauseTypeFieldValueInvalid, Field: problem.Path, Message: problem.Message})
	}
	status.Message += ": " + strings.Join(lines, "\n")
	return refusal
}
