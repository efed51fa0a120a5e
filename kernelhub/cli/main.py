import importlib
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from kernelhub import __version__

# Each command, with the module and function that hold it.
_GROUPS: dict[str, list[tuple[str, str, str]]] = {
    "Check and time kernels": [
        ("judge", "judge.judge", "Check a variant against its MEP's original, and time it"),
        ("sweep", "sweep.sweep", "Check and time a variant's configurations"),
        ("standalone", "standalone.standalone", "Write an MEP as a program that checks itself"),
        ("doctor", "doctor.doctor", "Say what this host can compile, run and sandbox"),
    ],
    "Find faster ones": [
        ("tune", "tune.tune", "Find near-best parameters in a few runs"),
        ("occupancy", "occupancy.occupancy", "Choose a block size with no run"),
        ("optimize", "optimize.optimize", "Have a language model rewrite a kernel"),
        ("port", "port.port", "Have a language model move a kernel to another language"),
        ("streamk", "streamk.streamk", "Find the best GEMM schedule for each shape"),
        ("synthesize", "synthesize.synthesize", "Derive kernels from codelets"),
    ],
    "Go from an application to a patch": [
        ("hotspots", "hotspots.hotspots", "Rank a profile's kernels"),
        ("extract", "extract.extract", "Lift kernels out of an application as an MEP"),
        ("patch", "patch.patch", "Write a patch that puts a variant back"),
        ("validate", "validate.validate", "Build and run the application before and after a patch"),
    ],
    "Use the hub at KERNELHUB_URL": [
        ("submit", "submit.submit", "Send an MEP and its variants"),
        ("import", "import_results.import_results", "Send result files, or a project's archive"),
        ("export", "export.export", "Download a kernel's results, or a project's archive"),
        ("best", "best.best", "Ask what to ship on each device"),
        ("choices", "choices.choices", "Ask what to run at any sizes"),
    ],
    "Run a hub": [
        ("serve", "serve.serve", "Run the site, with a worker for this host's devices"),
        ("worker", "hub.worker", "Run a hub's jobs on this host's devices"),
        ("token", "hub.token", "Print a new API token for a user"),
        ("backup", "backup.backup", "Write the whole hub to a file"),
        ("restore", "backup.restore", "Restore a backup, or move a hub from SQLite to PostgreSQL"),
        ("manage", "hub.manage", "Run one of Django's commands, such as changepassword"),
    ],
}
_PLACES = {name: place for commands in _GROUPS.values() for name, place, _ in commands}
_PASSES_ON_ARGUMENTS: dict[str, Any] = {
    "context_settings": {"allow_extra_args": True, "ignore_unknown_options": True},
    "add_help_option": False,
}


class _Commands(TyperGroup):
    """Loads only the command that is asked for: all of them would double each start."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.commands = {name: TyperCommand(name) for name in _PLACES}  # only for "Did you mean"

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in _PLACES:
            return None
        module, function = _PLACES[cmd_name].split(".")
        alone = typer.Typer(add_completion=False, rich_markup_mode=None)
        register = alone.command(cmd_name, **(_PASSES_ON_ARGUMENTS if cmd_name == "manage" else {}))
        register(getattr(importlib.import_module(f"kernelhub.cli.{module}"), function))
        return typer.main.get_command(alone)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, _PLACES))
        for heading, commands in _GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), summary) for name, _, summary in commands])


app = typer.Typer(
    cls=_Commands,
    help="Check, time and optimise GPU kernels, and keep the results.",
    epilog="`kernelhub COMMAND --help` says more about each.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"kernelhub {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Show the version and exit."
        ),
    ] = False,
) -> None:
    pass
