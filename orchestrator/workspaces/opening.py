"""Starts the parts in order, and stops them in reverse."""

import contextlib
import logging
import resource
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass

import trio

from orchestrator.base.config import Config, DoorConfig
from orchestrator.base.database import open_database
from orchestrator.base.errors import Code, TentError
from orchestrator.base.events import Events, log_event
from orchestrator.base.home import Home
from orchestrator.base.shapes.workspaces import Status
from orchestrator.base.sockets import listen_tcp
from orchestrator.base.tasks import open_nursery
from orchestrator.boxes.docker.runtime import open_docker
from orchestrator.boxes.kubernetes.runtime import open_kubernetes
from orchestrator.boxes.ledger import Ledger
from orchestrator.boxes.local.runtime import open_local
from orchestrator.boxes.pool import Runtimes, open_pool
from orchestrator.boxes.refusing import RefusingRuntime
from orchestrator.boxes.runtime import Runtime
from orchestrator.builds.packages.installer import open_installer
from orchestrator.builds.templates import open_template_builds
from orchestrator.door import AssetCache, Door, Limits, Site, open_access_log
from orchestrator.evals.watcher import open_watcher
from orchestrator.turns.agent import Agent, AgentFunction
from orchestrator.turns.asking import checked_amounts
from orchestrator.turns.memory import MemoryTable
from orchestrator.turns.ready import ready_agents
from orchestrator.turns.site import Staff
from orchestrator.turns.threads import check_shape
from orchestrator.workspaces.access import Access, Identify, May
from orchestrator.workspaces.counting import CountingHook, open_counting
from orchestrator.workspaces.entrances.addresses import Addresses
from orchestrator.workspaces.entrances.console_links import ConsoleLinks
from orchestrator.workspaces.entrances.signed_links import SignedLinks
from orchestrator.workspaces.grounds import Grounds
from orchestrator.workspaces.metrics import Metrics
from orchestrator.workspaces.records import Records
from orchestrator.workspaces.registry import Registry
from orchestrator.workspaces.seeds import find_templates
from orchestrator.workspaces.workspaces import Workspaces

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Opened:
    workspaces: Workspaces
    drain: Callable[[], Awaitable[None]]
    api_listener: trio.SocketListener | None


@contextlib.asynccontextmanager
async def run_workspaces(
    home: Home,
    config: Config,
    identify: Identify | None,
    may: May | None,
    counting: CountingHook | None,
    agents: Mapping[str, Agent | AgentFunction],
    console: Callable[[Workspaces, SignedLinks, AssetCache], Site],
) -> AsyncIterator[Opened]:
    preparing: str | None = None

    def on_progress(step: str | None) -> None:
        nonlocal preparing
        preparing = step
        if step:
            logger.info("%s", step)

    all_agents = ready_agents(config) | {name: _as_agent(name, one) for name, one in agents.items()}
    templates = find_templates(home, config.templates)
    memory = MemoryTable(home.memory)

    async with contextlib.AsyncExitStack() as stack:
        enter = stack.enter_async_context
        stack.enter_context(home.claim())
        stack.push_async_callback(memory.close)
        listener = await enter(await listen_tcp(config.door.listen))
        listen = config.door.listen._replace(port=listener.socket.getsockname()[1])
        # Before any box, so that none can be let through to this port.
        api_listener, api = None, None
        if at := config.api.listen:
            api_listener = await enter(await listen_tcp(at, "The API", "Change api.listen."))
            api = f"http://{at._replace(port=api_listener.socket.getsockname()[1])}"
        runtime: Runtime = RefusingRuntime(home.boxes)
        if config.boxes.runtime == "docker":
            runtime = await enter(open_docker(home.path, config.boxes.oci_runtime, on_progress))
        verdict = None
        if config.boxes.runtime == "kubernetes":
            runtime = await enter(open_kubernetes(home.path, config, on_progress))
            verdict = runtime.verdict
        runtimes = Runtimes(boxed=runtime, local=await enter(open_local(home.path, on_progress)))
        database, events = await enter(open_database(home.database)), Events()
        records = Records(database)
        # Before the pool, so that its last round has the boxes' last seconds.
        counter = await enter(open_counting(records, config.door, counting))
        pool = await enter(open_pool(home, config, runtimes, Ledger(database), events))
        installer = await enter(
            open_installer(home.packages, config.packages, pool.host.check_space)
        )
        grounds = Grounds(
            home=home,
            config=config,
            events=events,
            database=database,
            records=records,
            staff=Staff(all_agents, memory, config, events),
            counting=counter,
            pool=pool,
            installer=installer,
            door=await enter(_open_door(home, config.door)),
            watcher=await enter(open_watcher()),
            addresses=Addresses(config.door, listen.port),
            addresses_in_boxes=Addresses(DoorConfig(), listen.port),
            access=Access(identify, may, config.door.previews_are_open, config.trusted),
            console=ConsoleLinks(config.door, listen.port, records),
            templates=templates,
            template_builds=await enter(
                open_template_builds(home.template_builds, templates, config.templates)
            ),
        )
        nursery = await enter(open_nursery())
        nursery.start_soon(runtime.refusal)  # So that the operator hears of one at once.
        registry = Registry(grounds, nursery)
        metrics = Metrics(grounds, registry)
        events.listeners += [metrics.count, log_event]

        def status() -> Status:
            obstacle = verdict.obstacle.to_finding() if verdict and verdict.obstacle else None
            return Status(f"http://{listen}", preparing, dict(installer.progress), api, obstacle)

        workspaces = Workspaces(grounds, registry, metrics, status)
        if host := grounds.console.host:
            registry.reserve(host, console(workspaces, grounds.console, grounds.door.assets))
        await registry.load()
        nursery.start_soon(grounds.door.serve, [listener], registry.look_up)
        nursery.start_soon(registry.look_after)
        yield Opened(workspaces, registry.drain, api_listener)


def _as_agent(name: str, given: Agent | AgentFunction) -> Agent:
    agent = given if isinstance(given, Agent) else Agent(given)
    if not callable(agent.run):
        fix = "Give an async function that takes a run, or an Agent."
        raise TentError(Code.BAD_INPUT, f"The agent {name} cannot be called.", fix)
    if agent.memory is not None:
        check_shape(agent.memory, name)
    checked_amounts(agent.budget, f"the budget of {name}")
    return agent


@contextlib.asynccontextmanager
async def _open_door(home: Home, config: DoorConfig) -> AsyncIterator[Door]:
    # A visitor may take two descriptors, and boxes and builds must still find some.
    descriptors, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    connections = min(config.connections, descriptors * 2 // 5)
    keeping = open_access_log(home.access_log) if config.access_log else contextlib.nullcontext()
    async with keeping as access_log:
        yield Door(
            product_cookies=config.product_cookies,
            front_proxies=config.front_proxies,
            limits=Limits(body_bytes=config.max_body, connections=connections),
            access_log=access_log,
        )
