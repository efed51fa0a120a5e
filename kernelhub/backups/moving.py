"""Copies a SQLite hub into PostgreSQL, a row at a time.

No value is converted: PostgreSQL reads Django's SQLite forms of moments, JSON and booleans as they
are. So no model is involved, and a hub of any earlier release can be copied.
"""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from django.db import connection, transaction
from django.db.backends.utils import CursorWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from kernelhub.backups.sqlite import migrations_of
from kernelhub.engine.errors import BadRequest


def copy_to_postgresql(source: sqlite3.Connection) -> None:
    with transaction.atomic(), connection.cursor() as cursor:
        _make_tables(migrations_of(source))
        tables = connection.introspection.table_names(cursor)
        _refuse_to_leave_tables(source, tables)
        connection.check_constraints()  # Checks that are still pending would forbid the rest.
        cursor.execute(f"TRUNCATE {', '.join(map(_quoted, tables))}")  # Migrations add rows.
        with _references_checked_afterwards(cursor):
            for table in tables:
                _copy_rows(source, table, cursor)
        # Not from the highest id in use: a deleted row's id must never name another row.
        for table, last_id in source.execute("SELECT name, seq FROM sqlite_sequence WHERE seq > 0"):
            if table in tables:
                cursor.execute(
                    "SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, last_id]
                )
        cursor.execute("ANALYZE")


def _quoted(name: str) -> str:
    return connection.ops.quote_name(name)


def _make_tables(applied: set[tuple[str, str]]) -> None:
    executor = MigrationExecutor(connection)
    # The source may have stopped part of the way through what a later release squashed.
    executor.loader = loader = MigrationLoader(connection, replace_migrations=False)
    for key, squashed in loader.replacements.items():
        loader.graph.remove_replacement_node(key, squashed.replaces)
    every = executor.migration_plan(loader.graph.leaf_nodes())
    executor.migrate(None, [step for step in every if (step[0].app_label, step[0].name) in applied])


def _refuse_to_leave_tables(source: sqlite3.Connection, tables: list[str]) -> None:
    names = source.execute(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
    )
    if left := [name for (name,) in names if name not in tables]:
        raise BadRequest(
            f"KernelHub's migrations make no table for {', '.join(left)}, so nothing was moved. "
            "If you added a table, drop it from a copy of the file and move the copy"
        )


@contextmanager
def _references_checked_afterwards(cursor: CursorWrapper) -> Iterator[None]:
    """As pg_restore does: by one join for each foreign key, not by a query for each row."""
    cursor.execute(
        "SELECT conrelid::regclass, quote_ident(conname), pg_get_constraintdef(oid) "
        "FROM pg_constraint WHERE contype = 'f' AND pg_table_is_visible(conrelid)"
    )
    keys = cursor.fetchall()
    for table, name, _ in keys:
        cursor.execute(f"ALTER TABLE {table} DROP CONSTRAINT {name}")
    yield
    for table, name, definition in keys:
        cursor.execute(f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition}")


def _copy_rows(source: sqlite3.Connection, table: str, cursor: CursorWrapper) -> None:
    rows = source.execute(f"SELECT * FROM {_quoted(table)} ORDER BY rowid")
    columns = ", ".join(_quoted(name) for name, *_ in rows.description)
    sent = 0
    try:
        with cursor.copy(f"COPY {_quoted(table)} ({columns}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
                sent += 1
    except psycopg.DataError as error:
        # The server names the row by its place; psycopg itself refuses one before it is sent.
        place = re.search(rf"COPY {table}\D+(\d+)", error.diag.context or "")
        (row_id,) = source.execute(
            f"SELECT rowid FROM {_quoted(table)} ORDER BY rowid LIMIT 1 OFFSET ?",
            [int(place[1]) - 1 if place else sent],
        ).fetchone()
        raise BadRequest(
            f"PostgreSQL refuses row {row_id} of {table}, so nothing was moved. "
            f"Correct that row with sqlite3, and try again. The cause: {error}"
        ) from None
