"""Every row of a database as Python's values, read without KernelHub."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime

import psycopg


def _json(text):
    return {"json": json.loads(text)}  # so that JSON's null is not NULL


_FROM_SQLITE = {
    "jsonb": _json,
    "date": date.fromisoformat,
    "timestamp with time zone": lambda text: datetime.fromisoformat(text).replace(tzinfo=UTC),
}


def in_sqlite(file):
    with closing(sqlite3.connect(file)) as database:
        database.row_factory = sqlite3.Row
        names = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {
            name: [dict(row) for row in database.execute(f'SELECT * FROM "{name}" ORDER BY 1')]
            for (name,) in names
        }


def _columns(database):
    tables = {}
    for table, column, kind in database.execute(
        "SELECT table_name, column_name, data_type FROM information_schema.columns "
        "WHERE table_schema = 'public' ORDER BY ordinal_position"
    ):
        tables.setdefault(table, {})[column] = kind
    return tables


def in_postgresql(url):
    with psycopg.connect(url) as database:
        psycopg.types.json.set_json_loads(_json, database)
        cursor = database.cursor(row_factory=psycopg.rows.dict_row)
        return {
            name: cursor.execute(f'SELECT * FROM "{name}" ORDER BY 1').fetchall()
            for name in _columns(database)
        }


def expected_in_postgresql(file, url):
    """A SQLite file's rows, in the types of this database's columns."""
    with psycopg.connect(url) as database:
        columns = _columns(database)
    tables = in_sqlite(file)
    del tables["sqlite_sequence"]
    for name, rows in tables.items():
        for column, kind in columns[name].items():
            for row in (row for row in rows if kind in _FROM_SQLITE and row[column] is not None):
                row[column] = _FROM_SQLITE[kind](row[column])
    return tables


def schema_of(url):
    with psycopg.connect(url) as database:
        return (
            _columns(database),
            set(database.execute("SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'")),
            set(database.execute("SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint")),
        )


def last_ids(url):
    with psycopg.connect(url) as database:
        sequences = database.execute("SELECT sequencename, last_value FROM pg_sequences")
        return {name.removesuffix("_id_seq"): last for name, last in sequences}
