// Package sandbox runs a throwaway Kubernetes cluster on loopback, without root or a container runtime.
//
// etcd, kube-apiserver, kube-controller-manager and kube-scheduler are real; package kubelet stands in for the nodes.
// Programs use Start. Tests use New, whose methods fail the test instead of returning errors.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/generated/clientset/versioned"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/kubebin"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/kubelet"
	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/process"
)

// The names that the operator's manifests fix.
const (
	OperatorNamespace  = "openshift-scheduler-operator"
	SchedulerNamespace = "openshift-scheduler"
	operatorName       = "kube-scheduler-operator"
	roleLabel          = "kubescheduler.operator.openshift.io/role"
)

// The users of the sandbox, as RBAC and the audit log know them.
const (
	AdminUser          = "admin"
	OperatorUser       = "system:serviceaccount:" + OperatorNamespace + ":" + operatorName
	StockSchedulerUser = "system:kube-scheduler"

	kubeletUser           = "sandbox:kubelet"
	controllerManagerUser = "sandbox:controller-manager"
	adminGroup            = "system:masters"
)

// Each sandbox has an address of its own, so these are free. They are below the ephemeral range, so they stay free
// while a component restarts, and they are not the defaults, which a real cluster may hold on all addresses.
const (
	kubeletPort   = 20250
	etcdPort      = 22379
	etcdPeerPort  = 22380
	apiServerPort = 26443
)

// Options shape a sandbox. The zero value gives a control plane with no nodes and no scheduler.
type Options struct {
	Nodes []Node
	// Install applies the operator's manifests, more cheaply than a later call of Install.
	Install bool
	// Heartbeat, unless zero, is how often each ready node's status is written.
	Heartbeat time.Duration
	// Controllers are run besides the few that Deployments, namespaces and garbage collection need.
	Controllers []string
	// ControlPlaneFlags are given to both the API server and the controller manager.
	ControlPlaneFlags []string
	// APIServerFlags and ControllerManagerFlags are given to one of them.
	APIServerFlags, ControllerManagerFlags []string
	// ComponentEnv holds NAME=value pairs for etcd and the Kubernetes binaries.
	ComponentEnv []string
	// Shop adds the 32 nodes of the rehearsal's test cluster, and WorkloadControllers. FillShop adds the rest of it.
	Shop bool
}

// Cluster is a running sandbox.
type Cluster struct {
	// Dir holds the sandbox's state and a NAME.log of each component. Stop removes it.
	Dir string
	// BinDir holds the Kubernetes binaries. It is visible inside pods, so wrapper scripts can run kube-scheduler.
	BinDir string
	// Address is the control plane's, 127.N.0.1. No other sandbox uses 127.N.0.0/16, and pods leave 127.N.0.0/24 alone.
	Address netip.Addr
	// CA signs every certificate of the cluster.
	CA *CA
	// Version is the API server's, such as v1.34.3, and SchedulerImage is the image that runs the real kube-scheduler.
	Version, SchedulerImage string

	// Kubeconfig is the path of the administrator's kubeconfig, which Config and the clients use too.
	Kubeconfig string
	Config     *rest.Config
	Kube       kubernetes.Interface
	Dynamic    dynamic.Interface
	Client     versioned.Interface

	Kubelet *kubelet.Kubelet

	options Options
	// claim is the kubelet's listener. Holding it is what reserves Address.
	claim     net.Listener
	mu        sync.Mutex
	processes map[string]*process.Process
}

// Start starts a sandbox. ctx bounds only the start: the sandbox runs until Stop, or until this process dies.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	binDir, err := kubebin.Dir()
	if err != nil {
		return nil, err
	}
	if options.Shop {
		nodes, err := shopNodes()
		if err != nil {
			return nil, err
		}
		options.Nodes, options.Controllers = slices.Concat(options.Nodes, nodes), slices.Concat(options.Controllers, WorkloadControllers)
	}
	dir, err := os.MkdirTemp("", "sandbox-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{Dir: dir, BinDir: binDir, options: options, processes: map[string]*process.Process{}}
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) error {
	if err := kubelet.CheckNamespaces(c.Dir); err != nil {
		return err
	}
	for _, step := range []func() error{c.claimAddress, c.writeCredentials, c.connect} {
		if err := step(); err != nil {
			return err
		}
	}
	for _, step := range []func(context.Context) error{c.StartEtcd, c.StartAPIServer, c.startKubelet} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if c.options.Install {
		if err := c.applyManifests(ctx); err != nil {
			return err
		}
	}
	if err := c.startControllerManager(); err != nil {
		return err
	}
	if err := c.AddNodes(ctx, c.options.Nodes...); err != nil {
		return err
	}
	return c.awaitNamespace(ctx, corev1.NamespaceDefault)
}

