import typer

from kernelhub.cli import options, output
from kernelhub.engine import units


def choices(
    kernel: options.KernelName,
    device: options.DeviceName = None,
    size: options.SizeFilter = None,
    variant: options.VariantName = "",
    header: options.HeaderPath = None,
    project: options.ProjectName = "default",
    as_json: options.AsJson = False,
) -> None:
    """Ask the hub at KERNELHUB_URL what to run at any sizes, profiled or not."""
    from kernelhub.cli.remote import RemoteHub, question
    from kernelhub.engine.mep.model import describe

    with output.errors_reported(as_json):
        hub = RemoteHub(project)
        route, filters = question(kernel, "choices", device, size, variant)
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
