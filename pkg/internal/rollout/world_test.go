package rollout

import (
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/utils/ptr"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/apis/kubescheduler/v1alpha1"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/operand"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/config/revisions"
	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/names"
)

// world is a primary's surroundings, which a test changes as the cluster would.
type world struct {
	t *testing.T
	Seen
	now  time.Time
	plan Plan
	// names gives the revisions the names that the tests use: "old", "new".
	names map[string]string
	// rehearsed, unless nil, is what each rehearsal finds, as soon as it is wanted.
	rehearsed func(Rehearsal) *v1alpha1.Rehearsal
	// blind are the canaries that ignore other pods.
	blind sets.Set[string]
	// admit changes a new pod as admission would, or refuses it.
	admit func(*corev1.Pod) error
	// decided, if set, sees each decision. quiet is set while nothing but time has passed since the last.
	decided func(Seen, Plan)
	quiet   bool
}

// change is something that happens to a world. The operator decides after each, unless only time has passed.
type change func(*world)

func newWorld(t *testing.T) *world {
	w := &world{t: t, now: time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC), names: map[string]string{}, blind: sets.New[string](), admit: func(*corev1.Pod) error { return nil }}
	w.Seen = Seen{
		Config:        &v1alpha1.KubeSchedulerOperatorConfig{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PrimaryName, UID: "uid"}},
		Replicas:      2,
		Revisions:     map[string]*revisions.Revision{},
		OperatorImage: "operator",
		WaitingKnown:  true,
		Rehearsals:    map[string]RehearsalNews{},
		Others:        map[string]Claim{},
		Nodes:         map[string]*corev1.Node{},
		Refusals:      map[string]error{},
		Activity:      Activity{Since: w.now, LastAttempt: map[string]time.Time{}},
	}
	w.Default, _ = revisions.Compile(w.Config, revisions.Offline(releasedVersion))
	w.rehearsed = func(Rehearsal) *v1alpha1.Rehearsal { return &v1alpha1.Rehearsal{Verdict: v1alpha1.RehearsalSafe} }
	return w
}

// settle lets the operator decide until it changes nothing more.
func (w *world) settle() {
	for range 20 {
		if !w.sync(true) {
			return
		}
	}
	w.t.Fatalf("the operator keeps writing: %+v", w.plan.Status)
}

// sync carries out one plan, and says whether that changed anything. Without store the operator dies before it writes the status.
func (w *world) sync(store bool) (changed bool) {
	seen := w.Seen
	if !seen.NeedsDefault() {
		seen.Default = nil
	}
	if w.plan = Next(seen, w.now, Sentences); w.decided != nil {
		w.decided(seen, w.plan)
	}
	if store && !equality.Semantic.DeepEqual(w.Config.Status, w.plan.Status) {
		w.Config.Status, w.Config.ResourceVersion, changed = w.plan.Status, names.Hash(w.Config.ResourceVersion), true
	}
	if w.plan.Untouched {
		return changed
	}
	before := w.digest()
	build := operand.Builder{Config: w.Config, SelfPlaced: w.plan.SelfPlaced}
	var wanted []*corev1.Pod
	if w.plan.Canary != nil {
		wanted = append(wanted, build.CanaryPod(*w.plan.Canary))
		if w.plan.Canary.IgnoresOtherPods {
			w.blind.Insert(wanted[0].Name)
		}
	}
	for _, probe := range w.plan.Probes {
		wanted = append(wanted, build.ProbePod(probe))
	}
	for _, job := range w.plan.Rehearsals {
		wanted = append(wanted, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: job.Name, Labels: names.Selector(w.Config.Name, names.RoleRehearsal)}})
		if w.rehearsed != nil {
			w.Rehearsals[job.Name] = RehearsalNews{Result: w.rehearsed(job)}
		}
	}
	if pod := w.facts().pod(w.plan.Forecasting); pod != nil {
		wanted = append(wanted, pod.DeepCopy())
	}
	pods := slices.DeleteFunc(w.pods(names.RoleScheduler), func(pod *corev1.Pod) bool { return slices.Contains(w.plan.StalePods, pod) })
	maps.DeleteFunc(w.Refusals, func(child string, _ error) bool { return strings.HasPrefix(child, "Pod/") })
	for _, pod := range wanted {
		pod.CreationTimestamp = metav1.NewTime(w.now)
		if i := slices.IndexFunc(w.Pods, func(p *corev1.Pod) bool { return p.Name == pod.Name }); i >= 0 {
			pods = append(pods, w.Pods[i])
		} else if err := w.admit(pod); err != nil {
			w.Refusals["Pod/"+pod.Name] = err
		} else {
			pods = append(pods, pod)
		}
	}
	if w.Pods = pods; w.plan.Serving != nil {
		w.Deployment = &appsv1.Deployment{Spec: build.Deployment(w.plan.Serving, w.plan.Replicas).Spec}
	} else if !w.plan.KeepDeployment {
		w.Deployment = nil
	}
	w.Recorded, w.Record, w.InheritedRevisions, w.InheritedDeployment = nil, nil, false, false
	maps.DeleteFunc(w.Revisions, func(_ string, revision *revisions.Revision) bool {
		return revision != w.Requested && !slices.Contains(w.plan.Revisions, revision)
	})
	for _, revision := range w.plan.Revisions {
		if outcome, found := operand.OutcomeOn(build.ConfigMap(revision, w.plan.Outcomes[revision.ID])); found {
			w.Recorded = append(w.Recorded, outcome)
		}
		if revision.ID == w.plan.Status.CurrentRevision {
			w.Record = new(w.plan.Record)
		}
	}
	return changed || before != w.digest()
}

