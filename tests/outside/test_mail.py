"""Mail, with the test playing the room against a real SMTP server on loopback."""

import base64
import contextlib
import email
import email.policy
import json
import sqlite3
import subprocess
import sys
import time
import traceback

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from orchestrator import Code, TentError
from orchestrator.base.config import Config
from orchestrator.base.mail_addresses import MailAddress
from orchestrator.engine.outside import mail, mailbox, smtp
from orchestrator.engine.outside.letters import MAX_BODIES, as_message, letter_from, recipients_of
from tests.support.mail_server import MailServer

LETTER = {"to": "ann@example.test", "subject": "Hello", "text": "Welcome."}
HEADERS = ["From", "To", "Subject", "Date", "Message-ID", "Auto-Submitted"]
HEADERS += ["Content-Type", "Content-Transfer-Encoding", "MIME-Version"]
LOGIN = {"user": "operator", "password": "hunter2-hunter2"}
BREAKS = ["\r\n", "\n", "\r", "\u2028", "\u2029", "\x85", "\x0b", "\0"]
ENCODED = ["=?utf-8?q?=0D=0ABcc:_eve@evil.test?=", "=?utf-8?b?DQpYLUV2aWw6IDE=?="]


@pytest.fixture
def server():
    with MailServer() as server:
        yield server


@pytest.fixture
def mail_of(tmp_path, tenant):
    def mail_of(side="test", port=None, *, really=False, check_space=lambda: None, **settings):
        usual = {"host": "127.0.0.1", "security": "none", "sender": "Shöp <shop@shop.test>"}
        config = Config(mail=really, smtp={**usual, "port": port, **settings} if port else {})
        return mail.Mail(tmp_path / side, side, config, tenant, check_space)

    return mail_of


async def send(mail, **parts):
    return json.loads(await mail.send({"op": "mail", "letter": LETTER | parts}))


async def refusal(mail, **parts):
    with pytest.raises(TentError) as caught:
        await send(mail, **parts)
    told = "".join(traceback.format_exception(caught.value)) + caught.value.fix
    assert not any(word in told for word in ("hunter2", "internal-relay"))
    return f"{caught.value} {caught.value.fix}"


async def test_the_test_side_keeps_its_letters_and_sends_none(mail_of, server, tmp_path):
    test = mail_of("test", server.port)
    assert (await test.letters(10), list(tmp_path.iterdir())) == ([], [])
    first = await send(test, cc=["Bo <bo@example.test>"], bcc="cy@example.test", html="<b>é</b>")
    second = await send(test, subject="Again")
    assert (first["sent"], server.received) == (False, [])
    newer, older = await mail_of("test").letters(10)
    assert (newer.id, newer.subject, older.id) == (second["id"], "Again", first["id"])
    assert (older.cc, older.bcc) == (("Bo <bo@example.test>",), ("cy@example.test",))
    assert (older.text, older.html, older.sent) == ("Welcome.", "<b>é</b>", False)
    assert await test.letters(1) == [newer]


async def test_a_letter_is_sent_whole_with_its_bcc_hidden(mail_of, server):
    test, subject = mail_of("test", server.port, really=True), "Grüße 🎉 " * 20 + "und tschüs"
    text, html = "Zeile ü\n.\nQUIT\r\n" + "long " * 400 + "\n", "<p>日本語</p>\n"
    to = ['"Doe, Jo" <jo@example.test>', "Zoë <zoe@Bücher.test>"]
    others = {"cc": "jo@example.test", "bcc": ["hidden@example.test"], "replyTo": "us@shop.test"}
    answer = await send(test, to=to, subject=subject, text=text, html=html, **others)
    (got,) = server.received
    assert got.sender == "shop@shop.test"
    assert got.recipients == ["jo@example.test", "zoe@xn--bcher-kva.test", "hidden@example.test"]
    assert got.raw.isascii()
    assert b"hidden" not in got.raw
    assert max(map(len, got.raw.split(b"\r\n"))) <= 78
    message = got.message
    assert (message["from"], message["subject"]) == ("Shöp <shop@shop.test>", subject)
    assert [one.display_name for one in message["to"].addresses] == ["Doe, Jo", "Zoë"]
    assert message["reply-to"] == "us@shop.test"
    assert [part.get_content().splitlines() for part in message.iter_parts()] == [
        text.splitlines(),
        html.splitlines(),
    ]
    assert answer["sent"]
    assert [(one.id, one.sent) for one in await test.letters(10)] == [(answer["id"], True)]


async def test_the_live_side_always_sends_and_keeps_no_letter(mail_of, server, tmp_path):
    assert "T0031: The letter was not sent: no mail server" in await refusal(mail_of("live"))
    live = mail_of("live", server.port)
    assert (await send(live))["sent"]
    assert (len(server.received), await live.letters(10)) == (1, [])
    assert b"Welcome" not in (tmp_path / "live" / "mail.db").read_bytes()


