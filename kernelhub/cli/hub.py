"""Commands that work on a hub's own database."""

import os
import sys
from typing import Annotated

import typer

from kernelhub.cli import options, output
from kernelhub.engine.errors import BadRequest, HostFault


def open_hub(*, migrate: bool) -> None:
    import django
    from django.apps import apps
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import call_command
    from django.db import DatabaseError, connection
    from django.db.migrations.executor import MigrationExecutor

    from kernelhub.backups.releases import refuse_newer

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "kernelhub.settings")
    try:
        if not apps.ready:
            django.setup()
        executor = MigrationExecutor(connection)
        refuse_newer("this database", executor.loader.applied_migrations)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            if not migrate:
                raise BadRequest(
                    "this database holds no hub, or an older one. Check DATABASE_URL, or run "
                    "`kernelhub serve` or `kernelhub manage migrate` first"
                )
            call_command("migrate", verbosity=0)
    except (DatabaseError, ImproperlyConfigured, OSError) as error:
        raise HostFault(f"cannot open the hub's data: {error}") from None


def token(
    user: Annotated[str, typer.Argument(help="Created if need be, without a password.")],
    admin: Annotated[bool, typer.Option("--admin", help="Make the user an administrator.")] = False,
    name: Annotated[str, typer.Option(help="What the token is for, to tell it by.")] = "",
    as_json: options.AsJson = False,
) -> None:
    """Print a new API token for a user. Needs the hub's database."""
    with output.errors_reported(as_json):
        open_hub(migrate=True)
        from kernelhub.accounts.services import create_token, ensure_user

        secret = create_token(ensure_user(user, admin=admin), name)
    if as_json:
        output.print_json({"user": user, "token": secret})
    else:
        typer.echo(secret)


def worker(
    concurrency: Annotated[
        int, typer.Option(min=1, help="Jobs at once on each card.", metavar="N")
    ] = 3,
    allow_unsandboxed: Annotated[
        bool, typer.Option("--allow-unsandboxed", help="Run even where the host has no sandbox.")
    ] = False,
) -> None:
    """Run a hub's jobs on this host's devices. Needs DATABASE_URL and CELERY_BROKER_URL."""
    from kernelhub.engine.runners.process import sandbox_gaps

    with output.errors_reported():
        if (gaps := sandbox_gaps()) and not allow_unsandboxed:
            raise BadRequest(
                f"this host cannot confine submitted code, because {' and '.join(gaps)}. "
                "Pass --allow-unsandboxed only if you trust everyone who can submit a kernel"
            )
        output.warn_without_sandbox()
        open_hub(migrate=False)
    from tasks.entry_points import run_worker

    run_worker(concurrency, allow_unsandboxed)


def manage(context: typer.Context) -> None:
    """Run one of Django's commands, as manage.py does: changepassword, migrate, …"""
    from django.core.management import execute_from_command_line

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "kernelhub.settings")
    execute_from_command_line([f"{sys.argv[0]} manage", *context.args])
