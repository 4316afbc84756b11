#!/usr/bin/env bash
# For hosts that reach no image registry: writes a root file system that stands in for both
# debian:bookworm-slim and node:24-bookworm-slim, as the tar file named by $1.
# Debian comes from the host's apt sources, and Node from conda-forge (Debian's is too old for Vite).
set -euo pipefail

out=$1
fail() { echo "$*" >&2; exit 1; }

[ "$(id -u)" = 0 ] || fail "Making a base image without a registry needs root."
command -v apt-get >/dev/null || fail "Making a base image without a registry needs Debian."
command -v micromamba >/dev/null || fail "Making a base image without a registry needs micromamba."

if ! command -v mmdebstrap >/dev/null; then
  echo "Installing mmdebstrap"
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends mmdebstrap
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# A host on bookworm may know a mirror that it can reach; any other gets mmdebstrap's default.
sources=()
for file in /etc/apt/sources.list /etc/apt/sources.list.d/debian.sources; do
  if grep -qs '^[^#]*bookworm' "$file"; then sources+=("$file"); fi
done

echo "Fetching Debian"
mmdebstrap --quiet --variant=essential --include=apt,debian-archive-keyring --format=tar \
  bookworm "$out" "${sources[@]}"

echo "Fetching Node"
mkdir -p "$scratch/root/opt" "$scratch/root/usr/local/bin" "$scratch/root/etc"
micromamba create --quiet --yes --always-copy --prefix "$scratch/root/opt/node" \
  --relocate-prefix /opt/node --override-channels --channel conda-forge nodejs=24
for program in node npm npx; do
  ln -s "/opt/node/bin/$program" "$scratch/root/usr/local/bin/$program"
done

# A host without a registry often reaches packages through a mirror with its own authority.
cp /etc/ssl/certs/ca-certificates.crt "$scratch/root/etc/host-ca.crt"

chmod -R a+rX "$scratch/root"
tar --append --file "$out" --directory "$scratch/root" \
  ./opt/node ./usr/local/bin/{node,npm,npx} ./etc/host-ca.crt
