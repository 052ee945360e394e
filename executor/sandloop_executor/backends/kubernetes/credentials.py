"""Finding the cluster as kubectl does: KUBECONFIG, ~/.kube/config, or a pod's service account."""

import base64
import json
import os
import re
import ssl
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies_environment

import yaml
from lightkube import KubeConfig
from lightkube.config.client_adapter import ConnectionParams
from lightkube.config.kubeconfig import SingleConfig
from lightkube.config.models import NameValue, UserExec
from lightkube.core.exceptions import ConfigError

from ...errors import ConfigurationError
from ...network.allowlist import Target
from ...network.route import goes_direct

Source = tuple[tuple[Path, int], ...]
"""The kubeconfig files that exist, each with the time of its last change."""

_SECTIONS = ("clusters", "contexts", "users")
_PATHS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_REMEDY = "Set KUBECONFIG to a file with which `kubectl get pods` works."

# An address that does not fit these is never quoted: any part of it may be a password.
_HOST = r"(\[[\da-fA-F:.]+\]|[\w.-]+)(:\d{1,5})?"
_SERVER = re.compile(rf"https?://{_HOST}(/\S*)?")
_PROXY = re.compile(rf"https?://([^\s/?#:]*:[^\s/?#]*@)?{_HOST}/?")


def source() -> Source:
    named = os.environ.get("KUBECONFIG")
    paths = [Path(it).expanduser() for it in (named or "~/.kube/config").split(os.pathsep) if it]
    found = tuple((path, path.stat().st_mtime_ns) for path in paths if os.path.isfile(path))
    if not found and (named or "KUBERNETES_SERVICE_HOST" not in os.environ):
        raise ConfigurationError(
            f"No cluster is configured: there is no {' or '.join(map(str, paths))}. {_REMEDY}"
        )
    return found


def load(files: Source) -> tuple[dict[str, Any], str]:
    """The arguments of an HTTP client that renews its token when refused, and the namespace."""
    try:
        configs = _merged([it for it, _ in files]) if files else KubeConfig.from_service_account()
        config = configs.get()
        assert config
        if not _SERVER.fullmatch(config.cluster.server):
            raise ValueError("the server is not an address such as https://host:6443")
        # A pod's proxy is its way out of the cluster, and no way to the API server.
        proxy = _proxy(config.cluster.server) if files else None
        if config.user and config.user.exec:
            _announce_version(config.user.exec)
        with tempfile.TemporaryDirectory(prefix="sandloop-") as folder:
            _write_out_certificates(config, Path(folder))
            arguments = ConnectionParams().httpx_params(config)
        # Python 3.13 asks for extensions that kubectl does not, and that EKS's authority may lack.
        arguments["verify"].verify_flags &= ~ssl.VERIFY_X509_STRICT
    except yaml.YAMLError:  # Its message quotes the file, tokens and all.
        reason = "it is not valid YAML"
    except (ConfigError, OSError, ValueError, AssertionError) as error:
        reason = str(error)
    except (LookupError, TypeError, AttributeError):
        reason = "a cluster, a context or a user is missing or misshapen"
    else:
        kept = {name: arguments[name] for name in ("base_url", "verify", "auth")}
        return kept | {"proxy": proxy}, config.namespace
    where = " and ".join(str(path) for path, _ in files) or "this pod's service account"
    raise ConfigurationError(f"The credentials in {where} cannot be used: {reason}. {_REMEDY}")


def _proxy(server: str) -> str | None:
    url, proxies = urlsplit(server), getproxies_environment()
    proxy = proxies.get(url.scheme)
    if not proxy or goes_direct(Target(url.hostname or "", url.port or 443), proxies):
        return None
    if not _PROXY.fullmatch(proxy := proxy if "://" in proxy else f"http://{proxy}"):
        raise ConfigurationError(
            f"{url.scheme.upper()}_PROXY is not the URL of an HTTP proxy. Fix it, or add "
            f"{url.hostname} to NO_PROXY."
        )
    return proxy


def _merged(paths: list[Path]) -> KubeConfig:
    """The first file to define a name wins."""
    merged: dict[str, Any] = {section: [] for section in _SECTIONS}
    for path in reversed(paths):
        config, folder = yaml.safe_load(path.read_bytes()) or {}, path.absolute().parent
        merged["current-context"] = config.get("current-context") or merged.get("current-context")
        for section in _SECTIONS:
            for entry in config.get(section) or ():
                fields = entry[section.removesuffix("s")]
                fields |= {it: str(folder / fields[it]) for it in _PATHS if fields.get(it)}
                if (plugin := fields.get("exec")) and os.path.dirname(plugin["command"]):
                    plugin["command"] = str(folder / plugin["command"])
                merged[section].append(entry)
    return KubeConfig.from_dict(merged)


def _write_out_certificates(config: SingleConfig, folder: Path) -> None:
    """lightkube would keep its own files open, and Windows then lets nobody else read them."""
    for owner, name in (
        (config.cluster, "certificate_auth"),
        (config.user, "client_cert"),
        (config.user, "client_key"),
    ):
        if data := getattr(owner, f"{name}_data", None):
            (folder / name).write_bytes(base64.b64decode(data))
            setattr(owner, name, str(folder / name))
            setattr(owner, f"{name}_data", None)


def _announce_version(plugin: UserExec) -> None:
    """lightkube runs only plug-ins of the beta version, whose answers are those of version 1."""
    request = {"apiVersion": plugin.apiVersion, "kind": "ExecCredential", "spec": {}}
    plugin.env = [*(plugin.env or ()), NameValue("KUBERNETES_EXEC_INFO", json.dumps(request))]
    plugin.apiVersion = "client.authentication.k8s.io/v1beta1"
