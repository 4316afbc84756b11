"""Docker's images, unpacked once into a containerd store that every node of every run borrows."""

import contextlib
import os
import shutil

from tests.kubernetes.cluster.programs import CACHE, ENCLOSED, PATH, Daemon, locked, run
from tests.support.orchestrator import eventually

STORE = CACHE / "images"
PAUSE = "tentbox/pause:1"
SNAPSHOTS = "io.containerd.snapshotter.v1.overlayfs"
DATABASES = ["io.containerd.metadata.v1.bolt/meta.db", f"{SNAPSHOTS}/metadata.db"]
BLOBS = "io.containerd.content.v1.content/blobs/sha256"


def provide(tags, roots, folder):
    """Makes each of `roots` a containerd root that holds these images."""
    with locked(CACHE / "images.lock"):
        in_docker = set(run("docker", "images", "--format", "{{.Repository}}:{{.Tag}}").split())
        if PAUSE not in in_docker:
            _make_pause_image(folder)
        with _containerd(folder) as ctr:
            names = run(*ctr, "images", "list", "--quiet").split()
            stored = {name.removeprefix("docker.io/") for name in names}
            for tag in {PAUSE, *tags} - stored:
                pipe = 'set -o pipefail; docker save "$0" | "$@" images import -'
                run("bash", "-c", pipe, tag, *ctr)
            # Another run may stand on their layers.
            if list(CACHE.glob("tentbox-cluster-*")) == [folder]:
                for tag in stored - in_docker - {PAUSE}:
                    run(*ctr, "images", "remove", "--sync", f"docker.io/{tag}")
        for root in roots:
            _lend(root)


def _make_pause_image(folder):
    shutil.copy(shutil.which("catatonit", path=PATH), folder / "pause")
    run("tar", "--create", "--file", folder / "pause.tar", "--directory", folder, "pause")
    run("docker", "import", '--change=ENTRYPOINT ["/pause", "-P"]', folder / "pause.tar", PAUSE)


@contextlib.contextmanager
def _containerd(folder):
    address, config = folder / "store.sock", folder / "store.toml"
    config.write_text(
        f"""
        version = 2
        root = "{STORE}"
        state = "{folder}/store"
        disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]
        grpc.address = "{address}"
        """
    )
    daemon = Daemon(folder / "store.log", *ENCLOSED, "containerd", "--config", config)
    daemon.start()
    try:
        eventually(lambda: daemon.check() or address.exists())
        yield ["ctr", "--address", address, "--namespace", "k8s.io"]
    finally:
        daemon.kill()


def _lend(root):
    """Layers never change, so only the databases that name them are copied."""
    for name in DATABASES:
        (root / name).parent.mkdir(parents=True)
        shutil.copy(STORE / name, root / name)
    shutil.copytree(STORE / BLOBS, root / BLOBS, copy_function=os.link)
    (root / SNAPSHOTS / "snapshots").mkdir()
    for layer in (STORE / SNAPSHOTS / "snapshots").iterdir():
        (root / SNAPSHOTS / "snapshots" / layer.name).symlink_to(layer)
