import os
import platform
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from kernelhub.cli import options, output
from kernelhub.cli.patch import VariantFile, print_remarks
from kernelhub.engine import units
from kernelhub.engine.errors import BadRequest, KernelHubError

if TYPE_CHECKING:
    from kernelhub.cli.remote import RemoteHub
    from kernelhub.engine.mep.model import Mep, Variant
    from kernelhub.engine.mep.plan import Params
    from kernelhub.engine.patch.validation.report import InMep, ValidationReport


def validate(
    mep_path: options.MepPath,
    variant: VariantFile,
    build: Annotated[str, Option(metavar="COMMAND", help="Builds the application, in its root.")],
    run: Annotated[str, Option(metavar="COMMAND", help="Runs it, in its root.")],
    root: Annotated[Path, Option(metavar="DIR", help="The application's root.")] = Path("."),
    outputs: Annotated[
        list[str] | None,
        Option("--output", metavar="FILE[:TYPE]", help="A file to compare too. Repeatable."),
    ] = None,
    stdout: Annotated[bool, Option(help="Compare standard output.")] = True,
    ignore: Annotated[
        list[str] | None, Option(metavar="PATTERN", help="Skip lines that match. Repeatable.")
    ] = None,
    rtol: Annotated[float, Option(metavar="R", help="Relative tolerance.")] = 1e-5,
    atol: Annotated[float, Option(metavar="A", help="Absolute tolerance.")] = 0,
    repeats: Annotated[int, Option(metavar="N", min=1, max=200, help="Timed runs of each.")] = 10,
    timeout: Annotated[
        float, Option(metavar="SECONDS", min=0.001, max=1e6, help="The limit on one command.")
    ] = 3600,
    param: options.ParamList = None,
    patch: Annotated[
        Path | None, Option(metavar="FILE", help="Your own patch for the variant.")
    ] = None,
    judge: Annotated[bool, Option(help="Judge and time the variant in its MEP too.")] = True,
    device: options.DeviceName = None,
    keep: Annotated[Path | None, Option(metavar="DIR", help="Work there, and keep it.")] = None,
    project: options.ProjectName = "default",
    as_json: options.AsJson = False,
) -> None:
    """Patch a copy of the application, compare its output with the original's, and time both.

    With KERNELHUB_TOKEN set, records the result in the hub at KERNELHUB_URL. Exits with 0 for ok,
    1 where the patch fails, and 2 for a bad request or a host fault.
    """
    from kernelhub.cli.remote import RemoteHub
    from kernelhub.engine.mep import parse
    from kernelhub.engine.mep.folder import load_mep, load_variant
    from kernelhub.engine.mep.model import Place
    from kernelhub.engine.mep.plan import choose_params
    from kernelhub.engine.patch.validation.report import Recipe
    from kernelhub.engine.patch.validation.trial import Trial

    commands = {"build": build, "run": run, "rtol": rtol, "atol": atol}
    compared = {"stdout": stdout, "outputs": outputs or [], "ignore": ignore or []}
    with output.errors_reported(as_json, "speedup", "comparison"):
        recipe = parse.validate(Recipe, commands | compared, Place(""))
        has_hub = os.environ.get("KERNELHUB_URL") or os.environ.get("KERNELHUB_TOKEN")
        hub = RemoteHub(project) if has_hub else None
        mep = load_mep(mep_path)
        content = load_variant(mep, variant)
        params = choose_params(content, options.assignments(param))
        diff = _read(patch) if patch else _made_patch(mep, content, params)
        with _work_folder(keep) as folder:
            trial = Trial(recipe, folder, output.note)
            in_mep = _judged(mep, content, params, device) if judge else None
            report = trial.run(root, diff, repeats, timeout)
    facts = {"params": params, "machine": platform.node(), "own_patch": bool(patch)}
    report = report.model_copy(update=facts).with_verdict(in_mep)
    if not as_json:
        _print(report)
    url = _record(hub, mep, content, variant.stem, report) if hub else None
    if as_json:
        output.print_json(report.summary() | {"url": url})
    if not report.ok or (hub and not url):
        raise typer.Exit(output.EXIT_FAULT if report.ok else output.EXIT_REJECTED)


