"""Backups of a SQLite hub, which are SQLite databases themselves."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.db import connection

from kernelhub.accounts.models import Project
from kernelhub.backups.releases import refuse_newer
from kernelhub.engine.errors import BadRequest

SIGNATURE = b"SQLite format 3\0"


def dump(file: Path) -> None:
    """One moment's rows, those in the write-ahead log too. No writer waits for it."""
    with connection.cursor() as cursor:
        cursor.execute("VACUUM INTO %s", [str(file)])


def load(backup: sqlite3.Connection) -> None:
    connection.ensure_connection()
    backup.backup(connection.connection)


@contextmanager
def opened_backup(file: Path) -> Iterator[sqlite3.Connection]:
    """As it is at one moment, since it may be a hub's own file."""
    with closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as backup:
        try:
            backup.execute("BEGIN")
            (damage,) = backup.execute("PRAGMA quick_check(1)").fetchone()
        except sqlite3.DatabaseError as error:
            damage = str(error)
        if damage != "ok":
            raise BadRequest(f"{file} cannot be read in full: {damage}")
        if not backup.execute(f"PRAGMA table_info({Project._meta.db_table})").fetchall():
            raise BadRequest(f"{file} is a SQLite database, but not a hub's")
        refuse_newer(str(file), migrations_of(backup))
        yield backup


def migrations_of(backup: sqlite3.Connection) -> set[tuple[str, str]]:
    return set(backup.execute("SELECT app, name FROM django_migrations"))
