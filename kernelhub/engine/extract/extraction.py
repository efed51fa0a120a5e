"""From an application's sources to an MEP."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from kernelhub.engine.errors import BadRequest
from kernelhub.engine.extract.drafting.draft import Draft
from kernelhub.engine.extract.drafting.trace import Trace
from kernelhub.engine.extract.drafting.writer import Writer
from kernelhub.engine.extract.lifting import lift
from kernelhub.engine.extract.origin import application_of
from kernelhub.engine.extract.proving import Proof, Prover
from kernelhub.engine.extract.reading.program import Program
from kernelhub.engine.extract.reading.tokens import as_unicode
from kernelhub.engine.extract.request import Request
from kernelhub.engine.mep.application import APPLICATION_FILE
from kernelhub.engine.mep.folder import mep_text
from kernelhub.engine.mep.model import MEP_FILE
from kernelhub.engine.toml_text import toml_text

if TYPE_CHECKING:
    from kernelhub.engine.optimize.client import ModelClient

UNFINISHED = "This draft is unfinished, and a new extraction into this folder replaces it."


def kernels_of(program: Program) -> list[dict[str, str]]:
    listed = []
    for kernel in program.kernels:
        body = next(token.start for token in kernel.tokens if token.text == "{")
        head = " ".join(as_unicode(kernel.source.text[kernel.extent[0] : body]).split())
        facts = {"language": kernel.language, "place": kernel.place, "signature": head[:500]}
        listed.append({"name": kernel.name, **facts})
    return listed


def all_kernels(program: Program) -> list[str]:
    """Beside kernels for a GPU, OpenMP is the host's own business."""
    for_gpu = [kernel.name for kernel in program.kernels if kernel.language != "openmp"]
    if not (names := for_gpu or [kernel.name for kernel in program.kernels]):
        raise BadRequest(f"the sources define no kernel{program.hint()}")
    return names


def missing_headers(program: Program) -> list[str]:
    return list(dict.fromkeys(name for unit in program.units for name in unit.missing_headers))


def source_alone(program: Program, names: Sequence[str]) -> dict[str, bytes]:
    lifted = lift(program, [program.kernel(name) for name in names])
    return {f"original{lifted.suffix}": lifted.text.encode()}


def drafted(program: Program, request: Request) -> Draft:
    """All that the source states, with the user's answers. Nothing is compiled or run."""
    try:
        writer = Writer(Trace(program, request.kernels), request.keep_launches)
        draft, application = writer.draft(request.name), application_of(writer)
    except RecursionError:
        raise BadRequest("the sources nest expressions or calls too deeply to follow") from None
    files = draft.files | {APPLICATION_FILE: application.model_dump_json().encode()}
    draft = replace(draft, files=files).with_keys({"application": APPLICATION_FILE})
    if absent := missing_headers(program):
        note = f"Not found, and read as empty: {', '.join(absent)}. Name their folders with -I."
        draft = draft.with_keys({}, note)
    return draft.with_answers(request.answers)


def finished(
    draft: Draft, prover: Prover, new_client: Callable[[], "ModelClient"] | None = None
) -> Proof:
    proof = prover.prove(draft)
    if proof.is_whole:
        return proof
    from kernelhub.engine.extract import completion  # Its client takes a second to import.

    return completion.completed(proof, prover, new_client)


def files_of(proof: Proof) -> dict[str, bytes]:
    draft = proof.draft
    remarks = [*[UNFINISHED] * (not proof.is_whole), *draft.warnings, *draft.notes]
    remarks += (f"Missing: {key}. {question}" for key, question in draft.gaps.items())
    remarks += [f"Refused: {proof.message}"] if proof.status == "refused" else []
    lines = [line for remark in remarks for line in textwrap.wrap(_printable(remark), 98)]
    comment = "".join(f"# {line}\n" for line in lines) + "\n" * bool(lines)
    text = mep_text(draft.spec) if proof.is_whole else toml_text(draft.keys)
    return {MEP_FILE: (comment + text).encode(), **draft.files}


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def result_of(proof: Proof) -> dict[str, Any]:
    draft = proof.draft
    return {
        "status": proof.status,
        "message": proof.message,
        "name": draft.keys["name"],
        "warnings": list(draft.warnings),
        "notes": list(draft.notes),
        "missing": draft.gaps,
    }
