import asyncio
import gc
import inspect

import pydantic
import pytest

from sandloop import AsyncSandbox, Sandbox


def test_the_tool_gives_results_and_mistakes_as_text(backend):
    with Sandbox(backend=backend) as box:
        tool = box.as_tool()
        assert tool("print(6 * 7)") == "42"
        assert tool("pass") == "[no output]"
        assert (
            tool("echo 1 > a; exit 2", language="sh") == "[error, exit code 2]\n[files written: a]"
        )
        assert "Did you mean 'python'" in tool("1", "pyton")


def test_a_framework_can_derive_the_tools_schema():
    with Sandbox(backend="host") as box:
        schema = pydantic.TypeAdapter(box.as_tool()).json_schema()
    assert schema["required"] == ["code"]
    kinds = {name: field["type"] for name, field in schema["properties"].items()}
    assert kinds == {"code": "string", "language": "string"}


@pytest.mark.parametrize(
    ("options", "facts"),
    [
        (
            {},
            [
                "pandas",
                "no network",
                "Nothing can be installed",
                "60 s",
                "4 GiB",
                "variables do not",
            ],
        ),
        ({"allow": ["example.com"], "install": True}, ["only example.com", "`pip install` works"]),
        ({"kernel": True, "timeout": 5, "memory": "1g"}, ["so do variables", "5 s and 1 GiB"]),
    ],
)
def test_the_description_tells_the_packages_the_limits_and_the_network(backend, options, facts):
    with Sandbox(backend=backend, **options) as box:
        description = box.as_tool().__doc__
    assert [fact for fact in facts if fact not in description] == []


def test_the_tool_keeps_its_sandbox_open():
    tool = Sandbox(backend="host").as_tool()
    gc.collect()
    assert tool("print(1)") == "1"


def test_the_async_tool_is_a_coroutine_function():
    async def main():
        async with AsyncSandbox(backend="host") as box:
            tool = await box.as_tool()
            assert inspect.iscoroutinefunction(tool)
            assert await tool("print(1)") == "1"

    asyncio.run(main())
