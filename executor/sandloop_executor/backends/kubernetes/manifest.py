"""The pod that the cluster is asked for, and whether that is the pod it made."""

import json
import math
import os
import secrets
import socket
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from lightkube.utils.quantity import parse_quantity

from ... import parcel
from ...errors import SandboxError
from ...images import IMAGE_NAMES, image_tag
from ...options import KIB, MIB, Settings
from .. import seccomp
from ..container import LABEL
from ..link import Place
from .template import Json

PLACE = Place("pod", can_mount=False)
CONTAINER = "sandbox"
PATIENCE = 60
"""A pod that has heard nothing from its owner for this many seconds ends."""
START_BY = "sandloop.start-within"
"""An annotation: the seconds for which the owner waits for the pod to start."""

_DEADLINE = 24 * 3600
_START_TIMEOUT = 300
_LARGEST_PAGE = 64 * KIB
_USERS = range(1_000_000, 2_000_000_000)
_NO_MESH = {"sidecar.istio.io/inject": "false", "istio.io/dataplane-mode": "none"}

# What an admission webhook must leave as it is, or absent.
_OF_THE_POD = """
    initContainers hostNetwork hostPID hostIPC shareProcessNamespace automountServiceAccountToken
    enableServiceLinks restartPolicy
"""
_OF_THE_CONTAINER = """
    command args envFrom volumeMounts volumeDevices lifecycle livenessProbe readinessProbe
    startupProbe terminationMessagePath
"""


def command(role: str) -> list[str]:
    """The program is in a variable, so that it need not go in the address of each `exec`."""
    return ["python3", "-I", "-S", "-c", "import os; exec(os.environ['SANDLOOP_INSIDE'])", role]


def start_timeout(settings: Settings) -> float:
    return settings.start_timeout or _START_TIMEOUT


def pod_for(settings: Settings) -> Json:
    template = settings.pod_template or {}
    metadata, spec = template.get("metadata", {}), template.get("spec", {})
    # The limit on processes counts all of a user's on the node, so each pod has a user of its own.
    user = secrets.choice(_USERS)
    disks = [
        # Kubernetes evicts a pod that is over a size, as it would be with a last page in part.
        {"medium": "Memory", "sizeLimit": str(math.ceil(size / _LARGEST_PAGE) * _LARGEST_PAGE)}
        for size in settings.disk_sizes
    ]
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": f"sandloop-{secrets.token_hex(6)}",
            "labels": metadata.get("labels", {}) | _NO_MESH | {LABEL: "true"},
            "annotations": metadata.get("annotations", {})
            | {
                LABEL: f"{socket.gethostname()}:{os.getpid()}",
                START_BY: str(math.ceil(start_timeout(settings))),
                "linkerd.io/inject": "disabled",
            },
        },
        "spec": {
            "activeDeadlineSeconds": min(_DEADLINE + math.ceil(settings.timeout), 2**31 - 1),
            **spec,
            "containers": [_container(settings, (spec.get("containers") or [{}])[0])],
            "volumes": [
                *({"name": f"sandloop-{n}", "emptyDir": disk} for n, disk in enumerate(disks)),
                *spec.get("volumes", []),
            ],
            "runtimeClassName": settings.runtime,
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 1,
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "hostname": "localhost",
            "dnsPolicy": "None",
            "dnsConfig": {"nameservers": ["127.0.0.1"]},
            "securityContext": {"runAsNonRoot": True, "runAsUser": user, "runAsGroup": user},
        },
    }


def _container(settings: Settings, given: Json) -> Json:
    image = settings.image or "default"
    resources = given.get("resources", {})
    orders = {
        "guest": parcel.python_arguments(),
        "filters": seccomp.pod_programs(),
        "disks": PLACE.disks,
        "patience": PATIENCE,
        "needs_loopback": bool(settings.allow or settings.install),
    }
    own = {"SANDLOOP_INSIDE": _inside(), "SANDLOOP_ORDERS": json.dumps(orders)}
    variables = PLACE.environment(settings) | own
    return {
        **given,
        "name": CONTAINER,
        "image": image_tag(image) if image in IMAGE_NAMES else image,
        "command": command("guest"),
        "workingDir": "/",
        "env": [{"name": name, "value": value} for name, value in variables.items()],
        "resources": {
            "requests": _amounts(min(settings.cpus, 0.1), min(settings.memory, 256 * MIB))
            | resources.get("requests", {}),
            "limits": resources.get("limits", {}) | _amounts(settings.cpus, settings.memory),
        },
        "volumeMounts": [
            *({"name": f"sandloop-{n}", "mountPath": path} for n, path in enumerate(PLACE.disks)),
            *given.get("volumeMounts", []),
        ],
        # This file is on the node's disk, has no limit, and is open to all who can get to it.
        "terminationMessagePath": "/root/termination-log",
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "readOnlyRootFilesystem": True,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }


def _amounts(cpus: float, memory: int) -> dict[str, str]:
    return {"cpu": f"{round(cpus * 1000)}m", "memory": str(memory)}


@cache
def _inside() -> str:
    return Path(__file__).with_name("inside.py").read_text("utf-8")


def check_admitted(asked: Json, made: Json) -> None:
    """Raises SandboxError if the cluster has changed what the sandbox's guarantees rest on."""
    if changed := list(_changes(asked["spec"], made["spec"])):
        raise SandboxError(
            f"The cluster changed the pod's {', '.join(changed)}, so it would not be a safe "
            "sandbox. Exempt the namespace from the admission webhook or policy that does that."
        )


def _changes(asked: Json, made: Json) -> Iterator[str]:
    if len(made["containers"]) != 1:
        yield "containers"
        return
    [ours], [theirs] = asked["containers"], made["containers"]
    for before, after, names in ((asked, made, _OF_THE_POD), (ours, theirs, _OF_THE_CONTAINER)):
        yield from (name for name in names.split() if before.get(name) != after.get(name))
    if _privileges(asked, ours) != _privileges(made, theirs):
        yield "securityContext"
    if _disks(asked) != _disks(made):
        yield "volumes"
    # The guest drops the variables that name Kubernetes, which some providers add.
    if ours["env"] != [it for it in theirs["env"] if not it["name"].startswith("KUBERNETES_")]:
        yield "env"
    for name in ("cpu", "memory"):
        limits = (it["resources"].get("limits", {}).get(name) for it in (ours, theirs))
        if len(set(map(parse_quantity, limits))) > 1:
            yield f"limit on {name}"


def _privileges(spec: Json, container: Json) -> list[Any]:
    context = spec.get("securityContext", {}) | container.get("securityContext", {})
    kept = ("runAsUser", "allowPrivilegeEscalation", "capabilities", "readOnlyRootFilesystem")
    return [*map(context.get, kept), bool(context.get("privileged"))]


def _disks(spec: Json) -> list[object]:
    disks = [
        volume["emptyDir"] for volume in spec["volumes"][: len(PLACE.disks)] if "emptyDir" in volume
    ]
    return [(disk.get("medium"), parse_quantity(disk.get("sizeLimit"))) for disk in disks]
