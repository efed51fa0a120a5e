"""Keeps keys out of the log, whichever library writes the line."""

import logging
import os
import re
from urllib.parse import unquote

from django.conf import settings

_URLS = ("DATABASE_URL", "CELERY_BROKER_URL", "OPENAI_BASE_URL")
_IN_URL = re.compile(r"://[^:/@]*:(.+)@|[?&]password=([^&]+)")
_BY_SHAPE = re.compile(r"\bkh_[\w-]{43}|(?<=/invitations/)[\w-]{43}")
_SHORTEST = 8  # A shorter one could be an ordinary word of the log.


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