async def test_a_line_break_adds_no_header_and_no_recipient(mail_of, server):
    live = mail_of("live", server.port)
    for subject, shown in [
        *((f"Hi{mark}Bcc: eve@evil.test", "Hi Bcc: eve@evil.test") for mark in BREAKS),
        *((word, word) for word in ENCODED),
    ]:
        await send(live, subject=subject)
        got = server.received.pop()
        assert (got.message.keys(), got.recipients) == (HEADERS, ["ann@example.test"])
        assert got.message["subject"] == shown
    for piece in [f"{mark}Bcc: eve@evil.test" for mark in BREAKS] + ENCODED:
        for address in (f"a@b.test{piece}", f'"A{piece}" <a@b.test>', f"{piece}@b.test"):
            for key in ("to", "cc", "bcc", "replyTo"):
                assert "T0002" in await refusal(live, **{key: address})
    assert server.received == []


PIECES = [*'aé "\\<>@,;:()=?.', *BREAKS, *ENCODED, "Bcc: eve@evil.test", "x" * 70]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)


@given(TEXTS, TEXTS, st.sampled_from(["{} <a@b.test>", '"{}" <a@b.test>', "{}a@b.test"]))
def test_any_subject_and_address_are_refused_or_stay_in_their_headers(subject, name, form):
    try:
        letter = letter_from(LETTER | {"subject": subject, "to": form.format(name)})
    except TentError as error:
        assert error.code in (Code.BAD_INPUT, Code.TOO_LARGE)  # noqa: PT017
        return
    raw = as_message(letter, MailAddress.parse("shop@shop.test"))
    message = email.message_from_bytes(raw, policy=email.policy.default)
    assert (message.keys(), message["subject"]) == (HEADERS, letter.subject)
    assert [one.addr_spec for one in message["to"].addresses] == recipients_of(letter)
    assert len(recipients_of(letter)) == 1


