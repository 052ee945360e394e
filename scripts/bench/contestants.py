"""Who is timed."""

from dataclasses import dataclass

PEER_REQUIREMENTS = {
    "autogen": "autogen-ext[docker,docker-jupyter-executor]==0.7.5",
    "llm-sandbox": "llm-sandbox[docker]==0.3.46",
    "smolagents": "smolagents[docker]==1.26.0",
    "autogen-agentchat": "autogen-agentchat==0.7.5",
    "autogen-classic": "autogen[openai,docker]==0.14.1",
    "chroma": "chromadb==1.5.9 tokenizers<1",
}


@dataclass(frozen=True)
class Contestant:
    label: str
    project: str
    """`sandloop`, or a key of `PEER_REQUIREMENTS`."""
    entry: str
    """An adapter as `module:function`; for timing an import, the name as `module:name`."""


SANDLOOP = Contestant("Sandloop", "sandloop", "sandloop:docker")
SANDLOOP_NATIVE = Contestant("Sandloop, native", "sandloop", "sandloop:native")
SANDLOOP_POOL = Contestant("Sandloop, pooled", "sandloop", "sandloop:pooled")
SANDLOOP_KERNEL = Contestant("Sandloop, kernel", "sandloop", "sandloop:kernel")
SANDLOOP_SANDBOX_IMPORT = Contestant("Sandloop", "sandloop", "sandloop:Sandbox")
SANDLOOP_AGENT_IMPORT = Contestant("Sandloop", "sandloop", "sandloop:AssistantAgent")

SCRIPT_PEERS = (
    Contestant("AutoGen Docker", "autogen", "autogen:docker"),
    Contestant("llm-sandbox", "llm-sandbox", "llm_sandbox:session"),
)
POOL_PEERS = (Contestant("llm-sandbox, pooled", "llm-sandbox", "llm_sandbox:pooled"),)
KERNEL_PEERS = (
    Contestant("AutoGen Docker-Jupyter", "autogen", "autogen:jupyter"),
    Contestant("llm-sandbox, interactive", "llm-sandbox", "llm_sandbox:interactive"),
    Contestant("smolagents", "smolagents", "smolagents:docker"),
)
SANDBOX_IMPORT_PEERS = (
    Contestant(
        "AutoGen Docker",
        "autogen",
        "autogen_ext.code_executors.docker:DockerCommandLineCodeExecutor",
    ),
    Contestant("llm-sandbox", "llm-sandbox", "llm_sandbox:SandboxSession"),
    Contestant("smolagents", "smolagents", "smolagents:DockerExecutor"),
)
AGENT_IMPORT_PEERS = (Contestant("AutoGen Classic", "autogen-classic", "autogen:AssistantAgent"),)
