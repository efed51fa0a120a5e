import itertools
from collections.abc import Iterable
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from kernelhub.cli import options, output
from kernelhub.engine import units
from kernelhub.engine.errors import BadRequest

if TYPE_CHECKING:
    from kernelhub.engine.judge.judge import Judge
    from kernelhub.engine.judge.verdict import Verdict
    from kernelhub.engine.mep.model import Variant

_FINALISTS, _MOST_FULL_VERDICTS = 3, 10


def sweep(
    mep_path: options.MepPath,
    variant: options.VariantPath = None,
    repeats: Annotated[
        int, typer.Option(metavar="N", min=1, max=1000, help="Timed runs of each configuration.")
    ] = 7,
    budget: Annotated[
        int, typer.Option(metavar="N", min=1, help="The most configurations to try.")
    ] = 200,
    device: options.DeviceName = None,
    timeout: options.Timeout = None,
    size: options.SizeList = None,
    as_json: options.AsJson = False,
) -> None:
    """Check and time every configuration of a variant. Needs no hub.

    Exits with 0 where there is a winner, 1 where none passes, 2 for a bad request or a host fault,
    and 3 where this host cannot time the variant.
    """
    from kernelhub.engine.judge.judge import Judge
    from kernelhub.engine.judge.sweep import sweep as quick_verdicts
    from kernelhub.engine.mep.folder import load_mep, load_variant
    from kernelhub.engine.mep.space import configurations_of
    from kernelhub.engine.runners.devices import discover

    with output.errors_reported(as_json, "winner"):
        mep = load_mep(mep_path)
        swept = load_variant(mep, variant) if variant else mep.original
        sizes = options.sizes_from(size)
        output.warn_without_sandbox()
        host = discover() if device else discover({*mep.languages, swept.language})
        with Judge(mep, host, device=device, sizes=sizes, timeout=timeout) as judge:
            allowed = configurations_of(swept, judge.sizes)
            if not (configurations := list(itertools.islice(allowed, budget))):
                raise BadRequest("no configuration satisfies the restrictions at these sizes")
            if next(allowed, None) is not None:
                output.note(f"Trying the first {budget} configurations; --budget allows more.")
            with closing(quick_verdicts(judge, swept, configurations, runs=repeats)) as verdicts:
                quick = _shown(verdicts, as_json)
            if not as_json and any(verdict.ok for verdict in quick):
                typer.echo("\nFinalists, with a full verdict:")
            finalists = _shown(_finals(judge, swept, quick), as_json)
    _report(quick, finalists, as_json)


def _finals(judge: "Judge", variant: "Variant", quick: list["Verdict"]) -> Iterable["Verdict"]:
    """A finalist that fails gives its place to the next."""
    ranked = sorted((v for v in quick if v.ok), key=lambda verdict: verdict.time_ms or 0)
    passed = 0
    for candidate in ranked[:_MOST_FULL_VERDICTS]:
        yield (verdict := judge.judge(variant, candidate.params))
        if (passed := passed + verdict.ok) == _FINALISTS:
            return


def _shown(verdicts: Iterable["Verdict"], as_json: bool) -> list["Verdict"]:
    seen = []
    for verdict in verdicts:
        seen.append(verdict)
        if not as_json:
            reason = verdict.message.partition("\n")[0]
            typer.echo(f"{output.status_label(verdict.status)}  {_name(verdict)}  {reason}")
    return seen


def _name(verdict: "Verdict") -> str:
    from kernelhub.engine.mep.model import describe

    return describe(verdict.params) or "the only configuration"


def _report(quick: list["Verdict"], finalists: list["Verdict"], as_json: bool) -> None:
    # By speed-up where there is one: it cancels any drift between the verdicts.
    passed = (verdict for verdict in finalists if verdict.ok)
    winner = min(passed, key=lambda v: (-(v.speedup or 0), v.time_ms), default=None)
    unsupported = all(verdict.status == "unsupported" for verdict in quick)
    if winner:
        status, message = (
            "ok",
            f"Winner: {_name(winner)}, in {units.duration(winner.time_ms or 0)}.",
        )
    elif unsupported:
        status, message = "unsupported", quick[0].message
    else:
        status, message = "no_winner", "No configuration passed a full verdict."
    if as_json:
        output.print_json(
            {
                "status": status,
                "message": message,
                "winner": winner.model_dump(mode="json") if winner else None,
                "finalists": [verdict.model_dump(mode="json") for verdict in finalists],
                "configurations": [verdict.model_dump(mode="json") for verdict in quick],
            }
        )
    else:
        typer.echo(f"\n{message}")
        if winner:
            output.print_verdict(winner)
    raise typer.Exit(output.exit_code(status))
