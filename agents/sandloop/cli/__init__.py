"""The `sandloop` command. Each subcommand imports what it needs only when it runs."""

import typer

from . import doctor, export, fix, image, mcp, replay, run, runs, serve, show

app = typer.Typer(
    help="A model writes code, a sandbox runs it, and the loop ends when the result is checked.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(run.run)
app.command()(fix.fix)
app.command()(runs.runs)
app.command()(show.show)
app.command()(run.resume)
app.command()(replay.replay)
app.command()(export.export)
app.command()(runs.delete)
app.command()(serve.serve)
app.command()(mcp.mcp)
app.command()(doctor.doctor)
app.add_typer(image.app, name="image")


def main() -> None:
    app(prog_name="sandloop")
