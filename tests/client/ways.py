"""Each way to reach an orchestrator, behind the blocking client's face, so one test tries all."""

import contextlib
import functools
import inspect

from anyio.from_thread import start_blocking_portal

from orchestrator import AsyncClient, Client, Workspaces

KEY = "a-key-that-only-the-tests-know"
LOOPS = ("blocking", "asyncio", "trio")


def operations_of(kind):
    found = inspect.getmembers(kind, inspect.isfunction)
    return {name: method for name, method in found if not name.startswith("_")}


def parameters(method):
    return list(inspect.signature(method).parameters.values())[1:]


def commands(group, *above):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, *above, name)
        else:
            yield " ".join([*above, name]), command


OPERATIONS = {name: one for name, one in operations_of(Workspaces).items() if name != "dev"}


@contextlib.contextmanager
def client_on(loop, url=None, **options):
    if loop == "blocking":
        with Client(url, **options) as client:
            yield client
        return
    with (
        start_blocking_portal(loop) as portal,
        portal.wrap_async_context_manager(AsyncClient(url, **options)) as client,
    ):
        yield _Waited(portal, client)


class _Waited:
    def __init__(self, portal, client):
        self._portal = portal
        self._client = client

    def __getattr__(self, name):
        method = getattr(self._client, name)
        call = self._wait if inspect.iscoroutinefunction(method) else self._follow
        return functools.partial(call, method)

    def box_exec(self, id, command, on_output, **options):
        async def pass_on(*output):
            on_output(*output)

        return self._wait(self._client.box_exec, id, command, pass_on, **options)

    def _wait(self, method, /, *arguments, **options):
        return self._portal.call(functools.partial(method, *arguments, **options))

    @contextlib.contextmanager
    def _follow(self, method, /, *arguments, **options):
        with self._portal.wrap_async_context_manager(method(*arguments, **options)) as items:

            async def next_item():
                return await anext(items, None)

            yield iter(lambda: self._portal.call(next_item), None)
