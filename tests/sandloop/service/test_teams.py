"""Teams over HTTP."""

import json

import pytest

from sandloop.teams.files import load_team, parse_team
from tests.sandloop.service.serving import SMALL, refusal, served

PAIR = {
    "kind": "round_robin",
    "members": [{"name": "writer"}, {"kind": "user", "name": "me"}],
    "until": [{"kind": "text_mention", "text": "APPROVE"}],
}


@pytest.fixture(scope="module")
def api(model):
    with served(SMALL | {"model": "m", "base_url": model.base_url}) as client:
        yield client


def test_a_saved_team_is_the_file_that_the_command_reads(api):
    saved = api.ok("PUT", "teams/pair", PAIR)
    assert load_team(saved["path"]) == load_team(PAIR)
    assert parse_team(api.get("/v1/teams/pair/file").content, "pair") == load_team(PAIR)
    assert saved in api.ok("GET", "teams")["teams"]
    api.ok("DELETE", "teams/pair")
    assert api.get("/v1/teams/pair").status_code == 404


def test_each_ready_team_can_be_copied_and_not_changed(api):
    ready = [team for team in api.ok("GET", "teams")["teams"] if team["ready"]]
    assert len(ready) >= 3
    for team in ready:
        assert api.ok("PUT", "teams/copy", team["spec"])["spec"] == team["spec"]
        assert api.put(f"/v1/teams/{team['name']}", json=PAIR).status_code == 409


def test_a_file_that_was_spoilt_by_hand_is_listed_with_its_fault(api, home):
    api.ok("PUT", "teams/spoilt", PAIR)
    (home / "teams" / "spoilt.yaml").write_text("{kind: swarm, members: 3}")
    assert "members" in api.ok("GET", "teams/spoilt")["problem"]
    assert api.post("/v1/runs", json={"task": "x", "team": "spoilt"}).status_code == 422


def test_a_person_in_a_team_answers_at_input(api, model):
    model.will("A first draft.")
    form = {"task": "Write.", "team": json.dumps(PAIR)}
    run = api.ok("POST", "runs", data=form, files={"max_turns": (None, "5")})["id"]
    asked = api.wait_for(run, "UserInputRequestedEvent")
    api.ok("POST", f"runs/{run}/input", {"text": "APPROVE", "question": int(asked.id)})
    assert api.ended(run)["status"] == "finished"
    events = list(api.events(run))
    assert ("me", "APPROVE") in [(it.data["source"], it.data.get("content")) for it in events]
    assert "CheckpointEvent" not in {it.type for it in events}


def test_a_team_names_no_host_path_endpoint_or_other_model(api, tmp_path):
    def answer_to(team):
        return refusal(api.post("/v1/runs", json={"task": "x", "team": team}))

    (path := tmp_path / "team.yaml").write_text(json.dumps(PAIR))
    assert answer_to(str(path))[1] == "not_found"
    assert api.put("/v1/teams/..a", json=PAIR).status_code == 422
    stray = {"name": "writer", "base_url": str(api.base_url)}
    assert "base_url" in answer_to(PAIR | {"members": [stray]})[2]
    inner = {"kind": "round_robin", "name": "inner", "members": [{"name": "a", "model": "costly"}]}
    assert answer_to(PAIR | {"members": [inner]})[1] == "too_wide"