// Stop kills all that the sandbox runs, and removes its files.
func (c *Cluster) Stop() error {
	c.KillOperator()
	c.kill(operatorPeer)
	if c.Kubelet != nil {
		c.Kubelet.Stop()
	}
	for _, name := range []string{stockScheduler, controllerManager, apiServer, etcd} {
		c.kill(name)
	}
	if c.claim != nil {
		_ = c.claim.Close() // The kubelet has closed it, if it got to start.
	}
	return os.RemoveAll(c.Dir)
}

func (c *Cluster) claimAddress() error {
	var err error
	for _, n := range rand.Perm(250) {
		c.Address = netip.AddrFrom4([4]byte{127, byte(n + 2), 0, 1})
		if c.claim, err = net.Listen("tcp", c.endpoint(kubeletPort).String()); err == nil {
			return nil
		}
	}
	return fmt.Errorf("no free loopback address: %w", err)
}

func (c *Cluster) endpoint(port uint16) netip.AddrPort { return netip.AddrPortFrom(c.Address, port) }

func (c *Cluster) path(name string) string { return filepath.Join(c.Dir, name) }

func (c *Cluster) connect() (err error) {
	if c.Kubeconfig, err = c.UserKubeconfig(AdminUser, adminGroup); err != nil {
		return err
	}
	if c.Config, err = RESTConfig(c.Kubeconfig); err != nil {
		return err
	}
	if c.Kube, err = kubernetes.NewForConfig(c.Config); err != nil {
		return err
	}
	if c.Dynamic, err = dynamic.NewForConfig(c.Config); err != nil {
		return err
	}
	c.Client, err = versioned.NewForConfig(c.Config)
	return err
}

// RESTConfig loads a kubeconfig for a client that is not throttled.
func RESTConfig(kubeconfig string) (*rest.Config, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	return config, nil
}

func (c *Cluster) startKubelet(context.Context) error {
	version, err := c.Kube.Discovery().ServerVersion()
	if err != nil {
		return err
	}
	parsed, err := utilversion.ParseGeneric(version.GitVersion)
	if err != nil {
		return err
	}
	c.Version = "v" + parsed.String()
	c.SchedulerImage = "registry.k8s.io/kube-scheduler:" + c.Version

	kubeconfig, err := c.UserKubeconfig(kubeletUser, adminGroup)
	if err != nil {
		return err
	}
	config, err := RESTConfig(kubeconfig)
	if err != nil {
		return err
	}
	config.ContentType = runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	// BinDir may hold links, whose targets a pod has to see too.
	scheduler, err := filepath.EvalSymlinks(filepath.Join(c.BinDir, stockScheduler))
	if err != nil {
		return err
	}
	if c.Kubelet, err = kubelet.Start(kubelet.Config{
		Client:           client,
		Dir:              c.path("pods"),
		Listener:         c.claim,
		APIServer:        c.endpoint(apiServerPort),
		CA:               c.CA.Pool(),
		IssueServingCert: func(ip netip.Addr) ([]byte, []byte, error) { return c.CA.ServingCert(ip.String()) },
		PullNamespace:    SchedulerNamespace,
		NeverStart:       func(pod *corev1.Pod) bool { return pod.Labels[roleLabel] == "probe" },
		HostPaths:        []string{c.BinDir, filepath.Dir(scheduler)},
		Heartbeat:        c.options.Heartbeat,
	}); err != nil {
		return err
	}
	return c.Kubelet.MapImage(c.SchedulerImage, scheduler)
}
