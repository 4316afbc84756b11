"""Hands a letter to the operator's mail server. The project is told only the kind of a failure."""

import base64
import contextlib
import logging
import smtplib
import socket
import ssl
import threading

import trio

from orchestrator.base.config import SmtpConfig
from orchestrator.base.errors import Code, TentError
from orchestrator.base.mail_addresses import MailAddress
from orchestrator.base.shapes.data import Letter
from orchestrator.base.text import clipped, printable
from orchestrator.engine.outside.blanking import Blanker
from orchestrator.engine.outside.letters import as_message, recipients_of
from orchestrator.engine.outside.threads import Threads
from orchestrator.engine.outside.tls import client_context

# Under the default time of a call, so that its function hears why.
DEADLINE = 20.0

logger = logging.getLogger(__name__)
_sending = Threads("sending mail", 16)
_FOR_THE_OPERATOR = "The orchestrator's log has the cause. Check [smtp] in its configuration."


async def deliver(letter: Letter, config: SmtpConfig, workspace: str) -> None:
    """To all of its recipients or to none. Raises T0031."""
    if not config.host or not config.sender:
        fix = "Add an [smtp] table with a host and a sender to the configuration."
        raise _not_sent("no mail server is set", fix)
    session = _Session(config, config.host, config.sender)
    cause = f"no answer in {DEADLINE:g} s"
    failure = _out_of_time()
    try:
        with trio.move_on_after(DEADLINE):
            await _sending.run(lambda: session.hand_over(letter), abandon_on_cancel=True)
    except (OSError, ValueError) as error:  # smtplib's, the second for a garbled challenge
        cause, failure = _cause(error, config), _failure(error)
    finally:
        session.cut()
    if not session.was_accepted:
        logger.warning("A letter of %s was not sent through %s: %s", workspace, config.host, cause)
        raise failure


class _Session(smtplib.SMTP):
    def __init__(self, config: SmtpConfig, host: str, sender: MailAddress) -> None:
        # Left to itself, it would look up this machine's name and tell it to every recipient.
        super().__init__(local_hostname=sender.domain, timeout=DEADLINE)
        self.was_accepted = False
        self._config = config
        self._host = host  # which `starttls` holds the certificate to
        self._sender = sender
        self._cutting = threading.Lock()
        self._is_cut = False
        self._handle: socket.socket | None = None

    def hand_over(self, letter: Letter) -> None:
        message = as_message(letter, self._sender)
        with contextlib.closing(self):
            _expect(self.connect(self._host, self._config.chosen_port), 220)
            if self._config.security == "starttls":
                self.starttls(context=client_context())
            self.ehlo_or_helo_if_needed()
            if self._config.user:
                self._sign_in(self._config.user, self._config.read_password())
            _expect(self.docmd("MAIL", f"FROM:<{self._sender.address}>"), 250)
            for recipient in recipients_of(letter):
                if (reply := self.docmd("RCPT", f"TO:<{recipient}>"))[0] not in (250, 251):
                    raise smtplib.SMTPRecipientsRefused({recipient: reply})
            _expect(self.data(message), 250)
            self.was_accepted = True
            self.putcmd("QUIT")

    def cut(self) -> None:
        """From any thread. What has been given up on must not be sent later."""
        with self._cutting:
            self._is_cut = True
            if self._handle:
                with self._handle, contextlib.suppress(OSError):
                    self._handle.shutdown(socket.SHUT_RDWR)

    def _get_socket(self, host: str, port: int, timeout: float) -> socket.socket:
        with socket.create_connection((host, port), timeout) as plain:
            with self._cutting:
                if self._is_cut:
                    raise TimeoutError
                self._handle = plain.dup()  # since TLS takes the socket over
            if self._config.security == "tls":
                return client_context().wrap_socket(plain, server_hostname=host)
            return plain.dup()

    def _sign_in(self, user: str, password: str) -> None:
        if (user + password).isascii():
            self.login(user, password)
            return
        # smtplib takes only ASCII, though PLAIN is UTF-8.
        token = base64.b64encode(f"\0{user}\0{password}".encode(errors="surrogateescape"))
        if (reply := self.docmd("AUTH", f"PLAIN {token.decode()}"))[0] != 235:
            raise smtplib.SMTPAuthenticationError(*reply)


def _expect(reply: tuple[int, bytes], code: int) -> None:
    if reply[0] != code:
        raise smtplib.SMTPResponseException(*reply)


def _failure(error: Exception) -> TentError:
    match error:
        case smtplib.SMTPRecipientsRefused(recipients=recipients):
            ((address, (code, _)),) = recipients.items()
            fix = "Check the address. Nobody got the letter."
            return _not_sent(f"the mail server refused the recipient {address} ({code})", fix)
        case smtplib.SMTPAuthenticationError():
            return _not_sent("the mail server did not let Tentbox sign in")
        case smtplib.SMTPResponseException(smtp_code=code):
            return _not_sent(f"the mail server refused it ({code})")
        case smtplib.SMTPNotSupportedError():
            return _not_sent("the mail server does not offer the encryption or sign-in that is set")
        case ssl.SSLError():
            return _not_sent("no trusted TLS connection to the mail server could be made")
    return _not_sent("the mail server could not be reached, or hung up")


def _cause(error: Exception, config: SmtpConfig) -> str:
    blanker = Blanker(filter(None, [config.read_password()]))
    text = blanker.blanked_text(f"{type(error).__name__}: {error}")
    return clipped(printable(text).replace("\n", " "), 300)


def _out_of_time() -> TentError:
    message = f"The letter may not have been sent: the mail server took over {DEADLINE:g} s."
    return TentError(Code.NOT_SENT, message, _FOR_THE_OPERATOR)


def _not_sent(cause: str, fix: str = _FOR_THE_OPERATOR) -> TentError:
    return TentError(Code.NOT_SENT, f"The letter was not sent: {cause}.", fix)
