"""Each release's folder holds what it stored and offered. Later code must still take all of it."""

import gzip
from collections import defaultdict
from pathlib import Path

import pytest

from kernelhub.engine.mep.bundle import pack
from tests.end_to_end.conftest import hub  # noqa: F401
from tests.hub.archives.content import members_of, restored, tables_of
from tests.released.surface import breaks, surface

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/surface.txt"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def test_a_lost_name_and_a_new_demand_are_breaks_but_an_addition_is_none():
    released = {"tune", "tune #1 (required)", "tune --budget", "tune --json"}
    added = {"tune --seed", "ship", "ship #1 (required)"}
    assert not breaks(released, released | added)
    current = {"tune", "tune #1", "tune --budget (required)", "tune --to (required)"}
    assert breaks(released, current) == [
        "tune --json",
        "tune --budget (required)",
        "tune --to (required)",
    ]
    assert RELEASES


@each_release
def test_its_commands_and_routes_remain(release):
    assert breaks(set((release / "surface.txt").read_text().splitlines()), surface()) == []


@each_release
def test_its_hub_opens_whole_and_knows_its_mep_folders(release, hub):  # noqa: F811
    (hub.folder / "old").write_bytes(gzip.decompress((release / "hub.backup.gz").read_bytes()))
    assert hub.run("restore", "old").returncode == 0
    hub.serve("--no-worker", "--no-examples")
    curator = {"Authorization": f"Bearer {hub.run('token', 'first-curator').stdout.strip()}"}
    now = hub.api.get("export/", headers=curator).raise_for_status().content
    then = (release / "project.kernelhub.zip").read_bytes()
    for table, rows in tables_of(then).items():
        kept = [{key: row[key] for key in rows[0]} for row in tables_of(now)[table]]
        assert [row for row in rows if row not in kept] == [], table
    files = {name: content for name, content in members_of(then).items() if "/" in name}
    assert files.items() <= members_of(now).items()

    folders = defaultdict(dict)
    for name, content in members_of((release / "meps.zip").read_bytes()).items():
        folders[name.partition("/")[0]][name] = content
    uploads = ({"file": ("mep.zip", pack(folder))} for folder in folders.values())
    assert {hub.api.post("kernels/", files=file).json()["created"] for file in uploads} == {False}


@each_release
@pytest.mark.django_db
def test_its_archive_restores(release):
    content = (release / "project.kernelhub.zip").read_bytes()
    result = restored(content)[1]
    assert (result["added"], result["reasons"]) == (len(tables_of(content)["measurements"]), [])
