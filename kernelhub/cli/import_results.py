import gzip
import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kernelhub.cli import options, output
from kernelhub.engine import limits
from kernelhub.engine.errors import BadRequest

if TYPE_CHECKING:
    from kernelhub.cli.remote import RemoteHub

_RESULT_FILE = re.compile(r"[^.].*\.(json|csv|tsv)(\.gz)?", re.IGNORECASE)
_COUNTS = ("added", "duplicates", "skipped")
_OWN_OPTIONS = ("paths", "exclude", "undo", "max_wait", "project", "as_json")
_NOTICEABLE_SECONDS = 1


def _text(metavar: str, explanation: str) -> Any:
    return typer.Option(metavar=metavar, help=explanation)


def import_results(
    context: typer.Context,
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH", help="Files, or folders of them.")
    ] = None,
    kernel: Annotated[str, _text("NAME", "Instead of the file's.")] = "",
    device: Annotated[str, _text("NAME", "Instead of the file's.")] = "",
    default_device: Annotated[str, _text("NAME", "Only for results that name none.")] = "",
    variant: Annotated[str, _text("NAME", "Instead of the file's.")] = "",
    sizes: Annotated[str, _text("LIST", "Columns (M,N,K) or values (x:4096,y:4096).")] = "",
    cache_mode: Annotated[str, _text("MODE", "cold or warm, for results that state none.")] = "",
    time_column: Annotated[str, _text("NAME", "The column or key that holds the time.")] = "",
    time_unit: Annotated[str, _text("UNIT", "ns, us, ms or s.")] = "",
    params: Annotated[str, _text("LIST", "A CSV's only parameter columns.")] = "",
    ignore: Annotated[str, _text("LIST", "A CSV's columns to leave out.")] = "",
    columns: Annotated[
        str, _text("LIST", "What a CSV's columns hold: impl:variant,day:date.")
    ] = "",
    date: Annotated[str, _text("WHEN", "For results that have none, such as 2025-03-31.")] = "",
    commit: Annotated[str, _text("TEXT", "For results that name none.")] = "",
    driver: Annotated[str, _text("TEXT", "For results that name none.")] = "",
    compiler: Annotated[str, _text("TEXT", "For results that name none.")] = "",
    exclude: Annotated[
        list[str] | None, _text("GLOB", "Files in folders to pass over. Repeatable.")
    ] = None,
    undo: Annotated[int | None, _text("JOB", "Remove what this import added, instead.")] = None,
    max_wait: options.MaxWait = None,
    project: options.ProjectName = "default",
    as_json: options.AsJson = False,
) -> None:
    """Send result files to the hub at KERNELHUB_URL, with KERNELHUB_TOKEN.

    Takes Kernel Tuner caches, T4, NVBench, Google Benchmark, CSV and KernelHub's own files and
    archives. Each file is imported whole or not at all. Exits with 2 if any was not.
    """
    from kernelhub.cli.remote import RemoteHub

    fields = {k: v for k, v in context.params.items() if v and k not in _OWN_OPTIONS}
    with output.errors_reported(as_json):
        if bool(paths) == (undo is not None):
            raise BadRequest("name the files or folders to import, or else --undo JOB")
        hub = RemoteHub(project)
        if undo is not None:
            job = hub.call("POST", f"imports/{undo}/undo/", timeout=None)
            output.note(job["message"])
            return output.print_json(job["result"]) if as_json else None
        files = _files_in(paths or [], exclude or [])
        _check(fields)
        hub.call("GET", "imports/?limit=1")  # A wrong token or project is told once, not per file.
        outcomes = _import_all(hub, files, fields, list(context.params), max_wait)
    totals = {count: sum(outcome.get(count, 0) for outcome in outcomes) for count in _COUNTS}
    refused = [outcome["file"] for outcome in outcomes if "error" in outcome]
    if len(files) > 1:
        counts = "{added:,} added, {duplicates:,} already here, {skipped:,} skipped".format(
            **totals
        )
        output.note(f"{len(files) - len(refused)} of {len(files)} files imported: {counts}.")
        if refused:
            output.note(f"Not imported: {', '.join(refused)}")
    if as_json:
        output.print_json(totals | {"files": outcomes})
    raise typer.Exit(output.EXIT_FAULT if refused else 0)


def _check(fields: dict[str, str]) -> None:
    from kernelhub.engine.formats.results.options import ReadOptions
    from kernelhub.engine.mep.model import Place
    from kernelhub.engine.mep.parse import validate

    validate(ReadOptions, fields, Place(""))


