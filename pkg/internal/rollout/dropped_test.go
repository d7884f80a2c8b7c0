package rollout

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
)

func TestPodsOfDroppedProfiles(t *testing.T) {
	type verdict struct{ Warns, Asks bool }
	var (
		podsWait  = func(w *world) { w.Unserved = map[string]bool{"batch": true} }
		noneWaits = func(w *world) { w.Unserved = map[string]bool{"batch": false} }
		listFails = func(w *world) { w.Unserved = nil }
		unmanage  = func(w *world) { w.Config.Spec.ManagementState = operatorv1alpha1.Unmanaged }
		remove    = func(w *world) {
			metav1.SetMetaDataAnnotation(&w.Config.ObjectMeta, v1alpha1.ConfirmRemovalAnnotation, "true")
			w.Config.Spec.ManagementState = operatorv1alpha1.Removed
		}
		old     = steps(served("old", "batch"), podsWait)
		dropped = steps(old, served("new"))

		quiet, warns = verdict{}, verdict{Warns: true, Asks: true}
	)
	for name, test := range map[string]struct {
		story change
		want  verdict
	}{
		"an edit that keeps the profile asks nothing": {steps(old, edit("new", "batch")), quiet},
		"nor does an invalid edit":                    {steps(old, typo), quiet},
		"nor one that is not managed":                 {steps(old, unmanage, edit("new")), quiet},
		"the warning comes with the canary":           {steps(old, edit("new")), warns},
		"and goes if the edit is rejected":            {steps(old, edit("new"), canaryExits("no")), quiet},
		"or taken back":                               {steps(old, edit("new"), edit("old", "batch")), quiet},
		"it outlasts the rollout":                     {dropped, warns},
		"and later edits":                             {steps(dropped, served("newer")), warns},
		"and a list that fails":                       {steps(dropped, listFails), warns},
		"it goes with the pods, for good":             {steps(dropped, noneWaits, podsWait), quiet},
		"it stays while the profile is on its way in": {steps(dropped, edit("newer", "batch")), warns},
		"and goes once that serves":                   {steps(dropped, served("newer", "batch")), quiet},
		"a pod that arrives during the rollout warns": {steps(old, noneWaits, promoted("new"), podsWait), warns},
		"without pods nothing is left to ask":         {steps(old, noneWaits, served("new")), quiet},
		"a failed list is repeated, and claims none":  {steps(old, listFails, served("new")), verdict{Asks: true}},
		"a removed config warns too":                  {steps(old, remove), warns},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			test.story(w)
			got := verdict{
				Warns: slices.Contains(w.plan.Status.Warnings, UnservedWarning("batch")),
				Asks:  len(DroppedProfiles(w.Config, w.Requested)) > 0,
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("verdict (-want +got):\n%s", diff)
			}
			if wait := w.plan.RequeueAfter; got.Asks && (wait == 0 || wait > DroppedRecheck) {
				t.Errorf("the next look is after %s, want within %s", wait, DroppedRecheck)
			}
		})
	}
}
