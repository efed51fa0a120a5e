import shlex
from pathlib import Path
from typing import Annotated

import typer

from kernelhub.cli import options, output
from kernelhub.engine.errors import BadRequest


def standalone(
    mep_path: options.MepPath,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    variant: options.VariantPath = None,
    size: Annotated[
        list[str] | None, typer.Option(metavar="NAME=N", help="Run at another size. Repeatable.")
    ] = None,
    param: options.ParamList = None,
    as_json: options.AsJson = False,
) -> None:
    """Write an MEP and a variant as a program that `make check` builds and checks. Needs no hub."""
    from kernelhub.engine.mep.folder import load_mep, load_variant, write_files
    from kernelhub.engine.standalone.export import export

    with output.errors_reported(as_json):
        mep = load_mep(mep_path)
        chosen = load_variant(mep, variant) if variant else mep.original
        with output.files_blamed(out):
            if out.exists() and any(out.iterdir()):
                raise BadRequest(f"{out} is not empty; remove it, or choose another folder")
            files = export(mep, chosen, options.sizes_from(size), options.assignments(param))
            write_files(out, files)
    if as_json:
        output.print_json({"folder": str(out), "files": sorted(files)})
    else:
        typer.echo(f"Wrote {len(files)} files. Next:\n  make -C {shlex.quote(str(out))} check")
