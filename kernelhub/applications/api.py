from datetime import datetime
from typing import Annotated, Any, Literal

from django.db.models import QuerySet
from django.http import FileResponse, HttpRequest
from ninja import Field, Path, Query, Router, Schema, Status
from ninja.pagination import paginate

from kernelhub.accounts.selectors import user_of
from kernelhub.applications import selectors, services
from kernelhub.applications.models import Validation
from kernelhub.applications.views import patch_download
from kernelhub.catalog.api import get_variant
from kernelhub.catalog.selectors import get_kernel, variant_or_original
from kernelhub.engine.mep.fields import Name, Table
from kernelhub.engine.patch.model import ManualEdit
from kernelhub.engine.patch.validation.report import ValidationReport

router = Router(tags=["applications"])

_PATCH = "/kernels/{name}/variants/{int:id}/patch/"
_VALIDATIONS = "/kernels/{name}/validations/"
_DIFF = {"description": "A unified diff", "content": {"text/x-diff": {}}}


class PatchQuery(Schema):
    params: str = Field("", description="Those not at their defaults, such as TILE:16,UNROLL:4")


class PatchOut(Schema):
    status: Literal["complete", "incomplete", "empty"]
    params: dict[str, Any]
    files: list[str]
    manual_edits: list[ManualEdit]
    warnings: list[str]
    patch: str | None = Field(description="Null unless it is UTF-8; download it then")


class ValidationIn(Table):
    variant: int | Name = Field(description="An id or name; with `mep`, its digest")
    mep: Annotated[str, Field(pattern="^[0-9a-f]{64}$")] | None = None
    report: ValidationReport


class ValidationOut(Schema):
    id: int
    variant: int = Field(alias="variant_id")
    created_at: datetime
    provenance: Literal["reported"] = "reported"
    status: str
    speedup: float | None = Field(description="Of the whole application")
    speedup_interval: tuple[float, float] | None
    comparison: str | None
    report: ValidationReport
    url: str = Field(alias="get_absolute_url", description="The path of its page")

    @staticmethod
    def resolve_speedup_interval(validation: Validation) -> tuple[float, float] | None:
        return found.interval if (found := validation.report.speedup) else None

    @staticmethod
    def resolve_comparison(validation: Validation) -> str | None:
        return found.comparison if (found := validation.report.speedup) else None


@router.get(_PATCH, response=PatchOut)
def get_patch(
    request: HttpRequest, project: Path[str], name: str, id: int, query: Query[PatchQuery]
) -> dict[str, Any]:
    """What `kernelhub patch --json` prints."""
    return selectors.patch_for(get_variant(request, project, name, id), query.params).summary()


@router.get(_PATCH + "download/", openapi_extra={"responses": {200: _DIFF}})
def download_patch(
    request: HttpRequest, project: Path[str], name: str, id: int, query: Query[PatchQuery]
) -> FileResponse:
    """The patch itself, in the application's own encoding and line endings."""
    variant = get_variant(request, project, name, id)
    return patch_download(variant, selectors.patch_for(variant, query.params))


@router.get(_VALIDATIONS, response=list[ValidationOut])
@paginate
def list_validations(
    request: HttpRequest, project: Path[str], name: str, variant: Name | None = None
) -> QuerySet[Validation]:
    """Newest first. `variant` is an id or name."""
    kernel = get_kernel(user_of(request), project, name)
    found = Validation.objects.filter(variant__kernel=kernel).select_related("variant")
    return found.filter(variant=variant_or_original(kernel, variant)) if variant else found


@router.post(_VALIDATIONS, response={201: ValidationOut})
def record_validation(
    request: HttpRequest, project: Path[str], name: str, body: ValidationIn
) -> Status:
    """Stores what `kernelhub validate` found. The hub runs none of its commands."""
    user = user_of(request)
    kernel = get_kernel(user, project, name)
    if body.mep:
        variant = selectors.variant_by_digests(kernel, body.mep, str(body.variant))
    else:
        variant = variant_or_original(kernel, body.variant)
    return Status(201, services.record_validation(variant, body.report, user))
