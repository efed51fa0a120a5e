"""Keeps keys out of the log and of errors, whichever library writes them."""

import logging
import os
import re
from urllib.parse import unquote

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

_URLS = ("DATABASE_URL", "CELERY_BROKER_URL", "OPENAI_BASE_URL")
_IN_URL = re.compile(r"://[^:/@]*:(.+)@|[?&]password=([^&]+)")
_BY_SHAPE = re.compile(r"\bkh_[\w-]{43}|(?<=/invitations/)[\w-]{43}")
_SHORTEST = 8  # A shorter one could be an ordinary word of the log.


def url_setting(name: str) -> str:
    """Refuses one whose password a parser would take for a host or a port, and quote as such."""
    url = os.environ.get(name, "").strip()
    _, separator, rest = url.partition("://")
    if url and not separator:
        raise ImproperlyConfigured(f"{name} must look like scheme://user:password@host/name")
    if re.search(r":.*[/?#]", rest.rpartition("@")[0]):
        raise ImproperlyConfigured(f"in {name}, write a password's / as %2F, ? as %3F and # as %23")
    return url


def redacted(text: str) -> str:
    for key in sorted(_keys(), key=len, reverse=True):
        text = text.replace(key, "[key]")
    return _BY_SHAPE.sub("[key]", text)


def _keys() -> set[str]:
    keys = {settings.SECRET_KEY, os.environ.get("OPENAI_API_KEY", "").strip()}
    for name in _URLS:
        for match in _IN_URL.finditer(os.environ.get(name, "")):
            keys |= {password := match[1] or match[2], unquote(password)}
    return {key for key in keys if len(key) >= _SHORTEST}


class RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redacted(super().format(record))
