import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import OperationalError, connection
from django.test import Client, RequestFactory
from django.test.utils import CaptureQueriesContext

from kernelhub.web import counters
from kernelhub.web.throttling import GUESSES, GUESSING_SECONDS, SHARED_GUESSES, address_of
from tests.hub.people import Person

RIGHT = "a long odd phrase"
_STRANGER = Client()


@pytest.fixture(autouse=True)
def own_counters(settings, tmp_path):
    settings.COUNTERS_FILE = tmp_path / "counters.sqlite3"


@pytest.fixture
def user(user):
    user.set_password(RIGHT)
    user.save()
    return user


@pytest.fixture
def wait(monkeypatch):
    def wait(seconds, now=time.time):
        monkeypatch.setattr(time, "time", lambda: now() + seconds)

    return wait


def sign_in(password, address="192.0.2.1", name="member", client=_STRANGER, **headers):
    body = {"username": name, "password": password}
    reply = client.post("/accounts/login/", body, REMOTE_ADDR=address, headers=headers)
    _STRANGER.cookies.clear()
    return reply.status_code


def test_after_ten_wrong_passwords_even_the_right_one_waits(user, client, wait):
    assert [sign_in("wrong", "127.0.0.1") for _ in range(GUESSES)] == [200] * GUESSES
    refused = client.post("/accounts/login/", {"username": "member", "password": RIGHT})
    assert refused.status_code == 429
    assert "Too many wrong passwords. Try again in 15 min." in refused.text
    assert 0 < int(refused["Retry-After"]) <= GUESSING_SECONDS
    assert client.get("/").status_code == 302
    wait(GUESSING_SECONDS)
    assert sign_in(RIGHT, "127.0.0.1") == 302


@pytest.mark.parametrize("known", [False, True])
def test_a_new_password_lifts_the_wait(user, client, known):
    if known:
        sign_in(RIGHT, client=client)
    assert [sign_in("wrong", client=client) for _ in range(GUESSES + 1)][-1] == 429
    user.set_password("x" + RIGHT)
    user.save()
    assert sign_in("x" + RIGHT, client=client) == 302


def test_signing_in_explains_a_lost_database():
    def lost(*query):
        raise OperationalError("connection refused")

    with connection.execute_wrapper(lost):
        assert sign_in(RIGHT) == 503


def test_right_passwords_use_nothing_up_and_give_nothing_back(user):
    assert {sign_in(RIGHT) for _ in range(2 * GUESSES)} == {302}
    for _ in range(GUESSES - 1):
        sign_in("wrong")
    assert [sign_in(RIGHT), sign_in("wrong"), sign_in("wrong")] == [302, 200, 429]


def test_a_name_that_has_no_account_is_answered_alike():
    assert [sign_in("wrong", name="nobody") for _ in range(GUESSES + 1)][-2:] == [200, 429]


def test_other_spellings_of_a_name_and_forged_headers_win_no_tries(user):
    for _ in range(GUESSES):
        sign_in("wrong")
    assert sign_in(RIGHT, name=" ｍember ", x_forwarded_for="198.51.100.7") == 429


def test_one_address_cannot_lock_a_user_out_elsewhere(user):
    for _ in range(SHARED_GUESSES + 1):
        sign_in("wrong")
    assert sign_in(RIGHT, "192.0.2.2") == 302


def test_one_address_cannot_try_a_password_on_every_name(user):
    for number in range(SHARED_GUESSES):
        sign_in(RIGHT, name=f"user-{number}")
    assert sign_in(RIGHT) == 429


def test_many_addresses_are_stopped_but_not_a_browser_that_has_signed_in(user):
    own, others = Client(), Person("other").user
    others.set_password(RIGHT)
    others.save()
    assert sign_in(RIGHT, client=own) == sign_in(RIGHT, name="other", client=(of_other := Client()))
    own.post("/accounts/logout/")
    for number in range(SHARED_GUESSES):
        sign_in("wrong", f"192.0.2.{number // GUESSES}")
    assert sign_in(RIGHT, "198.51.100.7") == 429
    assert sign_in(RIGHT, "198.51.100.7", client=of_other) == 429
    assert sign_in(RIGHT, client=own) == 302
    assert [sign_in("wrong", client=own) for _ in range(GUESSES + 1)][-2:] == [200, 429]


def test_the_admin_has_no_sign_in_of_its_own(user, client):
    user.is_staff = user.is_superuser = True
    user.save()
    reply = client.post("/admin/login/", {"username": "member", "password": RIGHT})
    assert reply["Location"].startswith("/accounts/login/")
    assert client.get("/admin/").status_code == 302


