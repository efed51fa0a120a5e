from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from kernelhub.cli import options, output, rewriting
from kernelhub.engine import limits

if TYPE_CHECKING:
    from kernelhub.engine.mep.model import Variant


def optimize(
    context: typer.Context,
    mep_path: options.MepPath,
    out: Annotated[Path, Option(metavar="DIR", help="For the winner, prompts and replies.")],
    rounds: Annotated[
        int | None, Option(metavar="N", help="Each builds on the best so far. Default: 6.")
    ] = None,
    candidates: Annotated[
        int | None, Option(metavar="N", help="In each round. Default: 3.")
    ] = None,
    repairs: rewriting.Repairs = None,
    tuning: Annotated[
        int | None,
        Option(metavar="N", help="Configurations to try for each. Default: 8."),
    ] = None,
    token_budget: rewriting.TokenBudget = None,
    time_budget: rewriting.TimeBudget = None,
    temperature: rewriting.Temperature = None,
    hint: rewriting.Hint = None,
    metrics: Annotated[
        Path | None, Option(metavar="FILE", help="Nsight Compute's CSV on the starting variant.")
    ] = None,
    variant: rewriting.Start = None,
    device: options.DeviceName = None,
    timeout: options.Timeout = None,
    size: options.SizeList = None,
    as_json: options.AsJson = False,
) -> None:
    """Have a model rewrite a kernel over several rounds, and keep the fastest correct variant.

    Needs no hub. The model is KERNELHUB_LLM_MODEL, at OPENAI_BASE_URL with OPENAI_API_KEY.
    """
    from kernelhub.cli.folder_journal import FolderJournal
    from kernelhub.engine.mep.folder import load_mep, load_variant
    from kernelhub.engine.optimize.knowledge import Knowledge
    from kernelhub.engine.optimize.loop import Optimizer
    from kernelhub.engine.optimize.options import OptimizeOptions

    with output.errors_reported(as_json, "speedup", "best"):
        settings = rewriting.settings_from(OptimizeOptions, context.params)
        mep = load_mep(mep_path)
        start = load_variant(mep, variant) if variant else mep.original
        lines = _read_metrics(metrics, start) if metrics else {}
        knowledge = Knowledge(metrics_of=lambda other: lines if other == start else {})
        with rewriting.model_client() as client:
            new_judge = rewriting.judges_for(mep, {start.language}, context.params)
            journal = FolderJournal(out)
            optimizer = Optimizer(new_judge, start, client, settings, journal, knowledge=knowledge)
            result = journal.finish(optimizer.run())
    rewriting.print_result(result, result["best"], as_json)


def _read_metrics(path: Path, variant: "Variant") -> dict[str, list[str]]:
    from kernelhub.engine.formats.ncu import prompt_lines

    with output.files_blamed(path), path.open("rb") as stream:
        content = stream.read(limits.UPLOAD_BYTES + 1)
    return prompt_lines(content, str(path), variant)
