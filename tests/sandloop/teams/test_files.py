import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandloop import ConfigurationError, TeamSpec
from sandloop.teams.files import load_team, parse_team, ready_teams, team_as_yaml

PLAIN = """\
kind: round_robin
members:
  - name: no
    system_message: Sé brief.
  - kind: executor
    name: sandbox
until:
  - kind: text_mention
    text: 1.10
max_turns: 4
"""
AS_DATA = {
    "kind": "round_robin",
    "members": [
        {"kind": "assistant", "name": "no", "system_message": "Sé brief."},
        {"kind": "executor", "name": "sandbox"},
    ],
    "until": [{"kind": "text_mention", "text": "1.10"}],
    "max_turns": 4,
}
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode(),
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        f"---\n\n# A comment.\n{PLAIN}description:\n\n".encode("utf-16"),
        PLAIN.replace("- kind: executor", "- <<: &x {kind: executor}").encode(),
        json.dumps(AS_DATA, indent="\t").encode("utf-8-sig"),
    ],
)
def test_files_as_people_save_them(content):
    Path("team").write_bytes(content)
    assert load_team("team").plain() == load_team(AS_DATA).plain() == AS_DATA


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "system_message",
            "sytem_message",
            r"line 4: members\[0\].sytem_message: .*'system_message'",
        ),
        ("system_message", "api_key", r"line 4: members\[0\].api_key: .* are the run's"),
        ("max_turns: 4", "provider: x\nconfig: {}", "an AutoGen component"),
        ("max_turns: 4", "// A note\nmax_turns: 4", "Comments begin with #"),
        ("name: sandbox", "name: sandbox\n    sources: no", r"line 7: .*sources: .* a list"),
        ("max_turns: 4", "base_url: http://elsewhere", "line 10: base_url"),
        ("name: sandbox", "name: sandbox\n    allow: [public]", r"line 7: members\[1\].allow"),
        ("system_message: Sé brief.", "model: local:some/thing", "line 4: .*run's own server"),
        ("system_message: Sé brief.", "handoffs: [sandbox]", "line 4: .*same swarm"),
        ("name: sandbox", "name: no", r"line 6: members\[1\].name: The name 'no' is taken"),
        ("name: sandbox", "sources: [no]", r"line 5: members\[1\].name: This is missing"),
        ("name: sandbox", "name: x\n    sources: [coder]", "line 7: .*no 'coder'"),
        ("kind: text_mention", "kind: text", r"line 8: until\[0\]: `kind` must be one of"),
        ("max_turns: 4", "max_turns: 0", "line 10: max_turns: .* greater than or equal to 1"),
        ("max_turns: 4", "max_stalls: 4", "line 10: max_stalls: Only .* magentic_one"),
        ("max_turns: 4", "version: 2", "line 10: version: .*newer"),
        ("max_turns: 4", "kind: swarm", "line 10: This key is given twice"),
        ("round_robin", "swarm", r"line 3: members\[0\]: .*`handoffs`"),
        ("round_robin", "!!python/object/apply:os.mkdir [made]", "line 1: .*no YAML tags"),
        ("    name: sandbox", "\tname: sandbox", "line 6: .*not tabs"),
        ("kind: round_robin", "```yaml", "line 1: .*Markdown fences"),
        (PLAIN, "", "must be a mapping"),
        (PLAIN, '{"kind": "swarm",\n "members": [}', "line 2: This is not valid JSON"),
        (PLAIN, '{"kind": "swarm",\n\t"members": 3}', "line 2: members"),
        (PLAIN, '{"kind": 1, "kind": 2}', "'kind' is given twice"),
        (PLAIN, "#" * 300_000, "over 256 KiB"),
        (PLAIN, "[" * 100_000, "nested more than"),
        (PLAIN, "a: " + "[" * 100_000, "nest"),
        (PLAIN, "a: &a [*a]", "nested more than"),
        (PLAIN, BOMB, "aliases written out"),
    ],
    ids=lambda text: text[:16],
)
def test_a_fault_is_named_with_its_line_and_path(old, new, message):
    with pytest.raises(ConfigurationError, match=message) as raised:
        parse_team(PLAIN.replace(old, new), "team.yaml")
    assert str(raised.value).startswith("team.yaml")
    assert "Sé brief" not in str(raised.value), "a value may be a key"
    assert not Path("made").exists()


def test_a_mapping_is_bounded_too():
    endless = {"kind": "round_robin", "members": []}
    endless["members"].append(endless)
    with pytest.raises(ConfigurationError, match="nested more than"):
        load_team(endless)


def test_ready_teams_are_found_by_name_and_survive_being_written():
    ready = ready_teams()
    assert {spec.kind for spec in ready.values()} == {
        "round_robin",
        "selector",
        "swarm",
        "magentic_one",
    }
    assert all(parse_team(team_as_yaml(it)) == load_team(name) for name, it in ready.items())
    with pytest.raises(ConfigurationError, match="name a ready team: analysts"):
        load_team("reviw")
    assert "members" in TeamSpec.model_json_schema()["properties"]


@given(st.integers(0, len(PLAIN)), st.integers(0, 20), st.text(" \n\t:-[]{}&*!|>'\"#?<~\0\ud800a1"))
def test_any_edit_gives_a_team_or_a_message(at, length, patch):
    try:
        spec = parse_team(PLAIN[:at] + patch + PLAIN[at + length :])
    except ConfigurationError as error:
        assert str(error).startswith("The team")
    else:
        assert load_team(spec.plain()) == spec
