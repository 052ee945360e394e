"""What a pod's status says of it. A pod that is None is gone."""

from datetime import datetime

from ...errors import ImageError, SandboxError, SandboxLostError
from ...guest.pod import ABANDONED
from .manifest import PATIENCE, START_BY
from .template import Json

NEEDS_PYTHON = "The image needs Python 3.9 or newer as `python3`, usable by any user."

_NO_IMAGE = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
_NO_CONTAINER = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")
_LEFT_TO_ITS_OWNER = 60
"""Seconds in which an owner that lives reads why its pod ended, and deletes it."""


def container(pod: Json, state: str) -> Json | None:
    """The details if the container is `waiting`, `running` or `terminated`, as asked."""
    statuses = pod["status"].get("containerStatuses") or [{}]
    details: Json | None = statuses[0].get("state", {}).get(state)
    return details


def why_lost(pod: Json | None) -> str | None:
    """Only what the code in it cannot have brought about."""
    if pod is None:
        return "it was deleted or evicted"
    status, disruption = pod["status"], _condition(pod, "DisruptionTarget")
    if disruption.get("status") == "True":
        return f"it was evicted ({disruption.get('message') or disruption.get('reason')})"
    if status.get("reason") == "DeadlineExceeded":
        return "it reached its deadline, which is `activeDeadlineSeconds` in `pod_template`"
    if status.get("reason"):
        return f"its node gave it up ({status['reason']}: {status.get('message')})"
    if "deletionTimestamp" in pod["metadata"]:
        return "it was deleted"
    if ended := container(pod, "terminated"):
        if ended["exitCode"] == ABANDONED:
            return f"it heard nothing from this process for {PATIENCE} s"
        if ended.get("reason") in ("Unknown", "ContainerStatusUnknown"):
            return "its node restarted"
    return None


def is_cut_off(pod: Json) -> bool:
    """Whether the cluster has stopped hearing from the node that still runs the pod."""
    is_unready = _condition(pod, "Ready").get("status") == "False"
    return is_unready and container(pod, "running") is not None


def lost(name: str, why: str) -> SandboxLostError:
    return SandboxLostError(
        f"The sandbox's pod {name} was lost: {why}. Its code is not at fault, so try again."
    )


def check_starting(pod: Json) -> None:
    """Raises SandboxError if waiting for this pod is of no use."""
    image = pod["spec"]["containers"][0]["image"]
    waiting = container(pod, "waiting") or {}
    said = waiting.get("message", "")
    if waiting.get("reason") in _NO_IMAGE and "pull QPS exceeded" not in said:
        raise ImageError(
            f"The node could not pull the image {image}: {said}\nPush it to a registry that the "
            "nodes can reach, and name it with `image`. A private one needs `imagePullSecrets` in "
            "`pod_template`."
        )
    if waiting.get("reason") in _NO_CONTAINER:
        raise SandboxError(f"The node could not make a container of {image}: {said}")
    if ended := container(pod, "terminated"):
        if ended["exitCode"] == 0:
            raise lost(pod["metadata"]["name"], f"it could not be reached for {PATIENCE} s")
        said = ended.get("message") or f"exit code {ended['exitCode']}"
        raise SandboxError(f"The sandbox did not start in {image}: {said}\n{NEEDS_PYTHON}")


def why_unscheduled(pod: Json) -> str | None:
    scheduling = _condition(pod, "PodScheduled")
    return scheduling.get("message") if scheduling.get("status") == "False" else None


def too_slow(pod: Json, seconds: float) -> SandboxError:
    if not pod["spec"].get("nodeName"):
        return SandboxError(
            f"The pod could not be scheduled in {seconds:g} s: "
            f"{why_unscheduled(pod) or 'no scheduler took it up.'}\nAdd nodes, run fewer sandboxes "
            "at once, check `pod_template`, or wait longer with `start_timeout`."
        )
    return SandboxError(
        f"The pod did not start on the node {pod['spec']['nodeName']} in {seconds:g} s. See "
        f"`kubectl events -n {pod['metadata']['namespace']} --for pod/{pod['metadata']['name']}`. "
        "If the image is slow to pull, wait longer with `start_timeout`."
    )


def is_abandoned(pod: Json, now: datetime) -> bool:
    """Whether a pod has ended, or has never started, and no owner can still be minding it."""
    metadata, phase = pod["metadata"], pod["status"].get("phase")
    since = (container(pod, "terminated") or {}).get("finishedAt") or metadata["creationTimestamp"]
    idle = (now - datetime.fromisoformat(since)).total_seconds() - _LEFT_TO_ITS_OWNER
    if phase == "Pending":
        patience = metadata.get("annotations", {}).get(START_BY, "")
        return patience.isdecimal() and idle > int(patience)
    return phase in ("Succeeded", "Failed") and idle > 0


def _condition(pod: Json, kind: str) -> Json:
    return next((it for it in pod["status"].get("conditions", ()) if it["type"] == kind), {})
