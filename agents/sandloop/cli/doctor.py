"""`sandloop doctor`."""

import typer

from . import exits, flags

_MARKS = {"ok": ("✓", "green"), "note": ("-", "yellow"), "broken": ("✗", "red")}
_COLUMN = 15
_CLUSTER = {
    name: flags.SANDBOX[name]
    for name in ("backend", "image", "runtime", "namespace", "pod_template", "start_timeout")
}


@flags.with_flags(flags.MODEL, _CLUSTER)
def doctor(options: flags.Options) -> None:
    """Try the backends, their limits, the image and the model, and say how to fix what fails.

    Exits with 1 if no backend works, or if a model is configured and does not.
    """
    import asyncio

    from ..diagnostics import Finding, examine_backends, examine_model
    from ..task.options import sandbox_options
    from .terminal import Terminal

    terminal = Terminal()

    def show(finding: Finding) -> Finding:
        detail = finding.detail.replace("\n", "\n" + " " * (_COLUMN + 2))
        terminal.line(_MARKS[finding.state], " ", (finding.subject.ljust(_COLUMN), "bold"), detail)
        return finding

    async def all_is_well() -> bool:
        backends = [show(it) async for it in examine_backends(sandbox_options(options))]
        model = {name: options.get(name) for name in flags.MODEL}
        models = [show(it) async for it in examine_model(**model)]
        return any(it.usable for it in backends) and all(it.state != "broken" for it in models)

    raise typer.Exit(exits.SUCCEEDED if asyncio.run(all_is_well()) else exits.FAILED)