async def test_a_letter_that_is_wrong_is_refused_with_the_cause(mail_of):
    test, many = mail_of(), [f"a{number}@b.test" for number in range(30)]
    for parts, told in [
        ({"from": "ceo@bank.test"}, "the operator's smtp.sender"),
        ({"reply_to": "a@b.test"}, "(but replyTo is)"),
        ({"to": []}, "no recipient"),
        ({"to": "a@b.test, c@d.test"}, "should be one address"),
        ({"to": "a@b.test, C <c@d.test>"}, "should be one address"),
        ({"to": "a@b.test> NOTIFY=SUCCESS"}, "should be one address"),
        ({"to": "a@127.0.0.1"}, "should be one address"),
        ({"to": [["a@b.test"]]}, "should be one address"),
        ({"to": "zoë@b.test"}, "only ASCII before its @"),
        ({"to": many, "bcc": many}, "T7102: A letter can have 50 recipients"),
        ({"subject": None}, "subject is required"),
        ({"subject": "a" * 501}, "at most 500 characters"),
        ({"text": 7}, "text should be a text"),
        ({"html": "\ud83c"}, "half of a character"),
        ({"text": "é" * (MAX_BODIES // 2 + 1)}, "T7102: The letter's text and html are over"),
    ]:
        assert told in await refusal(test, **parts)
    with pytest.raises(TentError, match="not an object"):
        await test.send({"op": "mail"})
    assert await test.letters(10) == []


@pytest.mark.parametrize("security", ["starttls", "tls"])
async def test_the_password_goes_only_to_a_server_with_the_right_certificate(
    mail_of, security, certificate, monkeypatch, looked_up
):
    with MailServer(security, certificate, tuple(LOGIN.values())) as server:

        def through(host):
            return mail_of("live", server.port, host=host, security=security, **LOGIN)

        assert "no trusted TLS" in await refusal(through("api.test"))
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert "no trusted TLS" in await refusal(through("other.test"))
        assert server.logins == []
        await send(through("api.test"))
        assert [one.was_encrypted for one in server.received] == [True]
        assert server.logins == [tuple(LOGIN.values())]


async def test_a_server_that_offers_no_starttls_is_told_nothing(mail_of, server):
    live = mail_of("live", server.port, security="starttls", **LOGIN)
    assert "does not offer the encryption" in await refusal(live)
    assert (server.logins, server.received) == ([], [])


async def test_a_password_need_not_be_ascii(mail_of):
    with MailServer(login=("me", "pässword")) as server:
        assert (await send(mail_of("live", server.port, user="me", password="pässword")))["sent"]


async def test_a_failure_tells_the_project_its_kind_and_the_operator_its_cause(
    mail_of, tenant, caplog
):
    with MailServer() as server:
        told = await refusal(mail_of("live", server.port, **LOGIN))
        assert "T0031: The letter was not sent: the mail server did not let Tentbox sign" in told
        test = mail_of("test", server.port, really=True)
        told = await refusal(test, cc="unknown@example.test")
        assert "refused the recipient unknown@example.test (550)" in told
        assert server.received == []
        assert [one.sent for one in await test.letters(10)] == [False]
    log = "\n".join(line.text for line in tenant.log.lines())
    assert ("T0031" in log, "operator" in log, "internal-relay" in log) == (True, False, False)
    assert ("internal-relay" in caplog.text, "535" in caplog.text) == (True, True)
    for form in ("hunter2", base64.b64encode(b"hunter2-hunter2").decode()):
        assert form not in caplog.text


@pytest.mark.parametrize("how", ["deadline", "cancelled", "hung up"])
async def test_a_server_that_stalls_is_cut_off(mail_of, mock_clock, how):
    async def attempt():
        told.append(await refusal(mail_of("live", listener.socket.getsockname()[1])))

    (listener,), told = await trio.open_tcp_listeners(0, host="127.0.0.1"), []
    async with listener, trio.open_nursery() as nursery:
        nursery.start_soon(attempt)
        stream = await listener.accept()
        await stream.send_all(b"220 Hello\r\n")
        assert await stream.receive_some() == b"ehlo shop.test\r\n"
        if how == "deadline":
            mock_clock.jump(smtp.DEADLINE)
        elif how == "cancelled":
            nursery.cancel_scope.cancel()
        else:
            await stream.send_eof()
    async with stream:
        assert await stream.receive_some() == b""
    expected = {"deadline": ["took over 20 s"], "cancelled": [], "hung up": ["or hung up"]}[how]
    assert all(words in one for words, one in zip(expected, told, strict=True))


async def test_the_hours_limit_outlasts_a_restart_and_not_the_hour(mail_of, server, monkeypatch):
    for _ in range(2):
        await send(mail_of("live", server.port, per_hour=2))
    live = mail_of("live", server.port, per_hour=2)
    assert "T7102: A side may send 2 letters an hour" in await refusal(live)
    await send(mail_of("test", server.port, really=True, per_hour=2))
    later = time.time() + mailbox.HOUR
    monkeypatch.setattr(time, "time", lambda: later)
    await send(live)
    assert len(server.received) == 4


async def test_the_mailbox_drops_its_oldest_and_stops_a_loop(mail_of, monkeypatch, mock_clock):
    monkeypatch.setattr(mailbox, "MAX_LETTERS", 3)
    monkeypatch.setattr(mailbox, "MAX_SIZE", 10_000)
    monkeypatch.setattr(mail, "KEPT_IN_AN_HOUR", 7)
    test = mail_of()
    for number in range(5):
        await send(test, subject=str(number))
    assert [one.subject for one in await test.letters(10)] == ["4", "3", "2"]
    for subject in ("large", "larger", "largest"):
        await send(test, subject=subject, text="a" * 6000)
    assert [one.subject for one in await test.letters(10)] == ["largest"]
    assert "T7102" in await refusal(test)
    mock_clock.jump(mailbox.HOUR)
    await send(test)


async def test_a_mailbox_that_cannot_be_written_is_a_clear_error(mail_of, server, tmp_path):
    def full():
        raise TentError(Code.DISK, "The disk is nearly full.", "Free some space.")

    assert "nearly full" in await refusal(mail_of(port=server.port, really=True, check_space=full))
    file = tmp_path / "test" / "mail.db"
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 99")
    before = file.read_bytes()
    assert "has format 99" in await refusal(mail_of())
    assert file.read_bytes() == before
    file.write_text("not a database, " * 100)
    told = await refusal(mail_of())
    assert ("T0022" in told, str(tmp_path) in told, server.received) == (True, False, [])


WRITER = """
import pathlib, sys
from orchestrator.engine.outside.letters import letter_from
from orchestrator.engine.outside.mailbox import Mailbox

while True:
    letter = letter_from({"to": "a@b.test", "subject": "Hello", "text": "a" * 200_000})
    Mailbox(pathlib.Path(sys.argv[1])).keep(letter)
    print(letter.id, flush=True)
"""


@pytest.mark.slow
def test_a_kill_loses_no_letter_that_was_kept_and_leaves_no_half_one(tmp_path):
    for count in range(1, 9):
        command = [sys.executable, "-c", WRITER, tmp_path]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writer:
            kept = {writer.stdout.readline().strip() for _ in range(count)}
            time.sleep(count / 2000)  # so that the kills land at different points of a write
            writer.kill()
        letters = mailbox.Mailbox(tmp_path).newest(500)
        assert kept <= {one.id for one in letters}
        assert {len(one.text) for one in letters} == {200_000}
