"""`sandloop serve` as a process: starting, draining, and being killed."""

import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from typer.testing import CliRunner

from sandloop.cli import app
from sandloop_executor.backends import engine
from sandloop_executor.backends.container import LABEL
from tests.rig.model_server import Reply
from tests.sandloop.service.serving import SMALL, fenced, refusal, served, server_process, until


def test_it_makes_a_token_and_keeps_it_out_of_what_is_sent():
    command = [sys.executable, "-m", "sandloop", "serve", "--port", "0", "--pool", "1"]
    flags = ["--backend", "native", "--memory", "500m"]
    with subprocess.Popen([*command, *flags], stdout=subprocess.PIPE, text=True) as process:
        try:
            api, studio, token = (process.stdout.readline().split()[1] for _ in range(3))
            assert api.startswith("http://127.0.0.1:") and len(token) > 40
            assert studio == f"{api.removesuffix('v1')}#token={token}"
            headers = {"Authorization": f"Bearer {token}"}
            assert httpx2.get(f"{api}/server", headers=headers, trust_env=False).is_success
            process.send_signal(signal.SIGINT)
            assert process.wait() == 0
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--pool", "0"], "`pool` must be a whole number"),
        (["--max-body", "huge"], "`max_body` must be a size"),
        (["--allowed-host", "http://a"], "no scheme, port or wildcard"),
    ],
)
def test_a_bad_flag_is_a_usage_error(flags, cause):
    result = CliRunner().invoke(app, ["serve", *flags])
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_sigterm_lets_work_end_and_takes_no_more(model):
    flags = ["--backend", "native", "--model", "m", "--base-url", model.base_url, "--pool", 1]
    with server_process(*flags, "--drain", 60) as (process, api), ThreadPoolExecutor() as client:
        model.will(fenced("print(1)"), Reply("Never ending", hang=True))
        waiting = api.start(approve=True)
        api.wait_for(waiting, "InputRequestedEvent")
        endless = api.start()
        api.wait_for(endless, "ModelClientStreamingChunkEvent")
        slow = {"code": "sleep 0.5; echo done", "language": "sh"}
        block = client.submit(api.ok, "POST", "executions", slow)
        until(lambda: api.used("queue") or block.done())

        process.terminate()
        until(lambda: api.get("/healthz").status_code == 503)
        assert refusal(api.post("/v1/executions", json=slow))[1] == "draining"
        assert block.result()["output"] == "done\n"
        assert api.ended(waiting)["reason"] == "The server was shut down."
        events = api.events(endless)
        next(events)
        process.terminate()
        assert list(events)[-1].data["content"] == "The server was shut down."
        assert process.wait() == 0


def test_after_sigkill_nothing_is_left_and_the_run_carries_on(model, home, require):
    docker = require("docker") and engine.connect().api
    flags = ["--backend", "docker", "--model", "m", "--base-url", model.base_url, "--pool", 1]
    with server_process(*flags) as (process, api):
        owner = f"{socket.gethostname()}:{process.pid}"
        api.ok("PUT", f"sandboxes/{api.ok('POST', 'sandboxes')['id']}/files/a", content=b"a")
        model.will(fenced("open('log', 'a').write('ran')"), Reply("Never ending", hang=True))
        run, seen = api.start(), []
        for event in api.events(run):
            seen += [event] * ("." not in event.id)
            if event.data.get("content") == "ending":
                break

        def containers():
            return docker.containers(all=True, filters={"label": f"{LABEL}={owner}"})

        # As one is between being created and being started.
        docker.create_container(containers()[0]["Image"], "true", labels={LABEL: owner})
        process.kill()
    until(lambda: not containers())

    with served(SMALL | {"model": "m", "base_url": model.base_url}) as api:
        assert not list(home.glob("service/*/*"))
        assert list(api.events(run)) == seen
        assert api.ok("GET", f"runs/{run}")["status"] == "interrupted"
        model.will("Done.")
        api.ok("POST", f"runs/{run}/resume")
        assert next(api.events(run, event.id)).id == str(len(seen) + 1)
        assert api.ended(run)["status"] == "finished"
        assert api.get(f"/v1/runs/{run}/files/log").text == "ran"