// digest changes with all that a sync can change in the cluster.
func (w *world) digest() string {
	parts := slices.Sorted(maps.Keys(w.Refusals))
	for _, pod := range w.Pods {
		parts = append(parts, pod.Name)
	}
	if d := w.Deployment; d != nil {
		parts = append(parts, names.RevisionOf(&d.Spec.Template), d.Spec.Template.Spec.SchedulerName, fmt.Sprint(*d.Spec.Replicas))
	}
	return strings.Join(parts, " ")
}

func (w *world) facts() facts {
	return facts{Seen: w.Seen, now: w.now, Election: readLease(w.Seen, w.now), Status: w.Config.Status.DeepCopy()}
}

func (w *world) pods(role names.Role) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(w.Pods), func(pod *corev1.Pod) bool { return names.RoleOf(pod) != role })
}

func (w *world) canary() *corev1.Pod {
	canaries := w.pods(names.RoleCanary)
	if len(canaries) != 1 {
		w.t.Fatalf("there are %d canaries, want one", len(canaries))
	}
	return canaries[0]
}

// outcome is what the tests compare: the conditions as reasons, and the revisions by name.
type outcome struct {
	Deployed, Current string
	// Progressing and Degraded are the reason if the condition is true.
	Progressing, Degraded string
	Canary, Retries       bool
}

func (w *world) outcome() outcome {
	status := &w.plan.Status
	reason := func(kind string) string {
		if c := Condition(status, kind); c.Status == operatorv1alpha1.ConditionTrue {
			return c.Reason
		}
		return ""
	}
	o := outcome{
		Current: w.names[status.CurrentRevision], Canary: w.plan.Canary != nil,
		Progressing: reason(v1alpha1.ConditionProgressing), Degraded: reason(v1alpha1.ConditionDegraded),
		Retries: status.Rollout.Rejection != nil && status.Rollout.Rejection.RetryAt != nil,
	}
	if w.plan.Serving != nil {
		o.Deployed = w.names[w.plan.Serving.ID]
	}
	return o
}

func steps(changes ...change) change {
	return func(w *world) {
		for _, c := range changes {
			w.quiet = false
			if c(w); !w.quiet {
				w.settle()
			}
		}
	}
}

// edit asks for the revision of this name, which serves the further profiles too.
func edit(name string, profiles ...string) change {
	var list []string
	for _, profile := range append(profiles, corev1.DefaultSchedulerName) {
		list = append(list, fmt.Sprintf(`{"schedulerName":%q}`, profile))
	}
	return editTo(name, `{"profiles":[`+strings.Join(list, ",")+`]}`)
}

// retune is edit for a revision with a scheduler file of its own, which is therefore rehearsed.
func retune(name string) change {
	return editTo(name, fmt.Sprintf(`{"podMaxBackoffSeconds":%d}`, 11+crc32.ChecksumIEEE([]byte(name))%100000))
}