def _files_in(paths: list[Path], excluded: list[str]) -> list[Path]:
    files = []
    for path in paths:
        if not path.exists():
            raise BadRequest(f"{path}: no such file or folder")
        if not path.is_dir():
            files.append(path)
            continue
        found = sorted(
            file
            for file in path.rglob("*")
            if _RESULT_FILE.fullmatch(file.name)
            and file.is_file()
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
            and not any(file.match(pattern) for pattern in excluded if pattern)
        )
        if not found:
            raise BadRequest(f"{path}: no .json, .csv or .tsv file in it, gzipped or not")
        files += found
    return list(dict.fromkeys(files))


def _import_all(
    hub: "RemoteHub",
    files: list[Path],
    fields: dict[str, str],
    known: list[str],
    max_wait: float | None,
) -> list[dict[str, Any]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    def with_flags(text: str) -> str:
        if len(files) > 1:  # --device would rename the other files' devices too.
            text = text.replace("Supply `device`", "Supply `default_device`")
        for name in known:
            text = text.replace(f"`{name}`", f"--{name.replace('_', '-')}")
        return text

    console, outcomes = Console(stderr=True), []
    layout = BarColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*layout, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=len(files))
        for index, file in enumerate(files):

            def tell(share: float, doing: str, done: int = index, name: str = file.name) -> None:
                bar.update(task, completed=done + share, description=f"{name}: {doing}")

            outcomes.append(outcome := _import_one(hub, file, fields, tell, max_wait))
            heading = f"[{index + 1}/{len(files)}] " * (len(files) > 1)
            console.out(heading + with_flags("\n  ".join(_lines(outcome))), highlight=False)
    return outcomes


def _import_one(
    hub: "RemoteHub",
    file: Path,
    fields: dict[str, str],
    tell: Callable[[float, str], None],
    max_wait: float | None,
) -> dict[str, Any]:
    name = os.fsencode(file).decode(errors="replace")
    outcome: dict[str, Any] = {"file": name}
    tell(0, "Sending")
    try:
        path = "/".join(Path(name).parts[-2:]).lstrip("/")
        upload = {"file": (Path(name).name, _packed(file))}
        job = hub.call("POST", "imports/", files=upload, data=fields | {"path": path}, timeout=600)
    except BadRequest as error:
        return outcome | {"error": str(error)}
    sent, note = time.monotonic(), output.changes_noted()

    def watch(now: dict[str, Any]) -> None:
        tell(now["progress"], now["message"])
        is_waiting = now["state"] == "queued" or now["message"].startswith("Waiting")
        if is_waiting and time.monotonic() - sent > _NOTICEABLE_SECONDS:
            note(f"{name}: {now['message']}")

    job = hub.follow(job["id"], watch, max_wait)
    outcome |= {"job": job["id"], "message": job["message"], "url": hub.url + job["url"]}
    return outcome | (job["result"] if job["state"] == "succeeded" else {"error": job["message"]})


def _packed(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            content = stream.read(limits.IMPORT_BYTES + 1)
    except OSError as error:
        raise BadRequest(f"it cannot be read: {error.strerror}") from None
    if len(content) > limits.IMPORT_BYTES:
        raise BadRequest(f"it is larger than {limits.IMPORT_BYTES >> 20} MiB")
    if len(content) > limits.UPLOAD_BYTES // 2 and not content.startswith((b"\x1f\x8b", b"PK")):
        content = gzip.compress(content, 3)
    if len(content) > limits.UPLOAD_BYTES:
        raise BadRequest(f"even packed, it is larger than {limits.UPLOAD_BYTES >> 20} MiB")
    return content


def _lines(outcome: dict[str, Any]) -> list[str]:
    if "error" in outcome:
        return [f"{outcome['file']}: not imported. {outcome['error']}"]
    lines = [f"{outcome['file']}: {outcome['message']} Job {outcome['job']}."]
    if "format" in outcome:
        failed = f"; {outcome['failed']:,} had failed" if outcome["failed"] else ""
        kernels, devices = ", ".join(outcome["kernels"]), ", ".join(outcome["devices"])
        lines.append(f"{outcome['format']}: {kernels} on {devices}{failed}")
    by_role: dict[str, list[str]] = {}
    for column in outcome.get("columns", []):
        by_role.setdefault(column["role"], []).append(column["heading"] or "(no heading)")
    lines += [f"{role}: {', '.join(headings)}" for role, headings in by_role.items()]
    lines += [f"skipped: {reason}" for reason in outcome["reasons"]]
    return lines + [f"note: {note}" for note in outcome.get("notes", [])]
