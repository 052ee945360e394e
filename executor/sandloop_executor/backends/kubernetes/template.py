"""Pod templates. Only what cannot weaken a sandbox is let through, so new fields are refused."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from ...errors import ConfigurationError
from ...options import MIB, format_size

Json = dict[str, Any]

_MOST = MIB // 4

# A dict gives the fields that are allowed, a list the form of its items, and a type is taken whole.
_CONTAINER = {
    "name": str,
    "imagePullPolicy": str,
    "resources": {"requests": dict, "limits": dict},
    "volumeMounts": [{"name": str, "mountPath": str, "subPath": str, "readOnly": bool}],
}
_ALLOWED = {
    "apiVersion": str,
    "kind": str,
    "metadata": {"labels": dict, "annotations": dict},
    "spec": {
        "activeDeadlineSeconds": int,
        "affinity": dict,
        "containers": [_CONTAINER],
        "imagePullSecrets": list,
        "nodeSelector": dict,
        "priorityClassName": str,
        "schedulerName": str,
        "serviceAccountName": str,
        "tolerations": list,
        "topologySpreadConstraints": list,
        "volumes": [{"name": str, "configMap": dict, "image": dict, "persistentVolumeClaim": dict}],
    },
}
_OPTIONS = {"image": "image", "runtimeClassName": "runtime", "namespace": "namespace", "env": "env"}
_KINDS = {dict: "a mapping", list: "a list", str: "text", int: "a whole number", bool: "a switch"}


def load(source: object) -> Json:
    """A checked copy of a mapping, or of the YAML file at a path. Raises ConfigurationError."""
    if not isinstance(source, str | os.PathLike | Mapping):
        raise ConfigurationError(f"`pod_template` must be a path or a mapping, not {source!r}.")
    template: Json = _copy(dict(source) if isinstance(source, Mapping) else _read(Path(source)))
    _check_form(template, _ALLOWED, "")
    _check_values(template)
    return template


def _read(path: Path) -> object:
    try:
        with path.expanduser().open("rb") as file:
            data = file.read(_MOST + 1)
        if len(data) > _MOST:
            raise ValueError(f"it is larger than {format_size(_MOST)}")
        return yaml.safe_load(data) or {}
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ConfigurationError(f"The pod template {path} cannot be read: {reason}") from None


def _copy(template: object) -> Any:
    text = ""
    try:
        # In pieces, since a few lines of YAML aliases can stand for gigabytes.
        for piece in json.JSONEncoder(allow_nan=False).iterencode(template):
            if len(text := text + piece) > _MOST:
                raise ValueError(f"it is larger than {format_size(_MOST)}")
        return json.loads(text)
    except (TypeError, ValueError, RecursionError) as error:
        raise ConfigurationError(f"The pod template cannot be sent as JSON: {error}.") from None


def _check_form(value: Any, form: Any, path: str) -> None:
    kind: Any = form if isinstance(form, type) else type(form)
    if kind is not type(value):
        raise ConfigurationError(f"The pod template's {path or 'top'} must be {_KINDS[kind]}.")
    if isinstance(form, list):
        for item in value:
            _check_form(item, form[0], path)
    elif isinstance(form, dict):
        for name, item in value.items():
            field = f"{path}.{name}".lstrip(".")
            if name not in form:
                option = _OPTIONS.get(name)
                remedy = (
                    f"Use the option `{option}`." if option else f"It takes: {', '.join(form)}."
                )
                raise _refused(field, remedy)
            _check_form(item, form[name], field)


def _check_values(template: Json) -> None:
    containers = template.get("spec", {}).get("containers", [])
    if len(containers) > 1:
        raise _refused("a second container", "Code could reach the network through it.")
    for name in template.get("metadata", {}).get("annotations", {}):
        if ".security." in name:
            raise _refused(f"the annotation {name}", "Leave it out.")
    for container in containers:
        limits = container.get("resources", {}).get("limits", {})
        for name, option in (("memory", "memory"), ("cpu", "cpus")):
            if name in limits:
                raise _refused(f"a limit on {name}", f"Use the option `{option}`.")
        if not all(mount.get("readOnly") for mount in container.get("volumeMounts", [])):
            raise _refused("a volume that can be written", "Give its mount `readOnly: true`.")


def _refused(what: str, remedy: str) -> ConfigurationError:
    return ConfigurationError(f"A pod template cannot set {what}. {remedy}")
