from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from kernelhub.cli import options, output, rewriting


def port(
    context: typer.Context,
    mep_path: options.MepPath,
    language: Annotated[str, Option(metavar="NAME", help="cuda, hip, opencl or openmp.")],
    out: Annotated[Path, Option(metavar="DIR", help="For the port, prompts and replies.")],
    rounds: Annotated[int | None, Option(metavar="N", help="Fresh starts. Default: 3.")] = None,
    repairs: rewriting.Repairs = None,
    token_budget: rewriting.TokenBudget = None,
    time_budget: rewriting.TimeBudget = None,
    temperature: rewriting.Temperature = None,
    hint: rewriting.Hint = None,
    variant: rewriting.Start = None,
    device: options.DeviceName = None,
    timeout: options.Timeout = None,
    size: options.SizeList = None,
    as_json: options.AsJson = False,
) -> None:
    """Have a model rewrite a kernel in another language, and check it against the original.

    Needs no hub. The model is KERNELHUB_LLM_MODEL, at OPENAI_BASE_URL with OPENAI_API_KEY.
    """
    from kernelhub.cli.folder_journal import FolderJournal
    from kernelhub.engine.mep.folder import load_mep, load_variant
    from kernelhub.engine.optimize.options import PortOptions
    from kernelhub.engine.optimize.port import Porter

    with output.errors_reported(as_json, "port"):
        settings = rewriting.settings_from(PortOptions, context.params)
        mep = load_mep(mep_path)
        start = load_variant(mep, variant) if variant else mep.original
        with rewriting.model_client() as client:
            languages = {start.language, settings.language}
            new_judge = rewriting.judges_for(mep, languages, context.params)
            journal = FolderJournal(out)
            result = journal.finish(Porter(new_judge, start, client, settings, journal).run())
    rewriting.print_result(result, result["port"], as_json)
    if not result["port"]:
        raise typer.Exit(output.EXIT_REJECTED)
