#!/bin/bash
# The first process of a node, in namespaces of its own: node.sh NAME FOLDER FLAGS-OF-KUBE-PROXY...
set -euo pipefail
[ $$ = 1 ] || { echo "This would change the machine's own mounts." >&2; exit 1; }
name=$1 folder=$2
shift 2

hostname "$name"
mount -t tmpfs tmpfs /run
mount --bind "$folder/lib" /var/lib
mount --bind "$folder/log" /var/log
echo 1 >/proc/sys/net/ipv4/ip_forward

# kubelet wants these settings, which are the whole machine's. It is shown copies instead.
for shared in /proc/sys/{vm,kernel,fs} /sys/module; do
  mount --bind -o ro "$shared" "$shared"
done
for setting in vm/{overcommit_memory=1,panic_on_oom=0} kernel/{panic=10,panic_on_oops=1} \
  kernel/keys/{root_maxkeys=1000000,root_maxbytes=25000000}; do
  copy=$(mktemp -p /run)
  echo "${setting#*=}" >"$copy"
  mount --bind "$copy" "/proc/sys/${setting%=*}"
done
mount --make-rshared /

containerd --config "$folder/containerd.toml" &
until [ -S /run/containerd/containerd.sock ]; do sleep 0.05; done
kubelet --config "$folder/kubelet.json" --kubeconfig "$folder/kubeconfig" --node-ip "$NODE_IP" &
kube-proxy "$@" &
wait -n
