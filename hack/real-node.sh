#!/usr/bin/env bash
# A throwaway one-node cluster with a real kubelet, containerd, CNI and kube-proxy. It needs root.
#
#   real-node.sh up                           start it, in place of any that NODE_DIR already holds
#   real-node.sh run COMMAND...               run a command on the node, with KUBECONFIG and kubectl set up
#   real-node.sh image NAME PROGRAM [ARG...]  give the node an image that runs a program of this machine
#   real-node.sh load ARCHIVE...              give the node the images in archives
#   real-node.sh down                         stop it and remove its files
#
#   NODE_DIR      its files: each daemon's NAME.log, audit.log, and the pods' logs under mounts/var/log/pods
#   KUBE_VERSION  and the other variables of kube-binaries.sh choose the version, 1.31 or later
#
# It has network, mount and PID namespaces of its own: no address leaves it, and no image can be pulled. The stock
# scheduler is kubeadm's static pod, in /etc/kubernetes/manifests as `run` sees it.
set -euo pipefail
self=$(realpath "$0")
# shellcheck source=hack/lib.sh
source "${self%/*}/lib.sh"

dir=$(realpath -m "${NODE_DIR:-$CACHE/node}")
node=node0
address=10.200.0.1
pod_cidr=10.244.0.0/24
service_cidr=10.96.0.0/16
pause_image=localhost/pause:1
etc=/etc/kubernetes
pki=$etc/pki

usage() {
  sed -n '2,/^set /s/^# \?//p' "$self" >&2
  exit 2
}

cni_dir() {
  local candidate
  for candidate in /usr/lib/cni /usr/libexec/cni /opt/cni/bin; do
    [[ ! -x $candidate/bridge ]] || { echo "$candidate"; return; }
  done
  return 1
}

check_programs() {
  local name absent=()
  for name in containerd ctr runc iptables ip conntrack nsenter unshare setsid; do
    command -v "$name" >/dev/null || absent+=("$name")
  done
  cni_dir >/dev/null || absent+=("the CNI plugins")
  ((${#absent[@]} == 0)) || die "the real node lacks ${absent[*]}; on Debian or Ubuntu, run:
  apt-get install containerd runc containernetworking-plugins iptables iproute2 conntrack util-linux"
  unshare --net --mount --pid --fork true || die "the real node needs namespaces of its own; a container must be privileged"
}

# Prints the PID of the node's first process. PIDs are reused, so its start time has to match too.
init_pid() {
  local pid started stat
  [[ -s $dir/init ]] && read -r pid started <"$dir/init" &&
    read -ra stat 2>/dev/null <"/proc/$pid/stat" && [[ ${stat[21]} == "$started" && ${stat[2]} != Z ]] && echo "$pid"
}

inside() {
  local pid
  pid=$(init_pid) || die "no node runs in $dir; start one with: $0 up"
  nsenter --target "$pid" --net --mount --pid env --chdir "$PWD" KUBECONFIG=$etc/super-admin.conf PATH="$dir/bin:$PATH" "$@"
}

start() { inside setsid --fork "$@" >"$dir/$1.log" 2>&1 </dev/null; }

# await LOG COMMAND... polls for three minutes, and then shows the end of LOG.log.
await() {
  local log=$dir/$1.log deadline=$((SECONDS + 180))
  shift
  until "$@" >"$dir/await.log" 2>&1; do
    ((SECONDS < deadline)) || die "timed out on: $*"$'\n'"$(tail -n 20 "$dir/await.log" "$log")"
    sleep 0.25
  done
}

# The first process of the node's namespaces. When it dies, the kernel ends all the others.
init() {
  local stat path copy
  # Until /proc is mounted again, it shows the PID that the outside knows.
  read -ra stat </proc/self/stat
  mount -t proc proc /proc
  # The kubelet sets these for the whole machine, and fails if they are read-only.
  for path in /proc/sys/{vm/{overcommit_memory,panic_on_oom},kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}}}; do
    [[ -e $path ]] || continue
    copy=$dir/mounts$path
    mkdir -p "${copy%/*}"
    cat "$path" >"$copy"
    mount --bind "$copy" "$path"
  done
  for path in $etc /var/log /var/lib/{kubelet,cni} /run/{containerd,netns}; do
    mkdir -p "$path" "$dir/mounts$path"
    mount --bind "$dir/mounts$path" "$path"
  done
  mount --make-rshared /
  ip link set lo up
  ip link add $node type bridge
  ip address add $address/24 dev $node
  ip link set $node up
  ip route add default dev $node
  echo 1 >/proc/sys/net/ipv4/ip_forward
  echo "${stat[0]} ${stat[21]}" >"$dir/init"
  # While bash waits, it reaps the orphans.
  while true; do sleep infinity & wait; done
}

write_configs() {
  cat >"$dir/kubeadm.yaml" <<E
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: $address}
nodeRegistration: {name: $node, criSocket: "unix:///run/containerd/containerd.sock"}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: $1
encryptionAlgorithm: ECDSA-P256
networking: {serviceSubnet: $service_cidr}
E
  # Without CAP_SYS_RESOURCE, as in many CI machines, no process may lower its OOM score.
  cat >"$dir/containerd.toml" <<E
version = 2
root = "$dir/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$pause_image"
restrict_oom_score_adj = true
disable_hugetlb_controller = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "$(cni_dir)"
conf_dir = "$dir/cni"
E
  mkdir "$dir/cni"
  cat >"$dir/cni/10-pods.conflist" <<E
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "cni0", "isGateway": true, "hairpinMode": true,
  "ipam": {"type": "host-local", "subnet": "$pod_cidr", "routes": [{"dst": "0.0.0.0/0"}]}
}]}
E
  cat >"$dir/kubelet.yaml" <<E
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
authentication: {x509: {clientCAFile: $pki/ca.crt}}
staticPodPath: $etc/manifests
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
resolvConf: ""
evictionHard: {memory.available: 100Mi}
imageGCHighThresholdPercent: 100
featureGates: {KubeletInUserNamespace: true}
E
  cat >"$dir/audit.yaml" <<E
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata}]
E
}

