import pytest

from sandloop import (
    AssistantAgent,
    ConfigurationError,
    GroupChat,
    GroupChatManager,
    MessageHistoryLimiter,
    MessageTokenLimiter,
    ScriptedModel,
    TransformMessages,
    code_utils,
)
from tests.sandloop.chats.cast import bot, executor, parrot, proxy, py

CALL = {"role": "assistant", "content": "", "tool_calls": [{"id": "1"}]}
RESULT = {"role": "tool", "content": "x y z", "tool_responses": [{"content": "x y z"}]}


def said(*texts):
    return [{"role": "user", "content": text} for text in texts]


@pytest.mark.parametrize(
    ("limiter", "kept"),
    [
        (MessageHistoryLimiter(), said("a b", "c d e", "f g")),
        (MessageHistoryLimiter(2), said("c d e", "f g")),
        (MessageHistoryLimiter(2, keep_first_message=True), said("a b", "f g")),
        (MessageHistoryLimiter(5, keep_first_message=True), said("a b", "c d e", "f g")),
        (MessageTokenLimiter(1), said("a", "c", "f")),
        (MessageTokenLimiter(max_tokens=4), said("c d", "f g")),
        (MessageTokenLimiter(1, min_tokens=8), said("a b", "c d e", "f g")),
        (MessageTokenLimiter(1, filter_dict={"content": ["a b"]}), said("a b", "c", "f")),
    ],
)
def test_limiters(limiter, kept):
    assert limiter.apply_transform(said("a b", "c d e", "f g")) == kept


def test_a_result_keeps_its_call_and_is_cut_where_the_model_reads_it():
    messages = [*said("a"), CALL, RESULT]
    assert MessageHistoryLimiter(1).apply_transform(messages) == [CALL, RESULT]
    cut = RESULT | {"content": "x y", "tool_responses": [{"content": "x y"}]}
    assert MessageTokenLimiter(max_tokens=2).apply_transform(messages) == [CALL, cut]


class Redact:
    def apply_transform(self, messages):
        for message in messages:
            message["content"] = message["content"].replace("secret", "***")
        return messages


def test_the_model_and_the_selector_see_the_transformed_copy():
    redacting, agent = TransformMessages(transforms=[Redact()]), bot("TERMINATE")
    redacting.add_to_agent(agent)
    group = GroupChat([agent, parrot("other")], select_speaker_transform_messages=redacting)
    manager = GroupChatManager(group)
    manager.client = ScriptedModel(["bot"])
    proxy().initiate_chat(manager, message="The secret.", silent=True)
    for prompts in map(str, (agent.client.requests, manager.client.requests)):
        assert "The ***." in prompts and "secret" not in prompts
    assert agent.chat_messages[manager][0]["content"] == "The secret."


def test_code_is_never_run_cut_short():
    TransformMessages(transforms=[MessageTokenLimiter(9)]).add_to_agent(box := executor())
    box.generate_reply(said(py("print(1)\nprint(2)\nprint(3)")))
    assert box.code_executor.ran == ["print(1)\nprint(2)\nprint(3)"]


def test_an_agent_that_would_ignore_transforms_refuses_them():
    with pytest.raises(ConfigurationError, match="model_context"):
        TransformMessages().add_to_agent(AssistantAgent("a", ScriptedModel([])))


def test_code_utils():
    assert code_utils.extract_code(f"Run\n{py('x = 1')}") == [("python", "x = 1")]
    assert code_utils.extract_code([{"type": "text", "text": "Hi"}]) == [("unknown", "Hi")]
    languages = [*map(code_utils.infer_lang, ("pip install a", "pipe = 1", "Hi there"))]
    assert languages == ["sh", "python", "unknown"]
