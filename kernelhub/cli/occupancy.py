import textwrap
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kernelhub.cli import options, output
from kernelhub.engine.errors import BadRequest

if TYPE_CHECKING:
    from kernelhub.engine.occupancy.advice import Advice
    from kernelhub.engine.occupancy.gpus import Gpu
    from kernelhub.engine.occupancy.model import Occupancy, Resources

_WIDTH = 100


def occupancy(
    mep_path: Annotated[
        Path | None, typer.Argument(metavar="MEP", help="A folder with mep.toml.")
    ] = None,
    variant: options.VariantPath = None,
    device: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A GPU, such as A100. Default: this host's first."),
    ] = None,
    arch: Annotated[
        str | None, typer.Option(metavar="NAME", help="An architecture, such as sm_90 or gfx942.")
    ] = None,
    size: Annotated[
        list[str] | None, typer.Option(metavar="NAME=N", help="Another size. Repeatable.")
    ] = None,
    registers: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="In place of an MEP: for each thread.")
    ] = None,
    shared_bytes: Annotated[
        int, typer.Option(metavar="N", min=0, help="With --registers: for each block.")
    ] = 0,
    threads: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="With --registers: one size of block.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Choose each launch's block, and say why. Needs no GPU and no hub, and runs nothing."""
    from kernelhub.engine.occupancy.model import Resources

    with output.errors_reported(as_json):
        if bool(mep_path) == bool(registers):
            raise BadRequest("give either an MEP or --registers")
        if (shared_bytes or threads) if mep_path else (variant or size):
            raise BadRequest(
                "--variant and --size go with an MEP; --shared-bytes and --threads with --registers"
            )
        gpu = _gpu(device, arch)
        if not mep_path:
            _show_numbers(gpu, Resources(registers or 0, shared_bytes), threads, as_json)
            return
        from kernelhub.engine.mep.folder import load_mep, load_variant
        from kernelhub.engine.occupancy.advice import advise_with_compiler

        mep = load_mep(mep_path)
        chosen = load_variant(mep, variant) if variant else mep.original
        advice = advise_with_compiler(mep, chosen, gpu, options.sizes_from(size))
    if as_json:
        output.print_json(advice.model_dump(mode="json"))
    else:
        _show_advice(advice)


def _gpu(device: str | None, arch: str | None) -> "Gpu":
    from kernelhub.engine.occupancy.gpus import gpu_called, identify, typical_gpu

    if device and arch:
        raise BadRequest("give either --device or --arch")
    if arch:
        return typical_gpu(arch)
    if device and device.lower() != "gpu":
        return gpu_called(device)
    from kernelhub.engine.runners.devices import discover

    first = discover({"cuda", "hip", "opencl"}).devices[0]
    if first.kind != "gpu":
        raise BadRequest("this host has no GPU; name one, as with --device A100 or --arch sm_80")
    return identify(first.name, first.properties)


def _show_numbers(gpu: "Gpu", resources: "Resources", threads: int | None, as_json: bool) -> None:
    from kernelhub.engine.occupancy import model

    architecture = gpu.architecture
    points = model.curve(architecture, resources)
    if threads:
        points = [model.occupancy(architecture, threads, resources)]
    suggested = model.api_suggestion(architecture, resources)
    if as_json:
        found = {"architecture": architecture.name, "api_threads": suggested}
        output.print_json(found | {"curve": list(map(asdict, points))})
        return
    _show_curve(points)
    if suggested:
        typer.echo(
            f"On {architecture.name}, the largest of the best blocks has {suggested} threads."
        )
    else:
        typer.echo(f"On {architecture.name}, no block can be launched.")


def _show_curve(points: "list[Occupancy]") -> None:
    typer.secho("  threads  blocks  warps  occupancy  limited by", dim=True)
    for point in points:
        figures = f"{point.threads:9}{point.blocks:8}{point.warps:7}{point.fraction:11.0%}"
        typer.echo(f"{figures}  {', '.join(point.limited_by)}")


def _show_advice(advice: "Advice") -> None:
    from kernelhub.engine.mep.model import describe

    typer.echo(f"For {advice.title} at {describe(advice.sizes)}. Predicted; nothing was run.")
    if advice.params:
        typer.echo(f"Parameters: {describe(advice.params)}")
    for launch in advice.launches:
        typer.echo(f"\n{typer.style(launch.kernel, bold=True)}: {launch.headline}")
        for text in (*launch.reasons, launch.resources_text):
            typer.echo(textwrap.fill(text, _WIDTH, initial_indent="  - ", subsequent_indent="    "))
        sizes = [p for p in launch.curve if p.threads.bit_count() == 1 or p == launch.occupancy]
        _show_curve(sizes)
    for note in advice.notes:
        typer.echo(f"\n{textwrap.fill(note, _WIDTH)}")
