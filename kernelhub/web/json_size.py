"""Sizes JSON up without parsing it: once parsed, 64 MiB of `[],` would take over a gigabyte."""

import re
from itertools import accumulate

from kernelhub.engine import limits

# In any encoding that `json.loads` detects, with or without a byte-order mark.
_START = re.compile(rb"[\0\s\xef\xbb\xbf\xfe\xff]*+[\[{]")
_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)
_NO_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


def is_json(body: bytes) -> bool:
    return bool(_START.match(body))


def excess_in(body: bytes) -> str:
    """Names the limit that this JSON passes, if any."""
    bare, strings = _STRING.subn(b"", body, limits.BODY_VALUES + 1)
    if max(strings, sum(map(bare.count, b",[{"))) > limits.BODY_VALUES:
        return f"A JSON body may hold about {limits.BODY_VALUES:,} values. Send it in parts."
    brackets = bare.translate(None, _NO_BRACKETS)[: 2 * limits.BODY_VALUES]
    if max(accumulate(1 if mark in b"[{" else -1 for mark in brackets)) > limits.BODY_DEPTH:
        return f"A JSON body may nest {limits.BODY_DEPTH} deep."
    return ""


def is_utf8(body: bytes) -> bool:
    try:
        body.decode()
    except UnicodeDecodeError:
        return False
    return b"\0" not in body[:4]  # Which would be read as UTF-16 or UTF-32.
