#!/bin/sh
# The nodes' CNI plugin: `ptp`, with a range of addresses that depends on the pod's labels.
# node.py writes the settings.
set -eu
. /var/lib/cni/settings
[ "$CNI_COMMAND" != VERSION ] || exec /usr/lib/cni/ptp

argument() { echo "$CNI_ARGS" | tr ';' '\n' | sed -n "s/^$1=//p"; }

is_selected() {
  [ "$(argument K8S_POD_NAMESPACE)" = "$NAMESPACE" ] || return 1
  pods=$(curl --silent --show-error --fail --max-time 20 --get --cacert "$AUTHORITY" \
    --oauth2-bearer "$TOKEN" "$SERVER/api/v1/namespaces/$NAMESPACE/pods" \
    --data-urlencode "fieldSelector=metadata.name=$(argument K8S_POD_NAME)" \
    --data-urlencode "labelSelector=$1") || exit 1
  case $pods in *'"uid"'*) ;; *) return 1 ;; esac
}

chosen=/var/lib/cni/$CNI_CONTAINERID
if [ "$CNI_COMMAND" = ADD ]; then
  if is_selected "$BOX_LABELS"; then echo "$BOXES"
  elif is_selected "$ORCHESTRATOR_LABELS"; then echo "$ORCHESTRATORS"
  else echo "$OTHER_PODS"
  fi >"$chosen"
fi
[ -s "$chosen" ] || exit 0
read -r range <"$chosen"

exec /usr/lib/cni/ptp <<END
{"cniVersion": "1.0.0", "name": "pods-$range", "type": "ptp",
 "ipam": {"type": "host-local", "subnet": "$range.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}
END
