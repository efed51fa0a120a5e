import typer

from kernelhub.cli import options, output
from kernelhub.engine import units


def best(
    kernel: options.KernelName,
    device: options.DeviceName = None,
    size: options.SizeFilter = None,
    variant: options.VariantName = "",
    header: options.HeaderPath = None,
    project: options.ProjectName = "default",
    as_json: options.AsJson = False,
) -> None:
    """Ask the hub at KERNELHUB_URL what to ship on each device, at each size."""
    from kernelhub.cli.remote import RemoteHub, question
    from kernelhub.engine.mep.model import describe

    with output.errors_reported(as_json):
        hub = RemoteHub(project)
        route, filters = question(kernel, "best", device, size, variant)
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
