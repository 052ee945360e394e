"""From a design to agents."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import count
from sandloop_executor.sandbox import StrPath

from ..agents import AssistantAgent, ConversableAgent, UserProxyAgent
from ..agents.chatting.scene import emit
from ..agents.forms import blocking
from ..agents.replying.registering import register_function
from ..events import NoticeEvent
from ..models import ConfiguredClient, config_list_from_json, filter_config
from . import design, saved
from .design import TERMINAL, Design, prompt
from .saved import AgentConfig, TeamConfig

Built = tuple[list[ConversableAgent], dict[str, Any]]
Names = str | Sequence[str]

_EXECUTION = {"work_dir": "groupchat", "timeout": 60}


class NoSuchModel(ConfigurationError, RuntimeError):
    """The list of models has none with the names and tags that were asked for."""


class AgentBuilder:
    """`builder_model` designs the agents, and they use `agent_model`.

    Both, with their tags, choose from the list in `config_file_or_env`, as for
    `config_list_from_json`. Left out, they take the whole list.
    """

    def __init__(
        self,
        config_file_or_env: StrPath = "OAI_CONFIG_LIST",
        config_file_location: StrPath | None = "",
        builder_model: Names = (),
        agent_model: Names = (),
        builder_model_tags: Names = (),
        agent_model_tags: Names = (),
        max_agents: int = 5,
    ) -> None:
        self.max_agents = count("max_agents", max_agents, least=1)
        self._models = config_list_from_json(config_file_or_env, config_file_location)
        self._builder = self._entries(builder_model, builder_model_tags)
        self._entries(agent_model, agent_model_tags)
        self._for_agents = {"model": _listed(agent_model), "tags": _listed(agent_model_tags)}
        self._team: TeamConfig | None = None
        self.agents: dict[str, ConversableAgent] = {}
        """Those that it has made, by name."""

    async def a_build(
        self,
        building_task: str,
        default_llm_config: Mapping[str, Any] | None = None,
        list_of_functions: Sequence[Mapping[str, Any]] | None = None,
        coding: bool | None = None,
        code_execution_config: Mapping[str, Any] | None = None,
        use_oai_assistant: bool = False,
        user_proxy: ConversableAgent | None = None,
        max_agents: int | None = None,
    ) -> Built:
        """The agents, and their configuration. With `coding`, the last runs the others' code.

        If `coding` is None, the model decides. Each of `list_of_functions` has a `function`, its
        `name` and its `description`. Every agent may call those, and the last runs them.
        """
        most = self._checked(building_task, use_oai_assistant, max_agents)
        drawn = await design.invented(self._client(), building_task, most)
        self._adopt(drawn, building_task, coding, default_llm_config, code_execution_config)
        return self._assemble(list_of_functions or (), user_proxy)

    build = blocking(a_build)

    async def a_build_from_library(
        self,
        building_task: str,
        library_path_or_json: StrPath,
        default_llm_config: Mapping[str, Any] | None = None,
        coding: bool | None = None,
        code_execution_config: Mapping[str, Any] | None = None,
        use_oai_assistant: bool = False,
        user_proxy: ConversableAgent | None = None,
        *,
        embedding_model: str | None = None,
    ) -> Built:
        """The same, but chosen from a list with a `name` and a `description` for each.

        The model reads the whole list, so AutoGen's `embedding_model` has no effect.
        """
        most, given = self._checked(building_task, use_oai_assistant), library_path_or_json
        is_text = isinstance(given, str) and given.lstrip().startswith("[")
        library = saved.read(list[AgentConfig], None if is_text else given, str(given))
        if not library:
            raise ConfigurationError("The library lists no agent.")
        drawn = await design.chosen(self._client(), building_task, most, library)
        self._adopt(drawn, building_task, coding, default_llm_config, code_execution_config)
        return self._assemble((), user_proxy)

    build_from_library = blocking(a_build_from_library)

    def save(self, filepath: StrPath | None = None) -> str:
        """Write the last team as JSON, without keys, servers or sandbox options. Gives the path."""
        if self._team is None:
            raise ConfigurationError("There is no team to save. Call `build` first.")
        digest = hashlib.sha256(self._team.building_task.encode(errors="replace")).hexdigest()
        file = Path(filepath or f"save_config_{digest[:12]}.json").expanduser()
        saved.write(_portable(self._team, "saved").model_dump(), file)
        return str(file)

    def load(
        self,
        filepath: StrPath | None = None,
        config_json: str | None = None,
        *,
        default_llm_config: Mapping[str, Any] | None = None,
        code_execution_config: Mapping[str, Any] | None = None,
        list_of_functions: Sequence[Mapping[str, Any]] | None = None,
        user_proxy: ConversableAgent | None = None,
    ) -> Built:
        """A saved team, with no model call. The keywords give what a file cannot hold."""
        team = _portable(saved.read(TeamConfig, filepath, config_json), "loaded")
        team.default_llm_config |= default_llm_config or {}
        if code_execution_config is not None:
            team.code_execution_config = _of_sandbox(code_execution_config)
        self._team = team
        return self._assemble(list_of_functions or (), user_proxy)

    def clear_agent(self, agent_name: str, recycle_endpoint: bool = True) -> None:
        self.agents.pop(agent_name, None)

    def clear_all_agents(self, recycle_endpoint: bool = True) -> None:
        self.agents.clear()

    def _checked(self, task: str, use_oai_assistant: bool, most: int | None = None) -> int:
        if use_oai_assistant:
            raise ConfigurationError(
                "The Assistants API is retired. Leave `use_oai_assistant` out."
            )
        if not (isinstance(task, str) and task.strip()):
            raise ConfigurationError("`building_task` must say what the team is for.")
        return count("max_agents", self.max_agents if most is None else most, least=1)

    def _client(self) -> ConfiguredClient:
        return ConfiguredClient({"config_list": self._builder})

    def _adopt(
        self,
        drawn: Design,
        task: str,
        coding: bool | None,
        of_model: Mapping[str, Any] | None,
        of_sandbox: Mapping[str, Any] | None,
    ) -> None:
        self._team = TeamConfig(
            building_task=task,
            agent_configs=[it.model_copy(update=self._for_agents) for it in drawn.agents],
            coding=drawn.needs_code if coding is None else coding,
            default_llm_config=dict(of_model or {}),
            code_execution_config=_of_sandbox(_EXECUTION if of_sandbox is None else of_sandbox),
        )

    def _assemble(
        self, functions: Sequence[Mapping[str, Any]], terminal: ConversableAgent | None
    ) -> Built:
        team = self._team
        assert team
        runner = terminal.name if terminal else TERMINAL
        agents = [self._assistant(config, team, runner) for config in team.agent_configs]
        if team.coding or functions or terminal:
            terminal = terminal or UserProxyAgent(
                TERMINAL,
                human_input_mode="NEVER",
                code_execution_config=(team.code_execution_config or {}) if team.coding else False,
                default_auto_reply=prompt("nothing_to_run"),
            )
            for function in functions:
                _offer(function, agents, terminal)
            agents.append(terminal)
        self.agents |= {agent.name: agent for agent in agents}
        return agents, dict(team) | {"agent_configs": [dict(it) for it in team.agent_configs]}

    def _assistant(self, config: AgentConfig, team: TeamConfig, runner: str) -> ConversableAgent:
        role = config.system_message or config.description
        rules = [
            prompt("member", name=config.name),
            *[prompt("coder", terminal=runner)] * team.coding,
        ]
        entries = self._entries(config.model, config.tags)
        return AssistantAgent(
            config.name,
            "\n\n".join([role, *rules]).strip(),
            team.default_llm_config | {"config_list": entries},
            description=config.description or role,
        )

    def _entries(self, models: Names, tags: Names) -> list[dict[str, Any]]:
        wanted = {key: it for key, it in (("model", models), ("tags", tags)) if it}
        if entries := filter_config(self._models, wanted):
            return entries
        present = ", ".join(dict.fromkeys(str(entry.get("model")) for entry in self._models))
        raise NoSuchModel(f"No model in the list matches {wanted}. It has: {present}.")


def _offer(
    given: Mapping[str, Any], callers: list[ConversableAgent], executor: ConversableAgent
) -> None:
    if not (isinstance(given, Mapping) and given.get("function") and given.get("description")):
        raise ConfigurationError(
            "Each of `list_of_functions` is a dict with a `function` and a `description`."
        )
    about = {"name": given.get("name"), "description": given["description"]}
    for caller in callers:
        register_function(given["function"], caller=caller, executor=executor, **about)


def _of_sandbox(given: object) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise ConfigurationError(
            "`code_execution_config` must be a dict. For a team with no code, use `coding=False`."
        )
    return dict(given)


def _portable(team: TeamConfig, verb: str) -> TeamConfig:
    kept, left_out = team.portable()
    if left_out:
        content = f"These settings are not {verb}: {', '.join(left_out)}. Pass them to `load`."
        emit(NoticeEvent(source="sandloop", content=content))
    return kept


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
