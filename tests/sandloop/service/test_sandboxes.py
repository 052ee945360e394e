"""Blocks in one-use and in lasting sandboxes."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from tests.sandloop.service.serving import refusal, served, until

WAITS = "import time; time.sleep(60)"


@pytest.fixture(scope="module")
def api():
    with served(pool=2, max_body=2**20) as client:
        yield client


@pytest.fixture
def box(api):
    yield (path := f"sandboxes/{api.ok('POST', 'sandboxes')['id']}")
    api.delete(f"/v1/{path}")


def test_a_one_use_sandbox_takes_and_gives_files_and_leaves_nothing(api, home):
    code = "open('out', 'wb').write(open('d/in', 'rb').read()[::-1])\n"
    code += "open('big', 'w').write('x' * 2**21)"
    files = {"d/in": base64.b64encode(b"\xfb\xff\0").decode()}
    result = api.ok("POST", "executions", {"code": code, "files": files})
    assert (result["status"], result["files"]) == ("ok", ["big", "out"])
    assert {name: base64.b64decode(it) for name, it in result["contents"].items()} == {
        "out": b"\0\xff\xfb"
    }
    assert "did not fit" in result["notes"][0]
    listed = api.ok("POST", "executions", {"code": "ls; exit 3", "language": "sh"})
    assert (listed["status"], listed["exit_code"], "out" in listed["output"]) == ("error", 3, False)
    until(lambda: not list(home.glob("service/*/*")))
    assert api.metric('sandloop_executions_total{status="error"}') == 1


def test_narrower_limits_hold(api):
    assert api.ok("POST", "executions", {"code": WAITS, "timeout": 0.1})["status"] == "timeout"
    greedy = {"code": "b'x' * 200_000_000", "memory": "100m"}
    assert api.ok("POST", "executions", greedy)["status"] == "out_of_memory"
    assert refusal(api.post("/v1/executions", json=greedy | {"memory": "1g"}))[1] == "too_wide"


def test_the_ceiling_can_be_asked_for_as_it_is_given(api):
    most = api.ok("GET", "server")["ceiling"]
    same = {name: most[name] for name in ("timeout", "memory", "cpus", "processes", "max_output")}
    assert api.ok("POST", "executions", {"code": "true", "language": "sh"} | same)["status"] == "ok"


def test_clients_at_once_each_get_their_own_result(api, box):
    def echo(n):
        path = "executions" if n % 3 == 0 else f"{box}/executions"
        return api.ok("POST", path, {"code": f"print({n})"})["stdout"]

    with ThreadPoolExecutor(12) as clients:
        assert list(clients.map(echo, range(24))) == [f"{n}\n" for n in range(24)]


def test_a_kernel_keeps_its_variables(api):
    box = f"sandboxes/{api.ok('POST', 'sandboxes', {'kernel': True, 'timeout': 30})['id']}"
    api.ok("POST", f"{box}/executions", {"code": "x = 6"})
    assert api.ok("POST", f"{box}/executions", {"code": "x * 7"})["output"] == "42\n"
    assert api.post(f"/v1/{box}/executions", json={"code": "", "timeout": 31}).status_code == 403
    api.ok("DELETE", box)


def test_files_go_in_and_come_out_as_bytes_that_no_browser_runs(api, box):
    api.ok("PUT", f"{box}/files/in/a b.txt", content=b"<script>1</script>")
    name = 'é"; x.html'
    api.ok("POST", f"{box}/executions", {"code": f"import os; os.rename('in/a b.txt', {name!r})"})
    assert {"path": name, "size": 18} in api.ok("GET", f"{box}/files")["files"]
    page = api.get(f"/v1/{box}/files/{quote(name)}")
    assert page.content == b"<script>1</script>"
    assert page.headers["Content-Type"] == "application/octet-stream"
    assert page.headers["Content-Disposition"] == f"attachment; filename*=UTF-8''{quote(name)}"
    assert page.headers["Content-Security-Policy"].startswith("sandbox;")
    api.ok("DELETE", f"{box}/files/{quote(name)}")
    assert (
        "html"
        not in api.ok("POST", f"{box}/executions", {"code": "ls", "language": "sh"})["output"]
    )


def test_no_path_or_link_leads_out_of_the_work_directory(api, box, home, tmp_path):
    (tmp_path / "private").write_text("private")
    api.ok("PUT", f"{box}/files/a", content=b"a")
    (folder,) = home.glob(f"service/*/{box.partition('/')[2]}")
    (folder / "link").symlink_to(tmp_path / "private")
    (folder / "linked").symlink_to(tmp_path)
    outside = [str(tmp_path / "private"), "../../../runs.db", "linked/private", "a\0", "x" * 300]
    for path in (f"/v1/{box}/files/{quote(name, safe='')}" for name in outside):
        statuses = [api.request(verb, path).status_code for verb in ("GET", "DELETE", "PUT")]
        assert statuses == [404, 404, 422], path
    assert api.get(f"/v1/{box}/files/link").status_code == 404
    assert [it["path"] for it in api.ok("GET", f"{box}/files")["files"]] == ["a"]
    assert (tmp_path / "private").read_text() == "private"


def test_uploads_cannot_add_up_to_more_than_the_sandbox_holds(api):
    box = f"sandboxes/{api.ok('POST', 'sandboxes', {'memory': '64m'})['id']}"
    statuses = [
        api.put(f"/v1/{box}/files/{it}", content=bytes(13 * 2**20)).status_code for it in "aab"
    ]
    assert statuses == [200, 200, 413]
    with api.half_sent("PUT", f"/v1/{box}/files/b", length=13 * 2**20) as unsent:
        assert unsent.recv(12).endswith(b"413")
    assert api.put(f"/v1/{box}/files/b", content=iter([bytes(2**20)] * 13)).status_code == 413
    api.ok("DELETE", box)


@pytest.mark.parametrize(("verb", "path"), [("POST", "/cancel"), ("DELETE", "")])
def test_a_running_block_can_be_stopped(api, box, verb, path):
    with ThreadPoolExecutor() as client:
        running = client.submit(api.ok, "POST", f"{box}/executions", {"code": WAITS})
        until(lambda: api.ok("GET", box)["busy"])
        api.ok(verb, box + path)
        assert running.result()["status"] == "cancelled"


def test_a_client_that_leaves_takes_its_block_along(api, box):
    for path in ("/v1/executions", f"/v1/{box}/executions"):
        with api.half_sent("POST", path, body=json.dumps({"code": WAITS}).encode()):
            until(lambda: api.used("queue") == 1)
        until(lambda: api.used("queue") == 0, seconds=30)


def test_an_idle_sandbox_expires_and_a_busy_one_does_not(api, home):
    name = api.ok("POST", "sandboxes", {"idle": 0.8})["id"]
    slow = {"code": "import time; time.sleep(1); open('a', 'w')"}
    assert api.ok("POST", f"sandboxes/{name}/executions", slow)["status"] == "ok"
    until(lambda: api.used("sandboxes") == 0)
    assert "left idle" in refusal(api.get(f"/v1/sandboxes/{name}"))[2]
    assert not list(home.glob(f"service/*/{name}"))
