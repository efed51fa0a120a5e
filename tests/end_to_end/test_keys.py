"""Made-up keys in every setting of a real hub, looked for in all that it shows and writes."""

from contextlib import ExitStack

import pytest

from tests.hub.archives.content import members_of
from tests.support import prefix_sum, servers
from tests.support.hub import Hub
from tests.support.model_server import API_KEY, Response

pytestmark = pytest.mark.long

MARK = "sesame"


@pytest.mark.needs("postgresql")
def test_no_key_shows_when_the_model_echoes_it_and_the_broker_and_database_are_down(
    tmp_path, model_server
):
    hub = Hub(tmp_path)
    with ExitStack() as running, ExitStack() as database:
        url = database.enter_context(servers.postgresql())
        hub.settings |= {
            "DATABASE_URL": url.replace("@", f":{MARK}-database@"),
            "CELERY_BROKER_URL": f"redis://:{MARK}-broker@127.0.0.1:{servers.free_port()}/0",
            "KERNELHUB_SECRET_KEY": f"{MARK}-secret-key",
        }
        running.callback(hub.close)
        hub.serve("--no-examples")
        hub.ended(hub.post("kernels/", **prefix_sum.as_json())["job"])
        model_server.script = [f"No code, but {API_KEY}", Response({"error": API_KEY}, 400)]
        job = hub.post("jobs/", kind="optimize", kernel="prefix-sum")["id"]
        hub.ended(job)
        shown = [hub.api.get(f"jobs/{job}/{part}").text for part in ("", "candidates/")]
        shown.append(b"".join(members_of(hub.api.get("export/").content).values()).decode())
        assert all("[key]" in text for text in shown)

        database.close()
        down = [hub.api.get("jobs/"), hub.api.get(f"{hub.url}/healthz")]
        assert [reply.status_code for reply in down] == [503, 503]
        shown += [reply.text for reply in down]
        shown += [hub.run(*command).stderr for command in (["token", "x"], ["manage", "migrate"])]
    assert "broker is unreachable" in hub.log
    for key in (MARK, API_KEY, hub.settings["KERNELHUB_TOKEN"]):
        assert key not in "".join([hub.log, *shown])


@pytest.mark.parametrize("name", ["DATABASE_URL", "CELERY_BROKER_URL"])
def test_a_command_names_a_malformed_url_and_does_not_quote_it(hub, name):
    refused = hub.run("token", "x", **{name: f"postgresql://hub:{MARK}/2@127.0.0.1/hub"})
    assert (name in refused.stderr, "%2F" in refused.stderr) == (True, True)
    assert MARK not in refused.stderr
