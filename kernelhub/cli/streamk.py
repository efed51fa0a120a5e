import os
import re
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kernelhub.cli import options, output
from kernelhub.engine import limits

if TYPE_CHECKING:
    from kernelhub.engine.streamk.report import Outcome
    from kernelhub.engine.streamk.shapes import Shape
    from kernelhub.engine.streamk.sweep import Sweep

_EXIT_INTERRUPTED = 130
_LIKE_A_FILE = re.compile(r"/|\.[a-z]+$", re.IGNORECASE)


def streamk(
    shapes: Annotated[
        list[str],
        typer.Argument(metavar="SHAPES", help="Such as 1760x16x1760, or files of shapes."),
    ],
    out: Annotated[
        Path,
        typer.Option(metavar="DIR", help="For the kernels and results. Give it again to resume."),
    ],
    language: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="cuda, opencl or openmp. Default: the device's best."),
    ] = None,
    precision: Annotated[
        str, typer.Option(metavar="TYPE", help="float32, or in CUDA float16.")
    ] = "float32",
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="WHAT", help="Also try other tiles, workers or fixups. Repeatable."),
    ] = None,
    prune: Annotated[
        bool, typer.Option("--prune", help="Skip what the results in DIR show to be hopeless.")
    ] = False,
    column_major: Annotated[
        bool, typer.Option("--column-major", help="The shapes are BLAS calls, as DeepBench's are.")
    ] = False,
    device: options.DeviceName = None,
    as_json: options.AsJson = False,
) -> None:
    """Find the best GEMM schedule for each shape, and write a dispatcher that runs it.

    Exits with 0 where any shape has an answer, 1 where none has, 2 for a bad request or a host
    fault, and 3 where this host cannot time the kernels.
    """
    from kernelhub.engine.judge.placement import Unsupported
    from kernelhub.engine.mep.model import Place
    from kernelhub.engine.mep.parse import validate
    from kernelhub.engine.runners.devices import discover
    from kernelhub.engine.streamk.options import StreamKOptions
    from kernelhub.engine.streamk.problems import GEMM_LANGUAGES
    from kernelhub.engine.streamk.report import Outcome
    from kernelhub.engine.streamk.sweep import Sweep

    with output.errors_reported(as_json, "device", "speedup", "shapes"):
        asked = {
            "shapes": _shapes_in(shapes),
            "column_major": column_major,
            "language": language and language.lower(),
            "precision": precision.lower(),
            "vary": [word.strip().lower() for text in vary or [] for word in text.split(",")],
            "prune": prune,
        }
        settings = validate(StreamKOptions, asked, Place(""))
        output.warn_without_sandbox()
        host = discover([settings.language] if settings.language and not device else GEMM_LANGUAGES)
        try:
            with Sweep(host, settings, device) as sweep:
                outcome = _run(sweep, out, as_json)
        except Unsupported as reason:
            outcome = Outcome(status="unsupported", message=f"Cannot sweep: {reason}.")
    if as_json:
        output.print_json(outcome.model_dump(mode="json"))
    else:
        typer.echo(f"\n{outcome.message}")
    raise typer.Exit(output.exit_code(outcome.status))


def _shapes_in(words: list[str]) -> list["Shape"]:
    """Typed words are read together, since the shell splits `64x64x64 TN`."""
    from kernelhub.engine.streamk.shapes import read_shapes

    shapes = []
    for are_files, group in groupby(words, _is_a_file):
        if not are_files:
            shapes += read_shapes(" ".join(group), "the arguments")
            continue
        for name in group:
            with output.files_blamed(name), open(name, "rb") as file:
                shapes += read_shapes(file.read(limits.UPLOAD_BYTES + 1), name)
    return shapes


def _is_a_file(word: str) -> bool:
    return os.path.exists(word) or bool(_LIKE_A_FILE.search(word))


def _run(sweep: "Sweep", out: Path, as_json: bool) -> "Outcome":
    from kernelhub.engine.streamk.folder import write_folder
    from kernelhub.engine.streamk.journal import Journal
    from kernelhub.engine.streamk.report import outcome_of

    with output.files_blamed(out):
        journal = Journal(out, sweep)
    settings, results = sweep.options, []
    output.note(f"Sweeping in {settings.language}, {settings.precision}, on {sweep.device.name}")
    if settings.column_major:
        output.note("Shapes are shown row-major: with M and N, and A and B, swapped.")
    try:
        for number, shape in enumerate(sweep.shapes, 1):
            if not (result := (kept := journal.finished(shape))):
                earlier = journal.timings(settings.gemm_for(shape)) if settings.prune else ()
                measured = sweep.measure(shape, earlier)
                with output.files_blamed(out):
                    journal.add(shape, measured)
                result = measured.result
            results.append(result)
            pruned = sum(each.pruned for each in result.schedules)
            remarks = f" Skipped {pruned} as hopeless." * bool(pruned) + " (kept)" * bool(kept)
            place, status = f"{number}/{len(sweep.shapes)}", output.status_label(result.status)
            typer.echo(f"{place:>7}  {status}  {shape}  {result.message}{remarks}", err=as_json)
    except KeyboardInterrupt:
        results += filter(None, map(journal.finished, sweep.shapes[len(results) :]))
        output.note(
            f"Stopped after {len(results)} of {len(sweep.shapes)} shapes. The same command resumes."
        )
        raise typer.Exit(_EXIT_INTERRUPTED) from None
    finally:
        outcome = outcome_of(results, settings.shape_list, sweep.device.name)
        with output.files_blamed(out):
            readmes = write_folder(out, sweep, journal, outcome)
        for readme in readmes:
            output.note(f"Wrote a dispatcher: see {readme}")
    return outcome
