"""Where a client's requests go, and what it means when they do not arrive."""

import contextlib
import os
import socket
import ssl
from collections.abc import Iterator
from typing import Any

import httpx

from orchestrator.base.errors import Code, TentError
from orchestrator.base.home import Home, socket_address

CONNECT_TIMEOUT = 10.0
# Sooner than the API closes an idle connection, so that no request meets the closing.
KEEP_IDLE = 2.0


class Destination:
    def __init__(
        self,
        url: str | None,
        key: str | None,
        home: str | os.PathLike[str] | None,
        timeout: float | None,
        verify: ssl.SSLContext | None,
    ) -> None:
        if url is not None and home is not None:
            raise TentError(Code.BAD_INPUT, "A client has one way to go.", "Give a url or a home.")
        if url is None and key is not None:
            fix = "Give the API's url too. The socket in a home folder takes no key."
            raise TentError(Code.BAD_INPUT, "There is a key, and no url to send it to.", fix)
        self.url = None if url is None else _checked_url(url)
        self.home = Home.find(home)
        self._key = None if key is None else _checked_key(key)
        self._timeout = timeout
        self._verify = verify

    def __str__(self) -> str:
        return str(self.url or self.home.path)

    def client_options(self) -> dict[str, Any]:
        key = {"authorization": f"Bearer {self._key}"} if self._key else {}
        connect = min(CONNECT_TIMEOUT, self._timeout or CONNECT_TIMEOUT)
        return {
            "base_url": self.url or "http://tentbox",
            "headers": {"accept-encoding": "identity", **key},
            "timeout": httpx.Timeout(self._timeout, connect=connect),
            "trust_env": False,  # no proxy that happens to be set gets the key
        }

    def tcp_options(self) -> dict[str, Any]:
        assert self.url
        return {
            # Plain HTTP is spared the loading of certificates.
            "verify": self.url.scheme == "https" and (self._verify or True),
            # A turn or a stream keeps its connection, and must hold up no other call.
            "limits": httpx.Limits(max_keepalive_connections=20, keepalive_expiry=KEEP_IDLE),
            "socket_options": list(_keepalive()),
        }

    @contextlib.contextmanager
    def socket_address(self) -> Iterator[str]:
        with contextlib.ExitStack() as stack:
            try:
                self.home.socket.stat()
                address = stack.enter_context(socket_address(self.home.socket))
            except PermissionError:
                message = f"{self} is another user's."
                raise TentError(Code.FORBIDDEN, message, "Run this as that user.") from None
            except OSError as error:
                raise httpx.ConnectError(str(error)) from error
            yield address

    @contextlib.contextmanager
    def failures(self) -> Iterator[None]:
        try:
            yield
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            if self.url is None:
                raise self._not_running(f"No orchestrator runs on {self}.") from None
            raise self._not_running(f"{self} cannot be reached: {_cause(error)}.") from None
        except httpx.TimeoutException:
            if self._timeout is None:  # The kernel has given up on the other machine.
                raise self.cut_short() from None
            message = f"The orchestrator said nothing for {self._timeout:g} s."
            fix = "Give the client a longer timeout. What was asked may still happen."
            raise TentError(Code.OUT_OF_TIME, message, fix) from None
        except (httpx.RequestError, ssl.SSLError):
            raise self.cut_short() from None

    def cut_short(self) -> TentError:
        return self._not_running("The orchestrator stopped before it answered.")

    def _not_running(self, message: str) -> TentError:
        if self.url is None:
            fix = "Start one with `tentbox serve` or `tentbox dev DIR`, or pass its --home."
        else:
            fix = "See that it runs, and that its `api.listen` or its front proxy has this address."
        return TentError(Code.NOT_RUNNING, message, fix)


def _cause(error: BaseException) -> str:
    """On trio, httpx's own error has no text."""
    while not str(error) and error.__context__ and not isinstance(error, httpx.TimeoutException):
        error = error.__context__
    return str(error).rstrip(".") or "it does not answer"


def _checked_url(text: str) -> httpx.URL:
    """The text is never quoted: it may be a key, or hold one."""
    with contextlib.suppress(httpx.InvalidURL, TypeError, UnicodeError):
        url = httpx.URL(str(text).strip())
        is_plain = not (url.userinfo or url.query or url.fragment)
        if url.scheme in ("http", "https") and url.host and is_plain and (url.port or 0) < 1 << 16:
            return url.copy_with(path=url.path.rstrip("/").removesuffix("/v1"))
    raise TentError(
        Code.BAD_INPUT,
        "The url is not the address of an API.",
        'Give one such as "http://127.0.0.1:8401", with the key as `key=`. For a folder, `home=`.',
    )


def _checked_key(text: str) -> str:
    key = text.removeprefix("\ufeff").strip()  # as it is read from a file
    if not (key and key.isascii() and key.isprintable()):
        message = "The key is empty, or holds a character that no key has."
        raise TentError(Code.BAD_INPUT, message, "Give one of those under [api.keys].")
    return key


def _keepalive() -> Iterator[tuple[int, int, int]]:
    """An answer may take an hour, so only the kernel can tell that the other machine has gone."""
    yield socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1
    for name, amount in (("TCP_KEEPIDLE", 60), ("TCP_KEEPINTVL", 15), ("TCP_KEEPCNT", 4)):
        if hasattr(socket, name):
            yield socket.IPPROTO_TCP, getattr(socket, name), amount
