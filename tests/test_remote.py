"""The commands' client, against a server that answers from a script."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from kernelhub.cli import remote
from kernelhub.engine.errors import BadRequest, HostFault

DROPPED = None, {}, ""
BAD_GATEWAY = 502, {}, "<h1>Bad Gateway</h1>"


def job(state):
    return 200, {}, json.dumps({"state": state, "message": state, "url": "/jobs/7/"})


def limited(seconds):
    return 429, {"Retry-After": str(seconds)}, '{"detail": "too many requests"}'


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(pauses=[])
    clock.sleep, clock.monotonic = clock.pauses.append, lambda: sum(clock.pauses)
    monkeypatch.setattr(remote, "time", clock)
    return clock


@pytest.fixture
def server(monkeypatch):
    """The last answer of its `script` repeats."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.bodies.append(self.rfile.read(int(self.headers["Content-Length"] or 0)))
            status, headers, body = server.script[min(len(server.bodies), len(server.script)) - 1]
            if status:
                self.send_response_only(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body.encode())

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies = []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("KERNELHUB_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("KERNELHUB_TOKEN", "made-up")
        yield server
        server.shutdown()


@pytest.fixture
def hub(server, clock):
    return remote.RemoteHub("default")


def test_a_rate_limit_is_waited_out_and_the_upload_sent_again_whole(hub, server, clock, capsys):
    server.script = [limited(7), limited(0), job("queued")]
    assert hub.call("POST", "imports/", files={"file": ("a.csv", b"1,2")})["state"] == "queued"
    assert clock.pauses == [7, 1]
    assert [b"1,2" in body for body in server.bodies] == [True] * 3
    assert "trying again in 7 s" in capsys.readouterr().err


@pytest.mark.parametrize(("asked", "waited"), [(60, 300), (3600, 0), ("soon", 0)])
def test_a_rate_limit_that_lasts_is_reported(hub, server, clock, asked, waited):
    server.script = [limited(asked)]
    with pytest.raises(BadRequest, match="429: too many requests"):
        hub.call("GET", "kernels/")
    assert sum(clock.pauses) == waited


def test_a_refused_token_is_named(hub, server):
    server.script = [(401, {}, '{"detail": "send a valid token"}')]
    with pytest.raises(BadRequest, match="does not accept KERNELHUB_TOKEN"):
        hub.call("GET", "kernels/")


def test_following_a_job_outlasts_a_restart(hub, server, capsys):
    server.script = [job("queued"), DROPPED, BAD_GATEWAY, job("running"), job("succeeded")]
    told = []
    assert hub.follow(7, told.append, None)["state"] == "succeeded"
    assert [each["state"] for each in told] == ["queued", "running"]
    assert capsys.readouterr().err.count("Waiting for it to come back") == 1


@pytest.mark.parametrize(("max_wait", "waited"), [(None, 120), (10, 10)])
def test_a_hub_that_stays_away_is_given_up(hub, server, clock, max_wait, waited):
    server.script = [BAD_GATEWAY]
    with pytest.raises(HostFault, match=r"502 Bad Gateway\. Job 7 stays in the hub"):
        hub.follow(7, print, max_wait)
    assert sum(clock.pauses) == waited


@pytest.mark.parametrize("answer", [DROPPED, BAD_GATEWAY])
def test_a_write_that_may_have_arrived_is_not_sent_again(hub, server, answer):
    server.script = [answer, job("queued")]
    with pytest.raises(HostFault):
        hub.call("POST", "jobs/", json={})
    assert len(server.bodies) == 1
