"""What AutoGen has and Sandloop lacks, and what to use in its place. docs/autogen.md agrees."""

_INSTEAD = {
    "AzureOpenAIChatCompletionClient AzureTokenProvider": (
        "Use OpenAIChatCompletionClient with `base_url`, `api_version`, and `api_key` or "
        "`azure_ad_token_provider`."
    ),
    "AnthropicChatCompletionClient AzureAIChatCompletionClient OllamaChatCompletionClient "
    "LlamaCppChatCompletionClient SKChatCompletionAdapter": (
        "Use OpenAIChatCompletionClient with the `base_url` of a compatible server."
    ),
    "ReplayChatCompletionClient": "Use ScriptedModel.",
    "ChatCompletionClient": "Use ModelClient.",
    "ModelInfo ModelFamily": "Give `model_info` a plain dict.",
    "config_list_from_dotenv config_list_from_models config_list_gpt4_gpt35 "
    "config_list_openai_aoai get_config_list": "Use config_list_from_json, or a list of dicts.",
    "Completion ChatCompletion": "Use OpenAIWrapper.",
    "EVENT_LOGGER_NAME TRACE_LOGGER_NAME runtime_logging IOStream": (
        "Read the events of `run_stream`, or of `watch_chats`."
    ),
    "workbench Workbench StaticWorkbench McpWorkbench mcp_server_tools StdioServerParams": (
        "Give `tools` a list of functions. One may call an MCP server with the `mcp` package."
    ),
    "BaseTool": "Use FunctionTool.",
    "dump_component load_component ComponentModel": (
        "Describe a team in a team file (TeamSpec), and keep what was said with `save_state`."
    ),
    "GraphFlow DiGraphBuilder": (
        "Use SelectorGroupChat with a `selector_func`, or GroupChat with speaker transitions."
    ),
    "SocietyOfMindAgent": "Make the team a member of another team, or use TeamTool.",
    "MessageFilterAgent": "Give the agent a `model_context` that defines `get_messages`.",
    "BaseGroupChat": "Use Team.",
    "ChatAgent": "Use BaseChatAgent.",
    "ChatMessage AgentEvent": "Use BaseChatMessage or BaseAgentEvent.",
    "ChromaDBVectorMemory RedisMemory Mem0Memory": (
        "Use Teachability, or subclass Memory around an SQLiteVectorDB."
    ),
    "TextMessageCompressor TextMessageContentName": (
        "Use MessageTokenLimiter, or a class of your own with `apply_transform`."
    ),
    "execute_code PythonCodeExecutionTool": "Use `Sandbox.run`, or `Sandbox.as_tool`.",
    "GPTAssistantAgent": "Use OpenAIAssistantAgent.",
    "WebSurferAgent": "Use MultimodalWebSurfer.",
    "MultimodalConversableAgent": "Use ConversableAgent, with `image_url` parts in a message.",
}


def absence_of(name: str) -> str | None:
    """What to tell someone who asks for this name or argument, if it is one of those."""
    instead = next((text for names, text in _INSTEAD.items() if name in names.split()), None)
    return instead and f"Sandloop does not have AutoGen's `{name}`. {instead}"
