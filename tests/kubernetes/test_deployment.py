"""The shipped manifest, with the orchestrator as a pod under its own Role alone."""

import json
import secrets
import ssl
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from tests.kubernetes.cluster.cluster import MANIFEST
from tests.support.compose import build_image
from tests.support.on_kubernetes import box_pods
from tests.support.orchestrator import PATIENCE, eventually

# The first test waits for the image to be built.
pytestmark = pytest.mark.timeout(600)

KEY = secrets.token_hex(32)
ORCHESTRATORS = "--selector=app.kubernetes.io/component=orchestrator"
PODS = "/api/v1/namespaces/tentbox/pods"


class Deployment:
    def __init__(self, cluster):
        self.cluster = cluster
        self.kubectl = cluster.kubectl
        services = {one["metadata"]["name"]: one["spec"] for one in cluster.get("services")}
        self.door, self.api = (
            f"http://{services[name]['clusterIP']}:{services[name]['ports'][0]['port']}"
            for name in ("tentbox-door", "tentbox-api")
        )

    def await_replicas(self, count):
        def states():
            return [one["status"].get("containerStatuses", [{}])[0] for one in self.orchestrators]

        def are_ready():
            now = states()
            assert not any(one.get("restartCount") for one in now), self.logs
            return [one.get("ready") for one in now] == [True] * count

        eventually(are_ready, seconds=120, pause=0.5)

    def await_services(self):
        def answers(url):
            try:
                return httpx.get(url, trust_env=False, timeout=2)
            except httpx.TransportError:
                return None

        eventually(lambda: answers(self.door) and answers(self.api), pause=0.5)

    @property
    def orchestrators(self):
        return self.cluster.get("pods", ORCHESTRATORS)

    @property
    def logs(self):
        return self.kubectl("logs", ORCHESTRATORS, "--tail=-1")

    @property
    def boxes(self):
        return {one["metadata"]["name"] for one in box_pods(self.cluster)}

    def tentbox(self, *arguments, replica=0):
        """The command's value."""
        printed = self.kubectl("exec", f"tentbox-{replica}", "--", "tentbox", "--json", *arguments)
        return json.loads(printed)["value"]

    def call(self, method, path, key=KEY, **options):
        options |= {"headers": {"authorization": f"Bearer {key}"}, "timeout": PATIENCE}
        return httpx.request(method, f"{self.api}/v1{path}", trust_env=False, **options)

    def visit(self, url, method="GET", door=None, **headers):
        parts = urlsplit(url)
        target = f"{door or self.door}{parts.path}?{parts.query}"
        headers["host"] = parts.netloc
        return httpx.request(method, target, headers=headers, trust_env=False, timeout=PATIENCE)


@pytest.fixture(scope="module")
def orchestrator_image(images):
    return build_image()


@pytest.fixture(scope="module")
def deployed(cluster, orchestrator_image):
    for number, node in enumerate(cluster.nodes):
        # Unlike a hostPath, and like a cloud's disk, a local volume heeds fsGroup.
        (disk := cluster.folder / f"disk-{number}").mkdir()
        on_node = {"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}
        source = {
            "local": {"path": str(disk)},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [on_node]}]}},
        }
        cluster.add_volume(disk.name, f"home-tentbox-{number}", "ReadWriteOnce", source)
    manifest = (
        MANIFEST.read_text()
        .replace("registry.example.com/tentbox/orchestrator:0.1.0", orchestrator_image)
        .replace('registry = "registry.example.com"', "")
    )
    with cluster.enforcing():
        cluster.kubectl("create", "secret", "generic", "tentbox", f"--from-literal=key={KEY}")
        cluster.apply(manifest)
        deployment = Deployment(cluster)
        try:
            deployment.await_replicas(1)
            deployment.await_services()
            yield deployment
        finally:
            cluster.kubectl("delete", "statefulset/tentbox", "--cascade=foreground")
    eventually(lambda: not deployment.boxes, pause=0.5)


@pytest.fixture
def deployment(deployed):
    yield deployed
    print(logs := deployed.logs)
    assert "Traceback" not in logs
    for info in deployed.call("GET", "/workspaces").json()["value"]:
        deployed.call("DELETE", f"/workspaces/{info['id']}")


def test_an_operator_creates_serves_and_questions_a_workspace(deployment):
    made = deployment.tentbox("create", "shop", "--template", "server")
    assert made["version"], made["findings"]
    count = "http://shop.localhost:8400/api/count"
    assert deployment.visit(count).status_code in (401, 403)
    entered = deployment.visit(deployment.tentbox("url", "shop", "--as", "ada"))
    cookie = entered.headers["set-cookie"].partition(";")[0]
    assert deployment.visit(count, "POST", cookie=cookie).json() == {"count": 1}
    asked = "(await (await fetch('/api/count')).json()).count"
    assert deployment.tentbox("eval", "shop", asked) == "1"
    assert deployment.tentbox("box", "exec", "shop", "--", "id", "-u")["stdout"] == "65532\n"
    assert "network" in {check["name"] for check in deployment.tentbox("doctor")["checks"]}
    (container,) = deployment.orchestrators[0]["spec"]["containers"]
    probe = container["livenessProbe"]["exec"]["command"]
    assert "8400" in deployment.kubectl("exec", "tentbox-0", "--", *probe)


