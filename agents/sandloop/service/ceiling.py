"""The server's options are the default of every request, and the most that it may ask for."""

from collections.abc import Mapping
from typing import Any, cast

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.network.allowlist import AllowList
from sandloop_executor.options import SandboxOptions, Settings

from ..task.options import Limits, TaskOptions, sandbox_options
from .menu import Menu
from .reach import covers
from .refusals import TooWide
from .schemas import Narrowing, Resumption

_OF_A_SANDBOX = ("timeout", "memory", "cpus", "processes", "max_output")
_OF_A_RUN = ("max_turns", "max_tokens", "max_cost", "deadline")
_MOST_TURNS = 100
"""Where the server sets none. It is the default of a team, and above that of a task."""


class Ceiling:
    """What it returns names every option, so none is left to a stored run to supply.

    Raises:
        TooWide: a request asks for more.
        ConfigurationError: a value cannot be used at all.
    """

    def __init__(self, options: TaskOptions) -> None:
        settings = Settings.of(sandbox_options(options))
        if settings.work_dir:
            raise ConfigurationError("A server's sandboxes cannot share a work directory.")
        Limits.of(options)
        self.menu = Menu(options)
        self._allow = settings.allow
        names = SandboxOptions.__annotations__.keys() - {"work_dir"}
        self.sandbox = cast(SandboxOptions, {name: getattr(settings, name) for name in names})
        self.sandbox["allow"] = list(settings.allow.entries)
        self.sandbox["pod_template"] = options.get("pod_template")  # Runs store it: as its path.
        given: Mapping[str, Any] = options
        self._limits = {name: given.get(name) for name in _OF_A_RUN}
        self._most_turns = self._limits["max_turns"] or _MOST_TURNS
        self._must_approve = options.get("approve", False)

    def describe(self) -> dict[str, Any]:
        sandbox = {name: it for name, it in self.sandbox.items() if name in Narrowing.model_fields}
        return sandbox | self._limits | {"approve": self._must_approve}

    def for_sandbox(self, order: Narrowing) -> SandboxOptions:
        return self._narrowed(
            order.model_dump(include={*Narrowing.model_fields}, exclude_none=True)
        )

    def for_run(self, order: Resumption, stored: Mapping[str, Any] | None = None) -> TaskOptions:
        """A run that is taken up keeps its `stored` options, as far as this server allows them."""
        asked = self._inherited(stored or {}) | order.model_dump(exclude_none=True)
        if self._must_approve and order.approve is False:
            raise TooWide("This server has every block approved (--approve). Leave `approve` out.")
        at_most("max_turns", order.max_turns, self._most_turns)
        limits = {name: at_most(name, asked.get(name), most) for name, most in self._limits.items()}
        options = {
            **self._narrowed({name: asked[name] for name in asked.keys() & Narrowing.model_fields}),
            **{name: value for name, value in limits.items() if value is not None},
            **self.menu.options_for(asked.get("model")),
            "approve": self._must_approve or asked.get("approve", False),
            "expect": order.expect,
            "check": order.check,
            "widen": False,
        }
        return cast(TaskOptions, options)

    def _narrowed(self, asked: Mapping[str, Any]) -> SandboxOptions:
        if not asked:
            return self.sandbox
        options, most = {**self.sandbox, **asked}, dict[str, Any](self.sandbox)
        wanted = Settings.of(sandbox_options({name: options[name] for name in _OF_A_SANDBOX}))
        for name in _OF_A_SANDBOX:
            options[name] = at_most(name, getattr(wanted, name), most[name])
        for entry in AllowList(asked.get("allow", ())).entries:
            if not covers(self._allow, entry):
                raise TooWide(
                    f"This server does not let code reach {entry!r}. Leave it out of `allow`, or "
                    "start the server with it in --allow."
                )
        if options["install"] and not most["install"]:
            raise TooWide(
                "This server does not let code install packages. Start it with --install."
            )
        return cast(SandboxOptions, options)

    def _inherited(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        if not stored:
            return {}
        had = Settings.of(sandbox_options({it: stored[it] for it in stored.keys() & _OF_A_SANDBOX}))
        values = {it: getattr(had, it) if it in _OF_A_SANDBOX else stored[it] for it in stored}
        kept: dict[str, Any] = {}
        for name, most in (self.describe() | {"max_turns": self._most_turns}).items():
            if name in (*_OF_A_SANDBOX, *_OF_A_RUN) and name in values:
                kept[name] = min(values[name], most or values[name])
        return kept | {
            "allow": [entry for entry in stored.get("allow", ()) if covers(self._allow, entry)],
            "install": stored.get("install", False) and self.sandbox["install"],
            "kernel": stored.get("kernel", False),
            "approve": stored.get("approve", False),
            "model": stored.get("model") if stored.get("model") in self.menu.names else None,
        }


def at_most(name: str, asked: Any, most: Any) -> Any:
    """What is asked for, or else the most. Either may be None."""
    if asked is not None and most is not None and asked > most:
        raise TooWide(
            f"`{name}` may be at most {most:.15g} here, not {asked:.15g}. Ask for less, or start "
            f"the server with a higher --{name.replace('_', '-')}."
        )
    return most if asked is None else asked
