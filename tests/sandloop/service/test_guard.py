"""Who gets in, and what is refused before it costs anything."""

import re

import httpx2
import pytest

from sandloop.service.api.studio import FILES
from tests.sandloop.service.serving import TOKEN, refusal, served, until

LIMITS = {"max_body": 2048, "max_upload": 4096, "max_queue": 2, "max_sandboxes": 1}


@pytest.fixture(scope="module")
def api():
    with served(allowed_hosts=["Sandloop.example"], **LIMITS) as client:
        yield client


def first_line(connection):
    with connection, connection.makefile("rb") as reply:
        return reply.readline().decode().strip()


def test_every_route_but_the_health_check_wants_the_token(api):
    description = api.get("/openapi.json").json()
    routes = [(verb, path) for path, verbs in description["paths"].items() for verb in verbs]
    assert len(routes) > 25
    with httpx2.Client(base_url=api.base_url, trust_env=False) as stranger:
        for verb, path in [*routes, ("get", "/openapi.json"), ("get", "/studio/../metrics")]:
            response = stranger.request(verb, re.sub(r"{\w+}", "x", path), params={"token": TOKEN})
            assert response.status_code == (200 if path == "/healthz" else 401), path


def test_the_description_is_whole(api):
    text = api.get("/openapi.json").text
    named = set(re.findall(r'"#/components/schemas/([^"]+)"', text))
    assert {"OneUse", "NewRun", "TeamSpec", "Failure"} <= named
    assert named <= api.get("/openapi.json").json()["components"]["schemas"].keys()


@pytest.mark.parametrize("given", ["Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}", b"Bearer \xff"])
def test_a_wrong_token_is_refused(api, given):
    assert refusal(api.get("/v1/runs", headers={"Authorization": given}))[:2] == (
        401,
        "unauthorized",
    )


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((it, 200) for it in ("localhost:1", "[::1]:80", "10.1.2.3", "sandloop.EXAMPLE.:443")),
        *((it, 403) for it in ("other.example", "localhost.example", "127.0.0.1.example", "a@[")),
    ],
)
def test_it_answers_only_to_its_own_names(api, host, status):
    for path in ("/", "/v1/server"):
        assert api.get(path, headers={"Host": host}).status_code == status


def test_only_its_own_pages_may_call_it(api):
    own = f"http://127.0.0.1:{api.port}"
    assert api.get("/v1/server", headers={"Origin": own}).status_code == 200
    for origin in ("null", "http://127.0.0.1:1", f"{own}.example"):
        response = api.get("/v1/server", headers={"Origin": origin})
        assert refusal(response)[:2] == (403, "foreign")
        assert "access-control-allow-origin" not in response.headers


def test_a_refusal_does_not_wait_for_the_body(api):
    assert "401" in first_line(api.half_sent("POST", "/v1/executions", token="x", length=100))
    assert "413" in first_line(api.half_sent("POST", "/v1/executions", length=10**12))
    with (
        api.half_sent("POST", "/v1/executions", length=100),
        api.half_sent("POST", "/v1/executions", length=100),
    ):
        until(lambda: api.used("queue") == 2)
        assert "429" in first_line(api.half_sent("POST", "/v1/executions", length=100))
    until(lambda: api.used("queue") == 0)


def test_a_body_of_no_declared_length_is_held_to_the_limit_too(api):
    status, _, message = refusal(api.post("/v1/executions", content=iter([b" " * 1500] * 2)))
    assert (status, "--max-body" in message) == (413, True)
    response = api.post("/v1/runs", data={"task": "x"}, files={"files": ("a", b"x" * 5000)})
    assert "--max-upload" in refusal(response)[2]


def test_lasting_sandboxes_and_their_uploads_have_limits(api):
    box = api.ok("POST", "sandboxes")["id"]
    full = api.post("/v1/sandboxes")
    assert (refusal(full)[:2], full.headers["Retry-After"]) == ((429, "busy"), "1")
    assert api.put(f"/v1/sandboxes/{box}/files/a", content=iter([b"x" * 5000])).status_code == 413
    assert api.ok("GET", f"sandboxes/{box}/files")["files"] == []
    api.ok("DELETE", f"sandboxes/{box}")
    assert api.used("sandboxes") == 0


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "`code`: Field required"),
        (b"{", "Invalid JSON"),
        (b"[" * 2000, "Invalid JSON"),
        (b'{"code": "\\ud800"}', "Invalid JSON"),
        (b'{"code": 1}', "`code`"),
        (b'{"code": "", "timeout": NaN}', "`timeout`"),
        (b'{"code": "", "install": "no"}', "`install`"),
        (b'{"code": "", "language": "pyton"}', "Did you mean 'python'?"),
        (b'{"code": "", "memory": "lots"}', "`memory` must be a size"),
        (b'{"code": "", "files": {"../a": ""}}', "not a path inside"),
    ],
    ids=range(10),
)
def test_a_bad_body_is_told_why(api, body, cause):
    status, code, message = refusal(api.post("/v1/executions", content=body))
    assert (status, code, cause in message) == (422, "invalid", True), message


def test_every_other_failure_has_the_same_shape(api):
    assert refusal(api.get("/v2"))[:2] == (404, "not_found")
    assert refusal(api.patch("/v1/runs"))[:2] == (405, "method_not_allowed")
    assert refusal(api.get("/v1/runs?limit=0"))[:2] == (422, "invalid")
    assert "--model local" in refusal(api.post("/v1/runs", json={"task": "x"}))[2]


def test_studio_loads_nothing_from_elsewhere(api):
    assert (
        "default-src 'none'; script-src 'self';" in api.get("/").headers["Content-Security-Policy"]
    )
    for url in FILES:
        text = api.get(url, headers={"Authorization": ""}).raise_for_status().text
        assert not re.search(r"https?://(?!www\.w3\.org/2000/svg)|innerHTML", text), url