def _read(path: Path) -> bytes:
    with output.files_blamed(path):
        return path.read_bytes()


def _made_patch(mep: "Mep", variant: "Variant", params: "Params") -> bytes:
    from kernelhub.engine.patch.builder import build_patch

    made = build_patch(mep, variant, params)
    print_remarks(made)
    if made.manual_edits:
        raise BadRequest("the patch is incomplete; finish it, and give the result with --patch")
    if not made.content:
        raise BadRequest("the variant changes nothing in the application")
    return made.content


@contextmanager
def _work_folder(kept: Path | None) -> Iterator[Path]:
    if not kept:
        with tempfile.TemporaryDirectory(prefix="kernelhub-validate-") as folder:
            yield Path(folder)
    elif kept.exists() and (not kept.is_dir() or any(kept.iterdir())):
        raise BadRequest(f"--keep {kept}: name a new or empty folder")
    else:
        yield kept


def _judged(mep: "Mep", variant: "Variant", params: "Params", device: str | None) -> "InMep":
    from kernelhub.engine.judge.judge import Judge
    from kernelhub.engine.patch.validation.report import InMep
    from kernelhub.engine.runners.devices import discover

    output.note("judging the variant in its MEP")
    output.warn_without_sandbox()
    host = discover() if device else discover({*mep.languages, variant.language})
    with Judge(mep, host, device=device) as judge:
        return InMep.of(judge.judge(variant, params))


def _record(
    hub: "RemoteHub", mep: "Mep", variant: "Variant", name: str, report: "ValidationReport"
) -> str | None:
    """Returns the variant's page. A hub that fails must not cost the user the result."""
    from kernelhub.cli.remote import NotInHub
    from kernelhub.engine.mep.bundle import Bundle, pack

    route = f"kernels/{mep.spec.name}/validations/"
    body = {"mep": mep.digest, "variant": variant.digest, "report": report.model_dump(mode="json")}
    try:
        try:
            reply = hub.call("POST", route, json=body)
        except NotInHub:
            archive = pack(Bundle(mep, {name: variant}).files())
            hub.call("POST", "kernels/", files={"archive": ("mep.zip", archive)})
            reply = hub.call("POST", route, json=body)
    except KernelHubError as error:
        output.note(f"not recorded: {error}")
        return None
    output.note(f"recorded: {hub.url}{reply['url']}")
    return f"{hub.url}{reply['url']}"


def _print(report: "ValidationReport") -> None:
    typer.echo(f"{output.status_label(report.status)}  {report.message}")
    rows = {}
    if (found := report.speedup) and report.times_ms:
        before, after = map(units.duration, report.times_ms)
        gain = _gain(found.factor, found.interval, found.comparison)
        rows["in the application"] = f"{gain}: {before} became {after}"
    if (mep := report.mep) and mep.speedup:
        gain = _gain(mep.speedup, mep.speedup_interval, mep.comparison)
        rows["in the MEP"] = f"{gain} on {mep.device}"
    elif mep:
        rows["in the MEP"] = f"{mep.status}, with no time. {units.headline(mep.message)}"
    for name, text in rows.items():
        typer.echo(f"  {typer.style(name.ljust(20), dim=True)}{text}")


def _gain(factor: float, interval: tuple[float, float] | None, comparison: str | None) -> str:
    if not interval:
        return f"{units.factor(factor)} (too few runs for an interval)"
    low, high = map(units.factor, interval)
    doubt = "no clear difference; " if comparison == "same" else ""
    return f"{units.factor(factor)} ({doubt}95% interval {low} to {high})"
