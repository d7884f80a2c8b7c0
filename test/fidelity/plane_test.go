package fidelity_test

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/sandbox"
)

// One real scheduler has these profiles, and one for each edit.
const (
	baselineProfile = "baseline"
	// upstreamProfile places today's pods, and answers for twins. It is the default but for preemption.
	upstreamProfile = corev1.DefaultSchedulerName
	// restoreProfile puts pods back where they are today, in any order.
	restoreProfile = "restore"
)

// probeLabel marks the pods that only ask the scheduler something, and are never bound.
const probeLabel = "probe"

// plane is the real control plane, on which one scenario runs after another.
//
// A webhook gives each new pod a profile and a scheduling gate, so that only the workload in question moves. An extender
// hears which nodes have passed the scheduler's filters, and can steer a pod to one of those.
type plane struct {
	*sandbox.Cluster
	kube kubernetes.Interface
	seen informers.SharedInformerFactory
	// hasDevices is false before Kubernetes 1.34.
	hasDevices bool
	probeOwner metav1.OwnerReference
	worlds     int
	hasRules   bool

	// changes counts what has happened to anything but markers, and woken has a value after anything has happened at all.
	changes atomic.Int64
	woken   chan struct{}

	mu sync.Mutex
	// profiles has that of each workload's next pods, by appLabel. The default is restoreProfile.
	profiles map[string]string
	steering map[types.UID]func(accepted []string) []string
	accepted map[types.UID][]string
	// alive are the nodes whose kubelets are heard from.
	alive []string
}

func startPlane(t *testing.T, options sandbox.Options) *plane {
	ctx := t.Context()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	options.Controllers = slices.Concat(options.Controllers, sandbox.WorkloadControllers, []string{"ephemeral-volume-controller", "resourceclaim-controller"})
	// Nothing here reads events or the audit log, and both cost CPU.
	options.Install, options.APIServerFlags = true, []string{"--audit-policy-file=", "--audit-log-path=", "--runtime-config=/v1/events=false,events.k8s.io/v1=false"}
	// The components take turns, so a second thread of each would only spin.
	options.ComponentEnv = []string{"GOMAXPROCS=1"}
	cluster, err := sandbox.Start(ctx, options)
	check(err)
	t.Cleanup(func() { check(cluster.Stop()) })
	check(cluster.StartOperator(ctx, sandbox.OperatorOptions{Serve: true}))
	config := rest.CopyConfig(cluster.Config)
	config.ContentType, config.WarningHandler = runtime.ContentTypeProtobuf, rest.NoWarnings{}
	p := &plane{Cluster: cluster, kube: kubernetes.NewForConfigOrDie(config), woken: make(chan struct{}, 1)}
	p.forget()
	check(p.CreateNamespace(ctx, plainNamespace))
	check(p.CreateNamespace(ctx, limitedNamespace))
	objects := lasting
	if _, err := p.kube.Discovery().ServerResourcesForGroupVersion("resource.k8s.io/v1"); err == nil {
		p.hasDevices, objects = true, objects+"---"+lastingForDevices
	}
	check(p.ApplyYAML(ctx, objects))
	namespace, err := p.kube.CoreV1().Namespaces().Get(ctx, plainNamespace, metav1.GetOptions{})
	check(err)
	p.probeOwner = metav1.OwnerReference{APIVersion: "v1", Kind: "Namespace", Name: namespace.Name, UID: namespace.UID, Controller: new(true)}

	webhook, extender := httptest.NewTLSServer(serve(p.admit)), httptest.NewServer(serve(p.filter))
	t.Cleanup(webhook.Close)
	t.Cleanup(extender.Close)
	check(p.startScheduler(extender.URL))
	check(p.register(ctx, webhook))
	check(p.watch(ctx))
	return p
}

func schedulerFile(profiles, more string) []byte {
	return []byte("apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\nprofiles:\n" + profiles + more)
}

func profile(name, settings string) string {
	return fmt.Sprintf("- {schedulerName: %s, %s}\n", name, settings)
}

func (p *plane) startScheduler(extender string) error {
	kubeconfig, err := p.UserKubeconfig(sandbox.StockSchedulerUser)
	if err != nil {
		return err
	}
	profiles := profile(baselineProfile, "") + profile(upstreamProfile, noPreemption.Profile) + profile(restoreProfile,
		"plugins: {multiPoint: {disabled: [{name: DefaultPreemption}, {name: InterPodAffinity}, {name: PodTopologySpread}, {name: TaintToleration}, {name: NodeUnschedulable}]}}")
	for _, e := range slices.Concat(editFamilies...) {
		profiles += profile(e.Name, e.Profile)
	}
	path := filepath.Join(p.Dir, "scheduler.yaml")
	if err := os.WriteFile(path, schedulerFile(profiles, fmt.Sprintf(`leaderElection: {leaderElect: false}
clientConnection: {kubeconfig: %q, qps: 1000, burst: 2000}
podMaxBackoffSeconds: 1
extenders: [{urlPrefix: %q, filterVerb: filter, nodeCacheCapable: true, httpTimeout: 1m}]
`, kubeconfig, extender)), 0o600); err != nil {
		return err
	}
	return p.StartStockScheduler("--config=" + path)
}

