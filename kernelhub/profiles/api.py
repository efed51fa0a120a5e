from datetime import datetime
from typing import Any, Literal

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, File, Form, Path, Router, Schema, Status, UploadedFile
from ninja.pagination import paginate

from kernelhub.accounts.selectors import get_project, user_of
from kernelhub.catalog.api import get_variant
from kernelhub.engine.formats.hotspots import Hotspot
from kernelhub.engine.formats.ncu_launch import ProfiledLaunch
from kernelhub.profiles import selectors, services
from kernelhub.profiles.models import Metrics, Profile

router = Router(tags=["profiles"])

_METRICS = "/kernels/{name}/variants/{int:id}/metrics/"
_NO_NUL = r"^[^\x00]*$"


class MetricsIn(Schema):
    kernel: str = Field("", max_length=400, description="The file's name for it, where it differs")
    device: str = Field("", max_length=200, pattern=_NO_NUL, description="Replaces the file's")


class HotspotOut(Hotspot):
    in_hub: list[str] = Field(description="The project's kernels that launch it")


class ProfileOut(Schema):
    id: int
    name: str
    created_at: datetime
    tool: str = Field(alias="record.tool")
    time_ms: float = Field(alias="record.time_ms")


class ProfileDetailOut(ProfileOut):
    kernels: list[HotspotOut]
    notes: list[str] = Field(alias="record.notes")

    @staticmethod
    def resolve_kernels(profile: Profile) -> list[dict[str, Any]]:
        return [
            hotspot.model_dump() | {"in_hub": [kernel.name for kernel in kernels]}
            for hotspot, kernels in selectors.hotspots_with_kernels(profile)
        ]


class MetricsOut(Schema):
    id: int
    name: str
    created_at: datetime
    provenance: Literal["imported"] = "imported"
    launches: list[ProfiledLaunch]


@router.get("/profiles/", response=list[ProfileOut])
@paginate
def list_profiles(request: HttpRequest, project: Path[str]) -> QuerySet[Profile]:
    user = user_of(request)
    return selectors.profiles_for(user).filter(project=get_project(user, project))


@router.post("/profiles/", response={201: ProfileDetailOut})
def add_profile(request: HttpRequest, project: Path[str], file: File[UploadedFile]) -> Status:
    """Takes a kernel summary from Nsight Systems or rocprof, and ranks its kernels."""
    user = user_of(request)
    profile = services.add_profile(get_project(user, project), file.read(), str(file.name), user)
    return Status(201, profile)


@router.get("/profiles/{int:id}/", response=ProfileDetailOut)
def get_profile(request: HttpRequest, project: Path[str], id: int) -> Profile:
    return get_object_or_404(selectors.profiles_for(user_of(request)), project__slug=project, pk=id)


@router.delete("/profiles/{int:id}/", response={204: None})
def remove_profile(request: HttpRequest, project: Path[str], id: int) -> Status:
    services.remove(get_profile(request, project, id), user_of(request))
    return Status(204, None)


@router.get(_METRICS, response=list[MetricsOut])
@paginate
def list_metrics(request: HttpRequest, project: Path[str], name: str, id: int) -> QuerySet[Metrics]:
    return get_variant(request, project, name, id).metrics.all()


@router.post(_METRICS, response={201: MetricsOut})
def attach_metrics(
    request: HttpRequest,
    project: Path[str],
    name: str,
    id: int,
    file: File[UploadedFile],
    given: Form[MetricsIn],
) -> Status:
    """Takes a CSV from Nsight Compute, and keeps the launches of the variant's kernels."""
    variant, user = get_variant(request, project, name, id), user_of(request)
    metrics = services.attach_metrics(variant, file.read(), str(file.name), user, **given.dict())
    return Status(201, metrics)


@router.delete(_METRICS + "{int:metrics_id}/", response={204: None})
def remove_metrics(
    request: HttpRequest, project: Path[str], name: str, id: int, metrics_id: int
) -> Status:
    metrics = get_object_or_404(get_variant(request, project, name, id).metrics, pk=metrics_id)
    services.remove(metrics, user_of(request))
    return Status(204, None)
