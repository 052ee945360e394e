"""`sandloop doctor`."""

import typer

from . import exits, flags

_MARKS = {"ok": ("✓", "green"), "note": ("-", "yellow"), "broken": ("✗", "red")}
_COLUMN = 15


@flags.with_flags(flags.MODEL)
def doctor(options: flags.Options) -> None:
    """Try the backends, their limits, the image and the model, and say how to fix what fails.

    Exits with 1 if no backend works, or if a model is configured and does not.
    """
    import asyncio

    from ..diagnostics import Finding, examine_docker, examine_model, examine_native
    from .terminal import Terminal

    terminal = Terminal()

    def show(finding: Finding) -> Finding:
        detail = finding.detail.replace("\n", "\n" + " " * (_COLUMN + 2))
        terminal.line(_MARKS[finding.state], " ", (finding.subject.ljust(_COLUMN), "bold"), detail)
        return finding

    async def all_is_well() -> bool:
        backends = [show(it) for each in (examine_docker, examine_native) async for it in each()]
        models = [show(it) async for it in examine_model(**options)]
        return any(it.usable for it in backends) and all(it.state != "broken" for it in models)

    raise typer.Exit(exits.SUCCEEDED if asyncio.run(all_is_well()) else exits.FAILED)
