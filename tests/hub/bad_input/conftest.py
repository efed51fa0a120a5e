import sys
import traceback

import pytest
from django.core.signals import got_request_exception

from tests.hub.walk import world as worlds
from tests.hub.walk.test_walk import smoother  # noqa: F401


@pytest.fixture
def world(smoother, settings, tmp_path):  # noqa: F811
    settings.COUNTERS_FILE = tmp_path / "counters.sqlite3"  # Odd passwords are wrong ones.
    worlds.outsider()
    return worlds.World(smoother)


@pytest.fixture
def crashes():
    """The cause of each 500 in this process, with the last line of KernelHub on the way to it."""
    found = []

    def note(**_):
        error = sys.exception()
        own = [f for f in traceback.extract_tb(error.__traceback__) if "/kernelhub/" in f.filename]
        found.append(f"{error!r:.150} at {own[-1].filename}:{own[-1].lineno}")

    got_request_exception.connect(note)
    yield found
    got_request_exception.disconnect(note)
