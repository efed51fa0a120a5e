from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from kernelhub.cli import options, output
from kernelhub.engine.errors import BadRequest

_ENDINGS = {"csv": ".csv", "t4": ".t4.json"}


def export(
    kernel: Annotated[
        str | None, typer.Argument(metavar="KERNEL", help="Default: the whole project.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Default: a new file in this folder.")
    ] = None,
    file_format: Annotated[
        str | None, Option("--format", metavar="csv|t4", help="Default: t4 for a .json, else csv.")
    ] = None,
    device: options.DeviceName = None,
    variant: options.VariantName = "",
    size: options.SizeFilter = None,
    cache_mode: Annotated[
        str | None, Option(metavar="MODE", help="cold, warm or unstated.")
    ] = None,
    latest: Annotated[bool, Option("--latest", help="Only each series' latest.")] = False,
    revision: Annotated[int | None, Option(metavar="N", help="Default: the current one.")] = None,
    project: options.ProjectName = "default",
    as_json: options.AsJson = False,
) -> None:
    """Download a kernel's results, or a whole project, from the hub at KERNELHUB_URL."""
    from kernelhub.cli.remote import RemoteHub, question

    route, filters = question(kernel or "", "export", device, size, variant)
    given = {
        "format": file_format,
        "cache_mode": cache_mode,
        "latest": latest,
        "revision": revision,
    }
    filters |= {name: value for name, value in given.items() if value}
    with output.errors_reported(as_json):
        if kernel:
            usual = "t4" if out and out.suffix.lower() == ".json" else "csv"
            filters["format"] = (file_format or usual).lower()
            name = kernel + _ENDINGS.get(filters["format"], "")
        elif filters:
            raise BadRequest("a project is exported whole; to filter results, name a kernel")
        else:
            route, name = "export/", f"{project}.kernelhub.zip"
        path = out / Path(name).name if out and out.is_dir() else out or Path(Path(name).name)
        if path != out and path.exists():
            raise BadRequest(f"{path} is already there; to replace it, name it with --out")
        RemoteHub(project).download(route, path, filters)
    if as_json:
        output.print_json({"file": str(path), "bytes": path.stat().st_size})
    else:
        typer.echo(path)
