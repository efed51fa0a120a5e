import pytest

from tests.support import servers
from tests.support.hub import Hub


@pytest.fixture
def hub(tmp_path):
    hub = Hub(tmp_path)
    yield hub
    hub.close()
    print(hub.log)
    assert "Traceback" not in hub.log


@pytest.fixture
def database():
    with servers.restartable_postgresql() as server:
        yield server


@pytest.fixture
def broker():
    with servers.restartable_redis() as server:
        yield server


@pytest.fixture
def site(database, broker, hub):
    """A hub on PostgreSQL and Redis, with no worker yet."""
    hub.settings |= {"DATABASE_URL": database.url, "CELERY_BROKER_URL": broker.url}
    hub.serve("--no-examples", "--no-worker", KERNELHUB_LLM_MODEL="", OPENAI_API_KEY="")
    return hub
