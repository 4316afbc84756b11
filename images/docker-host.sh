#!/usr/bin/env bash
# Prints the address of a Docker daemon that answers: the user's own, or else a private one,
# which it installs and starts when it runs as root on Debian or Ubuntu.
set -euo pipefail

state=/var/lib/tentbox-docker
run=/run/tentbox-docker
private="unix://$run/docker.sock"
PATH="$PATH:/usr/sbin:/sbin"

say() { echo "$*" >&2; }
answers() { DOCKER_HOST="$1" timeout 10 docker version >/dev/null 2>&1; }

print_own_daemon() {
  local own="${DOCKER_HOST:-}"
  [ -n "$own" ] || own=$(docker context inspect -f '{{.Endpoints.docker.Host}}' 2>/dev/null) || true
  answers "${own:=unix:///var/run/docker.sock}" && echo "$own"
}

print_own_daemon && exit
if [ -n "${DOCKER_HOST:-}" ] && [ "$DOCKER_HOST" != "$private" ]; then
  say "No Docker daemon answers at DOCKER_HOST=$DOCKER_HOST. Start it, or unset DOCKER_HOST."
  exit 1
fi
answers "$private" && echo "$private" && exit

if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
  say "No Docker daemon answers. Install Docker Engine (https://docs.docker.com/engine/install/),"
  say "start it, and add yourself to the 'docker' group."
  exit 1
fi

# Two callers at once must not start two daemons.
mkdir -p "$run" "$state"
exec 9>"$run/lock"
flock 9
answers "$private" && echo "$private" && exit

if ! command -v dockerd >/dev/null; then
  say "No Docker daemon answers, and none is installed. Installing docker.io."
  export DEBIAN_FRONTEND=noninteractive
  apt-get update -qq >&2
  apt-get install -y -qq --no-install-recommends docker.io >&2 9>&-
  # Where that package leaves the client to another one.
  command -v docker >/dev/null || apt-get install -y -qq --no-install-recommends docker-cli >&2
  # With systemd, installing has started it.
  print_own_daemon && exit
fi

# --bridge=none would delete this bridge under the daemon that owns it.
if [ -e /sys/class/net/docker0 ]; then
  say "Docker is set up here but does not answer. Start it: systemctl start docker"
  exit 1
fi

say "No Docker daemon answers. Starting a private one; stop it with: kill \$(cat $run/pid)"
# Process ids left by a daemon that was killed may belong to other programs by now.
if ! grep -qs "$run" "/proc/$(cat "$run/pid" 2>/dev/null || echo 0)/cmdline"; then
  rm -f "$run/pid" "$run/exec/containerd/containerd.pid"
fi
setsid dockerd --host "$private" --data-root "$state/data" --exec-root "$run/exec" \
  --pidfile "$run/pid" --bridge=none --iptables=false --ip-forward=false --ip-masq=false \
  </dev/null >"$state/dockerd.log" 2>&1 9>&- &

for _ in $(seq 300); do
  answers "$private" && echo "$private" && exit
  sleep 0.2
done
say "The private daemon did not start. The end of $state/dockerd.log:"
tail -n 20 "$state/dockerd.log" >&2
exit 1
