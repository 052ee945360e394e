"""What is settled before a cluster is asked for anything."""

import copy
import json
import os
import socket
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandloop import ConfigurationError, Sandbox, SandboxError
from sandloop_executor.backends.kubernetes import credentials, manifest, template
from sandloop_executor.options import Settings


def pod_with(pod_template):
    return manifest.pod_for(Settings.of({"backend": "kubernetes", "pod_template": pod_template}))


def container(**fields):
    return {"spec": {"containers": [fields]}}


@pytest.mark.parametrize(
    ("weakening", "said"),
    [
        ({"spec": {"hostNetwork": True}}, "spec.hostNetwork"),
        ({"spec": {"automountServiceAccountToken": True}}, "automountServiceAccountToken"),
        ({"spec": {"securityContext": {"runAsUser": 0}}}, "securityContext"),
        ({"spec": {"initContainers": [{}]}}, "initContainers"),
        ({"spec": {"containers": [{}, {}]}}, "a second container"),
        ({"spec": {"volumes": [{"name": "a", "hostPath": {}}]}}, "volumes.hostPath"),
        ({"spec": {"volumes": [{"name": "a", "projected": {}}]}}, "volumes.projected"),
        ({"spec": {"runtimeClassName": "a"}}, "the option `runtime`"),
        ({"spec": {"tolerations": "all"}}, "must be a list"),
        ({"metadata": {"annotations": {"container.apparmor.security.beta/a": ""}}}, "annotation"),
        (container(livenessProbe={}), "livenessProbe"),
        (container(image="a"), "the option `image`"),
        (container(resources={"limits": {"memory": "1Ti"}}), "the option `memory`"),
        (container(volumeMounts=[{"name": "a", "mountPath": "/a"}]), "readOnly: true"),
    ],
)
def test_a_template_cannot_weaken_a_pod(weakening, said):
    with pytest.raises(ConfigurationError, match=said):
        pod_with(weakening)


NAMES = st.sampled_from(["spec", "metadata", "containers", "resources", "limits", "volumeMounts"])


@given(
    st.recursive(
        st.none() | st.integers(), lambda it: st.lists(it, max_size=2) | st.dictionaries(NAMES, it)
    )
)
def test_any_template_gives_a_hardened_pod_or_a_clear_error(anything):
    try:
        [made] = pod_with({"spec": anything})["spec"]["containers"]
    except ConfigurationError:
        return
    assert made["securityContext"]["readOnlyRootFilesystem"]
    assert made["resources"]["limits"]["memory"] == str(4 * 2**30)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_template_is_read_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "pod").write_bytes("\r\nspec:\r\n  nodeSelector: {a: é}\r\n".encode(encoding))
    assert pod_with(tmp_path / "pod")["spec"]["nodeSelector"] == {"a": "é"}


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "said"),
    [("spec: [", "cannot be read"), ("- a", "top must be a mapping"), (BOMB, "larger than")],
    ids=["broken", "list", "aliases"],
)
def test_a_bad_template_file_is_explained(tmp_path, text, said):
    (tmp_path / "pod").write_text(text)
    with pytest.raises(ConfigurationError, match=said):
        template.load(tmp_path / "pod")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"env": {"SANDLOOP_POD": "1 9999 1"}}, "the guest's own"),
        ({"namespace": "a"}, "use the kubernetes backend"),
        ({"backend": "kubernetes", "namespace": "../nodes"}, "`namespace` must be"),
        ({"backend": "kubernetes", "pod_template": "absent.yaml"}, "No such file"),
    ],
)
def test_options_are_checked(options, said):
    with pytest.raises(ConfigurationError, match=said):
        Sandbox(**options)


MUTATIONS = {
    "containers": lambda spec, main: spec["containers"].append({}),
    "initContainers": lambda spec, main: spec.update(initContainers=[{}]),
    "volumeMounts": lambda spec, main: main["volumeMounts"].append({}),
    "env": lambda spec, main: main["env"].append({"name": "KEY", "value": "secret"}),
    "securityContext": lambda spec, main: main["securityContext"].update(runAsUser=1000),
    "volumes": lambda spec, main: spec["volumes"][0]["emptyDir"].clear(),
    "limit on memory": lambda spec, main: main["resources"]["limits"].update(memory="8Gi"),
}


