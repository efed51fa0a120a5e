import os
import tempfile
from pathlib import Path

from django.db import connection

from kernelhub.accounts.models import Project
from kernelhub.backups import moving, postgresql, sqlite
from kernelhub.engine.errors import BadRequest


def back_up(file: Path) -> None:
    """The file appears only when it is whole, and only its owner may read it."""
    if os.path.lexists(file):
        raise BadRequest(f"{file} exists; a backup never replaces a file")
    if not file.parent.is_dir():
        raise BadRequest(f"there is no folder {file.parent}")
    if Project._meta.db_table not in connection.introspection.table_names():
        raise BadRequest(
            f"{database_name()} holds no hub. Check KERNELHUB_DATA_DIR and DATABASE_URL"
        )
    with tempfile.TemporaryDirectory(dir=file.parent, prefix="unfinished-backup-") as folder:
        draft = Path(folder, "backup")
        (sqlite if connection.vendor == "sqlite" else postgresql).dump(draft)
        draft.chmod(0o600)
        with draft.open("rb") as written:
            os.fsync(written)
        draft.rename(file)


def restore(file: Path) -> None:
    """All of it or none, and only into a database with no tables."""
    with file.open("rb") as opened:
        start = opened.read(len(sqlite.SIGNATURE))
    if not start.startswith((sqlite.SIGNATURE, postgresql.SIGNATURE)):
        raise BadRequest(
            f"{file} is not a backup. Unpack one that was compressed; "
            "a project's archive goes to `kernelhub import`"
        )
    if connection.introspection.table_names():
        raise BadRequest(
            f"{database_name()} is not empty, and a restore overwrites nothing. Name a new "
            "KERNELHUB_DATA_DIR or a new PostgreSQL database, and restore before the hub starts"
        )
    if start == sqlite.SIGNATURE:
        with sqlite.opened_backup(file) as backup:
            (sqlite.load if connection.vendor == "sqlite" else moving.copy_to_postgresql)(backup)
    elif connection.vendor == "postgresql":
        postgresql.load(file)
    else:
        raise BadRequest(f"{file} is a PostgreSQL hub's backup; set DATABASE_URL to restore it")


def database_name() -> str:
    if connection.vendor == "sqlite":
        return f"the SQLite database {Path(connection.settings_dict['NAME']).resolve()}"
    connection.ensure_connection()
    server = connection.connection.info
    return f"the PostgreSQL database {server.dbname} at {server.host}:{server.port}"
