"""etcd, the API server, the controllers and the scheduler, with the keys that they share."""

import json
import secrets
import ssl

import httpx

from tests.kubernetes.cluster import network
from tests.kubernetes.cluster.programs import Daemon, flags, run
from tests.support.orchestrator import eventually

# Kubernetes' own default is 50 s.
NODE_LOST_AFTER = "20s"


class ControlPlane:
    def __init__(self, machine, node_names):
        folder = machine.folder
        self.server = f"https://{machine.address}:6443"
        self.authority = folder / "ca.crt"
        self.kubeconfig = folder / "kubeconfig"
        groups = {f"system:node:{name}": "system:nodes" for name in node_names}
        groups["admin"] = "system:masters"
        self.tokens = {user: secrets.token_hex(16) for user in groups}
        lines = (f"{self.tokens[user]},{user},{user},{group}\n" for user, group in groups.items())
        (folder / "tokens.csv").write_text("".join(lines))
        self.kubeconfig.write_text(self.kubeconfig_of("admin"))
        certificate, key = _certify(folder, machine.address)

        def daemon(program, **options):
            return Daemon(folder / f"{program}.log", *machine.enter, program, *flags(**options))

        self._etcd = daemon("etcd", data_dir=folder / "etcd", unsafe_no_fsync="true")
        self.api = daemon(
            "kube-apiserver",
            advertise_address=machine.address,
            allow_privileged="true",
            authorization_mode="Node,RBAC",
            etcd_servers="http://127.0.0.1:2379",
            kubelet_client_certificate=certificate,
            kubelet_client_key=key,
            kubelet_preferred_address_types="InternalIP",
            service_account_issuer="https://kubernetes.default.svc",
            service_account_key_file=key,
            service_account_signing_key_file=key,
            service_cluster_ip_range=network.SERVICES,
            tls_cert_file=certificate,
            tls_private_key_file=key,
            token_auth_file=folder / "tokens.csv",
        )
        client = {"kubeconfig": self.kubeconfig, "leader_elect": "false", "secure_port": 0}
        self._controllers = daemon(
            "kube-controller-manager",
            **client,
            flex_volume_plugin_dir=folder / "volume-plugins",
            node_monitor_grace_period=NODE_LOST_AFTER,
            node_monitor_period="2s",
            pvclaimbinder_sync_period="1s",
            root_ca_file=self.authority,
            service_account_private_key_file=key,
        )
        self._scheduler = daemon("kube-scheduler", **client)
        self.daemons = [self._etcd, self.api, self._controllers, self._scheduler]

    def start(self):
        self._etcd.start()
        self.start_api()
        self._controllers.start()
        self._scheduler.start()

    def start_api(self):
        def is_ready():
            self._etcd.check()
            self.api.check()
            try:
                return client.get(f"{self.server}/readyz").is_success
            except httpx.TransportError:
                return False

        self.api.start()
        trusted = ssl.create_default_context(cafile=self.authority)
        admin = {"authorization": f"Bearer {self.tokens['admin']}"}
        with httpx.Client(verify=trusted, headers=admin, trust_env=False) as client:
            eventually(is_ready, seconds=120)

    def kubeconfig_of(self, user):
        cluster = {"server": self.server, "certificate-authority": str(self.authority)}
        context = {"cluster": "test", "user": user, "namespace": "tentbox"}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": self.tokens[user]}}],
            "contexts": [{"name": "test", "context": context}],
            "current-context": "test",
        }
        return json.dumps(config)


def _certify(folder, address):
    """An authority, and the API server's certificate and key."""

    def make(name, *extensions, signer=()):
        request = ["openssl", "req", "-x509", "-noenc", "-days", "2", "-subj", f"/CN={name}"]
        key = ["-newkey", "rsa:2048"]
        made = folder / f"{name}.crt", folder / f"{name}.key"
        added = [word for one in extensions for word in ("-addext", one)]
        run(*request, *key, *added, *signer, "-out", made[0], "-keyout", made[1])
        return made

    authority, key = make("ca", "keyUsage=critical,keyCertSign")
    names = f"subjectAltName=IP:{address},IP:{network.API_SERVICE}"
    return make("api", names, "basicConstraints=CA:false", signer=("-CA", authority, "-CAkey", key))
