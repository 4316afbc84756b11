"""A real SMTP server on loopback, which keeps what it is given."""

import asyncio
import email
import email.policy
import socket
import ssl
import threading
from dataclasses import dataclass

from aiosmtpd.smtp import SMTP, AuthResult


@dataclass
class Received:
    sender: str
    recipients: list[str]
    raw: bytes
    was_encrypted: bool

    @property
    def message(self):
        return email.message_from_bytes(self.raw, policy=email.policy.default)


class MailServer:
    """Refuses every recipient whose address starts with "unknown"."""

    def __init__(self, security="none", certificate=None, login=None):
        self.received = []
        self.logins = []
        self._security = security
        self._login = login
        self._sessions = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._tls = certificate and ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        if certificate:
            self._tls.load_cert_chain(certificate, certificate.with_suffix(".key"))

    def __enter__(self):
        ready = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve(ready)], daemon=True)
        self._thread.start()
        ready.wait()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if address.startswith("unknown"):
            return "550 No such user at internal-relay-7"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802 (aiosmtpd's names)
        encrypted = bool(server.transport.get_extra_info("ssl_object"))
        letter = Received(envelope.mail_from, envelope.rcpt_tos, envelope.content, encrypted)
        self.received.append(letter)
        return "250 OK"

    async def _serve(self, ready):
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        tls = self._tls if self._security == "tls" else None
        async with await self._loop.create_server(self._session, sock=self._listener, ssl=tls):
            ready.set()
            await self._stopping.wait()
            for session in self._sessions:
                if session.transport:
                    session.transport.abort()

    def _session(self):
        self._sessions.append(
            SMTP(
                self,
                hostname="mail.test",
                tls_context=self._tls if self._security == "starttls" else None,
                authenticator=self._authenticate,
                auth_require_tls=False,
            )
        )
        return self._sessions[-1]

    def _authenticate(self, server, session, envelope, mechanism, given):
        self.logins.append(login := (given.login.decode(), given.password.decode()))
        if login == self._login:
            return AuthResult(success=True)
        return AuthResult(success=False, handled=False, message=f"535 No {':'.join(login)} here")
