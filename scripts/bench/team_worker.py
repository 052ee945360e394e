"""Times one team: `python -m bench.team_worker PROJECT KIND AGENTS TURNS SECONDS`.

Both sides run the same program, with models that answer at once and read nothing. What is left is
the library's own work, which includes building each prompt. It prints seconds per turn.
"""

import asyncio
import json
import sys
import time
from importlib import import_module
from types import SimpleNamespace

WORDS = "The figures for this quarter are in line with the forecast that we made. "
LEDGER_KEYS = (
    *("is_request_satisfied", "is_in_loop", "is_progress_being_made"),
    *("next_speaker", "instruction_or_question"),
)


def sandloop():
    library = import_module("sandloop")

    class Model:
        model, context_window = "instant", None

        def __init__(self, answer):
            self._answer = answer

        async def create(self, messages, **_):
            answer, usage = self._answer(), library.Usage(prompt_tokens=1, completion_tokens=1)
            text, calls = (answer, []) if isinstance(answer, str) else ("", answer)
            return library.CreateResult(
                content=text, tool_calls=calls, finish_reason="stop", usage=usage
            )

    return library, library, library.FunctionCall, Model


def autogen():
    core, models = import_module("autogen_core"), import_module("autogen_core.models")
    abilities = ("vision", "function_calling", "json_output", "structured_output")

    class Model:
        model_info = dict.fromkeys(abilities, True) | {"family": "unknown"}

        def __init__(self, answer):
            self._answer = answer

        async def create(self, messages, **_):
            usage = models.RequestUsage(prompt_tokens=1, completion_tokens=1)
            return models.CreateResult(
                content=self._answer(), finish_reason="stop", usage=usage, cached=False
            )

    agents, teams = (import_module(f"autogen_agentchat.{it}") for it in ("agents", "teams"))
    return agents, teams, core.FunctionCall, Model


def build(project, kind, size, turns):
    """The team, in which agents speak in order whatever its kind, and a count of their turns."""
    agents, teams, call, model = sandloop() if project == "sandloop" else autogen()
    count = SimpleNamespace(turns=0)

    def upcoming():
        return f"agent_{count.turns % size}"

    def speak():
        count.turns += 1
        if kind == "swarm":
            return [call(id=str(count.turns), name=f"transfer_to_{upcoming()}", arguments="{}")]
        return f"{count.turns}. {WORDS}"

    def lead():
        answers = (count.turns >= turns, False, True, upcoming(), "Go on.")
        pairs = zip(LEDGER_KEYS, answers, strict=True)
        return json.dumps({key: {"reason": "So it is.", "answer": it} for key, it in pairs})

    def member(number):
        handoffs = [f"agent_{(number + 1) % size}"] if kind == "swarm" else None
        return agents.AssistantAgent(f"agent_{number}", model(speak), handoffs=handoffs)

    members = [member(number) for number in range(size)]
    match kind:
        case "round_robin":
            return teams.RoundRobinGroupChat(members, max_turns=turns), count
        case "selector":
            return teams.SelectorGroupChat(members, model(upcoming), max_turns=turns), count
        case "swarm":
            return teams.Swarm(members, max_turns=turns), count
        case "magentic_one":
            return teams.MagenticOneGroupChat(members, model(lead), max_turns=turns + 1), count


async def seconds_per_turn(project, kind, size, turns):
    team, count = build(project, kind, size, turns)
    began = time.perf_counter()
    async for _ in team.run_stream(task="Discuss the figures."):
        pass
    seconds = time.perf_counter() - began
    assert count.turns == turns, f"{count.turns} turns were taken, not {turns}"
    return seconds / turns


async def main(project, kind, size, turns, seconds):
    """After a short run to warm up, as many whole runs as fit in `seconds`, and at least one."""
    await seconds_per_turn(project, kind, size, 3)
    began, times = time.perf_counter(), []
    while not times or time.perf_counter() - began < seconds:
        times.append(await seconds_per_turn(project, kind, size, turns))
    print(json.dumps(times))


if __name__ == "__main__":
    project, kind, size, turns, seconds = sys.argv[1:]
    asyncio.run(main(project, kind, int(size), int(turns), float(seconds)))
