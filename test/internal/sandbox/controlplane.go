package sandbox

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/process"
)

// The components, by the names of their binaries and logs.
const (
	etcd              = "etcd"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	stockScheduler    = "kube-scheduler"
)

const stopGrace = 30 * time.Second

// The node lifecycle controller is left out, so that nodes need no heartbeats, and the endpoint controllers because
// endpoints may not be loopback addresses.
var controllers = []string{
	"deployment", "replicaset", "disruption", "garbagecollector", "podgc", "namespace", "serviceaccount",
	"root-ca-cert-publisher", "clusterrole-aggregation", "pv-protection", "pvc-protection",
}

// WorkloadControllers is a value for Options.Controllers that runs DaemonSets, StatefulSets and Jobs, and binds claims to volumes.
var WorkloadControllers = []string{"daemonset", "statefulset", "job", "persistentvolume-binder"}

// StartEtcd starts etcd again after KillEtcd, with the data that it had.
func (c *Cluster) StartEtcd(ctx context.Context) error {
	client, peer := "https://"+c.endpoint(etcdPort).String(), "https://"+c.endpoint(etcdPeerPort).String()
	if err := c.launchComponent(etcd,
		"--data-dir="+c.path("etcd"), "--unsafe-no-fsync", "--logger=zap", "--log-level=warn",
		// A lone member waits out part of an election before it leads.
		"--heartbeat-interval=50", "--election-timeout=250",
		"--listen-client-urls="+client, "--advertise-client-urls="+client,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer,
		"--cert-file="+c.path("etcd.crt"), "--key-file="+c.path("etcd.key"),
		"--client-cert-auth", "--trusted-ca-file="+c.path("etcd-ca.crt"),
		"--peer-cert-file="+c.path("etcd.crt"), "--peer-key-file="+c.path("etcd.key"),
		"--peer-client-cert-auth", "--peer-trusted-ca-file="+c.path("etcd-ca.crt"),
	); err != nil {
		return err
	}
	return c.awaitComponent(ctx, etcd, func(context.Context) error {
		connection, err := net.Dial("tcp", c.endpoint(etcdPort).String())
		if err != nil {
			return err
		}
		return connection.Close()
	})
}

// KillEtcd kills etcd.
func (c *Cluster) KillEtcd() { c.kill(etcd) }