// editTo asks for the revision of this name, with an override in JSON.
func editTo(name, override string) change {
	return func(w *world) {
		w.Config.Spec.ForceRedeploymentReason, w.Config.Spec.KubeSchedulerConfig.Raw = name, []byte(override)
		w.compile()
		w.names[w.Requested.ID], w.Revisions[w.Requested.ID] = name, w.Requested
	}
}

func typo(w *world) {
	w.Config.Spec.KubeSchedulerConfig.Raw = []byte(`{"percentageOfNodeToScore":30}`)
	w.compile()
}

func (w *world) compile() {
	w.Config.Generation++
	w.Requested, w.Problems = revisions.Compile(w.Config, revisions.Offline(releasedVersion))
}

// wait lets time pass, in which a holder renews its lease.
func wait(d time.Duration) change { return func(w *world) { w.pass(d, w.renew) } }

// freeze lets time pass, in which the holder does not renew its lease.
func freeze(d time.Duration) change { return func(w *world) { w.pass(d, func() {}) } }

// waitWhile is wait, with something that keeps happening and sends the operator no event.
func waitWhile(d time.Duration, happens change) change {
	return func(w *world) { w.pass(d, func() { w.renew(); happens(w) }) }
}

// pass wakes the operator only when its plans ask for it, so that a deadline without a wake-up is missed.
func (w *world) pass(d time.Duration, meanwhile func()) {
	end := w.now.Add(d)
	for w.settle(); w.plan.RequeueAfter > 0 && !w.now.Add(w.plan.RequeueAfter).After(end); w.settle() {
		w.now = w.now.Add(w.plan.RequeueAfter)
		meanwhile()
	}
	w.now, w.quiet = end, true
	meanwhile()
}

// absent lets time pass without an operator.
func absent(d time.Duration) change {
	return func(w *world) {
		w.now = w.now.Add(d)
		w.ConnectedAt = w.now
		w.renew()
	}
}

func (w *world) renew() {
	if w.Lease != nil && *w.Lease.Spec.HolderIdentity != "" {
		w.Lease.Spec.RenewTime = ptr.To(metav1.NewMicroTime(w.now))
	}
}

func leaseHeldBy(host string) change {
	return func(w *world) {
		now, holder := ptr.To(metav1.NewMicroTime(w.now)), ""
		if host != "" {
			holder = host + "_uuid"
		}
		w.Lease = &coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &holder, AcquireTime: now, RenewTime: now, LeaseDurationSeconds: ptr.To[int32](137),
		}}
	}
}

func oursLeads(w *world) { leaseHeldBy(w.pods(names.RoleScheduler)[0].Name)(w) }

func (w *world) setContainer(pod *corev1.Pod, status corev1.ContainerStatus) {
	status.Name = names.ContainerName
	pod.Spec.NodeName, pod.Status.ContainerStatuses = "node", []corev1.ContainerStatus{status}
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(w.now)}
	if status.Ready {
		ready.Status = corev1.ConditionTrue
	}
	pod.Status.Conditions = []corev1.PodCondition{ready}
}

func (w *world) running(ready bool) corev1.ContainerStatus {
	return corev1.ContainerStatus{Ready: ready, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(w.now)}}}
}

func (w *world) exited(restarts int32, log string) corev1.ContainerStatus {
	return corev1.ContainerStatus{RestartCount: restarts, State: corev1.ContainerState{
		Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error", Message: log, FinishedAt: metav1.NewTime(w.now)},
	}}
}

func canaryRuns(ready bool) change {
	return func(w *world) { w.setContainer(w.canary(), w.running(ready)) }
}

func canaryExits(log string) change {
	return func(w *world) { w.setContainer(w.canary(), w.exited(0, log)) }
}

func canaryWaits(reason, message string) change {
	return func(w *world) {
		w.setContainer(w.canary(), corev1.ContainerStatus{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}})
	}
}

func (w *world) refuseToPlace(pod *corev1.Pod, reason, message string) {
	pod.Status.Conditions = []corev1.PodCondition{{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: reason, Message: message, LastTransitionTime: metav1.NewTime(w.now),
	}}
}

func (w *world) bind(pod *corev1.Pod) {
	pod.Spec.NodeName = "node"
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(w.now)}}
}

// answers has the canary, or else the serving scheduler, answer its probes. An empty reason binds them.
func answers(byCanary bool, reason, message string) change {
	return func(w *world) {
		for _, pod := range w.pods(names.RoleProbe) {
			switch {
			case strings.HasPrefix(pod.Spec.SchedulerName, "canary-") != byCanary:
			case reason == "":
				w.bind(pod)
			default:
				w.refuseToPlace(pod, reason, message)
			}
		}
	}
}