start_control_plane() {
  start etcd --data-dir "$dir/etcd" --unsafe-no-fsync
  start kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address $address \
    --service-cluster-ip-range $service_cidr --authorization-mode Node,RBAC --allow-privileged \
    --tls-cert-file $pki/apiserver.crt --tls-private-key-file $pki/apiserver.key --client-ca-file $pki/ca.crt \
    --service-account-key-file $pki/sa.pub --service-account-signing-key-file $pki/sa.key \
    --service-account-issuer https://kubernetes.default.svc --kubelet-preferred-address-types InternalIP \
    --kubelet-client-certificate $pki/apiserver-kubelet-client.crt --kubelet-client-key $pki/apiserver-kubelet-client.key \
    --requestheader-client-ca-file $pki/front-proxy-ca.crt --requestheader-allowed-names front-proxy-client \
    --requestheader-username-headers X-Remote-User --requestheader-group-headers X-Remote-Group \
    --requestheader-extra-headers-prefix X-Remote-Extra- \
    --proxy-client-cert-file $pki/front-proxy-client.crt --proxy-client-key-file $pki/front-proxy-client.key \
    --audit-policy-file "$dir/audit.yaml" --audit-log-path "$dir/audit.log" --audit-log-maxsize 2000
  await kube-apiserver inside kubectl get --raw /readyz
  inside kubectl create clusterrolebinding kubelet-api --clusterrole system:kubelet-api-admin \
    --user kube-apiserver-kubelet-client >/dev/null
  start kube-controller-manager --kubeconfig $etc/controller-manager.conf --use-service-account-credentials \
    --leader-elect=false --service-account-private-key-file $pki/sa.key --root-ca-file $pki/ca.crt --secure-port 0 \
    --kube-api-qps 200 --kube-api-burst 400
}

up() {
  local binaries version phase
  check_programs
  binaries=$("${self%/*}/kube-binaries.sh" --node)
  version=$("$binaries/kubeadm" version --output short)
  down
  mkdir -p "${dir%/*}"
  mkdir -m 700 "$dir"
  touch "$dir/init"
  trap 'stop; say "The node did not start; its logs are in $dir"' EXIT

  # The folder of the binaries may hold other programs, which should not hide the machine's.
  mkdir "$dir/bin"
  ln -s "$binaries"/{etcd,kubeadm,kubectl,kubelet,kube-{apiserver,controller-manager,proxy,scheduler}} "$dir/bin"
  write_configs "$version"
  NODE_DIR=$dir setsid --fork unshare --net --mount --pid --fork "$self" init >"$dir/init.log" 2>&1 </dev/null
  await init init_pid
  start containerd --config "$dir/containerd.toml"
  for phase in "certs all" "kubeconfig all" "control-plane scheduler"; do
    # shellcheck disable=SC2086 # A phase is two words.
    inside kubeadm init phase $phase --config "$dir/kubeadm.yaml" >/dev/null
  done
  start_control_plane

  await containerd inside ctr version
  image $pause_image "$(type -P sleep)" infinity
  image "registry.k8s.io/kube-scheduler:$version" "$binaries/kube-scheduler"
  start kubelet --config "$dir/kubelet.yaml" --kubeconfig $etc/kubelet.conf --hostname-override $node --node-ip $address
  await kubelet inside kubectl label node $node node-role.kubernetes.io/control-plane=
  # The conntrack settings are the whole machine's, and zero leaves them alone.
  start kube-proxy --kubeconfig $etc/super-admin.conf --hostname-override $node --cluster-cidr $pod_cidr --oom-score-adj 0 \
    --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
  await kubelet inside kubectl wait --for condition=Ready node/$node --timeout 5s
  await kubelet inside kubectl wait --namespace kube-system --for 'jsonpath={.spec.holderIdentity}' lease/kube-scheduler --timeout 5s
  await kube-controller-manager inside kubectl get serviceaccount default
  trap - EXIT
  say "Kubernetes $version is up. Try: $0 run kubectl get pods --all-namespaces"
}

