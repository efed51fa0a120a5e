"""Limits on how often a client may ask, and may guess a password. docs/limits.md states them."""

import ipaddress
import math
import sqlite3
import unicodedata
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from kernelhub.accounts.selectors import user_of
from kernelhub.accounts.services import digest_of
from kernelhub.web import counters
from kernelhub.web.middleware import Handler, caller_of, refusal

GUESSES, SHARED_GUESSES, GUESSING_SECONDS = 10, 100, 15 * 60
_KNOWN_COOKIE, _KNOWN_SECONDS = "known_browser", 365 * 24 * 3600


def address_of(request: HttpRequest) -> str:
    """Behind the proxy, the entry that it added. Any before that are the client's own words."""
    seen = request.META.get("REMOTE_ADDR", "")
    forwarded = request.headers.get("X-Forwarded-For", "") if settings.HTTPS else ""
    for text in (forwarded.rpartition(",")[2].strip(), seen):
        with suppress(ValueError):
            address = ipaddress.ip_address(text)
            if address.version == 4:
                return str(address)
            # One subscriber has a whole /64.
            return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), False))
    return ""


def limit_requests(respond: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path == "/healthz":
            return respond(request)
        most = settings.REQUESTS_PER_MINUTE
        if user := caller_of(request):
            key, who = f"user {user.pk}", "An account"
        else:
            key, who = f"address {address_of(request)}", "An address with no sign-in or valid token"
            most = math.ceil(most / 10)
        with suppress(sqlite3.OperationalError):  # On a full disk, pages can still be read.
            if wait := counters.count(key, most, 60):
                cause = f"{who} may make {most:,} requests a minute. Try again in {wait} s."
                return _too_many(request, cause, wait)
        return respond(request)

    return middleware


class LimitGuesses(MiddlewareMixin):
    """A try is counted before it is checked, so tries in parallel get no further.

    A browser that has signed in as someone is counted apart, so no stranger can lock it out.
    """

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponse | None:
        for key, most in _allowances(request).items():
            if wait := counters.count(key, most, GUESSING_SECONDS):
                cause = f"Too many wrong passwords. Try again in {math.ceil(wait / 60)} min."
                return _too_many(request, cause, wait)
            request.__dict__.setdefault("guesses", []).append(key)
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if hasattr(request, "guesses") and response.status_code == 302:  # The password was right.
            for key in request.guesses:
                counters.take_back(key)
            response.set_signed_cookie(
                _KNOWN_COOKIE,
                digest_of(user_of(request).username),
                max_age=_KNOWN_SECONDS,
                path="/accounts/",
                secure=settings.HTTPS,
                httponly=True,
                samesite="Lax",
            )
        return response


def _allowances(request: HttpRequest) -> dict[str, int]:
    """Narrowest first, so that one address cannot use up what the others share."""
    page = request.resolver_match.view_name if request.resolver_match else ""
    if request.method == "POST" and page == "password" and request.user.is_authenticated:
        return {f"password of {_digest_of_account(user_of(request).username)}": GUESSES}
    if request.method != "POST" or page != "login":
        return {}
    # As the form reads it.
    name = unicodedata.normalize("NFKC", request.POST.get("username", "").strip()[:200])
    account, address = _digest_of_account(name), address_of(request)
    if request.get_signed_cookie(_KNOWN_COOKIE, None, max_age=_KNOWN_SECONDS) == digest_of(name):
        return {f"known as {account}": GUESSES}
    return {
        f"as {account} from {address}": GUESSES,
        f"from {address}": SHARED_GUESSES,
        f"as {account}": SHARED_GUESSES,
    }


def _digest_of_account(name: str) -> str:
    """It changes with the password, which lifts a wait. A name with no account costs the same.

    Not the name itself, since people type passwords there too.
    """
    hashes = []
    with suppress(OperationalError, InterfaceError):  # The view meets it too, and explains it.
        users = User.objects.filter(username=name.replace("\0", ""))  # PostgreSQL refuses a NUL.
        hashes = list(users.values_list("password", flat=True))
    return digest_of(repr([name, *hashes]))


def _too_many(request: HttpRequest, cause: str, seconds: int) -> HttpResponse:
    response = refusal(request, 429, cause)
    response["Retry-After"] = seconds
    return response