// StartAPIServer starts kube-apiserver again after KillAPIServer, at the same address, and waits until it is ready.
func (c *Cluster) StartAPIServer(ctx context.Context) error {
	if err := os.WriteFile(c.path("audit-policy.yaml"), []byte(auditPolicy), 0o600); err != nil {
		return err
	}
	if err := c.launchControlPlane(apiServer,
		"--bind-address="+c.Address.String(), fmt.Sprint("--secure-port=", apiServerPort),
		"--advertise-address="+c.Address.String(), "--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.96.0.0/16", "--profiling=false", "--enable-priority-and-fairness=false",
		"--max-requests-inflight=0", "--max-mutating-requests-inflight=0",
		"--etcd-servers=https://"+c.endpoint(etcdPort).String(), "--etcd-cafile="+c.path("etcd-ca.crt"),
		"--etcd-certfile="+c.path("etcd-client.crt"), "--etcd-keyfile="+c.path("etcd-client.key"),
		"--tls-cert-file="+c.path("apiserver.crt"), "--tls-private-key-file="+c.path("apiserver.key"),
		"--client-ca-file="+c.path("ca.crt"), "--authorization-mode=RBAC",
		// OpenShift enforces the permissions behind owner references. Nothing here would lift a new node's not-ready taint.
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement", "--disable-admission-plugins=TaintNodesByCondition",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file="+c.path("service-accounts.key"),
		"--service-account-signing-key-file="+c.path("service-accounts.key"),
		"--kubelet-preferred-address-types=InternalIP", "--kubelet-certificate-authority="+c.path("ca.crt"),
		"--kubelet-client-certificate="+c.path("kubelet-client.crt"), "--kubelet-client-key="+c.path("kubelet-client.key"),
		"--requestheader-client-ca-file="+c.path("front-proxy-ca.crt"), "--requestheader-allowed-names="+frontProxyUser,
		"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--proxy-client-cert-file="+c.path("front-proxy-client.crt"), "--proxy-client-key-file="+c.path("front-proxy-client.key"),
		// An AuditMark is an offset, so the log must never rotate.
		"--audit-policy-file="+c.path("audit-policy.yaml"), "--audit-log-path="+c.logPath("audit"), "--audit-log-maxsize=100000",
	); err != nil {
		return err
	}
	return c.awaitComponent(ctx, apiServer, func(ctx context.Context) error {
		return c.Kube.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

func (c *Cluster) launchControlPlane(name string, args ...string) error {
	own := map[string][]string{apiServer: c.options.APIServerFlags, controllerManager: c.options.ControllerManagerFlags}
	return c.launchComponent(name, slices.Concat(args, c.options.ControlPlaneFlags, own[name])...)
}

// KillAPIServer kills kube-apiserver.
func (c *Cluster) KillAPIServer() { c.kill(apiServer) }

func (c *Cluster) startControllerManager() error {
	kubeconfig, err := c.UserKubeconfig(controllerManagerUser, adminGroup)
	if err != nil {
		return err
	}
	return c.launchControlPlane(controllerManager,
		"--kubeconfig="+kubeconfig, "--secure-port=0", "--leader-elect=false", "--root-ca-file="+c.path("ca.crt"),
		"--kube-api-qps=1000", "--kube-api-burst=2000",
		"--controllers="+strings.Join(slices.Concat(controllers, c.options.Controllers), ","))
}

// SignalControllerManager signals kube-controller-manager. SIGSTOP keeps it, and so the garbage collector, from acting.
func (c *Cluster) SignalControllerManager(signal syscall.Signal) error {
	return c.process(controllerManager).Signal(signal)
}

// StartStockScheduler starts the cluster's own kube-scheduler, as system:kube-scheduler. It takes turns by the lease
// kube-system/kube-scheduler unless args has --leader-elect=false.
func (c *Cluster) StartStockScheduler(args ...string) error {
	kubeconfig, err := c.UserKubeconfig(StockSchedulerUser)
	if err != nil {
		return err
	}
	return c.launchComponent(stockScheduler, append([]string{"--kubeconfig=" + kubeconfig, "--secure-port=0"}, args...)...)
}

// StopStockScheduler stops it with SIGTERM, on which it releases its lease.
func (c *Cluster) StopStockScheduler() { c.stop(stockScheduler) }

func (c *Cluster) launchComponent(name string, args ...string) error {
	cmd := exec.Command(filepath.Join(c.BinDir, name), args...)
	// Tests are short of CPU, not of memory.
	cmd.Env = slices.Concat(c.environment(), []string{"GOGC=300"}, c.options.ComponentEnv)
	return c.launch(name, cmd)
}

// environment is all that a child inherits, so that it cannot find the user's own cluster.
func (c *Cluster) environment() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.Dir, "TMPDIR=" + c.Dir}
}

func (c *Cluster) launch(name string, cmd *exec.Cmd) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.processes[name]; p != nil && !p.Exited() {
		return fmt.Errorf("%s is already running", name)
	}
	p, err := process.Start(cmd, c.logPath(name))
	if err != nil {
		return fmt.Errorf("starting %s: %w", name, err)
	}
	c.processes[name] = p
	return nil
}

func (c *Cluster) logPath(name string) string { return c.path(name + ".log") }

func (c *Cluster) process(name string) *process.Process {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.processes[name]
}

func (c *Cluster) stop(name string) {
	if p := c.process(name); p != nil {
		p.Stop(stopGrace)
	}
}

func (c *Cluster) kill(name string) {
	if p := c.process(name); p != nil {
		p.Kill()
	}
}

// awaitComponent polls check, but gives up as soon as the component exits.
func (c *Cluster) awaitComponent(ctx context.Context, name string, check func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	p := c.process(name)
	if err := Poll(ctx, func(ctx context.Context) error {
		if p != nil && p.Exited() {
			cancel(fmt.Errorf("it exited with code %d", p.ExitCode()))
		}
		return check(ctx)
	}); err != nil {
		return fmt.Errorf("waiting for %s: %w\n%s", name, err, process.Tail(c.logPath(name), 20))
	}
	return nil
}