var (
	canaryPasses = steps(canaryRuns(true), answers(true, "", ""))
	leaderPlaces = answers(false, "", "")
)

// surge adds the Deployment's new pods, not yet ready, to the old.
func surge(w *world) {
	template := w.Deployment.Spec.Template
	for i := range *w.Deployment.Spec.Replicas {
		pod := &corev1.Pod{ObjectMeta: *template.ObjectMeta.DeepCopy(), Spec: *template.Spec.DeepCopy()}
		hash := rand.SafeEncodeString(fmt.Sprint(crc32.ChecksumIEEE([]byte(names.RevisionOf(pod)))))
		pod.Name, pod.CreationTimestamp = fmt.Sprintf("%s-%s-xxxx%d", names.Name(w.Config.Name), hash, 4+i), metav1.NewTime(w.now)
		w.setContainer(pod, w.running(false))
		w.Pods = append(w.Pods, pod)
	}
}

// podsReplaced ends the Deployment's rolling update.
func podsReplaced(w *world) {
	w.Pods = slices.DeleteFunc(w.Pods, func(pod *corev1.Pod) bool { return names.RoleOf(pod) == names.RoleScheduler })
	surge(w)
	for _, pod := range w.pods(names.RoleScheduler) {
		w.setContainer(pod, w.running(true))
	}
}

func lastPodExits(restarts int32, log string) change {
	return func(w *world) {
		pods := w.pods(names.RoleScheduler)
		w.setContainer(pods[len(pods)-1], w.exited(restarts, log))
	}
}

func promoted(name string, profiles ...string) change {
	return steps(edit(name, profiles...), canaryPasses, wait(aloneAfter), podsReplaced)
}

func served(name string, profiles ...string) change {
	return steps(promoted(name, profiles...), oursLeads, leaderPlaces)
}

// admission has every new pod of a role changed or refused, and deletes those that exist.
func admission(role names.Role, admit func(*corev1.Pod) error) change {
	return func(w *world) {
		w.Pods = slices.DeleteFunc(w.Pods, func(pod *corev1.Pod) bool { return names.RoleOf(pod) == role })
		w.admit = func(pod *corev1.Pod) error {
			if names.RoleOf(pod) != role {
				return nil
			}
			return admit(pod)
		}
	}
}

var (
	admitAll       = func(w *world) { w.admit = func(*corev1.Pod) error { return nil } }
	denyProbes     = admission(names.RoleProbe, func(*corev1.Pod) error { return errors.New("exceeded quota") })
	denyCanaries   = admission(names.RoleCanary, func(*corev1.Pod) error { return errors.New("denied by policy") })
	redirectProbes = admission(names.RoleProbe, func(pod *corev1.Pod) error {
		pod.Spec.SchedulerName = corev1.DefaultSchedulerName
		return nil
	})
)

func refuseRole(w *world) { w.Refusals["Role/scheduler-cluster"] = errors.New("denied by policy") }

func wipe(w *world) { w.Config.Status = configStatus{} }

func otherHolds(profile string) change {
	return func(w *world) { w.Others["other"] = Claim{Holds: []string{profile}, Wants: []string{profile}} }
}

// losesNode moves a pod to a node that has just stopped being ready.
func (w *world) losesNode(pod *corev1.Pod) {
	pod.Spec.NodeName = "lost"
	w.Nodes["lost"] = &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{
		{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: metav1.NewTime(w.now)},
	}}}
}

func kubeletRefuses(pod *corev1.Pod) {
	pod.Spec.NodeName, pod.Status = "worker", corev1.PodStatus{Phase: corev1.PodFailed, Reason: "NodeAffinity"}
}

func evict(w *world) {
	w.setContainer(w.canary(), w.exited(0, ""))
	status := &w.canary().Status
	status.Phase, status.Reason, status.Message = corev1.PodFailed, "Evicted", "The node had condition: [DiskPressure]."
}

func ifAlone(w *world) {
	w.Config.Spec.Takeover = v1alpha1.TakeoverIfAlone
	w.compile()
}

// releasedVersion gives the revisions the IDs that testdata/released-statuses.yaml has.
var releasedVersion = version.MustParseGeneric("1.36.3")
