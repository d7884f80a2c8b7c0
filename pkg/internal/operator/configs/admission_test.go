package configs

import (
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/operator/serving"
)

func TestJudge(t *testing.T) {
	const (
		running   = "metadata: {name: cluster}\nstatus: {currentRevision: abc}\n"
		confirmed = "metadata: {name: cluster, annotations: {kubescheduler.operator.openshift.io/confirm-removal: 'true'}}\nstatus: {currentRevision: abc}\n"
		typo      = "kubeSchedulerConfig: {percentageOfNodeToScore: 30}"
		waitedFor = "metadata: {name: gpu}\nstatus: {profiles: [gpu, idle]}\n"
		ours      = "scheduler-cluster-7d9c6b5f44-x2k8q_uuid"
		stock     = "control-plane_uuid"
	)
	for name, tc := range map[string]struct{ old, new, holder, refusal, warning string }{
		"a good edit passes in silence":     {old: running, new: running + "spec: {preset: NoScoring}", holder: ours},
		"a typo is refused":                 {old: running, new: running + "spec: {" + typo + "}", refusal: "did you mean percentageOfNodesToScore?"},
		"a stored typo blocks no metadata":  {old: running + "spec: {" + typo + "}", new: confirmed + "spec: {" + typo + "}", holder: stock},
		"nor switching to Unmanaged":        {old: running + "spec: {" + typo + "}", new: running + "spec: {managementState: Unmanaged, " + typo + "}", warning: "Unmanaged"},
		"nor a confirmed removal":           {old: running + "spec: {" + typo + "}", new: confirmed + "spec: {managementState: Removed, " + typo + "}", holder: ours},
		"another leader is warned of":       {old: running, new: running + "spec: {preset: NoScoring}", holder: stock, warning: `another scheduler, on "control-plane", holds lease kube-system/kube-scheduler`},
		"a missing Secret only warns":       {new: "metadata: {name: gpu}\nspec: {secretMounts: [later]}", warning: `no Secret "later"`},
		"a taken profile only warns":        {new: "metadata: {name: gpu}\nspec: {kubeSchedulerConfig: {profiles: [{schedulerName: batch}]}}", warning: "config batch provides profile batch"},
		"a config's own profile is no news": {old: "metadata: {name: batch}", new: "metadata: {name: batch}\nspec: {preset: NoScoring}"},

		"dropping a profile with pending pods warns": {old: waitedFor, new: waitedFor + "spec: {kubeSchedulerConfig: {profiles: [{schedulerName: idle}]}}", warning: "profile gpu is removed, but pending pods"},
		"so does deleting its config":                {old: waitedFor, warning: "profile gpu is removed, but pending pods"},
		"dropping one without them does not":         {old: waitedFor, new: waitedFor + "spec: {preset: NoScoring}"},

		"the active primary is not deleted":     {old: running, holder: ours, refusal: "confirm-removal=true"},
		"nor between two of its leaders":        {old: running, refusal: "confirm-removal=true"},
		"nor set to Removed":                    {old: running, new: running + "spec: {managementState: Removed}", holder: ours, refusal: "confirm-removal=true"},
		"a removal that is already held warns":  {old: running + "spec: {managementState: Removed}", new: running + "spec: {managementState: Removed, replicas: 1}", warning: "is held"},
		"a confirmed primary is deleted":        {old: confirmed, holder: ours},
		"a primary on standby is deleted":       {old: running, holder: stock},
		"a primary that runs no pod is deleted": {old: "metadata: {name: cluster}"},
		"a secondary is deleted":                {old: "metadata: {name: batch}\nstatus: {currentRevision: abc}"},
	} {
		t.Run(name, func(t *testing.T) {
			parse := func(document string) (parsed *config) {
				if err := yaml.UnmarshalStrict([]byte(document), &parsed); err != nil {
					t.Fatal(err)
				}
				return parsed
			}
			now, env := time.Now(), revisions.Offline(version.MustParseGeneric("1.34.3"))
			env.Secret = func(string) (map[string][]byte, bool) { return nil, false }
			verdict := judge(edit{
				Request:  serving.Request[config]{Old: parse(tc.old), New: parse(tc.new)},
				env:      env,
				claims:   map[string][]string{"batch": {"batch"}},
				unserved: func([]string) map[string]bool { return map[string]bool{"gpu": true, "idle": false} },
				lease: &coordinationv1.Lease{
					ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "kube-scheduler"},
					Spec:       coordinationv1.LeaseSpec{HolderIdentity: &tc.holder, RenewTime: &metav1.MicroTime{Time: now}, LeaseDurationSeconds: ptr.To[int32](15)},
				},
			}, now)

			check := func(what, got, want string) {
				if (got == "") != (want == "") || !strings.Contains(got, want) {
					t.Errorf("got the %s %q, want %q", what, got, want)
				}
			}
			var refusal string
			if verdict.Refusal != nil {
				refusal = verdict.Refusal.Error()
			}
			check("refusal", refusal, tc.refusal)
			check("warning", strings.Join(verdict.Warnings, "\n"), tc.warning)
		})
	}
}
