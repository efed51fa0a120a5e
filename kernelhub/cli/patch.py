from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from kernelhub.cli import options, output

if TYPE_CHECKING:
    from kernelhub.engine.patch.model import Patch

VariantFile = Annotated[Path, Option(metavar="FILE", help="A variant's TOML or source.")]


def patch(
    mep_path: options.MepPath,
    variant: VariantFile,
    param: options.ParamList = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Default: standard output.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Write a patch that puts a variant into the application that its MEP was extracted from.

    Apply it with `git apply` in the application's root. Exits with 1 where it leaves edits to you.
    """
    from kernelhub.engine.mep.folder import load_mep, load_variant
    from kernelhub.engine.patch.builder import build_patch

    with output.errors_reported(as_json, "patch"):
        mep = load_mep(mep_path)
        made = build_patch(mep, load_variant(mep, variant), options.assignments(param))
        if out:
            with output.files_blamed(out):
                out.write_bytes(made.content)
    if as_json:
        output.print_json(made.summary())
    else:
        if not out:
            typer.echo(made.content, nl=False)
        print_remarks(made)
        if out and made.content:
            output.note(f"{out} changes {', '.join(made.files)}")
    raise typer.Exit(output.EXIT_REJECTED if made.manual_edits else 0)


def print_remarks(made: "Patch") -> None:
    for warning in made.warnings:
        output.note(f"warning: {warning}")
    if made.manual_edits:
        output.note("The patch leaves these edits to you, and marks each place with an #error:")
        output.note("\n".join(map(str, made.manual_edits)))
    elif not made.content:
        output.note("The patch is empty: the application already has this code.")