def test_an_open_session_cannot_be_used_to_guess_its_password(browser):
    def change(old):
        body = {"old_password": old, "new_password1": "x" + RIGHT, "new_password2": "x" + RIGHT}
        return browser.post("/accounts/password/", body).status_code

    assert [change("wrong") for _ in range(GUESSES)] + [change(RIGHT)] == [200] * GUESSES + [429]


@pytest.mark.parametrize(
    ("https", "peer", "header", "expected"),
    [
        (False, "10.0.0.1", "192.0.2.9", "10.0.0.1"),
        (True, "10.0.0.1", "203.0.113.5, 192.0.2.9", "192.0.2.9"),
        (True, "10.0.0.1", "", "10.0.0.1"),
        (True, "10.0.0.1", "unknown", "10.0.0.1"),
        (True, "10.0.0.1", "2001:db8::1:2", "2001:db8::/64"),
        (False, "::ffff:192.0.2.9", "", "192.0.2.9"),
    ],
)
def test_a_header_names_the_client_only_behind_the_proxy(settings, https, peer, header, expected):
    settings.HTTPS = https
    request = RequestFactory().get("/", REMOTE_ADDR=peer, headers={"X-Forwarded-For": header})
    assert address_of(request) == expected


def test_an_account_has_one_rate_for_pages_and_routes(settings, api, browser, wait):
    settings.REQUESTS_PER_MINUTE = 4
    assert {r.status_code for _ in "12" for r in (api.get("jobs/"), browser.get("/jobs/"))} == {200}
    route, page = api.get("jobs/"), browser.get("/jobs/")
    assert route.status_code == page.status_code == 429
    assert route.json()["detail"] == (
        f"An account may make 4 requests a minute. Try again in {route['Retry-After']} s."
    )
    assert "An account may make 4 requests a minute" in page.text
    assert Person("other").api("GET", "projects/").status_code == 200
    wait(int(route["Retry-After"]))
    assert api.get("jobs/").status_code == 200


def test_wrong_tokens_and_links_are_slowed_and_nobody_else_is(settings, api, client):
    settings.REQUESTS_PER_MINUTE = 20
    wrong = [{"Authorization": f"Bearer kh_{number}"} for number in range(3)]
    assert [client.get("/api/v1/projects/", headers=h).status_code for h in wrong] == [
        401,
        401,
        429,
    ]
    assert client.get("/invitations/guess/").status_code == 429
    for address in ("/healthz", "/static/kernelhub/site.css"):
        assert client.get(address).status_code == 200
    assert api.get("jobs/").status_code == 200


def test_counting_writes_nothing_to_the_main_database(api, browser):
    api.get("jobs/")  # A token's first use is noted.
    with CaptureQueriesContext(connection) as queries:
        api.get("jobs/"), browser.get("/jobs/"), sign_in("wrong")
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}


def test_pages_open_where_the_counts_cannot_be_written(settings, browser, tmp_path):
    settings.COUNTERS_FILE = tmp_path / "missing" / "counters.sqlite3"
    assert browser.get("/jobs/").status_code == 200


_COUNT = """
import sys
from django.conf import settings
from kernelhub.web import counters
settings.configure(COUNTERS_FILE=sys.argv[1])
print(sum(not counters.count("key", 500, 600) for _ in range(300)))
"""


@pytest.mark.parametrize("kept", [0, 100, 4096])
def test_damaged_counts_start_again(settings, user, client, kept):
    file = settings.COUNTERS_FILE
    subprocess.check_output([sys.executable, "-c", _COUNT, file])
    file.write_bytes(file.read_bytes()[:kept].ljust(12288, b"\0"))
    assert client.get("/accounts/login/").status_code == 200
    assert [sign_in("wrong") for _ in range(GUESSES + 1)][-2:] == [200, 429]


def test_every_process_follows_the_one_that_replaced_the_counts(settings):
    assert [counters.count("key", 1, 600) for _ in range(2)] == [0, 600]
    for file in settings.COUNTERS_FILE.parent.glob("counters.sqlite3*"):
        file.unlink()
    subprocess.check_output([sys.executable, "-c", _COUNT, settings.COUNTERS_FILE])
    assert [bool(counters.count("key", 301, 600)) for _ in range(2)] == [False, True]


def test_processes_and_threads_share_one_exact_count(settings):
    command = [sys.executable, "-c", _COUNT, settings.COUNTERS_FILE]
    with ThreadPoolExecutor(4) as pool:
        others = [pool.submit(subprocess.check_output, command) for _ in range(2)]
        here = sum(pool.map(lambda _: not counters.count("key", 500, 600), range(200)))
    assert here + sum(int(other.result()) for other in others) == 500
