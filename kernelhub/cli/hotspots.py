import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kernelhub.cli import options, output
from kernelhub.engine import limits, units

if TYPE_CHECKING:
    from kernelhub.engine.formats.hotspots import Ranking

_SHOWN = 15


def hotspots(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="A kernel summary from Nsight Systems or rocprof."),
    ],
    as_json: options.AsJson = False,
) -> None:
    """Rank a profile's kernels by their share of the time. Needs no hub."""
    from kernelhub.engine.formats.hotspots import read_hotspots
    from kernelhub.engine.formats.profiler_files import refuse_binary_report

    with output.errors_reported(as_json):
        refuse_binary_report(str(file))
        with output.files_blamed(file), file.open("rb") as stream:
            content = stream.read(limits.UPLOAD_BYTES + 1)
        ranking = read_hotspots(content, str(file))
    if as_json:
        output.print_json(ranking.model_dump(mode="json"))
    else:
        _print(ranking)


def _print(ranking: "Ranking") -> None:
    count = len(ranking.kernels)
    typer.echo(
        f"{count} kernel{'s' * (count != 1)} took {units.duration(ranking.time_ms)}, "
        f"according to {ranking.tool}.\n"
    )
    typer.secho(f"{'share':>6} {'time':>10} {'calls':>9} {'at most':>8}  kernel", dim=True)
    for kernel in ranking.kernels[:_SHOWN]:
        gain = units.factor(kernel.max_speedup) if kernel.max_speedup else "–"
        origin = f"  [{kernel.library}: no source to extract]" if kernel.library else ""
        time = units.duration(kernel.time_ms)
        typer.echo(
            f"{kernel.share:6.1%} {time:>10} {kernel.calls:9,} {gain:>8}  "
            + typer.style(_plain(kernel.name), bold=not kernel.library)
            + origin
        )
        if kernel.full_name != kernel.name:
            cut = kernel.full_name[:79] + "…" * (len(kernel.full_name) > 79)
            typer.secho(f"{'':38}{_plain(cut)}", dim=True)
    if rest := ranking.kernels[_SHOWN:]:
        share = sum(kernel.share for kernel in rest)
        typer.echo(f"{share:6.1%} in {len(rest)} more; --json has them all, with whole names")
    typer.echo("\n'At most' is the speed-up of the total GPU time if that kernel took no time.")
    for text in ranking.notes:
        typer.echo(text)
    if best := ranking.next_to_extract:
        typer.echo(f"Next, with the application's sources:\n  {_plain(best.command or '')}")
    else:
        typer.echo("Every kernel comes from a library, so there is no source to extract.")


def _plain(text: str) -> str:
    """A file's control characters would act on the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
