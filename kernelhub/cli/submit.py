from pathlib import Path
from typing import Annotated, Any

import typer

from kernelhub.cli import options, output

EXIT_REGRESSION = 4


def submit(
    mep_path: options.MepPath,
    variant: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A variant besides those in variants/. Repeatable."),
    ] = None,
    project: options.ProjectName = "default",
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the verdicts.")] = False,
    fail_on_regression: Annotated[
        bool,
        typer.Option("--fail-on-regression", help="Wait, and exit with 4 if anything got slower."),
    ] = False,
    max_wait: options.MaxWait = None,
    commit: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT", help="Kept with each measurement. Default: the MEP's, from git."
        ),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Send an MEP and its variants to the hub at KERNELHUB_URL, with KERNELHUB_TOKEN.

    With --wait, exits with 1 if the MEP is refused or a variant is rejected. --max-wait implies it.
    """
    from kernelhub.cli.git import commits_of
    from kernelhub.cli.remote import RemoteHub
    from kernelhub.engine.mep.bundle import Bundle, load_bundle, pack
    from kernelhub.engine.mep.folder import load_variant, mep_folder

    with output.errors_reported(as_json):
        bundle = load_bundle(mep_path)
        variants = dict(bundle.variants)
        for path in variant or []:
            name = f"{path.stem}-{len(variants)}" if path.stem in variants else path.stem
            variants[name] = load_variant(bundle.mep, path)
        archive = pack(Bundle(bundle.mep, variants).files())
        hub = RemoteHub(project)
        found, ancestors = commits_of(mep_folder(mep_path), *variant or [])
        checkout = {"commit": commit or found or "", "ancestors": ancestors}
        reply = hub.call("POST", "kernels/", data=checkout, files={"archive": ("mep.zip", archive)})
        if not as_json:
            change = "" if reply["created"] else ", unchanged"
            typer.echo(
                f"{reply['name']}, revision {reply['revision']}{change}: {hub.url}{reply['url']}"
            )
        job, tell = None, output.changes_noted()
        if wait or fail_on_regression or max_wait is not None:
            job = hub.follow(reply["job"], lambda now: tell(now["message"]), max_wait)
            reply |= hub.call("GET", f"kernels/{reply['name']}/") | {"outcome": job}
    if as_json:
        output.print_json(reply)
    if job:
        code = _conclude(job, reply["state"], quiet=as_json)
        regressions = (job["result"] or {}).get("regressions", [])
        for regression in regressions:
            output.note(_described(regression, hub.url))
        raise typer.Exit(code or (EXIT_REGRESSION if regressions and fail_on_regression else 0))


def _conclude(job: dict[str, Any], mep_state: str, quiet: bool) -> int:
    if job["state"] != "succeeded":
        output.note(f"{output.status_label(job['state'])}  {job['message']}")
        return output.EXIT_REJECTED if mep_state == "refused" else output.EXIT_FAULT
    verdicts = job["result"]["variants"]
    for verdict in () if quiet else verdicts:
        typer.echo(
            f"{verdict['name']}  {output.status_label(verdict['status'])}  {verdict['message']}"
        )
        if finding := verdict.get("history"):
            typer.echo(f"  {finding}")
    codes = [output.exit_code(verdict["status"]) for verdict in verdicts]
    return output.EXIT_REJECTED if output.EXIT_REJECTED in codes else 0


def _described(regression: dict[str, Any], hub_url: str) -> str:
    from kernelhub.engine.regressions import slowdown_in_words
    from kernelhub.engine.units import duration

    return (
        f"{output.status_label('regression')}  {regression['variant_name']} is "
        f"{slowdown_in_words(regression['change'])} on {regression['device']}: "
        f"{duration(regression['before_ms'])} before, {duration(regression['after_ms'])} now.\n"
        f"  If that is intended, accept it at {hub_url}{regression['url']}"
    )
