from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kernelhub.cli import options, output

if TYPE_CHECKING:
    from kernelhub.engine.judge.verdict import Verdict
    from kernelhub.engine.mep.model import Variant


def tune(
    mep_path: options.MepPath,
    variant: options.VariantPath = None,
    budget: Annotated[
        int | None, typer.Option(metavar="N", help="Configurations to try. Default: 50.")
    ] = None,
    history: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Results from other devices or sizes. Repeatable."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the winner there, as the variant tuned.toml."),
    ] = None,
    device: options.DeviceName = None,
    timeout: options.Timeout = None,
    size: options.SizeList = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="For the search and the inputs.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Find a variant's best configuration in a few runs. Needs no hub and no model.

    Exits with 0 where there is a winner, 1 where none passes, 2 for a bad request or a host fault,
    and 3 where this host cannot time the variant.
    """
    from kernelhub.engine.judge.judge import Judge
    from kernelhub.engine.judge.placement import Unsupported
    from kernelhub.engine.mep.folder import load_mep, load_variant
    from kernelhub.engine.mep.model import Place
    from kernelhub.engine.mep.parse import validate
    from kernelhub.engine.mep.space import with_defaults
    from kernelhub.engine.runners.devices import discover
    from kernelhub.engine.tuning.files import read_history
    from kernelhub.engine.tuning.options import BUDGET, TuneOptions
    from kernelhub.engine.tuning.outcome import Outcome, outcome_of
    from kernelhub.engine.tuning.tuner import Tuner

    with output.errors_reported(as_json, "params", "time_ms", "speedup", "evaluations"):
        asked = {"budget": BUDGET if budget is None else budget, "seed": seed}
        settings = validate(TuneOptions, asked, Place(""))
        mep = load_mep(mep_path)
        tuned = load_variant(mep, variant) if variant else mep.original
        sizes = options.sizes_from(size)
        encoding, sources = read_history(history or [], tuned.spec.params)
        if out:
            _write(out, None)  # A folder that cannot be made should cost no runs.
        output.warn_without_sandbox()
        host = discover() if device else discover({*mep.languages, tuned.language})
        try:
            with Judge(mep, host, device=device, sizes=sizes, timeout=timeout, seed=seed) as judge:
                tuner = Tuner(judge, tuned, encoding, sources)
                with closing(tuner.run(settings.budget)) as verdicts:
                    for verdict in verdicts:
                        _show(verdict, tuner.evaluations, as_json)
            outcome = outcome_of(tuner.verdicts, tuned.spec.default_params)
        except Unsupported as reason:
            outcome = Outcome(status="unsupported", message=str(reason))
        if out and outcome.winner:
            _write(out, with_defaults(tuned, outcome.winner.params))
    if as_json:
        output.print_json(outcome.model_dump(mode="json"))
    else:
        typer.echo(f"\n{outcome.message}")
        if outcome.winner:
            output.print_verdict(outcome.winner)
    raise typer.Exit(output.exit_code(outcome.status))


def _show(verdict: "Verdict", number: int, as_json: bool) -> None:
    from kernelhub.engine.mep.model import describe

    label, reason = str(number) if verdict.quick else "final", verdict.message.partition("\n")[0]
    line = (
        f"{label:>5}  {output.status_label(verdict.status)}  {describe(verdict.params)}  {reason}"
    )
    typer.echo(line, err=as_json)


def _write(folder: Path, winner: "Variant | None") -> None:
    from kernelhub.engine.mep.folder import files_of_variant, write_files

    with output.files_blamed(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if winner:
            write_files(folder, files_of_variant(winner, "tuned"))
            output.note(f"Wrote {folder / 'tuned.toml'}")
