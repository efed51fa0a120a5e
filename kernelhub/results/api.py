from datetime import datetime
from typing import Annotated, Any

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Body, Field, Router, Schema, Status
from ninja.pagination import paginate

from kernelhub.accounts.selectors import user_of
from kernelhub.catalog.selectors import get_kernel, variant_or_original
from kernelhub.engine.judge.verdict import Verdict
from kernelhub.results import selectors
from kernelhub.results.models import Device, Measurement
from kernelhub.results.reports import MOST_REPORTS, ReportedResult, store_reports
from kernelhub.results.sizes_text import parse_sizes
from kernelhub.web.paging import ListPaging

router = Router(tags=["results"])


class DeviceOut(Schema):
    name: str
    kind: str
    properties: dict[str, Any]


class MeasurementOut(Schema):
    id: int
    series: int = Field(alias="series_id")
    variant: int = Field(alias="variant_id")
    device: str = Field(alias="series.device.name")
    params: dict[str, Any] = Field(alias="series.params")
    sizes: dict[str, int] = Field(alias="series.sizes")
    cache_mode: str = Field(alias="series.ranking.cache_mode")
    status: str = Field(description="A verdict's, or `failed` where its source gave no cause")
    message: str
    emulated: bool = Field(description="A CPU stood in for a GPU, so there is no time")
    time_ms: float | None
    speedup: float | None
    samples_ms: list[float]
    environment: dict[str, str]
    metrics: dict[str, float]
    provenance: str
    review: str
    measured_at: datetime
    restored_at: datetime | None = Field(description="Set where it came from an archive")
    job: int | None = Field(alias="job_id")
    verdict: Verdict | None = Field(description="Null where KernelHub's judge did not make it")


class AddedOut(Schema):
    added: int
    duplicates: int
    notes: list[str] = Field(description="Such as that a device or a cache mode is new here")


class MeasurementPaging(ListPaging):
    def paginate_queryset(
        self, queryset: QuerySet, pagination: Any, request: HttpRequest, **_: Any
    ) -> Any:
        page = queryset[pagination.offset : pagination.offset + pagination.limit]
        return {"items": list(selectors.in_full(page)), "count": queryset.count()}


@router.get("/devices/", response=list[DeviceOut])
@paginate
def list_devices(request: HttpRequest) -> QuerySet[Device]:
    """Those that a worker has had, and those with results that you may read."""
    return selectors.devices_for(user_of(request))


@router.get("/projects/{project}/kernels/{name}/measurements/", response=list[MeasurementOut])
@paginate(MeasurementPaging)
def list_measurements(
    request: HttpRequest, project: str, name: str, variant: str = "", device: str = ""
) -> QuerySet[Measurement]:
    """Every measurement of the kernel, newest first, failed and rejected ones included."""
    user = user_of(request)
    kernel = get_kernel(user, project, name)
    found = Measurement.objects.filter(kernel=kernel)
    if variant:
        found = found.filter(variant=variant_or_original(kernel, variant))
    if device:
        found = found.filter(device=selectors.find_device(device, selectors.devices_for(user)))
    return found


@router.post("/projects/{project}/kernels/{name}/measurements/", response={201: AddedOut})
def report_measurements(
    request: HttpRequest,
    project: str,
    name: str,
    body: Body[Annotated[list[ReportedResult], Field(max_length=MOST_REPORTS)]],
    variant: str = "",
    sizes: str = "",
) -> Status:
    """Stores results from your own harness, all or none, marked as `reported`.

    `variant` and `sizes` may be left out where the kernel has only one. In the query, they serve
    each result that has none.
    """
    kernel = get_kernel(user_of(request), project, name)
    added, notes = store_reports(kernel, body, variant, parse_sizes(sizes))
    return Status(201, {"added": added, "duplicates": len(body) - added, "notes": notes})
