"""The faults. Each strikes as its block begins, and is mended as it ends."""

import contextlib

import docker.errors

from tests.faults.disk import Disk


class MissedError(Exception):
    """There was nothing to strike, at least not any more."""


@contextlib.contextmanager
def kill_the_orchestrator(rig, boxes):
    assert rig.tentbox.process.poll() is None, "The orchestrator has died by itself."
    rig.tentbox.kill()
    yield
    rig.tentbox.start()


@contextlib.contextmanager
def kill_a_box(rig, boxes):
    if not boxes:
        raise MissedError
    try:
        with rig.daemon.client() as client:
            client.kill(boxes[0]["id"])
    except docker.errors.APIError as error:
        raise MissedError from error
    yield


@contextlib.contextmanager
def kill_docker(rig, boxes):
    rig.strangers.check()  # now, as the next daemon will stop them
    rig.daemon.kill()
    yield
    rig.daemon.start()
    rig.strangers.start()


def fill_bytes(rig, boxes):
    return rig.disk.kept_full(Disk.fill_bytes)


def fill_inodes(rig, boxes):
    return rig.disk.kept_full(Disk.fill_inodes)


FAULTS = {
    "kill orchestrator": kill_the_orchestrator,
    "kill box": kill_a_box,
    "kill Docker": kill_docker,
    "fill bytes": fill_bytes,
    "fill inodes": fill_inodes,
}
