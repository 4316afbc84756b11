"""Launches Chromium within a box's limits, and notices when it dies."""

import asyncio
import os
import random
from dataclasses import dataclass
from pathlib import Path

from playwright.async_api import Browser, BrowserContext, CDPSession, Page, async_playwright

from . import kit
from .errors import FatalError

EXECUTABLE = Path("/usr/lib/chromium/chromium-headless-shell")

_MOST_CORES = 4
_PAGES = 2
_PULSE_SECONDS = 1
_FEATURES = (
    "CDPScreenshotNewSurface",  # Playwright's own, as our list takes the place of its list.
    # Otherwise a process is started for the output's site, and dropped for one for its origin.
    "OriginKeyedProcessesByDefault",
    # A process of its own would be no wall here, as none of Chromium's has a sandbox.
    "NetworkServiceInProcess2",
    # A frame keeps its compositor from one document to the next: a third of a reload's work.
    "RenderDocument:level/crashed-frame",
)


@dataclass(frozen=True)
class Tab:
    page: Page
    session: CDPSession

    @classmethod
    async def open(cls, context: BrowserContext) -> "Tab":
        page = await context.new_page()
        return cls(page, await context.new_cdp_session(page))


async def launch(
    executable: Path, visit_port: int, proxy_port: int, tasks: asyncio.TaskGroup
) -> Tab:
    """Return a blank tab, which a warm box so has ready. A death raises FatalError in `tasks`.

    Two other tabs each hold a process that has served no site, for the playground and the output
    to take. The playground needs a third, since a process would end if its only tab left it.
    """
    _keep_threads_few()
    try:
        playwright = await async_playwright().start()
        browser = await playwright.chromium.launch(
            executable_path=executable,
            args=_switches(visit_port, proxy_port),
            # /dev/shm is as large as /tmp, and has nothing else to hold.
            ignore_default_args=["--disable-dev-shm-usage"],
        )
        context = await browser.new_context(accept_downloads=False)
        await context.add_init_script(kit.script())
        await asyncio.gather(*(context.new_page() for _ in range(_PAGES)))
        blank = await Tab.open(context)
    except Exception as error:  # The driver's failures come as bare Exceptions.
        summary, _, details = str(error).partition("\n")
        raise FatalError(f"{details}\nChromium did not start: {summary}".strip()) from error
    tasks.create_task(_watch(browser))
    return blank


def _switches(visit_port: int, proxy_port: int) -> list[str]:
    return [
        f"--host-resolver-rules=MAP *.localhost 127.0.0.1:{visit_port}, MAP * ~NOTFOUND,"
        " EXCLUDE 127.0.0.1",
        f"--proxy-server=socks5://127.0.0.1:{proxy_port}",
        # Without the first, a page's calls to loopback would go to the box's own.
        "--proxy-bypass-list=<-loopback>;*.localhost",
        # The headless shell isolates nothing unless told, and then ignores Origin-Agent-Cluster.
        "--site-per-process",
        f"--enable-features={','.join(_FEATURES)}",
        # At the limit, Chromium keeps no spare process, and gives a page that of a blank tab.
        # It never makes origins share one.
        f"--renderer-process-limit={_PAGES}",
        "--num-raster-threads=1",
        # Or a stack trace has V8 parse its functions again. One of React's is 900 KB long.
        "--js-flags=--no-enable-lazy-source-positions",
    ]


def _keep_threads_few() -> None:
    """Threads count against the box's process limit, and pools grow with the cores in sight."""
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) > _MOST_CORES:
        # At random, so that a host's boxes do not all crowd onto the same few.
        os.sched_setaffinity(0, random.sample(cores, _MOST_CORES))
    os.environ["NODE_OPTIONS"] = "--v8-pool-size=1 --max-semi-space-size=2"
    os.environ["UV_THREADPOOL_SIZE"] = "1"


async def _watch(browser: Browser) -> None:
    """Keep asking, because a driver that was killed sends no event."""
    try:
        session = await browser.new_browser_cdp_session()
        while True:
            await asyncio.sleep(_PULSE_SECONDS)
            await session.send("Browser.getVersion")
    except Exception as error:
        raise FatalError("Chromium, or Playwright's driver, died.") from error
