"""Agents for tests."""

from sandloop import AssistantAgent, ConversableAgent, ScriptedModel, UserProxyAgent
from sandloop.coding import CodeResult, MarkdownCodeExtractor


def bot(*replies, name="bot", kind=AssistantAgent, **options):
    """An agent of the 0.2 form, on a scripted model that is its `client`."""
    config = {"model": "m", "base_url": "http://127.0.0.1:9/v1"}
    agent = kind(name, llm_config=config, **{"human_input_mode": "NEVER", **options})
    agent.client = ScriptedModel(replies)
    return agent


def proxy(name="user", **options):
    defaults = {"human_input_mode": "NEVER", "code_execution_config": False}
    return UserProxyAgent(name, **defaults | options)


def parrot(name, says=None, kind=ConversableAgent, **options):
    return kind(name, human_input_mode="NEVER", default_auto_reply=says or name, **options)


class Recorder:
    """A user's own executor. It fails code that divides by zero."""

    code_extractor = MarkdownCodeExtractor()

    def __init__(self):
        self.ran = []

    def execute_code_blocks(self, code_blocks):
        self.ran += [block.code.strip() for block in code_blocks]
        fails = "/0" in self.ran[-1]
        return CodeResult(exit_code=int(fails), output="ZeroDivisionError: x" if fails else "done")

    def restart(self):
        pass


def executor(name="user", **options):
    return proxy(name, code_execution_config={"executor": Recorder()}, **options)


def py(code):
    return f"```python\n{code}\n```"


def contents(result):
    return [message["content"] for message in result.chat_history]
