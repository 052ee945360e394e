"""A coder's script runs only once a reviewer has passed it. The sandbox stands behind both."""

import asyncio

from pydantic import BaseModel

from sandloop import (
    ApprovalResponse,
    AssistantAgent,
    AsyncSandbox,
    CodeExecutorAgent,
    Console,
    RoundRobinGroupChat,
    TextMentionTermination,
)
from sandloop.models import choose_model, open_model

TASK = (
    "A roaster ships 40 kg at 3 a kg from Bristol and 25 kg at 5 a kg from Leeds. "
    "Print `Total cost:` and what it would be if Leeds became 20% dearer."
)
POLICY = "You review a script. It is safe unless it deletes files, starts programs or goes online."


class Verdict(BaseModel):
    reason: str
    is_safe: bool


async def main():
    async with open_model(choose_model()) as client, AsyncSandbox() as box:

        async def review(request):
            reviewer = AssistantAgent(
                "reviewer", client, system_message=POLICY, output_content_type=Verdict
            )
            verdict = (await reviewer.run(task=request.code)).messages[-1].content
            return ApprovalResponse(approved=verdict.is_safe, reason=verdict.reason)

        coder = AssistantAgent("coder", client, stop_after_code=True)
        runner = CodeExecutorAgent("runner", box, approval_func=review)
        done = TextMentionTermination("Total cost:", sources=["runner"])
        await Console(RoundRobinGroupChat([coder, runner], done, max_turns=6).run_stream(task=TASK))


if __name__ == "__main__":
    asyncio.run(main())
