"""Failures that may be no fault of a project's, so that the same work can succeed later."""

from orchestrator.base.errors import Code, TentError

OF_THE_MACHINE = (Code.NO_RUNTIME, Code.NO_IMAGE, Code.DISK, Code.REGISTRY_DOWN)


class StoppedError(TentError):
    """We ended the box on purpose: it slept, gave way, or an operator stopped it."""


class KilledError(TentError):
    """A signal ended the box. It may have been the project's own, or anybody's."""


class HostFullError(TentError):
    """The host had no room for the work."""


class UnfitError(TentError):
    """The runtime was not fit for boxes, before any of a project's code had run."""


def is_no_fault_of_the_project(error: TentError) -> bool:
    is_ours = isinstance(error, StoppedError | HostFullError | UnfitError)
    return is_ours or error.code in OF_THE_MACHINE
