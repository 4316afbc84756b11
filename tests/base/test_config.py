import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator import Code, TentError
from orchestrator.base.config_file import load_config
from orchestrator.base.home import Home
from orchestrator.base.quantities import GB, MB, parse_duration, parse_size

CLEAN = """\
sleep_after = "10m"  # café

[door]
listen = "127.0.0.1:9000"
product_cookies = ["sid"]

[boxes]
memory = "512MB"
cpus = 2

[boxes.room]
memory = "128 MiB"
"""
AGENT = '[agents.a]\nprovider = "OpenAI"\nmodel = "m"\n'
SMTP = '[smtp]\nhost = "smtp.test"\nsender = "Shop <shop@shop.test>"\n'


@pytest.fixture
def load(tmp_path):
    def load(content, name="tentbox.toml", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config(Home(tmp_path), None, options)

    return load


def refusal(load, content):
    with pytest.raises(TentError) as caught:
        load(content)
    assert caught.value.code is Code.BAD_INPUT
    return f"{caught.value.message} {caught.value.fix}"


def test_no_file_is_needed(tmp_path):
    config = load_config(Home(tmp_path / "new"))
    assert str(config.door.listen) == "127.0.0.1:8400"
    assert config.boxes.limits("build").memory == GB


def test_a_kind_of_box_takes_from_boxes_what_it_does_not_state(load):
    boxes = load(CLEAN).boxes
    assert (boxes.limits("room").memory, boxes.limits("room").cpus) == (128 * MB, 2)
    assert boxes.limits("build").memory == 512 * MB


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        CLEAN.replace("10m", "10 Minutes").replace("512MB", "0.5 gb").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("cpus", 'runtime = "Docker"\ncpus').encode(),
    ],
    ids=["bom", "crlf", "utf-16", "utf-16-be", "spellings", "cr", "case"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, saved):
    assert load(saved) == load(CLEAN)


def test_a_file_named_in_another_case_is_found(load):
    assert load(CLEAN, name="Tentbox.TOML").door.listen.port == 9000


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ('sleep_afer = "1m"', "sleep_afer is not a setting. Did you mean sleep_after?"),
        ('memory = "1GB"', "Did you mean boxes.memory?"),
        ('[boxes.room]\nMemory = "1GB"', "Did you mean boxes.room.memory?"),
        ("[boxes]\nprivileged = true", "boxes.privileged is not a setting"),
        (
            '[boxes]\npids = "many"',
            "boxes.pids should be a valid integer, without quotes (it is 'many')",
        ),
        ("[boxes]\npids = -1", "boxes.pids should be greater than"),
        ("[boxes]\nmemory = 512", "boxes.memory should be at least"),
        ('[boxes]\nmemory = "1,5GB"', "boxes.memory should be a size"),
        ("[boxes]\nmemory = 1GB", "line 2"),
        ('sleep_after =\N{NO-BREAK SPACE}"1m"', "Type the no-break space there again"),
        ("sleep_after = “1m”", "left double quotation mark"),
        ("mail = True", "true and false in lower case"),
        ('[boxes]\ntotal_memory = "500MB"', "total_memory of at least 2 GB"),
        ('sleep_after = "600"', "sleep_after should be a duration with its unit"),
        ('[door]\nproduct_cookies = "sid"', "door.product_cookies should be a list"),
        ('[door]\nlisten = "8400"', "door.listen should be an IP address and a port"),
        ('[door]\naddress = "http://example.com"', "should hold {id} once"),
        ('[door]\nlive = "http://{id}-live.localhost"', "should keep its addresses apart"),
        ('[door]\nframed_by = ["https://a.test; script-src *"]', "door.framed_by should be"),
        (CLEAN.encode("cp1252"), "line 1 is not valid UTF-8"),
        (CLEAN.encode("utf-16-le"), "UTF-16 with no byte order mark"),
        ("a = " + "[" * 100_000, "nested too deeply"),
        ("#" * (MB + 1), "over 1 MB"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_mistake_is_named_with_its_cause(load, content, told):
    assert told in refusal(load, content)


def test_options_win_over_the_file_key_by_key(load):
    config = load(CLEAN, framed_by=["https://a.test"], boxes={"pids": 99})
    assert config.door.framed_by == ("https://a.test",)
    assert (config.door.listen.port, config.boxes.pids, config.boxes.cpus) == (9000, 99, 2)


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("mail = true", "no mail server is set"),
        ('smtp.host = "smtp.test"', "both a host and a sender"),
        ('smtp = "smtp://me:hunter2@smtp.test"', "smtp should be a table"),
        ('smtp.host = "smtp://me:hunter2@smtp.test"', "smtp.host should be a host with no port"),
        ('smtp.host = "smtp.test:587"', "smtp.host should be a host with no port"),
        ('smtp.sender = "a@b.test\\nBcc: c@d.test"', "smtp.sender should have no line break"),
        (SMTP + 'password = "hunter2"', "both a user and a password"),
        (SMTP + 'user = "me"\npassword = ["hunter2"]', "smtp.password should be"),
        (SMTP + 'user = "me"\npassword = "hunter2"\npassword_env = "A"', "and not both"),
        (SMTP + 'user = "me"\npassword_env = "hunter2!"', "name of an environment variable"),
        (SMTP + 'user = "me"\npassword_env = "hunter2"', "is empty or not set"),
        (SMTP + 'user = "me"\npassword = "hunter2"\nsecurity = "none"', "as plain text"),
        (SMTP + "port = 465", 'security = "tls" for port 465'),
        (SMTP + 'pasword = "hunter2"', "Did you mean smtp.password?"),
    ],
)
def test_a_mistake_about_mail_is_named_without_the_password(load, content, told):
    assert told in refusal(load, content)
    assert "hunter2" not in refusal(load, content)


