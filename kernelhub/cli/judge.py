from typing import Annotated

import typer

from kernelhub.cli import options, output
from kernelhub.engine.errors import MepRefused


def judge(
    mep_path: options.MepPath,
    variant: options.VariantPath = None,
    device: options.DeviceName = None,
    timeout: options.Timeout = None,
    size: options.SizeList = None,
    param: options.ParamList = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Repeat a verdict's inputs.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Check a variant against its MEP's original, and time it. Needs no hub.

    Exits with 0 for ok, 1 for a rejection, 2 for a bad request or a host fault, and 3 where this
    host cannot run the variant.
    """
    from kernelhub.engine.judge.judge import Judge
    from kernelhub.engine.judge.verdict import Verdict
    from kernelhub.engine.mep.folder import load_mep, load_variant
    from kernelhub.engine.runners.devices import discover

    with output.errors_reported(as_json, "time_ms", "speedup", "comparison"):
        mep = load_mep(mep_path)
        judged = load_variant(mep, variant) if variant else mep.original
        sizes, params = options.sizes_from(size), options.assignments(param)
        output.warn_without_sandbox()
        host = discover() if device else discover({*mep.languages, judged.language})
        with Judge(mep, host, device=device, sizes=sizes, seed=seed, timeout=timeout) as the_judge:
            try:
                verdict = the_judge.judge(judged, params)
            except MepRefused as refusal:
                if variant or not refusal.status:
                    raise
                verdict = Verdict.model_validate(
                    {"status": refusal.status, "message": str(refusal), "seed": the_judge.seed}
                )
    if as_json:
        output.print_json(verdict.model_dump(mode="json"))
    else:
        output.print_verdict(verdict)
    raise typer.Exit(output.exit_code(verdict.status))
