"""Results that a user's own harness sends. The judge has not seen them."""

import re
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import Annotated, Literal, Self, get_args

from django.db import transaction
from django.db.models import Exists, OuterRef
from pydantic import AfterValidator, AwareDatetime, Field, PlainValidator, model_validator

from kernelhub.catalog.models import Kernel, Variant
from kernelhub.catalog.selectors import variant_or_original
from kernelhub.engine.errors import BadRequest, suggest
from kernelhub.engine.judge.verdict import Status
from kernelhub.engine.mep.expressions import Value
from kernelhub.engine.mep.fields import Prose, Table
from kernelhub.engine.mep.model import Place
from kernelhub.engine.mep.plan import choose_params
from kernelhub.engine.mep.sizes import choose_sizes
from kernelhub.results.best import settle_sizes
from kernelhub.results.models import Measurement, Ranking
from kernelhub.results.naming import device_called, typed_device
from kernelhub.results.recording import Entry, record

MOST_REPORTS = 10_000

_STATUSES = (*get_args(Status), "failed")
_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]+)?")
_SERIES_SAMPLED, _NOTES = 200, 20


def _one_line(text: str) -> str:
    if not (line := " ".join(text.split())) or not line.isprintable():
        raise ValueError("expected one line of printable text")
    return line


def _value(value: object) -> Value:
    if isinstance(value, str):
        if len(value) > 200 or not value.isprintable():
            raise ValueError("expected up to 200 printable characters")
        return value
    if not isinstance(value, int | float) or not abs(value) < 2**63:
        raise ValueError("expected a finite number or a word")
    return value


Line = Annotated[str, Field(max_length=200), AfterValidator(_one_line)]
Milliseconds = Annotated[float, Field(gt=0, lt=1e12, strict=True)]
SizeName = Annotated[str, Field(max_length=100, pattern=r"^[^,:=]+$"), AfterValidator(_one_line)]
Parameter = Annotated[Value, PlainValidator(_value, json_schema_input_type=Value)]


class ReportedResult(Table):
    device: Line = Field(description="Its whole name. A new name is a new device")
    params: dict[Line, Parameter] = Field({}, max_length=200)
    time_ms: Milliseconds | None = None
    status: Line | None = Field(None, description="Why it has no time, such as compile_error")
    variant: int | Prose | None = Field(None, description="An id or name")
    sizes: dict[SizeName, Annotated[int, Field(ge=0, lt=10**18)]] = Field({}, max_length=64)
    cache_mode: Literal["cold", "warm", "unstated"] = "unstated"
    samples_ms: list[Milliseconds] = Field([], max_length=10_000, fail_fast=True)
    measured_at: Annotated[AwareDatetime, Field(gt=datetime(2000, 1, 1, tzinfo=UTC))] | None = None
    message: Prose = ""
    commit: Line | None = None
    driver: Line | None = None
    compiler: Line | None = None
    key: Annotated[str, Field(max_length=100), AfterValidator(_one_line)] | None = Field(
        None, description="Sending the same key and configuration again adds nothing"
    )

    @model_validator(mode="after")
    def _has_a_time_or_a_failure(self) -> Self:
        if (self.time_ms is None) == ((self.status or "ok").lower() == "ok"):
            raise ValueError("give either time_ms, or a status that says why there is no time")
        return self


@transaction.atomic
def store_reports(
    kernel: Kernel, reports: Sequence[ReportedResult], variant: str, sizes: dict[str, int]
) -> tuple[int, list[str]]:
    """All or none. `variant` and `sizes` serve those with none.

    Returns how many were new, and notes on what their sender may not expect.
    """
    variant_called = cache(variant_or_original)
    device_of = cache(lambda name: typed_device(name, kernel) or device_called(name))
    seen_in, sizes_of = cache(_Seen), cache(sizes_for)
    entries = []
    for index, report in enumerate(reports):
        try:
            own = variant_called(kernel, report.variant or variant or None)
            params = _params_for(own, report.params, seen_in(own))
            all_sizes = sizes_of(own, tuple((report.sizes or sizes).items()))
        except BadRequest as error:
            raise (Place("") / index).error(str(error)) from None
        status = (report.status or "ok").lower()
        entries.append(
            Entry(
                variant=own,
                device=device_of(report.device),
                sizes=all_sizes,
                params=params,
                key=f"report {report.key or uuid.uuid4()}",
                provenance=Measurement.Provenance.REPORTED,
                status=status if status in _STATUSES else "failed",
                message=report.message or ("" if status in _STATUSES else str(report.status)),
                environment=report.model_dump(
                    include={"commit", "driver", "compiler"}, exclude_none=True
                ),
                **report.model_dump(include={"time_ms", "cache_mode", "samples_ms", "measured_at"}),
            )
        )
    notes = _notes_on(entries)
    return record(entries), notes


def _notes_on(entries: list[Entry]) -> list[str]:
    groups = {(e.variant.revision_id, e.device, e.cache_mode): e.variant.kernel for e in entries}
    notes = []
    for (revision, device, mode), kernel in list(groups.items())[:_NOTES]:
        rankings = Ranking.objects.filter(revision=revision, device=device).exclude(cache_mode="")
        if not (modes := set(rankings.values_list("cache_mode", flat=True).distinct())):
            notes.append(f"These are the first results of {kernel} on {device}.")
        elif mode not in modes:
            notes.append(
                f"The other results on {device} have the cache mode {' or '.join(sorted(modes))}, "
                f"and rank apart from these, whose `cache_mode` is {mode}."
            )
    return notes


class _Seen:
    """The parameters that a variant's results have."""

    def __init__(self, variant: Variant) -> None:
        self._series = variant.series.only("variant", "params_json")
        self.sample = [series.params for series in self._series[:_SERIES_SAMPLED]]
        pairs = (pair for params in self.sample for pair in params.items())
        self._numeric = {name for name, value in pairs if not isinstance(value, str)}

    def typed(self, name: str, value: Value) -> Value:
        """A shell script sends 8 as "8", but a text that the results have stays one."""
        if not (isinstance(value, str) and name in self._numeric and _NUMBER.fullmatch(value)):
            return value
        if (name, value) in self._with_quoted_numbers:
            return value
        return float(value) if "." in value else int(value)

    @cached_property
    def _with_quoted_numbers(self) -> set[tuple[str, Value]]:
        quoted = self._series.filter(params_json__regex=r': ?"-?[0-9]')
        return {pair for series in quoted for pair in series.params.items()}


def _params_for(variant: Variant, stated: dict[str, Value], seen: _Seen) -> dict[str, Value]:
    if variant.has_source:
        return choose_params(variant.content, stated)
    is_usual = any(params.keys() == stated.keys() for params in seen.sample)
    if not is_usual and (known := {name for params in seen.sample for name in params}):
        if unknown := next((name for name in stated if name not in known), None):
            raise BadRequest(f"the variant has no parameter {unknown!r}{suggest(unknown, known)}")
        if missing := known.intersection(*seen.sample) - stated.keys():
            raise BadRequest(f"params: give values for {', '.join(sorted(missing))}")
    return {name: seen.typed(name, value) for name, value in stated.items()}


def sizes_for(variant: Variant, stated: tuple[tuple[str, int], ...]) -> dict[str, int]:
    revision = variant.revision
    if variant.has_source:
        return choose_sizes(revision.spec, dict(stated))
    own = revision.rankings.filter(Exists(variant.series.filter(ranking=OuterRef("pk"))))
    return settle_sizes(revision, dict(stated), own)