func (p *plane) register(ctx context.Context, webhook *httptest.Server) error {
	if _, err := p.kube.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(ctx, &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "fidelity"},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name: "fidelity.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registrationv1.SideEffectClassNone), TimeoutSeconds: new(int32(30)),
			ClientConfig: registrationv1.WebhookClientConfig{URL: &webhook.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw})},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}},
			ObjectSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: appLabel, Operator: metav1.LabelSelectorOpExists}, {Key: probeLabel, Operator: metav1.LabelSelectorOpDoesNotExist},
			}},
		}},
	}, metav1.CreateOptions{}); err != nil {
		return err
	}
	return sandbox.Poll(ctx, func(ctx context.Context) error {
		pod, err := p.kube.CoreV1().Pods(plainNamespace).Create(ctx, (&app{name: "trial"}).pod(), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && !gated(pod) {
			err = fmt.Errorf("the API server does not call %s", webhook.URL)
		}
		return err
	})
}

func (p *plane) watch(ctx context.Context) error {
	p.seen = informers.NewSharedInformerFactory(p.kube, 0)
	core, apps, storage := p.seen.Core().V1(), p.seen.Apps().V1(), p.seen.Storage().V1()
	watched := []cache.SharedIndexInformer{
		core.Pods().Informer(), core.Nodes().Informer(), core.PersistentVolumeClaims().Informer(), core.PersistentVolumes().Informer(),
		apps.Deployments().Informer(), apps.ReplicaSets().Informer(), apps.StatefulSets().Informer(), apps.DaemonSets().Informer(),
		p.seen.Batch().V1().Jobs().Informer(), storage.VolumeAttachments().Informer(), storage.CSIStorageCapacities().Informer(),
		p.seen.Policy().V1().PodDisruptionBudgets().Informer(),
	}
	if p.hasDevices {
		watched = append(watched, p.seen.Resource().V1().ResourceClaims().Informer())
	}
	for _, informer := range watched {
		if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc: p.notice, UpdateFunc: func(_, object any) { p.notice(object) }, DeleteFunc: p.notice,
		}); err != nil {
			return err
		}
	}
	p.seen.Start(ctx.Done())
	p.seen.WaitForCacheSync(ctx.Done())
	return ctx.Err()
}

func (p *plane) notice(object any) {
	if pod, is := object.(*corev1.Pod); !is || pod.Labels[probeLabel] != "marker" {
		p.changes.Add(1)
	}
	select {
	case p.woken <- struct{}{}:
	default:
	}
}

func serve[Question, Answer any](answer func(*Question) (Answer, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var question Question
		var result Answer
		err := json.NewDecoder(r.Body).Decode(&question)
		if err == nil {
			result, err = answer(&question)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result) // The caller reports an answer that broke off.
	}
}

// admit also plays other people's webhooks, and takes off the finalizer by which a Job would wait ten seconds after a lost pod.
func (p *plane) admit(review *admissionv1.AdmissionReview) (*admissionv1.AdmissionReview, error) {
	var pod metav1.PartialObjectMetadata
	if err := json.Unmarshal(review.Request.Object.Raw, &pod); err != nil {
		return nil, err
	}
	profile := p.profileOf(pod.Labels[appLabel])
	patch := fmt.Sprintf(`{"op": "add", "path": "/spec/schedulerName", "value": %q}, {"op": "add", "path": "/metadata/finalizers", "value": []},
		{"op": "add", "path": "/spec/schedulingGates", "value": [{"name": "example.com/turn"}]}`, profile)
	if strings.HasPrefix(profile, "rule-") {
		patch += fmt.Sprintf(`, {"op": "add", "path": "/metadata/labels/%s", "value": "true"}`, editedLabel)
	}
	if pod.Labels[injectLabel] != "" {
		patch += `, {"op": "add", "path": "/spec/containers/-", "value": {"name": "proxy", "image": "example.com/proxy", "resources": {"requests": {"cpu": "700m"}}}}`
	}
	return &admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: &admissionv1.AdmissionResponse{
		UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch), Patch: []byte("[" + patch + "]"),
	}}, nil
}

func (p *plane) filter(args *extenderv1.ExtenderArgs) (extenderv1.ExtenderFilterResult, error) {
	defer p.notice(args.Pod)
	p.mu.Lock()
	defer p.mu.Unlock()
	nodes := slices.Sorted(slices.Values(*args.NodeNames))
	p.accepted[args.Pod.UID] = nodes
	if args.Pod.Labels[probeLabel] != "" {
		nodes = []string{}
	} else if steer := p.steering[args.Pod.UID]; steer != nil {
		nodes = steer(nodes)
	}
	return extenderv1.ExtenderFilterResult{NodeNames: &nodes}, nil
}

func (p *plane) forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.profiles, p.steering, p.accepted = map[string]string{}, map[types.UID]func([]string) []string{}, map[types.UID][]string{}
}

func (p *plane) profileOf(workload string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if name := p.profiles[workload]; name != "" {
		return name
	}
	return restoreProfile
}

func (p *plane) setProfile(workload, name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.profiles[workload] = name
}

// steer has a pod's nodes narrowed by a function, unless that is nil.
func (p *plane) steer(pod *corev1.Pod, narrow func(accepted []string) []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.steering[pod.UID] = narrow
}

// acceptedFor returns the nodes that last passed the scheduler's filters for a pod.
func (p *plane) acceptedFor(pod *corev1.Pod) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.accepted[pod.UID]
}
