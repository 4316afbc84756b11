"""A cluster that is not fit for boxes says so, with the cause."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.kubernetes.cluster import network
from tests.kubernetes.cluster.programs import run
from tests.support.mock_hosts import make_certificate
from tests.support.on_kubernetes import box_pods, config_for, serving_on
from tests.support.orchestrator import eventually, run_tentbox, tar_of, write_files
from tests.support.projects import JSON, SERVER


def create(tentbox):
    return tentbox.api("PUT", "/workspaces/app", content=tar_of(SERVER)).json()


@pytest.fixture
def doctor(cluster, tmp_path):
    def run(*rest, **more):
        home = write_files(tmp_path / "home", {"tentbox.toml": config_for(cluster, *rest, **more)})
        return run_tentbox("doctor", "--json", "--home", home).json

    return run


@contextlib.contextmanager
def applied(cluster, kind, name, spec):
    cluster.apply({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "spec": spec})
    try:
        yield
    finally:
        cluster.kubectl("delete", kind, name)


def test_a_cluster_that_enforces_no_policy_is_refused_until_it_does(cluster):
    with serving_on(cluster) as tentbox:
        error = create(tentbox)["error"]
        assert error["code"] == "T9105"
        assert "reached another port" in error["message"]
        assert "took a connection" in error["message"]
        assert "allow_unenforced_network_policy" in error["fix"]
        assert tentbox.api("GET", "/workspaces").json()["value"] == []
        assert error["message"] in tentbox.output
        assert "NetworkPolicy" in tentbox.run("status", check=True).stdout
        assert tentbox.run("doctor", "--json").json["error"]["code"] == "T9105"

        with cluster.enforcing():
            eventually(lambda: create(tentbox)["ok"])
            assert tentbox.workspace("app").get().status_code == 200
            assert tentbox.run("status", "--json").json["value"]["obstacle"] is None
        tentbox.stop()
        tentbox.start()
        assert tentbox.workspace("app").get(headers=JSON).json()["error"]["code"] == "T9105"


def test_no_program_starts_in_a_pod_until_the_policy_is_in_force_for_it(cluster):
    with contextlib.ExitStack() as enforcer:
        enforcer.enter_context(cluster.enforcing())
        with serving_on(cluster) as tentbox, ThreadPoolExecutor() as visitors:
            app = tentbox.create(SERVER)
            app.sleep()
            enforcer.close()
            held = visitors.submit(app.get)
            (pod,) = eventually(
                lambda: [pod for pod in box_pods(cluster) if pod["status"]["phase"] == "Running"]
            )
            look = ["sh", "-c", "sleep 1; cat /proc/[0-9]*/comm 2>/dev/null; true"]
            running = cluster.kubectl("exec", pod["metadata"]["name"], "--", *look).split()
            assert set(running) <= {"bash", "sh", "sleep", "cat"}
            assert not held.done()
            with cluster.enforcing():
                assert held.result().status_code == 200
                app.sleep()

            error = app.get(headers=JSON).json()["error"]
            assert error["code"] == "T9105"
            assert "did not come into force for a pod on node-" in error["message"]
            app.save({"index.html": "Saved meanwhile"})
            assert "does not enforce" in app.build()["error"]["message"]
            assert "NetworkPolicy" in tentbox.run("status", check=True).stdout

            # Neither failure is held against the project.
            with cluster.enforcing():
                eventually(lambda: app.get().text == "Saved meanwhile")


def test_a_policy_on_the_orchestrator_does_not_pass_for_the_boxes(cluster, doctor):
    boxes = f"{network.BOXES}.0.0/16"
    rules = f"""
    table inet around_us {{
        chain judge {{
            ct state established,related accept
            tcp dport {network.TESTS_LINK_PORTS} accept
            ip saddr {boxes} drop
            ip daddr {boxes} drop
        }}
        chain input {{ type filter hook input priority filter; jump judge; }}
        chain output {{ type filter hook output priority filter; jump judge; }}
    }}
    """
    run("nft", "--file", "-", input=rules)
    try:
        error = doctor()["error"]
    finally:
        run("nft", "delete table inet around_us")
    assert error["message"].endswith("NetworkPolicy: a box reached the API server.")


def test_a_link_that_listens_in_the_wrong_family_is_named(doctor):
    assert 'kubernetes.listen = "0.0.0.0:8409"' in doctor(listen="[::]:8409")["error"]["fix"]


def test_the_operator_can_say_otherwise_and_is_warned(cluster):
    with serving_on(cluster, allow_unenforced_network_policy=True) as tentbox:
        assert tentbox.create(SERVER).get().status_code == 200
        assert "Untrusted code can reach all that a pod can." in tentbox.output


def test_the_doctor_tries_the_cluster_when_no_orchestrator_has(cluster, doctor):
    assert doctor()["error"]["code"] == "T9105"
    with cluster.enforcing():
        assert doctor()["ok"]


def test_nodes_that_allow_more_processes_than_the_limit_are_refused(cluster, doctor):
    with cluster.enforcing():
        error = doctor("boxes.pids = 128")["error"]
    assert error["code"] == "T9105"
    assert "podPidsLimit" in error["fix"]


def test_a_volume_that_is_not_the_claims_is_named(cluster, doctor, tmp_path):
    error = doctor(volume=str(tmp_path))["error"]
    assert "link.tcp: No such file" in error["message"]
    assert "kubernetes.volume" in error["fix"]


def test_a_policy_that_bars_the_link_is_named(cluster, doctor):
    with cluster.enforcing():
        error = doctor(listen="0.0.0.0:8499")["error"]
    assert "reach port 8499" in error["fix"]


def test_an_image_that_cannot_be_pulled_is_named(cluster, doctor):
    error = doctor(registry="127.0.0.1:9/nobody")["error"]
    assert error["code"] == "T0015"
    assert "127.0.0.1:9/nobody/tentbox/tent:" in error["message"]


def test_a_runtime_class_is_asked_for_by_name(cluster, doctor):
    error = doctor('boxes.oci_runtime = "walled"')["error"]
    assert 'RuntimeClass "walled" not found' in error["message"]
    kind = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass"}
    cluster.apply({**kind, "metadata": {"name": "walled"}, "handler": "runc"})
    with cluster.enforcing():
        assert doctor('boxes.oci_runtime = "walled"')["ok"]


def test_a_cluster_with_no_room_is_a_full_host(cluster, doctor):
    error = doctor('boxes.queue_timeout = "3s"', claim="missing")["error"]
    assert error["code"] == "T7102"
    assert '"missing" not found' in error["message"]
    with applied(cluster, "ResourceQuota", "none", {"hard": {"pods": "0"}}):
        cluster.kubectl("wait", "--for=jsonpath={.status.hard.pods}=0", "resourcequota/none")
        error = doctor()["error"]
    assert (error["code"], "ResourceQuota" in error["fix"]) == ("T7102", True)


def test_credentials_work_as_an_editor_saves_them_and_wrong_ones_are_named(
    cluster, doctor, tmp_path
):
    files = {
        path.name: "\ufeff" + f"{path.read_text()}\n".replace("\n", "\r\n")
        for path in cluster.credentials.iterdir()
    }
    folder = write_files(tmp_path / "credentials", files)
    assert doctor(credentials=str(folder))["error"]["code"] == "T9105"  # So it got a pod.
    write_files(folder, {"namespace": "default"})
    assert "cannot create resource" in doctor(credentials=str(folder))["error"]["message"]
    write_files(folder, {"token": "expired"})
    assert "is current" in doctor(credentials=str(folder))["error"]["fix"]
    write_files(folder, {"ca.crt": make_certificate(tmp_path, "another.test").read_text()})
    assert "certificate verify failed" in doctor(credentials=str(folder))["error"]["message"]
