"""A whole hub to a file, and back."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from kernelhub.cli import output
from kernelhub.engine.errors import HostFault


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file that does not exist yet.")],
) -> None:
    """Write the whole hub to a file, even while it runs. Needs the hub's database."""
    with _unmigrated_hub(file):
        from kernelhub.backups import services

        services.back_up(file)
        typer.echo(f"Wrote {file} from {services.database_name()}.")
    typer.echo("It holds every project and password hash, so keep it private.")


def restore(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A backup, or a stopped hub's kernelhub.sqlite3.")
    ],
) -> None:
    """Fill an empty database from a backup. This also moves a hub from SQLite to PostgreSQL."""
    with _unmigrated_hub(file):
        from kernelhub.backups import services

        services.restore(file)
        typer.echo(f"Restored {file} into {services.database_name()}.")
    typer.echo("Start the hub with `kernelhub serve`.")


@contextmanager
def _unmigrated_hub(file: Path) -> Iterator[None]:
    """Not `open_hub`: a backup comes before an upgrade's migrations, and a restore before any."""
    import sqlite3

    import django
    import psycopg
    from django.core.exceptions import ImproperlyConfigured
    from django.db import DatabaseError

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "kernelhub.settings")
    with output.errors_reported(), output.files_blamed(file):
        try:
            django.setup()
            yield
        except (DatabaseError, ImproperlyConfigured, psycopg.Error, sqlite3.Error) as error:
            raise HostFault(f"cannot copy the hub's data: {error}") from None