@pytest.mark.parametrize("what", MUTATIONS)
def test_a_pod_that_admission_has_weakened_is_refused(what):
    made = copy.deepcopy(asked := pod_with({}))
    made["spec"]["tolerations"] = [{"key": "harmless"}]
    made["spec"]["containers"][0]["resources"]["limits"] = {"cpu": "2", "memory": "4Gi"}
    manifest.check_admitted(asked, made)
    MUTATIONS[what](made["spec"], made["spec"]["containers"][0])
    with pytest.raises(SandboxError, match=f"changed the pod's {what},"):
        manifest.check_admitted(asked, made)


def test_kubeconfig_files_are_merged_and_the_first_wins(tmp_path, monkeypatch):
    def config(name, namespace, **more):
        context = {"name": "a", "context": {"cluster": "a", "user": "a", "namespace": namespace}}
        (tmp_path / name).write_text(json.dumps({"contexts": [context], **more}))
        return str(tmp_path / name)

    clusters = [{"name": "a", "cluster": {"server": "https://127.0.0.1:1"}}]
    first = config("1", "first", users=[{"name": "a", "user": {"token": "a"}}])
    second = config("2", "second", clusters=clusters, **{"current-context": "a"})
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join([first, "absent", second]))
    arguments, namespace = credentials.load(credentials.source())
    assert (arguments["base_url"], namespace) == ("https://127.0.0.1:1", "first")


@pytest.mark.parametrize("text", [None, "", "token: [made-up-secret", "clusters: 1", "- a"])
def test_a_bad_kubeconfig_is_explained_and_not_quoted(tmp_path, monkeypatch, text):
    if text is not None:
        (tmp_path / "config").write_text(text)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    with pytest.raises(ConfigurationError, match="Set KUBECONFIG") as raised:
        Sandbox(backend="kubernetes").start()
    assert "made-up-secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("server", "token", "said"),
    [
        ("http://{}", "made-up-secret\n", "token has a line break"),
        ("http://me:made-up-secret@{}", "a", "not an address"),
        ("http://127.0.0.1:made-up-secret", "a", "not an address"),
        ("{}", "a", "not an address"),
    ],
)
def test_a_bad_token_or_server_is_explained_and_not_quoted(
    tmp_path, monkeypatch, server, token, said
):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = server.format(f"127.0.0.1:{listener.getsockname()[1]}")
        config = {
            "current-context": "a",
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "clusters": [{"name": "a", "cluster": {"server": server}}],
            "users": [{"name": "a", "user": {"token": token}}],
        }
        (tmp_path / "config").write_text(json.dumps(config))
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
        with pytest.raises(ConfigurationError, match=said) as raised:
            Sandbox(backend="kubernetes").start()
    assert "made-up-secret" not in str(raised.value)


@pytest.mark.parametrize(
    "proxy",
    ["socks5://me:hush@proxy.test", "http://me:hush/1@proxy.test", "http://hush@proxy.test"],
)
def test_a_proxy_that_cannot_be_used_is_named_and_not_quoted(monkeypatch, proxy):
    monkeypatch.setenv("https_proxy", proxy)
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(ConfigurationError, match="HTTPS_PROXY is not") as raised:
        credentials._proxy("https://api.test")
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize(
    ("host", "is_direct"),
    [("10.1.2.3:6443", True), ("api.corp.test", True), ("127.0.0.1", True), ("other.test", False)],
)
def test_the_proxy_is_chosen_as_kubectl_chooses_it(monkeypatch, host, is_direct):
    monkeypatch.setenv("https_proxy", "me:word@proxy.test:3128")
    monkeypatch.setenv("no_proxy", "10.0.0.0/8, .corp.test")
    assert credentials._proxy(f"https://{host}") == (
        None if is_direct else "http://me:word@proxy.test:3128"
    )


def test_a_missing_extra_names_the_command_that_installs_it(monkeypatch):
    for name in ("link", "api"):
        monkeypatch.delitem(sys.modules, f"{manifest.__package__}.{name}", raising=False)
    monkeypatch.setitem(sys.modules, "websockets.exceptions", None)
    with pytest.raises(ConfigurationError, match=r"pip install 'sandloop\[kubernetes\]'"):
        Sandbox(backend="kubernetes").start()