def test_a_product_creates_and_publishes_with_its_key(deployment):
    new = {"id": "shop", "template": "server"}
    assert deployment.call("POST", "/workspaces", key="x" * 64, json=new).status_code == 401
    assert deployment.call("POST", "/workspaces", json=new).status_code == 201
    assert deployment.call("POST", "/workspaces/shop/publish", json={}).json()["ok"]
    assert deployment.visit("http://shop--live.localhost:8400/api/count").json() == {"count": 0}


@pytest.mark.parametrize("hung", [False, True], ids=["drained", "killed"])
def test_a_deleted_orchestrator_comes_back_with_its_data_and_no_stray_box(deployment, hung):
    deployment.tentbox("create", "book", "--template", "guestbook")
    deployment.tentbox("call", "book", "sign", '{"body": "Kept"}', "--as", "ada")
    before = deployment.boxes
    assert before
    if hung:
        everything = psutil.process_iter(["cmdline"])
        serving = ["/opt/venv/bin/tentbox", "serve"]
        for process in everything:  # Its worker has the same command line.
            if process.info["cmdline"][1:] == serving:
                process.suspend()
    deployment.kubectl("delete", "pod/tentbox-0", *(["--grace-period=1"] if hung else []))
    assert bool(before & deployment.boxes) == hung
    deployment.await_replicas(1)
    deployment.await_services()
    assert [note["body"] for note in deployment.tentbox("call", "book", "latest")] == ["Kept"]
    eventually(lambda: not before & deployment.boxes, pause=0.5)
    home = deployment.cluster.folder / "disk-0/home"
    assert home.stat().st_mode & 0o777 == 0o700


def test_two_replicas_leave_each_others_boxes_alone(deployment):
    count = "http://shop--live.localhost:8400/api/count"

    def publish(replica):
        deployment.tentbox("create", "shop", "--template", "server", replica=replica)
        deployment.tentbox("publish", "shop", replica=replica)

    publish(0)
    assert deployment.visit(count, "POST").json() == {"count": 1}
    deployment.kubectl("scale", "statefulset/tentbox", "--replicas=2")
    deployment.await_replicas(2)
    publish(1)
    second = f"http://{deployment.orchestrators[1]['status']['podIP']}:8400"
    assert deployment.visit(count, "POST", door=second).json() == {"count": 1}
    for replica in (0, 1):
        deployment.tentbox("box", "prune", replica=replica)
    # The count is in a room's memory, so it tells that the room is still the same.
    assert deployment.visit(count, "POST", door=second).json() == {"count": 2}
    deployment.tentbox("rm", "shop", replica=1)
    deployment.kubectl("scale", "statefulset/tentbox", "--replicas=1")
    deployment.await_replicas(1)
    assert deployment.visit(count, "POST").json() == {"count": 2}


@pytest.fixture
def as_orchestrator(cluster):
    trusted = ssl.create_default_context(cafile=cluster.credentials / "ca.crt")
    headers = {"authorization": f"Bearer {(cluster.credentials / 'token').read_text()}"}
    options = {"verify": trusted, "headers": headers, "trust_env": False, "timeout": PATIENCE}
    with httpx.Client(base_url=cluster.server, **options) as client:
        yield client


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", "/api/v1/namespaces/tentbox/secrets"),
        ("GET", "/api/v1/namespaces/tentbox/secrets/tentbox"),
        ("GET", "/api/v1/namespaces/default/pods"),
        ("POST", "/api/v1/namespaces/default/pods"),
        ("GET", "/api/v1/nodes"),
        ("GET", f"{PODS}/tentbox-0/log"),
        ("PATCH", "/api/v1/namespaces/tentbox"),
        ("PATCH", f"{PODS}/tentbox-0"),
        ("DELETE", "/apis/networking.k8s.io/v1/namespaces/tentbox/networkpolicies/tentbox-boxes"),
    ],
)
def test_the_role_allows_nothing_beyond_its_own_pods(as_orchestrator, method, path):
    assert as_orchestrator.get(PODS).status_code == 200
    assert as_orchestrator.request(method, path, params={"dryRun": "All"}).status_code == 403


def test_the_namespace_admits_no_pod_that_could_reach_its_node(as_orchestrator):
    def create(security=(), **spec):
        restricted = {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "runAsNonRoot": True,
            "seccompProfile": {"type": "RuntimeDefault"},
        }
        container = {"name": "a", "image": "a", "securityContext": restricted | dict(security)}
        pod = {"metadata": {"name": "a"}, "spec": {"containers": [container], **spec}}
        return as_orchestrator.post(PODS, params={"dryRun": "All"}, json=pod)

    assert create().status_code == 201
    for refused in (
        create({"privileged": True, "allowPrivilegeEscalation": True}),
        create({"runAsUser": 0}),
        create(hostNetwork=True),
        create(volumes=[{"name": "top", "hostPath": {"path": "/"}}]),
    ):
        assert refused.status_code == 403
        assert "violates PodSecurity" in refused.json()["message"]