# Like upstream's kube-scheduler image, the result has the program in /usr/local/bin and runs as root.
image() {
  local name=$1 program=$2 work entrypoint arg library
  shift 2
  [[ $name =~ ^[a-z0-9][a-zA-Z0-9._/:-]*$ ]] || die "$(printf %q "$name") is not an image's name"
  [[ -f $program && -x $program ]] || die "$(printf %q "$program") is not a program"
  inside true
  entrypoint="\"/usr/local/bin/${program##*/}\""
  for arg; do
    arg=${arg//\\/\\\\}
    entrypoint+=",\"${arg//\"/\\\"}\""
  done
  work=$(mktemp -d -p "$dir")
  install -D "$program" "$work/files/usr/local/bin/${program##*/}"
  install -d -m 1777 "$work/files/tmp"
  # ldd leaves out the loader of a program that needs no library, as conda-forge's do, so bash's is added.
  for library in $(ldd "$program" "$BASH" 2>/dev/null | grep '^\s' | grep -o '/[^ ]*' | sort -u); do
    install -D "$library" "$work/files$library"
  done
  tar -C "$work/files" -cf "$work/layer.tar" .
  printf '{"architecture":"%s","os":"linux","config":{"Env":["PATH=/usr/local/bin"],"Entrypoint":[%s]},"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
    "$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')" "$entrypoint" "$(sha256sum <"$work/layer.tar" | cut -d ' ' -f 1)" >"$work/config.json"
  printf '[{"Config":"config.json","RepoTags":["%s"],"Layers":["layer.tar"]}]' "$name" >"$work/manifest.json"
  tar -C "$work" -cf - config.json manifest.json layer.tar | load -
  rm -r "$work"
}

load() {
  local archive
  for archive; do inside ctr --namespace k8s.io images import "$archive" >/dev/null; done
}

stop() {
  local pid
  pid=$(init_pid) || return 0
  # The containers' cgroups would outlive the namespaces. The kubelet goes first, or it would start them again.
  # shellcheck disable=SC2016 # The inner shell expands these, and its /proc shows only the node's processes.
  inside timeout 60 bash -c '
    for process in /proc/[0-9]*; do [[ $(<"$process/comm") != kubelet ]] || kill -KILL "${process#/proc/}"; done
    ctr --namespace k8s.io tasks list --quiet | xargs -r -n 1 -P 8 ctr --namespace k8s.io tasks delete --force' >/dev/null 2>&1 || true
  kill -KILL "$pid"
  while init_pid >/dev/null; do sleep 0.1; done
}

down() {
  [[ -e $dir ]] || return 0
  if [[ -f $dir/init && -f $dir/kubeadm.yaml ]]; then
    stop
    rm -rf --one-file-system "$dir"
  else
    rmdir "$dir" 2>/dev/null || die "$dir holds something other than a node; choose another NODE_DIR"
  fi
}

case ${1:-}:$# in
  up:1 | down:1) ;;
  init:1) (($$ == 1)) || usage ;;
  run:* | load:*) (($# >= 2)) || usage ;;
  image:*) (($# >= 3)) || usage ;;
  *) usage ;;
esac
((EUID == 0)) || die "the real node runs a kubelet, so it needs root; \`make sandbox\` and \`make kind-e2e\` do not"
PATH=$PATH:/usr/sbin:/sbin
case $1 in
  run) inside "${@:2}" ;;
  *) "$@" ;;
esac
