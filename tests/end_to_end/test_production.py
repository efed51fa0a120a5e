"""A served hub with production settings, asked as its TLS proxy would ask it."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

PRODUCTION = {"KERNELHUB_HTTPS": "true", "KERNELHUB_HOSTS": "hub.example"}
CHECK = ("manage", "check", "--deploy", "--fail-level", "WARNING")


def test_production_settings_pass_the_deployment_checks(hub):
    checked = hub.run(*CHECK, **PRODUCTION)
    assert (checked.returncode, checked.stderr) == (0, "")
    assert "no issues (2 silenced)" in checked.stdout


def proxied(hub, address):
    headers = {
        "Host": "hub.example",
        "Origin": "https://hub.example",
        "X-Forwarded-Proto": "https",
        "X-Forwarded-For": address,
    }
    return httpx.Client(base_url=hub.url, headers=headers, timeout=60)


def sign_in(hub, address, password):
    with proxied(hub, address) as client:
        secret = client.get("/accounts/login/").cookies["csrftoken"]
        form = {"username": "admin", "password": password, "csrfmiddlewaretoken": secret}
        return client.post("/accounts/login/", data=form, headers={"Cookie": f"csrftoken={secret}"})


@pytest.mark.long
def test_behind_a_proxy_only_health_is_plain_and_guesses_are_counted_across_processes(hub):
    hub.serve("--no-examples", "--no-worker", **PRODUCTION)
    assert httpx.get(f"{hub.url}/healthz").json()["status"] == "ok"
    plain = httpx.get(f"{hub.url}/kernels/", headers={"Host": "hub.example"})
    assert plain.headers["Location"] == "https://hub.example/kernels/"

    with ThreadPoolExecutor(8) as pool:
        forged = (f"203.0.113.{number}, 192.0.2.1" for number in range(24))
        statuses = pool.map(lambda address: sign_in(hub, address, "wrong").status_code, forged)
        assert sorted(statuses) == [200] * 10 + [429] * 14
    welcome = sign_in(hub, "192.0.2.2", hub.password)
    assert welcome.status_code == 302
    assert welcome.headers["Strict-Transport-Security"] == "max-age=31536000"
    assert [cookie.secure for cookie in welcome.cookies.jar] == [True] * 3


@pytest.mark.long
def test_refusals_reach_a_client_that_is_still_sending_while_the_database_is_locked(hub):
    hub.serve("--no-examples", "--no-worker", KERNELHUB_REQUESTS_PER_MINUTE="5")
    hub.get("jobs/")
    with closing(sqlite3.connect(hub.folder / "data/kernelhub.sqlite3")) as importer:
        importer.execute("BEGIN IMMEDIATE")
        assert hub.api.post("jobs/", content=iter([b"{}"])).status_code == 411
        assert hub.api.post("imports/", content=bytes(65 << 20)).status_code == 413
        assert [hub.api.get("jobs/").status_code for _ in range(5)] == [200] * 4 + [429]
        refused = hub.api.post("imports/", files={"file": bytes(30 << 20)})
    assert (refused.status_code, 0 < int(refused.headers["Retry-After"]) <= 60) == (429, True)
