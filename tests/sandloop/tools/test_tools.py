import asyncio
import json
import threading
from datetime import date
from functools import partial
from typing import Annotated, Literal, Optional

import numpy
import pandas
import pytest
from pydantic import BaseModel, Field

from sandloop import CancellationToken, FunctionCall, FunctionTool, Sandbox
from sandloop.tools import ToolError, run_call
from sandloop_executor.bridge import block_on


class Money(BaseModel):
    amount: float
    unit: Literal["USD", "EUR"] = "USD"


class Basket(BaseModel):
    prices: list[Money]


def convert(
    base: Annotated[Money, "What to convert"],
    to: "Annotated[Literal['USD', 'EUR'], 'The currency wanted']" = "EUR",
    rate: Optional[float] = None,  # noqa: UP045
    places: int = Field(2, ge=0, description="Decimal places"),
    note="",
) -> Money:
    """Convert money."""
    return Money(amount=round(base.amount * (rate or 2), places), unit=to)


def run(tool, arguments="{}", name="f", **options):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return asyncio.run(run_call({"f": tool}, FunctionCall("id", name, text), **options))


def test_the_schema_of_a_function():
    properties = {
        "base": Money.model_json_schema() | {"description": "What to convert"},
        "to": {"enum": ["USD", "EUR"], "type": "string", "default": "EUR"}
        | {"description": "The currency wanted"},
        "rate": {"anyOf": [{"type": "number"}, {"type": "null"}], "default": None}
        | {"description": "rate"},
        "places": {"type": "integer", "minimum": 0, "default": 2, "description": "Decimal places"},
        "note": {"default": "", "description": "note"},
    }
    parameters = {"type": "object", "properties": properties, "required": ["base"]}
    function = {"description": "Convert money.", "name": "convert", "parameters": parameters}
    assert FunctionTool(convert).schema == {"type": "function", "function": function}


def test_nested_models_are_defined_where_their_references_point():
    def total(basket: Basket): ...

    parameters = FunctionTool(total).schema["function"]["parameters"]
    assert parameters["properties"]["basket"]["properties"]["prices"]["items"] == {
        "$ref": "#/$defs/Money"
    }
    assert "Money" in parameters["$defs"]


def untyped(x):
    return x


def unknown(x: "Nowhere"): ...  # noqa: F821
def opaque(x: threading.Thread): ...


@pytest.mark.parametrize("function", [untyped, unknown, opaque])
def test_a_parameter_that_cannot_be_described_is_named(function):
    with pytest.raises(TypeError, match=f"`x` of {function.__name__}"):
        FunctionTool(function).schema  # noqa: B018


def test_a_function_that_is_only_executed_needs_no_types():
    assert run(FunctionTool(untyped), {"x": [1]}).content == "[1]"


@pytest.mark.parametrize(("function", "name"), [(lambda: 1, None), (convert, "a b"), (3, "f")])
def test_what_cannot_be_a_tool(function, name):
    with pytest.raises(ToolError):
        FunctionTool(function, name=name)


def test_arguments_become_their_types_however_the_model_quotes_them():
    sloppy = {"base": '{"amount": "1.5"}', "to": None, "rate": "3"}
    result = run(FunctionTool(convert), sloppy)
    assert json.loads(result.content) == {"amount": 4.5, "unit": "EUR"}
    assert (result.name, result.call_id, result.is_error) == ("f", "id", False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "`base` is missing"),
        ("{'base'", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ("3", "must be a JSON object"),
        ({"base": {"amount": "much"}}, "`base.amount`: Input should be a valid number"),
        ({"base": {"amount": 1}, "places": -1}, "`places`"),
        ({"base": {"amount": 1}, "rates": 1}, "Did you mean 'rate'"),
    ],
    ids=range(7),
)
def test_bad_arguments_go_back_to_the_model(arguments, message):
    result = run(FunctionTool(convert), arguments)
    assert result.is_error and result.content.startswith("Error: ") and message in result.content


def test_an_unknown_tool_and_a_failing_one():
    assert run(convert, name="ff").content == "Error: There is no tool 'ff'. Did you mean 'f'?"
    assert run(lambda: 1 / 0).content == "Error: division by zero"
    assert run(lambda: {}["k"]).content == "Error: KeyError('k')"


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("été", "été"),
        ({"é": [date(2020, 1, 2), None]}, '{"é": ["2020-01-02", null]}'),
        (numpy.arange(2), "[0, 1]"),
        (b"\xff", "b'\\xff'"),
        (range(2), "range(0, 2)"),
    ],
)
def test_results_become_text(value, text):
    assert run(FunctionTool(lambda: value, name="f")).content == text
    assert run(lambda: value).content == str(value)


def test_what_a_partial_fixes_is_hidden_from_the_model():
    def search(query: str, /, key: str, **more):
        """Search."""
        return f"{query} {key}"

    tool = FunctionTool(partial(search, key="secret"))
    assert (tool.name, tool.description) == ("search", "Search.")
    assert "secret" not in json.dumps(tool.schema)
    assert run(tool, {"query": 7, "page": 2}).content == "7 secret"
    assert run(tool, {"query": "q", "key": "other"}).is_error


def test_a_plain_tool_runs_on_the_blocking_callers_thread():
    call = FunctionCall.of("f")
    assert block_on(run_call({"f": threading.get_ident}, call)).content == str(
        threading.get_ident()
    )


def test_an_async_tool_gets_the_token_and_is_cancelled_by_it():
    async def wait(cancellation_token: CancellationToken):
        cancellation_token.cancel()
        await asyncio.Event().wait()

    tool, token = FunctionTool(wait), CancellationToken()
    assert tool.schema["function"]["parameters"]["properties"] == {}
    with pytest.raises(asyncio.CancelledError):
        run(tool, cancellation_token=token)
    assert token.is_cancelled()


def test_a_sandbox_is_a_tool(require):
    with Sandbox(backend=require("native")) as box:
        tool = FunctionTool(box.as_tool())
        call = FunctionCall.of(tool.name, code="print(6 * 7)")
        assert block_on(run_call({tool.name: tool}, call)).content == "42"
    assert "There is no network." in tool.description
    assert tool.schema["function"]["parameters"]["required"] == ["code"]


@pytest.mark.parametrize("value", [{"when": pandas.NaT}, {frozenset("a"): 1}])
def test_a_tool_that_ran_is_no_error_whatever_it_returns(value):
    tools = {"f": FunctionTool(lambda: value, name="f")}
    result = asyncio.run(run_call(tools, FunctionCall.of("f")))
    assert (result.content, result.is_error) == (str(value), False)


def test_what_a_partial_fixes_is_safe_in_a_bare_function_map_too():
    tools = {"read": partial(lambda name, root: f"{root}/{name}", root="data")}
    calls = [FunctionCall.of("read", name="a", **more) for more in ({}, {"root": "/"})]
    plain, widened = (asyncio.run(run_call(tools, call)) for call in calls)
    assert plain.content == "data/a" and widened.is_error


def test_calls_do_not_share_what_a_default_factory_makes():
    def note(seen: list[int] = Field(default_factory=list)):  # noqa: B008
        seen.append(1)
        return seen

    tool = FunctionTool(note)
    assert [asyncio.run(tool.run_json({})) for _ in range(2)] == [[1], [1]]
