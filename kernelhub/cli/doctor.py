from typing import TYPE_CHECKING

import typer

from kernelhub import paths
from kernelhub.cli import options, output
from kernelhub.engine.errors import BadRequest
from kernelhub.engine.mep.languages import LANGUAGES

if TYPE_CHECKING:
    from kernelhub.engine.runners.checkup import Checkup

_FIXTURES = paths.ASSETS / "fixtures"
_TO_GET_A_MODEL = (
    "set KERNELHUB_LLM_MODEL, with OPENAI_API_KEY for a hosted model or OPENAI_BASE_URL for your "
    "own server"
)


def doctor(as_json: options.AsJson = False) -> None:
    """Say what this host can compile, run and sandbox, and how to get the rest. Needs no hub."""
    from kernelhub.engine.optimize.client import ModelSettings, configured_model
    from kernelhub.engine.runners.checkup import Lack, check_up

    with output.errors_reported(as_json):
        checkup = check_up()
    try:
        model = ModelSettings.from_environment().model
    except BadRequest as error:
        model, why = None, str(error) if configured_model() else "none is configured"
        checkup.missing.append(Lack(what="a model", why=why, remedy=_TO_GET_A_MODEL))
    if as_json:
        output.print_json(checkup.model_dump() | {"model": model, "fixtures": str(_FIXTURES)})
    else:
        _print(checkup, model)
    if any(trial.problem for device in checkup.devices for trial in device.languages.values()):
        raise typer.Exit(output.EXIT_FAULT)


def _print(checkup: "Checkup", model: str | None) -> None:
    for device in checkup.devices:
        typer.secho(device.name, bold=True)
        for language, trial in device.languages.items():
            status = output.status_label("failed" if trial.problem else "ok")
            tools = (trial.environment.get(key) for key in ("driver", "compiler"))
            about = (
                "emulated: correctness only" if trial.emulated else "; ".join(filter(None, tools))
            )
            typer.echo(f"  {LANGUAGES[language].title:8}{status}  {about}")
    compilers: dict[str, list[str]] = {}
    for arch, compiler in checkup.architectures.items():
        compilers.setdefault(compiler, []).append(arch)
    rows = [
        ("Sandbox", "Landlock and seccomp" if checkup.sandbox else "incomplete"),
        *(("Compiles", f"{', '.join(archs)} ({name})") for name, archs in compilers.items()),
        ("Model", f"{model} (not called)" if model else "none"),
        ("Fixtures", f"{_FIXTURES} (example kernels and applications)"),
    ]
    for name, text in rows:
        typer.echo(f"{typer.style(name.ljust(10), bold=True)}{text}")
    for lack in checkup.missing:
        typer.echo(f"\n{typer.style(f'Missing: {lack.what}', fg='yellow')} ({lack.why})")
        typer.echo(f"  To get it: {lack.remedy}.")
