"""Keys stay out of the log and of errors. `end_to_end/test_keys.py` follows them through a hub."""

import logging

import pytest
from django.core.exceptions import ImproperlyConfigured

from kernelhub.accounts import invitations
from kernelhub.accounts.services import create_token, ensure_user
from kernelhub.redaction import url_setting
from kernelhub.web import views


@pytest.fixture
def log(caplog):
    """As the hub's own handler writes it."""
    own = next(handler for handler in logging.root.handlers if handler.name == "console")
    caplog.handler.setFormatter(own.formatter)
    caplog.handler.filters = own.filters
    yield caplog
    caplog.handler.filters = []


def test_a_traceback_that_quotes_every_key_is_logged_without_them(
    log, monkeypatch, settings, browser, user
):
    monkeypatch.setenv("DATABASE_URL", "postgresql://hub:open%2Fsesame@127.0.0.1/hub")
    monkeypatch.setenv("CELERY_BROKER_URL", "redis+socket:///run/redis?password=made-up-for-redis")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://me:made-up@the-proxy@127.0.0.1/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-for-the-model\n")
    keys = ["open/sesame", "open%2Fsesame", "made-up-for-redis", "made-up@the-proxy"]
    keys += ["made-up-for-the-model", settings.SECRET_KEY, create_token(user)]

    def fail(user):
        raise RuntimeError(" ".join(keys))

    monkeypatch.setattr(views, "kernels_for", fail)
    browser.raise_request_exception = False
    page = browser.get("/")
    assert page.status_code == 500
    assert f"RuntimeError: {' '.join(['[key]'] * len(keys))}\n" in log.text
    assert not [key for key in keys if key in log.text + page.text]


def test_a_refused_use_of_an_invitation_does_not_log_its_link(log, client, project):
    secret = invitations.invite(ensure_user("root", admin=True), project, "viewer", "A friend")
    client.handler.enforce_csrf_checks = True
    assert client.post(f"/invitations/{secret}/").status_code == 403
    assert ("/invitations/[key]/" in log.text, secret in log.text) == (True, False)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://hub:sesame/2@127.0.0.1/hub",
        "redis://:sesame#2@127.0.0.1",
        "redis://:1@sesame?@127.0.0.1",
        "host=127.0.0.1 password=sesame",
    ],
)
def test_a_url_that_would_be_misread_is_refused_unquoted(monkeypatch, url):
    monkeypatch.setenv("DATABASE_URL", url)
    with pytest.raises(ImproperlyConfigured, match="DATABASE_URL") as raised:
        url_setting("DATABASE_URL")
    assert "sesame" not in str(raised.value)


@pytest.mark.parametrize(
    "url", ["", "postgresql://hub:a%2Fb@127.0.0.1:5432/hub?sslmode=require", "sqlite:////a@b/hub"]
)
def test_other_urls_are_taken_as_they_are(monkeypatch, url):
    monkeypatch.setenv("DATABASE_URL", f"{url}\r")
    assert url_setting("DATABASE_URL") == url
