import pytest

from orchestrator.base.config import PackagesConfig
from orchestrator.base.config_file import load_config
from orchestrator.base.errors import TentError
from orchestrator.base.home import Home
from orchestrator.builds.packages.npmrc import RegistrySettings
from orchestrator.builds.packages.registry import open_client, path_in_registry


@pytest.fixture
def settings(tmp_path):
    def find(npmrc="", machines="", environment=(), **config):
        (tmp_path / ".npmrc").write_bytes(npmrc.encode("utf-8-sig").replace(b"\n", b"\r\n"))
        (tmp_path / "npmrc").write_text(machines)
        ours = {"HOME": str(tmp_path), "NPM_CONFIG_GLOBALCONFIG": str(tmp_path / "npmrc")}
        return RegistrySettings.find(PackagesConfig(**config), ours | dict(environment))

    return find


def test_the_configuration_stands_over_npms_settings_in_npms_own_order(settings):
    files = ('; mine\nregistry = "https://user.test/" ; at work', "registry=https://machine.test")
    environment = {"npm_config_registry": "https://environment.test"}
    assert settings().address is None
    assert settings("", files[1]).address == "https://machine.test/"
    assert settings(*files).address == "https://user.test/"
    assert settings(*files, environment).address == "https://environment.test/"
    assert settings(*files, environment, registry="http://ours.test").address == "http://ours.test/"


def test_a_credential_of_npms_goes_only_to_the_registry_that_it_names(settings):
    found = settings(
        "//a.test/npm/:_authToken=${SECRET}\n//b.test:_auth=YTpi\n"
        "//c.test/:username=a\n//c.test/:_password=Yg==",
        environment={"SECRET": "s"},
    )
    assert found.authorization("https://a.test/npm/more/") == "Bearer s"
    assert found.authorization("https://b.test/") == "Basic YTpi"
    assert found.authorization("https://c.test/") == "Basic YTpi"
    for other in (
        "https://a.test/",
        "https://a.test/npm2/",
        "https://b.test:8/",
        "https://d.test/",
    ):
        assert found.authorization(other) is None


def test_npms_proxy_is_not_for_the_hosts_that_it_excepts(settings):
    found = settings("proxy=http://proxy.test", environment={"NO_PROXY": "x.test, .inner.test"})
    assert found.proxy_for("https://npm.outer.test/") == "http://proxy.test"
    assert found.proxy_for("https://npm.inner.test/") is None


async def test_a_proxys_password_is_in_no_error(settings):
    with pytest.raises(TentError, match="address is not a URL") as refusal:
        async with open_client(settings("proxy=http://a:hunter2/x@p.test"), "https://a.test/"):
            pass
    assert "hunter2" not in str(refusal.value)


def test_a_credential_in_the_configuration_is_never_shown(settings, tmp_path):
    found = settings(registry="https://a:hunter2@a.test/npm")
    assert found.address == "https://a.test/npm/"
    assert found.authorization(found.address) == "Basic YTpodW50ZXIy"
    assert settings(registry="https://a:hun/ter@a.test").address == "https://a.test/"
    assert "hunter2" not in repr(found) + repr(settings(token="hunter2"))

    (tmp_path / "tentbox.toml").write_text(
        '[packages]\nregistry = "a:hunter2@a.test"\ntoken = 2222'
    )
    with pytest.raises(TentError, match="registry should be an address") as refusal:
        load_config(Home(tmp_path), None)
    assert "hunter2" not in str(refusal.value)
    assert "2222" not in str(refusal.value).replace(str(tmp_path), "")


@pytest.mark.parametrize(
    ("asked", "path"),
    [
        ("/left-pad", "left-pad"),
        ("/@a%2fb", "@a%2fb"),
        ("/JSONStream/-/JSONStream-1.0.0-a+b.tgz", "JSONStream/-/JSONStream-1.0.0-a+b.tgz"),
        ("/api/npm/@a/b/-/b-1.0.0.tgz", "@a/b/-/b-1.0.0.tgz"),
        ("/@a/b/-/@a/b-1.0.0.tgz", "@a/b/-/@a/b-1.0.0.tgz"),
        ("/npm/@a%2fb/-/b-1.0.0.tgz", "@a%2fb/-/b-1.0.0.tgz"),
        ("/../../a/-/a-1.0.0.tgz", "a/-/a-1.0.0.tgz"),
        *[
            (refused, None)
            for refused in (
                *("/", "/..", "/%2e%2e", "/-/whoami", "/-/npm/v1/tokens", "//other.test/a"),
                *("/a/1.0.0", "/@a%2f..", "/a/-/../a.tgz", "/_session", "/a\n", "/" + "a" * 300),
            )
        ],
    ],
)
def test_a_box_can_ask_the_registry_for_packages_and_nothing_else(asked, path):
    assert path_in_registry(asked) == path
