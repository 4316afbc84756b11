"""The operator's registry, as a package box gets to see it: its packages, and nothing else."""

import contextlib
import os
import re
import ssl
from collections.abc import AsyncIterator, Callable, Iterator
from http.cookiejar import CookieJar, DefaultCookiePolicy
from urllib.parse import unquote

import httpx
import trio

from orchestrator.base.errors import Code, TentError
from orchestrator.base.quantities import GB, format_size
from orchestrator.base.text import clipped, printable
from orchestrator.builds.packages.manifest import NAME
from orchestrator.builds.packages.npmrc import RegistrySettings
from orchestrator.door import Exchange, FrameRule, Request, Response, Traffic

MAX_REQUESTS = 20_000
MAX_DOWNLOAD = 4 * GB
MAX_OPEN = 64
PAUSES = (0.2, 1.0)
TIMEOUT = httpx.Timeout(60, connect=10)

# A registry has other routes too, where the operator's credential could do harm.
_ESCAPED_NAME = NAME.replace("/", "%2[fF]")
_VERSIONS = re.compile(f"/({_ESCAPED_NAME})", re.ASCII)
# What stands before it is the path at which the registry has named itself.
_TARBALL = re.compile(
    rf"/((?:{NAME}|{_ESCAPED_NAME})/-/(?:@\w[\w.~-]*/)?\w[\w.~+-]*\.tgz)$", re.ASCII
)
# The short form is a tenth of the size, and has all that an installation needs.
_ACCEPT = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8, */*"
_PASSED_ON = (b"content-type", b"content-encoding")
_ABOUT_THE_PACKAGE = (403, 404)


def path_in_registry(asked: str) -> str | None:
    found = len(asked) < 1024 and (_VERSIONS.fullmatch(asked) or _TARBALL.search(asked))
    return found[1] if found else None


class Relay:
    """The door's site for one installation."""

    live = True  # so that a refusal tells the box nothing
    frames = FrameRule((), live=True)

    def __init__(
        self, client: httpx.AsyncClient, address: str, on_failure: Callable[[TentError], object]
    ) -> None:
        """`on_failure` must end the installation, or npm would leave out what is optional."""
        self.traffic = Traffic(most_open=MAX_OPEN)
        self.downloaded = 0
        """How many packages."""
        self.withheld: set[str] = set()
        """The packages that the registry lacks or refuses."""
        self._client = client
        self._address = address
        self._on_failure = on_failure

    async def identify(self, request: Request, *, anonymous: bool) -> None:
        return None

    async def answer(self, exchange: Exchange) -> None:
        path = path_in_registry(exchange.request.path)
        if not path or exchange.request.method != "GET":
            await exchange.respond(Response(400))
            return
        with self._failures_told():
            async with contextlib.aclosing(await self._fetch(path)) as response:
                if response.status_code == 200:
                    await self._pass_on(response, exchange)
                else:  # Without its body, which might repeat the credential.
                    self.withheld.add(unquote(path).partition("/-/")[0])
                    await exchange.respond(Response(response.status_code))
            return
        await exchange.respond(Response(502))

    async def _fetch(self, path: str) -> httpx.Response:
        self._check_limits()
        for pause in (0, *PAUSES):
            await trio.sleep(pause)
            try:
                request = self._client.build_request("GET", self._address + path)
                response = await self._client.send(request, stream=True)
            except httpx.HTTPError as error:
                what = f"does not answer: {_cause(error)}"
                continue
            if response.status_code in (200, *_ABOUT_THE_PACKAGE):
                return response
            await response.aclose()
            if response.status_code == 401:
                raise self._down("asks for a credential, or refuses the one it got", "token")
            what = f"answers with status {response.status_code}"
        raise self._down(what)

    async def _pass_on(self, response: httpx.Response, exchange: Exchange) -> None:
        headers = [header for header in response.headers.raw if header[0].lower() in _PASSED_ON]
        async with exchange.stream(headers) as send:
            with self._failures_told():  # before the box sees an end
                async for chunk in response.aiter_raw():
                    self._check_limits()
                    await send(chunk)
        self.downloaded += exchange.request.path.endswith(".tgz")

    @contextlib.contextmanager
    def _failures_told(self) -> Iterator[None]:
        try:
            yield
        except httpx.HTTPError as error:
            self._on_failure(self._down(f"broke off: {_cause(error)}"))
        except TentError as error:
            self._on_failure(error)

    def _check_limits(self) -> None:
        if self.traffic.requests > MAX_REQUESTS or self.traffic.bytes_out > MAX_DOWNLOAD:
            raise TentError(
                Code.TOO_LARGE,
                f"The packages take more than {MAX_REQUESTS:,} requests or"
                f" {format_size(MAX_DOWNLOAD)} to download.",
                "Take out of package.json what the app does not use.",
            )

    def _down(self, what: str, setting: str = "registry") -> TentError:
        return TentError(
            Code.REGISTRY_DOWN,
            f"The packages cannot be installed: the registry at {httpx.URL(self._address).host}"
            f" {what}.",
            f"Try again later. If it lasts, the operator should check packages.{setting}.",
        )


@contextlib.asynccontextmanager
async def open_client(settings: RegistrySettings, address: str) -> AsyncIterator[httpx.AsyncClient]:
    """It follows the registry's redirects, and httpx gives no other host the credential."""
    try:
        headers = {"Accept": _ACCEPT, "Accept-Encoding": "gzip", "User-Agent": "tentbox"}
        if authorization := settings.authorization(address):
            if not re.fullmatch("[ -~]*[!-~]", authorization):
                raise ValueError("the credential is not one line of ASCII")
            headers["Authorization"] = authorization
        for url in filter(None, [address, proxy := settings.proxy_for(address)]):
            _check_address(url)
        client = httpx.AsyncClient(
            headers=headers,
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=())),
            verify=await trio.to_thread.run_sync(_certificates, settings),
            proxy=proxy,
            timeout=TIMEOUT,
            follow_redirects=True,
        )
    except (OSError, ValueError, ImportError) as error:
        raise TentError(
            Code.REGISTRY_DOWN,
            f"The settings for the registry cannot be used: {_cause(error)}.",
            "The operator should check [packages], and npm's registry, cafile and proxy.",
        ) from None
    async with client:
        yield client


def _check_address(url: str) -> None:
    with contextlib.suppress(httpx.InvalidURL):  # whose text may hold a part of a password
        if httpx.URL(url).scheme in ("http", "https"):
            return
    raise ValueError("the registry's or the proxy's address is not a URL")


def _certificates(settings: RegistrySettings) -> ssl.SSLContext:
    context = httpx.create_ssl_context()
    context.load_default_certs()
    for file in filter(None, [settings.npm.get("cafile"), os.environ.get("NODE_EXTRA_CA_CERTS")]):
        context.load_verify_locations(file)
    return context


def _cause(error: Exception) -> str:
    return clipped(printable(str(error) or type(error).__name__), 200).rstrip(".")
