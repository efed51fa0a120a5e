from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from kernelhub.cli import options, output
from kernelhub.engine import units


def choices(
    kernel: Annotated[str, typer.Argument(metavar="KERNEL", help="A kernel's name in the hub.")],
    device: options.DeviceName = None,
    size: Annotated[
        list[str] | None, typer.Option(metavar="NAME=N", help="Such as M=64,N=128. Repeatable.")
    ] = None,
    variant: Annotated[str, typer.Option(metavar="NAME", help="Only this variant.")] = "",
    header: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the whole sieve as a C header.")
    ] = None,
    project: options.ProjectName = "default",
    as_json: options.AsJson = False,
) -> None:
    """Ask the hub at KERNELHUB_URL what to run at any sizes, profiled or not."""
    from kernelhub.cli.remote import RemoteHub
    from kernelhub.engine.mep.model import describe

    with output.errors_reported(as_json):
        hub, route = RemoteHub(project), f"kernels/{quote(kernel, safe='')}/choices/"
        filters = {"device": device or "", "sizes": ",".join(size or []), "variant": variant}
        reply = hub.call("GET", route, params=filters) if size or not header else {}
        if header:
            hub.download(f"{route}header/", header, filters)
            output.note(f"Wrote {header}")
            reply["header"] = str(header)
    if as_json:
        output.print_json(reply)
    elif "choices" in reply:
        output.note(reply["message"])
        for choice in reply["choices"]:
            standing = "predicted" if reply["predicted"] else "profiled"
            if choice["time_ms"]:
                source = choice["provenance"] + (", pinned" if choice["pinned"] else "")
                source += ", quick check" if choice["quick"] else ""
                standing = f"{units.duration(choice['time_ms'])} ({source})"
            typer.echo(
                f"{standing}  {choice['variant_name']}  {describe(choice['params'])}".rstrip()
            )
