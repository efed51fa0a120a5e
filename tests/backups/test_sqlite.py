import gzip
import sqlite3
from contextlib import closing

import pytest

from tests.backups.tables import in_sqlite


def test_a_backup_restores_every_row_and_overwrites_nothing(full, hub):
    file = hub.folder / "it's 100% #1?.backup"
    assert f"from the SQLite database {full.file}." in full.hub.run("backup", file).stdout
    assert file.stat().st_mode & 0o777 == 0o600
    restored = hub.folder / "data" / "kernelhub.sqlite3"
    assert f"into the SQLite database {restored}." in hub.run("restore", file).stdout
    assert in_sqlite(restored) == in_sqlite(full.file)

    with closing(sqlite3.connect(restored)) as database, database:
        database.execute("UPDATE accounts_project SET name = 'Changed since'")
    before = in_sqlite(restored), file.read_bytes()
    for command, cause in (("restore", "is not empty"), ("backup", "never replaces a file")):
        refused = hub.run(command, file)
        assert (refused.returncode, cause in refused.stderr) == (2, True)
    assert (in_sqlite(restored), file.read_bytes()) == before
    assert sorted(path.name for path in hub.folder.iterdir()) == ["data", "hub.log", file.name]


def test_a_backup_has_what_was_committed_and_waits_for_no_writer(copy, hub):
    with closing(sqlite3.connect(copy)) as writer:
        with writer:
            writer.execute("UPDATE accounts_project SET name = 'Only in the log'")
        writer.execute("UPDATE accounts_project SET name = 'Not committed'")
        assert b"Only in the log" not in copy.read_bytes()
        assert hub.run("backup", "live", DATABASE_URL=f"sqlite:///{copy}").returncode == 0
    assert in_sqlite(hub.folder / "live")["accounts_project"][0]["name"] == "Only in the log"


@pytest.mark.long
def test_a_mistyped_data_folder_gives_no_empty_backup(hub):
    refused = hub.run("backup", "file")
    assert (refused.returncode, "holds no hub" in refused.stderr) == (2, True)
    assert not (hub.folder / "file").exists()


def executing(statement):
    def change(file):
        with closing(sqlite3.connect(file)) as database, database:
            database.execute(statement)

    return change


def rewriting(change):
    return lambda file: file.write_bytes(change(file.read_bytes()))


FROM_THE_FUTURE = "INSERT INTO django_migrations (app, name, applied) VALUES ('jobs', '9999', '')"


@pytest.mark.parametrize(
    "command",
    [
        "token admin",
        pytest.param("serve --port=0", marks=pytest.mark.long),
        pytest.param("worker --allow-unsandboxed", marks=pytest.mark.long),
    ],
)
def test_a_newer_releases_database_is_refused_by_its_migration(copy, hub, command):
    executing(FROM_THE_FUTURE)(copy)
    assert hub.start(*command.split(), DATABASE_URL=f"sqlite:///{copy}").wait(60) == 2
    assert "jobs.9999" in hub.log


@pytest.mark.long
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.unlink(), "No such file"),
        (rewriting(lambda content: b""), "is not a backup"),
        (rewriting(gzip.compress), "Unpack one that was compressed"),
        (rewriting(lambda content: content[: len(content) // 2]), "cannot be read in full"),
        (rewriting(lambda content: content[:-40960] + bytes(40960)), "cannot be read in full"),
        (rewriting(lambda content: b"PGDMP" + content), "set DATABASE_URL"),
        (executing("DROP TABLE accounts_project"), "not a hub's"),
        (executing(FROM_THE_FUTURE), "from a newer KernelHub"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(copy, hub, spoil, cause):
    spoil(copy)
    refused = hub.run("restore", copy)
    assert refused.returncode == 2
    assert cause in refused.stderr
    assert not any(map(in_sqlite, (hub.folder / "data").glob("kernelhub.sqlite3")))
