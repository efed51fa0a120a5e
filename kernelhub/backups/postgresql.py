"""Backups of a PostgreSQL hub, by PostgreSQL's own programs."""

import os
import subprocess
from pathlib import Path

from django.db import connection

from kernelhub.accounts.models import Project
from kernelhub.engine.errors import BadRequest, HostFault

SIGNATURE = b"PGDMP"


def dump(file: Path) -> None:
    _run("pg_dump", "--format=custom", f"--file={file}")


def load(file: Path) -> None:
    path = str(file.resolve())
    if f" {Project._meta.db_table} " not in _run("pg_restore", "--list", path):
        raise BadRequest(f"{file} is a PostgreSQL dump, but not a hub's")
    # The new database's user need not have the old one's name.
    _run("pg_restore", "--single-transaction", "--no-owner", "--no-privileges", path)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")


def _run(program: str, *arguments: str) -> str:
    """The password goes in the environment, where other users cannot see it."""
    (_, *server, name), secrets = connection.client.settings_to_cmd_args_env(
        connection.settings_dict, []
    )
    try:
        done = subprocess.run(
            [program, *server, f"--dbname={name}", "--no-password", *arguments],
            env=os.environ | (secrets or {}),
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
