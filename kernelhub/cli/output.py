"""What commands print, and how they end."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from kernelhub.engine.errors import BadRequest, KernelHubError, ModelError

if TYPE_CHECKING:
    from kernelhub.engine.judge.verdict import Verdict

EXIT_REJECTED, EXIT_FAULT, EXIT_UNSUPPORTED = 1, 2, 3
_UNDECIDED = ("unsupported", "duplicate", "unchecked", "incomplete")


def exit_code(status: str) -> int:
    return {"ok": 0, "unsupported": EXIT_UNSUPPORTED}.get(status, EXIT_REJECTED)


def print_json(value: Any) -> None:
    typer.echo(json.dumps(value, indent=2))


def note(text: str) -> None:
    typer.echo(text, file=sys.stderr)  # `err=True` would write past a progress bar, and into it.


def changes_noted() -> Callable[[str], None]:
    """Notes a text unless it repeats the last."""
    last = ""

    def note_if_new(text: str) -> None:
        nonlocal last
        if text and text != last:
            note(last := text)

    return note_if_new


def status_label(status: str) -> str:
    colour = "yellow" if status in _UNDECIDED else "green" if status == "ok" else "red"
    return typer.style(status, fg=colour, bold=True)


@contextmanager
def errors_reported(as_json: bool = False, *null_keys: str) -> Iterator[None]:
    """Turns an error meant for the user into a message and exit status 2."""
    try:
        yield
    except KernelHubError as error:
        kinds = ((BadRequest, "bad_request"), (ModelError, "model_error"))
        status = next((name for kind, name in kinds if isinstance(error, kind)), "host_fault")
        if as_json:
            print_json({"status": status, "message": str(error), **dict.fromkeys(null_keys)})
        heading = "host fault" if status == "host_fault" else "error"
        note(f"{typer.style(heading, fg='red', bold=True)}: {error}")
        raise typer.Exit(EXIT_FAULT) from None


@contextmanager
def files_blamed(path: Path | str) -> Iterator[None]:
    """`path` is named where the system names no file, as on a full disk."""
    try:
        yield
    except OSError as error:
        raise BadRequest(f"{error.filename or path}: {error.strerror}") from None


def warn_without_sandbox() -> None:
    from kernelhub.engine.runners.process import sandbox_gaps

    if gaps := sandbox_gaps():
        note(f"warning: kernels run without a whole sandbox, because {' and '.join(gaps)}.")


def print_verdict(verdict: "Verdict") -> None:
    from kernelhub.engine import units
    from kernelhub.engine.mep.model import describe

    typer.echo(f"{status_label(verdict.status)}  {verdict.message}")
    rows = {"device": verdict.device, "parameters": describe(verdict.params)}
    if verdict.time_ms:
        rows["time"] = (
            f"{units.duration(verdict.time_ms)} at {describe(verdict.sizes)} "
            f"({len(verdict.samples_ms)} runs, {verdict.cache_mode} cache)"
        )
        if verdict.speedup and verdict.speedup_interval and verdict.baseline_ms:
            low, high = map(units.factor, verdict.speedup_interval)
            rows["speed-up"] = (
                f"{units.factor(verdict.speedup)} over {units.duration(verdict.baseline_ms)} "
                f"(95% interval {low} to {high})"
            )
    if verdict.ok:
        sizes = "; ".join(map(describe, verdict.sizes_checked))
        rows["checked"] = f"{verdict.runs_checked} runs at {sizes}"
        rows["tolerance"] = f"{verdict.tolerance_used:.0%} used"
    rows["held"] = verdict.held
    rows["seed"] = None if verdict.seed is None else str(verdict.seed)
    for name, text in (*rows.items(), *(("note", text) for text in verdict.notes)):
        if text:
            typer.echo(f"  {typer.style(name.ljust(11), dim=True)}{text}")
