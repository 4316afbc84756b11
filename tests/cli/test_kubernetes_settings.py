"""What is wrong with `[kubernetes]` is told before any cluster is asked."""

import pytest

from tests.support.mock_hosts import make_certificate
from tests.support.orchestrator import run_tentbox, write_files

SERVER = 'server = "https://127.0.0.1:9"\ncredentials = "../account"\n'


@pytest.fixture
def serve(tmp_path, monkeypatch):
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)

    def run(table, **account):
        authority = make_certificate(tmp_path, "cluster.test").read_text()
        good = {"token": "word", "namespace": "tentbox", "ca.crt": authority}
        write_files(
            tmp_path / "account",
            {name: text for name, text in (good | account).items() if text is not None},
        )
        config = f'boxes.runtime = "Kubernetes"\n[kubernetes]\n{table}'
        home = write_files(tmp_path / "home", {"tentbox.toml": config})
        return run_tentbox("serve", "--json", "--port", "0", "--home", home, timeout=60).json[
            "error"
        ]

    return run


@pytest.mark.parametrize(
    ("table", "account", "code", "said"),
    [
        ("", {}, "T0014", "not in a pod"),
        ('server = "http://10.0.0.1"', {}, "T0002", "kubernetes.server should be https"),
        ('registry = "https://example.com"', {}, "T0002", "kubernetes.registry should be a host"),
        ('allow_unenforced_network_policy = "yes"', {}, "T0002", "allow_unenforced_network_policy"),
        (SERVER, {"namespace": None}, "T0014", "namespace cannot be used. No such file"),
        (SERVER, {"namespace": "a/b"}, "T0014", "It is no namespace's name"),
        (SERVER, {"ca.crt": "nonsense"}, "T0014", "It holds no certificate"),
        (SERVER + 'volume = "missing"', {}, "T0022", "cannot hold the boxes' folders"),
    ],
)
def test_a_start_is_refused_with_the_cause(serve, table, account, code, said):
    error = serve(table, **account)
    assert (error["code"], said in error["message"]) == (code, True), error
