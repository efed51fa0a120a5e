import itertools
import shutil
from types import SimpleNamespace

import psycopg
import pytest

from kernelhub.paths import ASSETS
from tests.end_to_end.conftest import hub  # noqa: F401
from tests.support import servers
from tests.support.hub import Hub

_numbers = itertools.count()


@pytest.fixture(scope="package")
def full(tmp_path_factory):
    """A stopped SQLite hub with a row in every table, and a job that was running."""
    source = Hub(tmp_path_factory.mktemp("full"))
    script = "from tests.backups.content import fill; fill()"
    done = source.run("manage", "shell", "-v0", "-c", script, PYTHONPATH=str(ASSETS))
    assert done.returncode == 0, done.stderr
    file = source.folder / "data" / "kernelhub.sqlite3"
    return SimpleNamespace(hub=source, file=file, token=done.stdout.strip())


@pytest.fixture
def copy(full, tmp_path):
    """Of its file, to change."""
    return shutil.copy(full.file, tmp_path / "copy.sqlite3")


@pytest.fixture(scope="package")
def new_database():
    """Makes one as the manual does: with an owner of its own, who is no superuser."""
    with servers.postgresql() as url, psycopg.connect(url, autocommit=True) as server:

        def make():
            name = f"hub{next(_numbers)}"
            server.execute(f"CREATE ROLE {name} LOGIN")
            server.execute(f"CREATE DATABASE {name} OWNER {name}")
            server.execute(f"ALTER DATABASE {name} SET timezone = 'Asia/Kathmandu'")
            return f"postgresql://{name}@127.0.0.1:{server.info.port}/{name}"

        yield make
