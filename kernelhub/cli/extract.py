import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from kernelhub.cli import options, output
from kernelhub.engine.errors import BadRequest

if TYPE_CHECKING:
    from kernelhub.engine.extract.drafting.draft import Draft
    from kernelhub.engine.extract.reading.program import Program

Texts = list[str] | None


def extract(
    files: Annotated[list[Path], Argument(metavar="FILE", help="Sources, or folders of them.")],
    kernel: Annotated[Texts, Option(metavar="NAME", help="To lift. Repeat for several.")] = None,
    every: Annotated[bool, Option("--all", help="Lift all the kernels as one MEP.")] = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="For the MEP.")] = None,
    include: Annotated[list[Path] | None, Option("-I", metavar="DIR", help="For headers.")] = None,
    define: Annotated[Texts, Option("-D", metavar="NAME[=VALUE]", help="A macro.")] = None,
    answers: Annotated[
        Texts, Option("--set", metavar="KEY=VALUE", help="Set a key of the MEP. Repeatable.")
    ] = None,
    name: Annotated[str | None, Option("--name", metavar="NAME", help="The MEP's name.")] = None,
    root: Annotated[
        Path | None, Option(metavar="DIR", help="Where patches apply. Default: the git checkout.")
    ] = None,
    keep_launches: Annotated[
        bool, Option("--keep-launches", help="Report faulty launches, but do not mend them.")
    ] = False,
    check: Annotated[bool, Option(help="Run the MEP, and repair it if it fails.")] = True,
    device: options.DeviceName = None,
    as_json: options.AsJson = False,
) -> None:
    """Lift kernels out of an application as an MEP, or with no --kernel, list them.

    Needs no hub, and never builds the application. A model is asked only for what the source
    leaves open, and only if KERNELHUB_LLM_MODEL is set. Exits with 1 where the MEP is refused or
    incomplete.
    """
    from kernelhub.engine.extract import extraction
    from kernelhub.engine.extract.drafting.draft import answers_in
    from kernelhub.engine.extract.on_disk import sources_at
    from kernelhub.engine.extract.proving import Prover
    from kernelhub.engine.extract.reading.preprocessor import macro_options
    from kernelhub.engine.extract.reading.program import Program
    from kernelhub.engine.extract.request import Request
    from kernelhub.engine.mep.model import Place
    from kernelhub.engine.mep.parse import validate
    from kernelhub.engine.runners.devices import discover
    from kernelhub.engine.runners.process import carry_on

    with output.errors_reported(as_json):
        program = Program(sources_at(files, include or [], macro_options(define or []), root))
        if not kernel and not every and not out:
            _list(program, as_json)
            return
        names = _chosen(program, kernel or [], every)
        if not out:
            raise BadRequest("name a folder for the MEP with --out")
        _check_free(out)
        keys = {"kernels": names, "name": name, "answers": answers_in(answers or [])}
        request = validate(Request, keys | {"keep_launches": keep_launches}, Place(""))
        try:
            draft = extraction.drafted(program, request)
        except BadRequest:
            _write(out, extraction.source_alone(program, names))
            raise
        if check:
            output.warn_without_sandbox()
        language = draft.keys["original"]["language"]
        host = None if not check else discover() if device else discover({language})
        prover = Prover(host, device, carry_on, output.note)
        proof = extraction.finished(draft, prover)
        while proof.draft.gaps and sys.stdin.isatty() and not as_json:
            proof = prover.prove(_asked(proof.draft))
        _write(out, extraction.files_of(proof))
    result = extraction.result_of(proof) | {"folder": str(out)}
    output.print_json(result) if as_json else _print(result)
    raise typer.Exit(output.EXIT_REJECTED if proof.status in ("refused", "incomplete") else 0)


def _list(program: "Program", as_json: bool) -> None:
    from kernelhub.engine.extract.extraction import kernels_of, missing_headers

    kernels, absent = kernels_of(program), missing_headers(program)
    if as_json:
        output.print_json({"kernels": kernels, "missing_headers": absent})
        return
    width = max((len(kernel["name"]) for kernel in kernels), default=0)
    for kernel in kernels:
        typer.echo(f"{kernel['name']:{width}}  {kernel['language']:6}  {kernel['place']}")
    if not kernels:
        output.note("No kernel was found. Any plain C function can be lifted with --kernel NAME.")
    if absent:
        output.note(f"Not found: {', '.join(absent)}. Name their folders with -I.")


def _chosen(program: "Program", names: list[str], every: bool) -> list[str]:
    from kernelhub.engine.extract.extraction import all_kernels

    if names and every:
        raise BadRequest("give --kernel or --all, not both")
    if names:
        is_list = [not {"<", "("} & set(name) for name in names]
        parts = (n.split(",") if split else [n] for n, split in zip(names, is_list, strict=True))
        return [name.strip() for part in parts for name in part]
    if len(found := all_kernels(program)) > 1 and not every:
        raise BadRequest(f"choose with --kernel or --all from: {', '.join(found)}")
    return found


def _check_free(out: Path) -> None:
    """An unfinished draft may be replaced; an MEP, which somebody may have edited, may not."""
    from kernelhub.engine.extract.extraction import UNFINISHED
    from kernelhub.engine.mep.model import MEP_FILE

    if os.path.isfile(file := out / MEP_FILE) and UNFINISHED.encode() not in file.read_bytes():
        raise BadRequest(f"{out} already holds an MEP; remove it or choose another folder")


def _write(out: Path, files: dict[str, bytes]) -> None:
    from kernelhub.engine.mep.folder import write_files

    with output.files_blamed(out):
        write_files(out, files)


def _asked(draft: "Draft") -> "Draft":
    gaps = draft.gaps.items()
    return draft.with_answers({key: typer.prompt(f"{text}\n{key}", err=True) for key, text in gaps})


def _print(result: dict[str, Any]) -> None:
    typer.echo(f"{output.status_label(result['status'])}  {result['message']}")
    for kind, colour in (("warning", "yellow"), ("note", None)):
        for text in result[f"{kind}s"]:
            typer.echo(f"  {typer.style(kind.ljust(9), fg=colour, dim=not colour)}{text}")
    for key, question in result["missing"].items():
        typer.echo(f"  missing  --set {key}=…  {question}")
    typer.echo(f"  {typer.style('folder'.ljust(9), dim=True)}{result['folder']}")
