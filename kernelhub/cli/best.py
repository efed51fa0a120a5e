from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from kernelhub.cli import options, output
from kernelhub.engine import units


def best(
    kernel: Annotated[str, typer.Argument(metavar="KERNEL", help="A kernel's name in the hub.")],
    device: options.DeviceName = None,
    size: Annotated[
        list[str] | None, typer.Option(metavar="NAME=N", help="Only this size. Repeatable.")
    ] = None,
    variant: Annotated[str, typer.Option(metavar="NAME", help="Only this variant.")] = "",
    header: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the answers as a C header.")
    ] = None,
    project: options.ProjectName = "default",
    as_json: options.AsJson = False,
) -> None:
    """Ask the hub at KERNELHUB_URL what to ship on each device, at each size."""
    from kernelhub.cli.remote import RemoteHub
    from kernelhub.engine.mep.model import describe

    with output.errors_reported(as_json):
        hub, route = RemoteHub(project), f"kernels/{quote(kernel, safe='')}/best/"
        filters = {"device": device or "", "sizes": ",".join(size or []), "variant": variant}
        table = hub.call("GET", f"{route}table/", params=filters)
        if header:
            hub.download(f"{route}header/", header, filters)
            output.note(f"Wrote {header}")
            table["header"] = str(header)
    if as_json:
        output.print_json(table)
    for answer in () if as_json or header else table["answers"]:
        standing = ", ".join([answer["provenance"], *(["pinned"] if answer["pinned"] else [])])
        time = f"{units.duration(answer['time_ms'])} ({standing})"
        where = answer["device"], describe(answer["sizes"])
        what = answer["variant_name"], describe(answer["params"])
        typer.echo("  ".join(filter(None, [*where, time, *what])))
