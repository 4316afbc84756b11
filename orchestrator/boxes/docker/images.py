"""Builds the images that are missing, on a pulled base or, with no registry, on one made here."""

import hashlib
import os
import subprocess
import tempfile
from collections import defaultdict, deque
from pathlib import Path

import docker
import docker.errors
import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.home import shipped
from orchestrator.base.text import clipped, printable
from orchestrator.boxes.docker.daemon import Daemon
from orchestrator.boxes.recipes import Recipe
from orchestrator.boxes.runtime import OnProgress

# A mirror to pull the base images from, or "none" to go straight to making one.
REGISTRY_VARIABLE = "TENTBOX_IMAGE_REGISTRY"

_BOOTSTRAP = shipped() / "images" / "bootstrap-base.sh"
_BOOTSTRAP_ENVIRONMENT = (
    "ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    " NODE_EXTRA_CA_CERTS=/etc/host-ca.crt PIP_CERT=/etc/host-ca.crt"
)


class Images:
    def __init__(self, daemon: Daemon, on_progress: OnProgress) -> None:
        self._daemon = daemon
        self._on_progress = on_progress
        self._making: defaultdict[str, trio.Lock] = defaultdict(trio.Lock)

    async def exists(self, tag: str) -> bool:
        def inspect(client: docker.APIClient) -> bool:
            try:
                return bool(client.inspect_image(tag))
            except docker.errors.ImageNotFound:
                return False

        return await self._daemon.call(inspect)

    async def ensure(self, recipe: Recipe) -> None:
        if await self.exists(recipe.tag):
            return
        async with self._making[recipe.tag]:
            if await self.exists(recipe.tag):
                return
            try:
                self._on_progress(f"Building the {recipe.name} image; this is done once")
                base = await self._base(recipe)
                await self._daemon.call(lambda c: self._build(c, recipe, base), abandon=True)
            finally:
                self._on_progress(None)

    async def _base(self, recipe: Recipe) -> str:
        registry = os.environ.get(REGISTRY_VARIABLE, "")
        made_here = f"tentbox/base:{hashlib.sha256(_BOOTSTRAP.read_bytes()).hexdigest()[:16]}"
        no_pull = f"{REGISTRY_VARIABLE} is none"
        # A host that once had to make its base is not kept waiting for a registry again.
        if registry != "none" and not await self.exists(made_here):
            pulled = f"{registry.rstrip('/')}/{recipe.base}".lstrip("/")
            try:
                if not await self.exists(pulled):
                    self._on_progress(f"Pulling {pulled}")
                    await self._daemon.call(lambda client: _pull(client, pulled), abandon=True)
                return pulled
            except TentError as error:
                no_pull = f"{pulled} could not be pulled ({error.message})"
        async with self._making[made_here]:
            if not await self.exists(made_here):
                self._on_progress(f"Making a base image from packages, as {no_pull}")
                await self._bootstrap(made_here, no_pull)
        return made_here

    async def _bootstrap(self, tag: str, no_pull: str) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            archive = str(Path(scratch, "base.tar"))
            made = await trio.run_process(
                ["bash", _BOOTSTRAP, archive],
                capture_stdout=True,
                stderr=subprocess.STDOUT,
                check=False,
            )
            if made.returncode:
                said = printable(made.stdout.decode(errors="replace")).strip()[-1000:]
                raise TentError(
                    Code.NO_IMAGE,
                    f"There is no base image: {no_pull}, and none could be made.\n{said}",
                    f"Let Docker reach a registry, or name a mirror in {REGISTRY_VARIABLE}.",
                )
            repository, version = tag.split(":")
            await self._daemon.call(
                lambda client: client.import_image_from_file(
                    archive, repository, version, changes=[_BOOTSTRAP_ENVIRONMENT]
                ),
                abandon=True,
            )

    def _build(self, client: docker.APIClient, recipe: Recipe, base: str) -> None:
        has_bridge = any(network["Name"] == "bridge" for network in client.networks())
        said: deque[str] = deque(maxlen=20)
        for event in client.build(
            fileobj=recipe.context(),
            custom_context=True,
            dockerfile=recipe.dockerfile,
            tag=recipe.tag,
            buildargs={"BASE": base},
            network_mode=None if has_bridge else "host",
            rm=True,
            forcerm=True,
            decode=True,
        ):
            line = printable(event.get("stream") or event.get("error") or "").strip()
            if line.startswith("Step "):
                step = clipped(" ".join(line.split()), 90)
                trio.from_thread.run_sync(self._on_progress, f"{recipe.name} image: {step}")
            said.extend(filter(None, [line]))
            if "error" in event:
                raise TentError(
                    Code.NO_IMAGE,
                    f"The {recipe.name} image could not be built:\n" + "\n".join(said)[-2000:],
                    "Check that Docker's builds reach apt, npm and PyPI, then try again.",
                )


def _pull(client: docker.APIClient, image: str) -> None:
    for event in client.pull(image, stream=True, decode=True):
        if "error" in event:
            raise TentError(Code.NO_IMAGE, event["error"], "Try again.")
