"""A kernel's accepted results as T4 or CSV, sent while they are read."""

from collections.abc import Iterator
from typing import Literal

from django.db.models import F, Max, QuerySet, TextField
from django.db.models.functions import Cast
from django.http import StreamingHttpResponse
from ninja import Field, Schema
from pydantic_core import from_json

from kernelhub.catalog.models import Kernel, Revision
from kernelhub.catalog.selectors import get_revision
from kernelhub.engine.errors import BadRequest
from kernelhub.engine.formats.results import t4
from kernelhub.engine.formats.results.csv_writer import Layout
from kernelhub.engine.formats.results.model import Result
from kernelhub.results.bulk import batches
from kernelhub.results.keys import sizes_key
from kernelhub.results.models import Measurement
from kernelhub.results.selectors import devices_of, find_device
from kernelhub.results.sizes_text import parse_sizes
from kernelhub.web.downloads import csv_download, download

_RECORDS_AT_ONCE = 100


class ExportFilters(Schema):
    format: Literal["csv", "t4"] = "csv"
    device: str = Field("", description="A name, or a part of one")
    variant: str = Field("", description="An id or name")
    sizes: str = Field("", description="All of one ranking's, such as M:64,N:128")
    cache_mode: Literal["", "cold", "warm", "unstated"] = ""
    latest: bool = Field(False, description="Only each series' latest measurement")
    revision: int | None = Field(None, description="Default: the current one")


def export(kernel: Kernel, filters: ExportFilters) -> StreamingHttpResponse:
    found = _chosen(get_revision(kernel, filters.revision), filters)
    # Both passes over them must see the same ones.
    found = found.filter(pk__lte=Measurement.objects.aggregate(last=Max("pk"))["last"] or 0)
    results = _results(kernel, found)
    if filters.format == "t4":
        pieces = map(b"".join, batches(t4.pieces(kernel.name, results), _RECORDS_AT_ONCE))
        return download(f"{kernel.name}.t4.json", pieces, "application/json")
    layout = _layout(found)
    return csv_download(f"{kernel.name}.csv", layout.header, layout.rows(results))


def _chosen(revision: Revision, filters: ExportFilters) -> QuerySet[Measurement]:
    rankings = revision.rankings.exclude(cache_mode="")  # An emulated run has no time.
    if filters.device:
        rankings = rankings.filter(device=find_device(filters.device, devices_of(revision)))
    if filters.cache_mode:
        rankings = rankings.filter(cache_mode=filters.cache_mode)
    if filters.sizes:
        rankings = rankings.filter(sizes_key=sizes_key(parse_sizes(filters.sizes)))
        if not rankings.exists():
            raise BadRequest(f"sizes: no result that fits has exactly {filters.sizes[:200]}")
    found = Measurement.objects.filter(series__ranking__in=rankings, review="accepted").order_by()
    if name := filters.variant:
        variants = revision.variants.filter(name=name)
        if not variants.exists() and name.isdecimal():
            variants = revision.variants.filter(pk=int(name[:18]))
        if not variants.exists():
            raise BadRequest(f"variant: {revision} has none called {name[:200]!r}")
        found = found.filter(variant__in=variants)
    return found.filter(series__latest=F("pk")) if filters.latest else found


def _text(field: str) -> Cast:
    """For `from_json`, which is several times quicker than the field's own decoder."""
    return Cast(field, TextField())


def _layout(found: QuerySet[Measurement]) -> Layout:
    columns = ("series__ranking__sizes_json", "series__params_json")
    rows = found.values_list(*columns, _text("metrics"), _text("environment"))
    names: list[dict[str, object]] = [{}, {}, {}, {}]
    for row in rows.iterator():
        for seen, text in zip(names, row, strict=True):
            seen.update(from_json(text))
    sizes, params, metrics, environment = map(list, names)
    return Layout(sizes, params, sorted(metrics), sorted(environment))


def _results(kernel: Kernel, found: QuerySet[Measurement]) -> Iterator[tuple[Result, str]]:
    plain = {
        "variant": "series__variant__name",
        "device": "series__ranking__device__name",
        "cache_mode": "series__ranking__cache_mode",
        **{name: name for name in ("status", "message", "time_ms", "measured_at", "key")},
    }
    nested: dict[str, F | Cast] = {
        "sizes": F("series__ranking__sizes_json"),
        "params": F("series__params_json"),
        **{name: _text(name) for name in ("samples_ms", "environment", "metrics")},
    }
    # In the order of their storing, which settles the latest among those of one date.
    rows = found.order_by("pk").values_list("provenance", *plain.values(), *nested.values())
    for provenance, *values in rows.iterator():
        values[len(plain) :] = map(from_json, values[len(plain) :])
        fields = dict(zip((*plain, *nested), values, strict=True))
        yield Result(kernel=kernel.name, **fields), provenance