def test_the_mail_server_may_come_from_the_options_and_its_password_from_the_environment(
    load, monkeypatch
):
    monkeypatch.setenv("MAIL_PASSWORD", "hunter2")
    server = {"host": "SMTP.test.", "sender": "a@b.test", "security": "TLS", "user": "me"}
    smtp = load("mail = true", smtp=server | {"password_env": "MAIL_PASSWORD"}).smtp
    assert (smtp.host, smtp.chosen_port, smtp.read_password()) == ("smtp.test", 465, "hunter2")
    assert "hunter2" not in repr(load("", smtp=server | {"password": "hunter2"}))


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ('[agents.a]\nprovider = "openai"', "agents.a.model is missing. Add agents.a.model."),
        (AGENT.replace("OpenAI", "gemini"), "should be 'anthropic' or 'openai'"),
        (AGENT.replace(".a]", '."my agent"]'), "agents.my agent should be named with"),
        (AGENT.replace(".a]", "]"), "agents.provider should be a table"),
        (AGENT + 'key = "hunter2"', "Did you mean agents.a.key_env?"),
        (AGENT + 'key_env = "sk-hunter2"', "name of an environment variable"),
        (AGENT + 'url = "https://me:hunter2@llm.test"', "with no password or query"),
        (AGENT + 'url = "https://llm.test/v1?key=hunter2"', "with no password or query"),
        (AGENT + 'url = "localhost:8080"', "agents.a.url should be an address"),
        (AGENT + "budget = { calls = -1 }", "agents.a.budget.calls should be greater"),
        (AGENT + 'memory = "a.db"', "agents.a.memory should be a table"),
        (AGENT + 'memory = { file = "a.db", tabel = "t" }', "Did you mean agents.a.memory.table?"),
    ],
)
def test_a_mistake_about_an_agent_is_named_without_the_key(load, content, told):
    assert told in refusal(load, content)
    assert "hunter2" not in refusal(load, content)


def test_an_agents_memory_file_is_found_from_the_settings_folder(load, tmp_path):
    agent = load(AGENT + 'memory.file = "a.db"', agents={"a": {"model": "other"}}).agents["a"]
    assert (agent.provider, agent.model, agent.memory.file) == (
        "openai",
        "other",
        tmp_path / "a.db",
    )


@given(st.integers(0, 99), st.integers(0, 59), st.sampled_from(["", " "]))
def test_the_parts_of_a_duration_add_up(hours, minutes, gap):
    assert parse_duration(f"{hours}{gap}h{gap}{minutes}{gap}min") == hours * 3600 + minutes * 60


@given(st.text("0123456789. ,-kKmMgGbBishd", max_size=12))
def test_any_text_is_a_quantity_or_a_plain_refusal(text):
    for parse in (parse_duration, parse_size):
        try:
            assert parse(text) >= 0
        except ValueError as error:
            assert str(error).startswith("should be a")  # noqa: PT017
