"""What the user says about a file, besides what the file says itself."""

import re
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, Field, field_validator

from kernelhub.engine.errors import suggest
from kernelhub.engine.formats.results.dates import moment_of
from kernelhub.engine.formats.results.times import unit_ms
from kernelhub.engine.mep.fields import Name, Prose, Table

Role = Literal[
    "size", "param", "metric", "environment", "ignore", "time", "unit", "samples", "kernel",
    "variant", "device", "cache_mode", "status", "correct", "message", "date", "commit", "driver",
    "compiler", "key",
]  # fmt: skip


def _unit(text: str) -> str:
    if not unit_ms(text):
        raise ValueError(f"{text[:80]!r} is none of ns, us, ms and s")
    return text


def _date(text: str) -> str:
    if not moment_of(text):
        raise ValueError(f"{text[:80]!r} is not a date such as 2025-03-31 or 2025-03-31T14:05Z")
    return text


def _sizes(text: str) -> str:
    _stated_sizes(text)
    return text


def _columns(text: str) -> str:
    _roles(text)
    return text


_Short = Annotated[Prose, Field(max_length=200)]


def _option(description: str) -> Any:
    return Field(None, description=description)


class ReadOptions(Table):
    kernel: Name | None = _option(
        "Instead of the file's. Several benchmarks become variants of this one kernel."
    )
    device: _Short | None = _option("Instead of the file's, such as NVIDIA H100.")
    default_device: _Short | None = _option("Only for results that name no device.")
    variant: Annotated[Prose, Field(max_length=100)] | None = _option("Instead of the file's.")
    sizes: Annotated[Prose, AfterValidator(_sizes)] | None = _option(
        "The columns or parameters that are sizes, such as M,N,K; or values, such as x:4096,y:4096."
    )
    cache_mode: Literal["cold", "warm", "unstated"] | None = _option(
        "Only for results that state none."
    )
    time_column: _Short | None = _option("The column, key or measurement that holds the time.")
    time_unit: Annotated[_Short, AfterValidator(_unit)] | None = _option("ns, us, ms or s.")
    params: Prose | None = _option("In a CSV, the only columns that are parameters.")
    ignore: Prose | None = _option("In a CSV, columns to leave out.")
    columns: Annotated[Prose, AfterValidator(_columns)] | None = _option(
        "In a CSV, what columns hold, such as impl:variant,day:date,score:metric."
    )
    date: Annotated[_Short, AfterValidator(_date)] | None = _option(
        "Only for results that have none, such as 2025-03-31."
    )
    commit: _Short | None = _option("Only for results that name none.")
    driver: _Short | None = _option("Only for results that name none.")
    compiler: _Short | None = _option("Only for results that name none.")

    @field_validator("*", mode="before")
    @classmethod
    def _blank_is_absent(cls, value: Any) -> Any:
        return (value.strip() or None) if isinstance(value, str) else value

    @property
    def size_names(self) -> list[str]:
        return [name for name, value in _stated_sizes(self.sizes or "").items() if value is None]

    @property
    def size_values(self) -> dict[str, int]:
        stated = _stated_sizes(self.sizes or "")
        return {name: value for name, value in stated.items() if value is not None}

    @property
    def roles(self) -> list[tuple[str, str, Role]]:
        """Each column that an option names: the option, the heading and its role."""
        named: list[tuple[str, str, Role]] = []
        named += [("sizes", name, "size") for name in self.size_names]
        named += [("params", name, "param") for name in _listed(self.params or "")]
        named += [("ignore", name, "ignore") for name in _listed(self.ignore or "")]
        named += [("columns", name, role) for name, role in _roles(self.columns or "").items()]
        if self.time_column:
            named.append(("time_column", self.time_column, "time"))
        return named


def _listed(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _stated_sizes(text: str) -> dict[str, int | None]:
    sizes: dict[str, int | None] = {}
    for part in _listed(text):
        match = re.fullmatch(r"([^:=]+)(?:[:=]\s*([0-9]{1,18}))?", part)
        if not match or match[1].strip() in sizes:
            raise ValueError(f"{part[:80]!r} is not one of a list such as M,N,K or M:64,N:128")
        sizes[match[1].strip()] = int(match[2]) if match[2] else None
    return sizes


def _roles(text: str) -> dict[str, Role]:
    roles: dict[str, Any] = {}
    for part in _listed(text):
        heading, _, role = (piece.strip() for piece in part.replace("=", ":").rpartition(":"))
        if not heading:
            raise ValueError(f"{part[:80]!r} should read COLUMN:ROLE")
        if role.lower() not in get_args(Role):
            raise ValueError(f"{role[:80]!r} is no role{suggest(role, get_args(Role))}")
        roles[heading] = role.lower()
    return roles
