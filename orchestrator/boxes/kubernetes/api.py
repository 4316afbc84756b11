"""Talks to the API server, about the pods of one namespace."""

import contextlib
import os
import re
import socket
import ssl
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

import httpx
import trio

from orchestrator.base.config_kubernetes import KubernetesConfig
from orchestrator.base.config_types import Listen
from orchestrator.base.errors import Code, TentError
from orchestrator.base.text import clipped, printable
from orchestrator.boxes.failures import HostFullError

CALL_TIMEOUT = 15.0
# Each of our calls can be repeated with no harm.
PAUSES_BEFORE_ANOTHER_TRY = (0.1, 1.0)
SEE_THE_MANIFESTS = "Compare the cluster with images/kubernetes.yaml."

Json = dict[str, Any]
Query = Mapping[str, str | int | list[str]]


class Api:
    def __init__(self, config: KubernetesConfig) -> None:
        self.server = config.server or _server_of_our_pod()
        self._credentials = config.credentials
        self.namespace = self._read("namespace").lower()
        if not re.fullmatch("[a-z0-9-]{1,63}", self.namespace):
            raise self._no_credentials("namespace", "It is no namespace's name")
        self._pods = f"/api/v1/namespaces/{self.namespace}/pods"
        try:
            authority = ssl.create_default_context(cadata=self._read("ca.crt"))
        except (ssl.SSLError, ValueError, TypeError) as error:
            raise self._no_credentials("ca.crt", "It holds no certificate") from error
        # The default since Python 3.13, which the certificates of older clusters do not meet.
        authority.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self._http = httpx.AsyncClient(
            base_url=self.server,
            verify=authority,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=8),
            timeout=None,
            trust_env=False,
        )

    async def describe(self) -> str:
        version = (await self._call("GET", "/version"))["gitVersion"]
        return f"{version} at {self.server}, namespace {self.namespace}"

    async def address(self) -> tuple[str, int]:
        server = urlsplit(self.server)
        with self.translated():
            found = await trio.socket.getaddrinfo(server.hostname, None, type=socket.SOCK_DGRAM)
        return str(found[0][4][0]), server.port or 443

    async def our_address(self) -> str:
        """The one from which we reach the server. A datagram socket tells it, and sends nothing."""
        host, port = await self.address()
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with self.translated(), trio.socket.socket(family, socket.SOCK_DGRAM) as route:
            await route.connect((host, port))
            return str(route.getsockname()[0])

    async def create(self, pod: Json) -> None:
        # Its name is new, so only an earlier try of ours can have taken it.
        await self._call("POST", self._pods, body=pod, or_else="AlreadyExists")

    async def delete(self, name: str, *, grace: int) -> bool:
        """Whether there was such a pod."""
        query = {"gracePeriodSeconds": grace}
        answer = await self._call("DELETE", f"{self._pods}/{name}", query, or_else="NotFound")
        return answer.get("reason") != "NotFound"

    async def list(self, selector: str) -> Json:
        return await self._call("GET", self._pods, {"labelSelector": selector})

    @contextlib.asynccontextmanager
    async def stream(
        self, path: str, query: Query, headers: Mapping[str, str] | None = None
    ) -> AsyncIterator[httpx.Response]:
        """GET below the pods, for an answer that lasts. Read it under `translated`."""
        sent = {**self._authorization(), **(headers or {})}
        request = self._http.build_request("GET", self._pods + path, params=query, headers=sent)
        with self.translated(), trio.fail_after(CALL_TIMEOUT):
            response = await self._http.send(request, stream=True)
        try:
            if response.status_code >= 300:
                with self.translated(), trio.fail_after(CALL_TIMEOUT):
                    await response.aread()
                raise self._refused(response)
            yield response
        finally:
            with trio.CancelScope(shield=True):
                await response.aclose()

    @contextlib.contextmanager
    def translated(self) -> Iterator[None]:
        try:
            yield
        except (httpx.HTTPError, OSError, trio.TooSlowError) as error:
            raise TentError(
                Code.NO_RUNTIME,
                f"Kubernetes does not answer at {self.server}{_why(error)}.",
                "Check that the API server runs, that kubernetes.server names it, and that"
                f" {self._credentials / 'ca.crt'} is its authority's.",
            ) from error

    async def aclose(self) -> None:
        with trio.CancelScope(shield=True):
            await self._http.aclose()

    async def _call(
        self,
        method: str,
        path: str,
        query: Query | None = None,
        *,
        body: Json | None = None,
        or_else: str | None = None,
    ) -> Json:
        """`or_else` is a reason for refusal that is as good as success."""
        headers = self._authorization()
        request = self._http.build_request(method, path, params=query, json=body, headers=headers)
        with self.translated(), trio.fail_after(CALL_TIMEOUT):
            response = await self._send(request)
        answer = _object_in(response)
        if answer and (response.is_success or (or_else and answer.get("reason") == or_else)):
            return answer
        raise self._refused(response)

    async def _send(self, request: httpx.Request) -> httpx.Response:
        for pause in PAUSES_BEFORE_ANOTHER_TRY:
            with contextlib.suppress(httpx.TransportError):
                response = await self._http.send(request)
                if not _may_pass(response):
                    return response
            await trio.sleep(pause)
        return await self._http.send(request)

    def _authorization(self) -> dict[str, str]:
        # Read each time, as kubelet replaces it about every hour.
        token = self._read("token")
        if not (token.isascii() and token.isprintable()):
            raise self._no_credentials("token", "It should be one line of ASCII")
        return {"authorization": f"Bearer {token}"}

    def _read(self, name: str) -> str:
        try:
            text = (self._credentials / name).read_text("utf-8-sig").strip()
        except OSError as error:
            raise self._no_credentials(name, str(error.strerror)) from error
        except UnicodeError:
            raise self._no_credentials(name, "It is not UTF-8") from None
        if not text:
            raise self._no_credentials(name, "It is empty")
        return text

    def _no_credentials(self, name: str, why: str) -> TentError:
        return TentError(
            Code.NO_RUNTIME,
            f"{self._credentials / name} cannot be used. {why}.",
            "Run Tentbox in a pod with its service account's token, or name a folder with token,"
            " ca.crt and namespace in kubernetes.credentials.",
        )

    def _refused(self, response: httpx.Response) -> TentError:
        said = str(_object_in(response).get("message", response.text))
        message = f"Kubernetes refused ({response.status_code}): {clipped(printable(said), 1000)}"
        if "exceeded quota" in said:
            fix = "Try again later. The operator can raise the namespace's ResourceQuota."
            return HostFullError(Code.OVER_LIMIT, message, fix)
        if response.url.path.endswith("/exec") and response.status_code not in (401, 403, 429):
            fix = "Try again. The box has ended, or the API server cannot reach its node."
            return TentError(Code.BOX_STOPPED, message, fix)
        if response.status_code == 401:
            fix = f"Check that {self._credentials / 'token'} is current, and of this cluster."
        elif "RuntimeClass" in said:
            fix = "Set boxes.oci_runtime to a name from `kubectl get runtimeclass`, or remove it."
        else:
            fix = SEE_THE_MANIFESTS
        return TentError(Code.NO_RUNTIME, message, fix)


def _object_in(response: httpx.Response) -> Json:
    with contextlib.suppress(ValueError):
        if isinstance(answer := response.json(), dict):
            return answer
    return {}


def _may_pass(response: httpx.Response) -> bool:
    # Pods that are made at once can collide in the count of a ResourceQuota.
    collided = response.status_code == 409 and _object_in(response).get("reason") == "Conflict"
    return collided or response.status_code == 429 or response.is_server_error


def _why(error: BaseException | None) -> str:
    """The errors that wrap a failure of TLS have no text of their own."""
    while isinstance(error, Exception) and not str(error):
        error = error.__cause__ or error.__context__
    return f": {error}" if isinstance(error, Exception) else ""


def _server_of_our_pod() -> str:
    host, port = (os.environ.get(f"KUBERNETES_SERVICE_{part}", "") for part in ("HOST", "PORT"))
    if not host or not port.isdecimal():
        raise TentError(
            Code.NO_RUNTIME,
            'boxes.runtime is "kubernetes", but Tentbox is not in a pod.',
            "Run it from images/kubernetes.yaml, or set kubernetes.server.",
        )
    return f"https://{Listen(host, int(port))}"


def open_api(config: KubernetesConfig) -> contextlib.aclosing[Api]:
    return contextlib.aclosing(Api(config))
