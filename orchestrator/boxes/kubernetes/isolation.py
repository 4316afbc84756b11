"""What a box's pod may do. No setting adds a mount or a privilege to this."""

from dataclasses import dataclass

from orchestrator.base.config import BoxLimits
from orchestrator.base.config_kubernetes import KubernetesConfig
from orchestrator.base.quantities import MB
from orchestrator.boxes import contents
from orchestrator.boxes.admission import USUAL_MEMORY
from orchestrator.boxes.kubernetes.api import Json
from orchestrator.boxes.recipes import RECIPES
from orchestrator.boxes.runtime import BoxSpec, Kind, Listed

CONTAINER = "box"
LINK_FILE = "link.tcp"
HOME_LABEL = "tentbox.home"
BOX_LABEL = "tentbox.box"
KIND_LABEL = "tentbox.kind"
ID_ANNOTATION = "tentbox.id"
# The NetworkPolicy selects pods by this.
_ALL_BOXES = {"app.kubernetes.io/name": "tentbox", "app.kubernetes.io/component": "box"}

_USUAL_CPUS = {Kind.BUILD: 0.1, Kind.ROOM: 0.02, Kind.BROWSER: 0.1, Kind.PACKAGE: 0.1}
# By default a lost node keeps its pods for five more minutes. A sound one needs this long to report
# again, when it is the API server that has been away.
_TOLERATIONS = [
    {"key": f"node.kubernetes.io/{lost}", "effect": "NoExecute", "tolerationSeconds": 20}
    for lost in ("unreachable", "not-ready")
]

# Process 1, which reaps orphans. It holds the program back until the NetworkPolicy is seen to stop
# its datagrams. It sends the program's output over the link, and lets go of the pod's log: a box
# could write to that without limit, and fill its node's disk.
_INIT = f"""
read -r host port token <{contents.LINK}/{LINK_FILE} || exit
may_start() {{
  for _ in 1 2 3; do echo "$token" >"/dev/udp/$host/$port"; done 2>/dev/null
  {{ echo "$token start" >&3 && read -r <&3; }} 3<>"/dev/tcp/$host/$port"
}}
until may_start; do
  ((SECONDS < 30)) || exit
  sleep 0.2
done
exec 3<>"/dev/tcp/$host/$port" 4<>"/dev/tcp/$host/$port" || exit
echo "$token stdout" >&3
echo "$token stderr" >&4
exec >/dev/null 2>&1
trap 'exit 137' TERM
"$@" >&3 2>&4 3>&- 4>&- &
wait $!
"""


def pod_name(container_id: str) -> str:
    """With as much of the id as `box ls` shows."""
    return f"tentbox-{container_id[:12]}"


def as_listed(pod: Json) -> Listed | None:
    """None for a pod that bears our label but that we did not make."""
    about = pod["metadata"]
    container_id = about.get("annotations", {}).get(ID_ANNOTATION, "")
    is_ours = about["name"] == pod_name(container_id)
    return Listed(container_id, about["labels"].get(BOX_LABEL, "")) if is_ours else None


def within(limits: BoxLimits) -> list[str]:
    """The start of a command. A pod has no field for these limits."""
    return ["prlimit", f"--nofile={limits.open_files}", f"--fsize={limits.disk}", "--core=0", "--"]


@dataclass(frozen=True, slots=True)
class Isolation:
    home: str
    """This orchestrator's name, among those that share the namespace and the volume."""
    config: KubernetesConfig
    runtime_class: str | None

    @property
    def selector(self) -> str:
        return f"{HOME_LABEL}={self.home}"

    def image(self, kind: Kind) -> str:
        return "/".join(filter(None, [self.config.registry, RECIPES[kind].tag]))

    def pod(self, spec: BoxSpec, container_id: str) -> Json:
        user, group = contents.box_user()
        scratch = {"medium": "Memory", "sizeLimit": str(spec.limits.tmp)}
        labels = {HOME_LABEL: self.home, BOX_LABEL: spec.id, KIND_LABEL: spec.kind.value}
        return {
            "metadata": {
                "name": pod_name(container_id),
                "labels": _ALL_BOXES | labels,
                "annotations": {
                    ID_ANNOTATION: container_id,
                    "cluster-autoscaler.kubernetes.io/safe-to-evict": "true",
                },
            },
            "spec": {
                "containers": [self._container(spec)],
                "volumes": [
                    {"name": "boxes", "persistentVolumeClaim": {"claimName": self.config.claim}},
                    {"name": "tmp", "emptyDir": scratch},
                    {"name": "shm", "emptyDir": scratch},
                ],
                "securityContext": {
                    "runAsNonRoot": True,
                    "runAsUser": user,
                    "runAsGroup": group,
                    "seccompProfile": {"type": "RuntimeDefault"},
                },
                "runtimeClassName": self.runtime_class,
                "automountServiceAccountToken": False,
                "enableServiceLinks": False,
                "hostname": "box",
                "dnsPolicy": "None",
                "dnsConfig": {"nameservers": ["127.0.0.1"]},
                "restartPolicy": "Never",
                "terminationGracePeriodSeconds": 1,
                "tolerations": _TOLERATIONS,
                "topologySpreadConstraints": [
                    {
                        "topologyKey": "kubernetes.io/hostname",
                        "labelSelector": {"matchLabels": _ALL_BOXES | {KIND_LABEL: spec.kind}},
                        "maxSkew": 1,
                        "whenUnsatisfiable": "ScheduleAnyway",
                    }
                ],
            },
        }

    def _container(self, spec: BoxSpec) -> Json:
        limits, program = spec.limits, contents.program(spec.kind, LINK_FILE)
        folders = [
            {
                "name": "boxes",
                "subPath": str(one.source.relative_to(self.config.volume)),
                "mountPath": one.target,
                "readOnly": not one.writable,
            }
            for one in contents.mounts(spec)
        ]
        return {
            "name": CONTAINER,
            "image": self.image(spec.kind),
            # A name without a registry would be pulled from whoever has it on Docker Hub.
            "imagePullPolicy": "IfNotPresent" if self.config.registry else "Never",
            "command": [*within(limits), "bash", "--norc", "-c", _INIT, "init", *program],
            "workingDir": contents.working_folder(spec.kind),
            "env": [{"name": "HOME", "value": "/tmp"}],
            "volumeMounts": [
                *folders,
                {"name": "tmp", "mountPath": "/tmp"},
                {"name": "shm", "mountPath": "/dev/shm"},
            ],
            # A writable file on the node's disk, so it goes where the box cannot enter.
            "terminationMessagePath": "/root/termination-log",
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "resources": {
                "limits": _amounts(limits.memory, limits.cpus),
                "requests": _amounts(
                    min(limits.memory, USUAL_MEMORY[spec.kind]),
                    min(limits.cpus, _USUAL_CPUS[spec.kind]),
                ),
            },
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "capabilities": {"drop": ["ALL"]},
                "readOnlyRootFilesystem": True,
            },
        }


def _amounts(memory: int, cpus: float) -> Json:
    return {"memory": f"{memory // MB}Mi", "cpu": f"{int(cpus * 1000)}m"}
