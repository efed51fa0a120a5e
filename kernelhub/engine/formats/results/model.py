"""What every reader yields, and how it says what it left out."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeVar

from pydantic_core import to_json

from kernelhub.engine import limits
from kernelhub.engine.errors import BadRequest
from kernelhub.engine.formats.results.times import time_from
from kernelhub.engine.mep.expressions import Value

T = TypeVar("T")

STATUSES = (
    *("ok", "failed", "compile_error", "launch_error", "crash", "timeout", "memory_error"),
    *("wrong_result", "unsupported"),
)
CACHE_MODES = ("cold", "warm", "unstated")
# What reading a JSON value of another shape than its format's raises.
MALFORMED = (TypeError, KeyError, AttributeError, ValueError, IndexError, OverflowError)

_REMARKS_SHOWN = 20
_REMARK_CHARACTERS = 300
_RECORDS_PER_REPORT = 2000


@dataclass(slots=True, kw_only=True)
class Result:
    """Empty text stands for what the file does not say. Only an `ok` has a time."""

    kernel: str = ""
    variant: str = ""
    device: str = ""
    sizes: dict[str, int]
    params: dict[str, Value]
    cache_mode: str = ""
    status: str = "ok"
    message: str = ""
    time_ms: float | None = None
    samples_ms: list[float] = field(default_factory=list)
    measured_at: datetime | None = None
    environment: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    key: str = ""

    def set_time(self, value: object, unit: float = 1.0) -> None:
        """What is not a time marks a failure."""
        self.time_ms = time_from(value, unit)
        if self.time_ms is None:
            self.fail("failed", f"Its time was given as {str(value)[:200]}.")

    def fail(self, status: str, message: str) -> None:
        self.status, self.message, self.time_ms, self.samples_ms = status, message, None, []


class Skip(Exception):
    """A record is not a result. The reason should be one that many records can share."""


class Remarks:
    """Counts equal remarks, and remembers where each first applied."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}

    def add(self, remark: str, where: str = "") -> None:
        remark = remark[:_REMARK_CHARACTERS].rstrip(".")
        self._counts[remark] += 1
        self._first.setdefault(remark, where[:_REMARK_CHARACTERS])

    def __len__(self) -> int:
        return self._counts.total()

    def lines(self) -> list[str]:
        shown = self._counts.most_common(_REMARKS_SHOWN)
        lines = [self._line(remark, count) for remark, count in shown]
        if others := len(self) - sum(count for _, count in shown):
            lines.append(f"{others:,} more, for other reasons.")
        return lines

    def _line(self, remark: str, count: int) -> str:
        where = self._first[remark]
        place = f" ({where}{f' and {count - 1:,} more' * (count > 1)})" if where else ""
        return f"{remark[:1].upper()}{remark[1:]}{place}."


@dataclass
class Reading:
    """All that was made of one file."""

    progress: Callable[[float], None] = lambda share: None
    format: str = ""
    results: list[Result] = field(default_factory=list)
    skipped: Remarks = field(default_factory=Remarks)
    notes: Remarks = field(default_factory=Remarks)
    columns: list[dict[str, str]] = field(default_factory=list)  # a CSV's: heading and role
    peak_gb_s: dict[str, float] = field(default_factory=dict)  # by device

    def each(
        self,
        records: Collection[T],
        convert: Callable[[T], Iterable[Result]],
        place: Callable[[int, T], str] = lambda index, _: f"record {index + 1}",
    ) -> Iterator[Result]:
        """The results of those records that have any. The others are counted as skipped."""
        if len(records) > limits.IMPORT_RESULTS:
            raise BadRequest(f"the file holds more than {limits.IMPORT_RESULTS:,} results")
        for index, record in enumerate(records):
            if index % _RECORDS_PER_REPORT == 0:
                self.progress(index / len(records))
            try:
                yield from convert(record)
            except Skip as reason:
                self.skipped.add(str(reason), place(index, record))
            except MALFORMED:
                self.skipped.add(f"not laid out as {self.format} has it", place(index, record))


def params_from(values: Mapping[str, Any]) -> dict[str, Value]:
    """A list, a null or a NaN becomes its JSON text."""
    return {
        str(name): value
        if isinstance(value, int | str) or _is_figure(value)
        else to_json(value).decode()
        for name, value in values.items()
    }


def metrics_from(values: Mapping[str, Any], without: Collection[str] = ()) -> dict[str, float]:
    return {
        str(name): value
        for name, value in values.items()
        if name not in without and _is_figure(value)
    }


def text_from(value: object) -> str:
    return value.strip() if isinstance(value, str) else ""


def is_size(value: object) -> bool:
    return type(value) is int and 0 <= value < 10**18


def _is_figure(value: Any) -> bool:
    return (
        math.isfinite(value) if type(value) is float else type(value) is int and abs(value) < 1e300
    )
