"""Backups of a PostgreSQL hub, by PostgreSQL's own programs."""

import os
import re
import subprocess
from pathlib import Path

from django.db import connection
from psycopg import pq
from psycopg.conninfo import make_conninfo

from kernelhub.accounts.models import Project
from kernelhub.backups.releases import refuse_newer
from kernelhub.engine.errors import BadRequest, HostFault

SIGNATURE = b"PGDMP"


def dump(file: Path) -> None:
    _run_connected("pg_dump", "--format=custom", f"--file={file}")


def load(file: Path) -> None:
    path = str(file.resolve())
    if f" {Project._meta.db_table} " not in _run("pg_restore", "--list", path):
        raise BadRequest(f"{file} is a PostgreSQL dump, but not a hub's")
    rows = _run("pg_restore", "--data-only", "--table=django_migrations", "--file=-", path)
    refuse_newer(str(file), re.findall(r"^\d+\t(.+?)\t(.+?)\t", rows, re.MULTILINE))
    # The new database's user need not have the old one's name.
    _run_connected("pg_restore", "--single-transaction", "--no-owner", "--no-privileges", path)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")


def _run_connected(program: str, *arguments: str) -> None:
    """The password goes in the environment, where other users cannot see it."""
    given = connection.get_connection_params()
    public = {key.keyword.decode() for key in pq.Conninfo.get_defaults() if key.dispchar != b"*"}
    server = make_conninfo(**{key: given[key] for key in given if key in public})
    secrets = {"PGPASSWORD": str(given["password"])} if "password" in given else {}
    _run(program, f"--dbname={server}", "--no-password", *arguments, **secrets)


def _run(program: str, *arguments: str, **environment: str) -> str:
    try:
        done = subprocess.run(
            [program, *arguments],
            env=os.environ | environment,
            capture_output=True,
            text=True,
            errors="replace",
        )
    except FileNotFoundError:
        raise HostFault(
            f"{program} is not on PATH. Install PostgreSQL's client, of the server's version"
        ) from None
    if done.returncode:
        raise HostFault(done.stderr.strip() or f"{program} ended with status {done.returncode}")
    return done.stdout
