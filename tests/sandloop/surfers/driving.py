"""Taking a surfer through calls that a script chose."""

import asyncio

from sandloop import FunctionCall, ScriptedModel, ToolCallExecutionEvent

call = FunctionCall.of


def results_of(make, *steps, **options):
    """What each call gave. A step is a call, or a function from the last result to one."""

    def reply(step):
        return (lambda prompt: step(prompt[-1]["content"])) if callable(step) else step

    async def drive():
        model = ScriptedModel(map(reply, steps))
        surfer = make("surfer", model, max_tool_iterations=len(steps), **options)
        try:
            return await surfer.run(task="Look.")
        finally:
            await surfer.close()

    events = [it for it in asyncio.run(drive()).messages if isinstance(it, ToolCallExecutionEvent)]
    return [result.content for event in events for result in event.content]
