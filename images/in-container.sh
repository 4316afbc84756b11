#!/bin/sh
# The `tentbox` command of the orchestrator's image. It runs the real one as the owner of /app, so
# that what Tentbox writes there belongs to the host's user.
set -eu

tentbox=/opt/venv/bin/tentbox
socket=/var/run/docker.sock
config=/etc/tentbox.toml

# Only the container's first command sets up. Those of `docker exec` have no parent in it.
if [ $$ = 1 ] || [ "$PPID" = 1 ]; then
  mkdir -p "$TENTBOX_HOME"
  [ -e "$TENTBOX_HOME/tentbox.toml" ] || ln -sf "$config" "$TENTBOX_HOME/tentbox.toml"
  if ! grep -qs listen "$TENTBOX_HOME/tentbox.toml"; then
    echo "tentbox.toml sets no door.listen, so a published port will not reach the door." >&2
    echo "  fix: Copy the [door] table of images/tentbox.toml into it." >&2
  fi
  owner=$(stat -c %u:%g /app)
  if [ "$(id -u)" = 0 ] && [ "$(stat -c %u:%g "$TENTBOX_HOME")" != "$owner" ]; then
    # Never under an orchestrator that runs in another container. chown follows no link that a box
    # left, and does the top last, so one that was cut short is done again.
    flock --nonblock --conflict-exit-code 0 "$TENTBOX_HOME/tentbox.lock" \
      chown -R -P --no-dereference "$owner" "$TENTBOX_HOME"
  fi
fi

uid=$(stat -c %u "$TENTBOX_HOME")
gid=$(stat -c %g "$TENTBOX_HOME")
if [ "$(id -u)" != 0 ] || [ "$uid" = 0 ]; then
  exec "$tentbox" "$@"
fi
groups=$(stat -L -c %g "$socket" 2>/dev/null || echo "$gid")
HOME=/tmp exec setpriv --reuid "$uid" --regid "$gid" --groups "$groups" "$tentbox" "$@"
