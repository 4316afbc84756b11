# Tentbox in a container, for Docker Desktop. From the top of the repository:
#   export TENTBOX_PROJECT=/full/path/of/my-app
#   docker compose -f images/compose.yaml up --build
# docs/install.md has the rest.
name: tentbox

services:
  tentbox:
    build:
      context: ..
      dockerfile: images/orchestrator.Dockerfile
    # The same port inside and out, so that the addresses it prints are right.
    command: ["dev", "/app", "--port", "${TENTBOX_PORT:-8400}"]
    ports:
      # Previews are open to whoever reaches this port.
      - "127.0.0.1:${TENTBOX_PORT:-8400}:${TENTBOX_PORT:-8400}"
    environment:
      TENTBOX_IMAGE_REGISTRY: ${TENTBOX_IMAGE_REGISTRY:-}
    volumes:
      # Whoever holds this socket is root on Docker's machine. No box gets it.
      - ${TENTBOX_DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
      # A volume, because neither sockets nor SQLite work in a folder shared with a virtual machine.
      - home:/var/lib/tentbox
      - type: bind
        source: ${TENTBOX_PROJECT:?set it to the full path of the folder to serve}
        target: /app
        bind: { create_host_path: false }
      - type: bind
        source: ${TENTBOX_CONFIG:-./tentbox.toml}
        target: /etc/tentbox.toml
        read_only: true
        bind: { create_host_path: false }
    init: true
    # On SIGTERM, requests under way get 20 s, and then the boxes are removed.
    stop_grace_period: 30s

volumes:
  home:
