import os
import shutil
import subprocess

import httpx
import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from kernelhub.paths import ASSETS
from tests.backups import tables
from tests.backups.test_sqlite import FROM_THE_FUTURE, executing
from tests.support.servers import free_port, wait_for

pytestmark = pytest.mark.needs("postgresql")


@pytest.fixture(scope="module")
def moved(full, new_database):
    url = new_database()
    done = full.hub.run("restore", full.file, DATABASE_URL=url)
    assert done.returncode == 0, done.stderr
    return url


def test_the_move_keeps_every_row_of_every_table(full, moved):
    found = tables.in_postgresql(moved)
    assert not [name for name, rows in found.items() if not rows]
    assert found == tables.expected_in_postgresql(full.file, moved)
    results = [job["result"] for job in found["jobs_job"]]
    assert None in results
    assert {"json": None} in results


def test_the_move_never_gives_out_a_deleted_rows_id(full, moved):
    last = {row["name"]: row["seq"] for row in tables.in_sqlite(full.file)["sqlite_sequence"]}
    assert tables.last_ids(moved) == last
    assert last["jobs_job"] > max(job["id"] for job in tables.in_postgresql(moved)["jobs_job"])


def test_a_backup_restores_every_row_for_another_owner_and_overwrites_nothing(
    moved, new_database, hub
):
    assert hub.run("backup", "file", DATABASE_URL=moved).returncode == 0
    assert (hub.folder / "file").stat().st_mode & 0o777 == 0o600
    restored = new_database()
    assert hub.run("restore", "file", DATABASE_URL=restored).returncode == 0
    refused = hub.run("restore", "file", DATABASE_URL=restored)
    assert (refused.returncode, "is not empty" in refused.stderr) == (2, True)
    assert tables.in_postgresql(restored) == tables.in_postgresql(moved)
    assert tables.last_ids(restored) == tables.last_ids(moved)


@pytest.mark.long
def test_settings_in_the_urls_query_reach_pg_dump_and_the_password_is_not_shown(moved, hub):
    spy = hub.folder / "pg_dump"
    spy.write_text(
        f'#!/bin/sh\necho "$*" > arguments\necho "$PGPASSWORD" > password\n'
        f'exec {shutil.which("pg_dump")} "$@"\n'
    )
    spy.chmod(0o700)
    parts = conninfo_to_dict(moved)
    url = "postgresql:///{dbname}?host={host}&port={port}&user={user}&password=sesame"
    path = f"{hub.folder}:{os.environ['PATH']}"
    done = hub.run("backup", "file", DATABASE_URL=url.format(**parts), PATH=path)
    assert "PostgreSQL database {dbname} at {host}:{port}.".format(**parts) in done.stdout
    assert (hub.folder / "password").read_text() == "sesame\n"
    assert "sesame" not in done.stdout + done.stderr + (hub.folder / "arguments").read_text()


@pytest.mark.long
def test_a_newer_releases_database_is_backed_up_but_not_restored(full, new_database, hub):
    newer = new_database()
    assert hub.run("restore", full.file, DATABASE_URL=newer).returncode == 0
    with psycopg.connect(newer) as database:
        database.execute(FROM_THE_FUTURE.replace("''", "now()"))
    assert hub.run("backup", "file", DATABASE_URL=newer).returncode == 0
    refused = hub.run("restore", "file", DATABASE_URL=(url := new_database()))
    assert (refused.returncode, "lacks (jobs.9999)" in refused.stderr) == (2, True)
    assert not tables.in_postgresql(url)


@pytest.mark.long
@pytest.mark.parametrize("upgraded", [False, True])
def test_the_move_keeps_the_tables_of_migrations_since_squashed(copy, new_database, hub, upgraded):
    folder = shutil.copytree(ASSETS / "kernelhub/notes/migrations", hub.folder / "squashed")
    names = sorted(file.stem for file in folder.glob("0*.py"))
    replaces = [("notes", name) for name in (*names, "9000_later")]
    (folder / "9000_later.py").write_text(
        "from django.db import migrations\n"
        f"class Migration(migrations.Migration): dependencies = [{replaces[-2]}]\n"
    )
    first = (folder / f"{names[0]}.py").read_text()
    (folder / "0001_squashed.py").write_text(f"{first}\nMigration.replaces = {replaces}\n")
    (hub.folder / "later.py").write_text(
        "from kernelhub.settings import *\nMIGRATION_MODULES = {'notes': 'squashed'}\n"
    )
    hub.settings |= {"PYTHONPATH": str(hub.folder), "DJANGO_SETTINGS_MODULE": "later"}
    if upgraded:
        assert hub.run("manage", "migrate", DATABASE_URL=f"sqlite:///{copy}").returncode == 0
    done = hub.run("restore", copy, DATABASE_URL=(url := new_database()))
    assert done.returncode == 0, done.stderr
    assert tables.in_postgresql(url) == tables.expected_in_postgresql(copy, url)


@pytest.mark.long
def test_the_move_leaves_no_table_behind(copy, new_database, hub):
    executing("CREATE TABLE my_own (id)")(copy)
    refused = hub.run("restore", copy, DATABASE_URL=(url := new_database()))
    assert (refused.returncode, "no table for my_own," in refused.stderr) == (2, True)
    assert not tables.in_postgresql(url)


@pytest.mark.long
def test_a_moved_hub_has_the_indexes_and_constraints_of_a_new_one(moved, new_database, hub):
    new = new_database()
    assert hub.run("manage", "migrate", DATABASE_URL=new).returncode == 0
    assert tables.schema_of(moved) == tables.schema_of(new)


@pytest.mark.long
def test_a_hub_that_lacks_later_migrations_is_moved_and_then_migrated(copy, new_database, hub):
    older = hub.run("manage", "migrate", "sessions", "zero", DATABASE_URL=f"sqlite:///{copy}")
    assert older.returncode == 0
    hub.settings["DATABASE_URL"] = url = new_database()
    assert hub.run("restore", copy).returncode == 0
    assert tables.in_postgresql(url) == tables.expected_in_postgresql(copy, url)
    assert "Applying sessions" in hub.run("manage", "migrate").stdout


@pytest.mark.long
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("message = 'a' || char(0)", "refuses row 900 of jobs_job"),
        ("options = json_object('a', json('\"\\u0000\"'))", "refuses row 900 of jobs_job"),
        ("worker = printf('%400s', 'x')", "refuses row 900 of jobs_job"),
        ("project_id = 777", "(project_id)=(777) is not present"),
    ],
)
def test_a_row_that_postgresql_refuses_is_named_and_nothing_is_moved(
    copy, new_database, hub, change, cause
):
    executing(f"UPDATE jobs_job SET id = 900, {change} WHERE result = 'null'")(copy)
    refused = hub.run("restore", copy, DATABASE_URL=(url := new_database()))
    assert refused.returncode == 2
    assert cause in refused.stderr
    assert not tables.in_postgresql(url)


@pytest.mark.long
def test_a_dump_that_is_cut_short_or_not_a_hubs_restores_nothing(moved, new_database, hub):
    hub.run("backup", "whole", DATABASE_URL=moved)
    (hub.folder / "cut").write_bytes((hub.folder / "whole").read_bytes()[:-2000])
    subprocess.run(["pg_dump", "-Fc", "-f", hub.folder / "other", new_database()], check=True)
    hub.settings["DATABASE_URL"] = url = new_database()
    for name, cause in (("cut", "pg_restore: error"), ("other", "not a hub's")):
        refused = hub.run("restore", name)
        assert (refused.returncode, cause in refused.stderr) == (2, True), refused.stderr
    assert not tables.in_postgresql(url)


@pytest.mark.long
def test_a_backup_that_fails_leaves_no_file(moved, hub):
    refused = hub.run("backup", "file", DATABASE_URL=moved, PATH="/nowhere")
    assert (refused.returncode, "pg_dump is not on PATH" in refused.stderr) == (2, True)
    assert sorted(path.name for path in hub.folder.iterdir()) == ["data", "hub.log"]


@pytest.mark.long
@pytest.mark.needs("gcc")
def test_a_moved_hub_knows_its_users_resumes_its_job_and_takes_new_work(full, new_database, hub):
    hub.settings["DATABASE_URL"] = url = new_database()
    assert hub.run("restore", full.file).returncode == 0
    (running,) = (job for job in tables.in_postgresql(url)["jobs_job"] if job["state"] == "running")
    hub.start("serve", "--port", str(port := free_port()))
    wait_for(lambda: "is running at" in hub.log, "the hub's greeting")

    site = f"http://127.0.0.1:{port}"
    with httpx.Client(base_url=site) as browser:
        form = {"username": "owner", "password": "the-old-password"}
        form["csrfmiddlewaretoken"] = browser.get("/accounts/login/").cookies["csrftoken"]
        assert browser.post("/accounts/login/", data=form).status_code == 302
    hub.api = httpx.Client(
        base_url=f"{site}/api/v1/projects/default/",
        headers={"Authorization": f"Bearer {full.token}"},
        timeout=60,
    )
    assert hub.ended(running["id"])["result"]["status"] == "ok"
    job = hub.post("jobs/", kind="benchmark", kernel="prefix-sum")
    assert job["id"] > 2**33
    assert hub.ended(job["id"])["result"]["status"] == "ok"
