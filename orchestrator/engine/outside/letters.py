"""A letter: read from a room's hostile JSON, and written as a message."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from email import policy
from email.header import Header
from email.message import EmailMessage
from email.utils import format_datetime, formataddr
from secrets import token_hex

from orchestrator.base.definitions import Shape
from orchestrator.base.errors import Code, TentError
from orchestrator.base.mail_addresses import CONTROLS, MailAddress
from orchestrator.base.quantities import KB, format_size
from orchestrator.base.shapes.data import Letter
from orchestrator.engine.values import MisfitError, fitted, nearest, spelled_time

MAX_RECIPIENTS = 50
MAX_SUBJECT = 500
MAX_BODIES = 512 * KB

_TEXTS = {
    "subject": Shape(type="text", max=MAX_SUBJECT),
    "text": Shape(type="text"),
    "html": Shape(type="text", optional=True),
}
_ADDRESSES = ("to", "cc", "bcc", "replyTo")
# Headers are set raw and left so: the library would decode an encoded word in a user's text.
_POLICY = policy.SMTP.clone(refold_source="none", cte_type="7bit")
_FIX = "Give mail.send { to, subject, text }, and html, cc, bcc or replyTo if you need them."


def recipients_of(letter: Letter) -> list[str]:
    everyone = (*letter.to, *letter.cc, *letter.bcc)
    return list(dict.fromkeys(MailAddress.parse(one).address for one in everyone))


def letter_from(given: object) -> Letter:
    if not isinstance(given, dict):
        raise TentError(Code.BAD_INPUT, "The letter is not an object.", _FIX)
    _check_keys(given)
    to, cc, bcc, reply_to = (_addresses(key, given.get(key)) for key in _ADDRESSES)
    _check_count(count := len(to) + len(cc) + len(bcc))
    if not count:
        raise TentError(Code.BAD_INPUT, "The letter has no recipient.", _FIX)
    subject, text, html = (_text(key, given.get(key)) for key in _TEXTS)
    if len(text.encode()) + len(html.encode()) > MAX_BODIES:
        message = f"The letter's text and html are over {format_size(MAX_BODIES)}."
        raise TentError(Code.OVER_LIMIT, message, "Send a link to what is long.")
    subject, now = CONTROLS.sub(" ", subject).strip(), spelled_time(datetime.now(UTC))
    return Letter(token_hex(12), now, to, cc, bcc, reply_to, subject, text, html or None, False)


def as_message(letter: Letter, sender: MailAddress) -> bytes:
    """In ASCII, with no trace of `bcc`. Blocks."""
    message = EmailMessage(_POLICY)
    message.set_raw("From", _address_header([sender]))
    for name, texts in (("To", letter.to), ("Cc", letter.cc), ("Reply-To", letter.reply_to)):
        if texts:
            message.set_raw(name, _address_header(map(MailAddress.parse, texts)))
    is_plain = letter.subject.isascii() and "=?" not in letter.subject
    message.set_raw("Subject", letter.subject if is_plain else _encoded(letter.subject, "Subject"))
    message.set_raw("Date", format_datetime(datetime.fromisoformat(letter.time)))
    message.set_raw("Message-ID", f"<{letter.id}@{sender.domain}>")
    message.set_raw("Auto-Submitted", "auto-generated")
    message.set_content(letter.text, cte="quoted-printable")
    if letter.html:
        message.add_alternative(letter.html, subtype="html", cte="quoted-printable")
    return message.as_bytes()


def _check_keys(given: Iterable[str]) -> None:
    known = (*_TEXTS, *_ADDRESSES)
    if (unknown := next((key for key in given if key not in known), None)) is None:
        return
    if unknown.lower() in ("from", "sender"):
        message = "A letter cannot name its sender, which is the operator's smtp.sender."
        raise TentError(Code.BAD_INPUT, message, "Give replyTo, to get the answers.")
    message = f"{unknown[:80]!r} is not a part of a letter{nearest(unknown, known)}."
    raise TentError(Code.BAD_INPUT, message, _FIX)


def _addresses(key: str, given: object) -> tuple[str, ...]:
    texts = given if isinstance(given, list) else [] if given in (None, "") else [given]
    _check_count(len(texts))
    addresses = []
    for text in texts:
        try:
            addresses.append(str(MailAddress.parse(text)))
        except ValueError as error:
            shown = f" {text[:80]!r}" if isinstance(text, str) else ""
            message = f"The letter's {key}{shown} {error}."
            raise TentError(Code.BAD_INPUT, message, "Give several addresses as a list.") from None
    return tuple(addresses)


def _check_count(count: int) -> None:
    if count > MAX_RECIPIENTS:
        message = f"A letter can have {MAX_RECIPIENTS} recipients, and this has {count:,}."
        raise TentError(Code.OVER_LIMIT, message, "Send several letters.")


def _text(key: str, given: object) -> str:
    try:
        return str(fitted(_TEXTS[key], given) or "")
    except MisfitError as misfit:
        raise TentError(Code.BAD_INPUT, f"The letter's {key} {misfit}.", _FIX) from None


def _address_header(addresses: Iterable[MailAddress]) -> str:
    return ",\n ".join(
        formataddr((one.name, one.address))
        if re.fullmatch(r"[^=\x80-\U0010ffff]*", one.name)
        else f"{_encoded(one.name, 'Reply-To')}\n <{one.address}>"
        for one in addresses
    )


def _encoded(text: str, after: str) -> str:
    """As encoded words, on lines that have room for the header's name `after`."""
    return Header(text, "utf-8", header_name=after).encode(maxlinelen=76)
