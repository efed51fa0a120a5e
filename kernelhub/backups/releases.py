from collections.abc import Iterable

from django.db.migrations.loader import MigrationLoader

from kernelhub.engine.errors import BadRequest


def refuse_newer(database: str, applied: Iterable[tuple[str, str]]) -> None:
    """Older code would misread a later release's tables, and write rows that it cannot use."""
    if unknown := sorted(set(applied) - MigrationLoader(None).disk_migrations.keys()):
        raise BadRequest(
            f"{database} is from a newer KernelHub, or an unreleased one: it has migrations that "
            f"this one lacks ({', '.join(map('.'.join, unknown))}). Upgrade this one first"
        )
