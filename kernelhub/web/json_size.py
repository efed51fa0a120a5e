"""Sizes JSON up without parsing it: once parsed, 64 MiB of `[],` would take over a gigabyte."""

import re
from itertools import accumulate

from kernelhub.engine import limits

_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*+[\[{]")
_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)
_NO_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


def excess_in(body: bytes) -> str:
    """Names the limit that it passes, if it is JSON and passes one."""
    if not _START.match(body):
        return ""
    bare, strings = _STRING.subn(b"", body, limits.BODY_VALUES + 1)
    if max(strings, sum(map(bare.count, b",[{"))) > limits.BODY_VALUES:
        return f"A JSON body may hold about {limits.BODY_VALUES:,} values. Send it in parts."
    brackets = bare.translate(None, _NO_BRACKETS)[: 2 * limits.BODY_VALUES]
    if max(accumulate(1 if mark in b"[{" else -1 for mark in brackets)) > limits.BODY_DEPTH:
        return f"A JSON body may nest {limits.BODY_DEPTH} deep."
    return ""
