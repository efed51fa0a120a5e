"""Sizes as an address or a form holds them: `M:64,N:128`."""

import re
from collections.abc import Mapping

from kernelhub.engine.errors import BadRequest


def parse_sizes(text: str) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for part in filter(None, map(str.strip, text.split(","))):
        match = re.fullmatch(r"(.+?)\s*[:=]\s*(\d{1,18})", part[:200], re.ASCII)
        if not match or match[1] in sizes:
            raise BadRequest(f"sizes: {part[:80]!r} is not one of a list such as M:64,N:128")
        sizes[match[1]] = int(match[2])
    return sizes


def parse_params(text: str) -> dict[str, str]:
    params: dict[str, str] = {}
    for part in filter(None, map(str.strip, text.split(","))):
        match = re.fullmatch(r"(\w+)\s*[:=]\s*(.*)", part[:200])
        if not match or match[1] in params:
            raise BadRequest(f"params: {part[:80]!r} is not one of a list such as TILE:16,UNROLL:4")
        params[match[1]] = match[2]
    return params


def format_sizes(sizes: Mapping[str, int]) -> str:
    return ",".join(f"{name}:{value}" for name, value in sizes.items())
