import subprocess
import sys

import pytest

import sandloop


@pytest.mark.parametrize("name", sandloop.__all__)
def test_each_name_resolves(name):
    own_name = getattr(sandloop, name).__name__.rpartition(".")[2]
    assert own_name == {"RequestUsage": "Usage"}.get(name, name)


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("from sandloop import Sandbox", {"docker", "openai", "pydantic", "rich"}),
        ("from sandloop import AssistantAgent, solve", {"docker", "openai", "rich"}),
        ("import sandloop.cli", {"asyncio", "docker", "openai", "pydantic"}),
    ],
)
def test_importing_loads_no_sdk(statement, unwanted):
    code = f"{statement}\nimport sys\nprint(*sys.modules)"
    assert not unwanted & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )


def test_a_name_that_only_autogen_has_says_what_to_use():
    with pytest.raises(ImportError, match="Use ScriptedModel"):
        from sandloop import ReplayChatCompletionClient  # noqa: F401
