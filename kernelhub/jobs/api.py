from datetime import datetime
from typing import Any, Literal, get_args

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Path, Router, Schema, Status
from ninja.pagination import paginate
from pydantic import field_validator

from kernelhub.accounts.selectors import get_project, user_of
from kernelhub.catalog.selectors import get_kernel, variant_or_original
from kernelhub.engine.mep.fields import Name, Prose, Table
from kernelhub.engine.optimize.client import Reply
from kernelhub.engine.optimize.tuning import Tuning
from kernelhub.jobs import selectors, services
from kernelhub.jobs.kinds import KINDS
from kernelhub.jobs.models import Candidate, Job, JobQuerySet
from kernelhub.predictions.services import queue_prediction
from kernelhub.results.selectors import device_to_run_on
from kernelhub.web.paging import ListPaging

router = Router(tags=["jobs"])

_KindOnAKernel = Literal["benchmark", "optimize", "tune", "predict", "port"]
_OWN_ROUTES = {
    "streamk": 'streamk/ instead, with a body such as {"shapes": ["1760x16x1760"]}',
    "synthesize": 'synthesize/ instead, with {"spectrum": "sum", "language": "cuda"}',
}
_OPTION_NAMES = ". ".join(
    f"{kind}: {', '.join(KINDS[kind].options.model_fields)}" for kind in get_args(_KindOnAKernel)
)


class JobIn(Table):
    kind: _KindOnAKernel
    kernel: Name
    variant: int | Prose | None = Field(None, description="An id or name. Default: the original")
    device: Prose | None = Field(None, description='A name, a part of one, "cpu" or "gpu"')
    sizes: dict[str, int] | None = Field(None, description="Instead of the MEP's own")
    options: dict[str, Any] | None = Field(None, description=_OPTION_NAMES)

    @field_validator("kind", mode="before")
    @classmethod
    def _has_no_route_of_its_own(cls, kind: Any) -> Any:
        if route := _OWN_ROUTES.get(str(kind)):
            raise ValueError(f"{kind} jobs add their own kernels: POST to this project's {route}")
        return kind


class JobOut(Schema):
    id: int
    kind: Job.Kind
    state: Job.State
    kernel: str | None = Field(None, alias="variant.kernel.name")
    variant: int | None = Field(alias="variant_id")
    device: str | None = Field(None, alias="device.name")
    sizes: dict[str, int]
    options: dict[str, Any]
    progress: float = Field(description="From 0 to 1")
    message: str = Field(description="What it is doing or waiting for, or how it ended")
    result: dict[str, Any] | None = Field(description="What the matching command prints")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    restored_at: datetime | None
    url: str = Field(alias="get_absolute_url", description="The path of its page")


class JobDetailOut(JobOut):
    log: list[str]

    @staticmethod
    def resolve_log(job: Job) -> list[str]:
        return [line.text for line in job.log.all()]


class CandidateOut(Schema):
    name: str
    status: str = Field(alias="summary.status")
    message: str = Field(alias="summary.message")
    variant: int | None = Field(alias="variant_id")
    messages: list[dict[str, str]] = Field(alias="content.messages", description="The prompt")
    reply: Reply | None = Field(alias="content.reply")
    tuning: Tuning | None = Field(alias="content.tuning")


class JobPaging(ListPaging):
    def paginate_queryset(self, *args: Any, **kwargs: Any) -> Any:
        page = super().paginate_queryset(*args, **kwargs)
        return page | {"items": selectors.explained(page["items"])}


@router.get("/jobs/", response=list[JobOut])
@paginate(JobPaging)
def list_jobs(
    request: HttpRequest, project: Path[str], state: Job.State | None = None
) -> QuerySet[Job]:
    """Newest first."""
    jobs = _jobs(request, project)
    return jobs.filter(state=state) if state else jobs


@router.post("/jobs/", response={202: JobDetailOut})
def create_job(request: HttpRequest, project: Path[str], body: JobIn) -> Status:
    user = user_of(request)
    variant = variant_or_original(get_kernel(user, project, body.kernel), body.variant)
    if body.kind == "predict":
        job = queue_prediction(variant, user, body.device, body.sizes, body.options)
    else:
        device = device_to_run_on(body.device, variant.kernel.project_id)
        job = services.create_job(
            body.kind, variant, user, device=device, sizes=body.sizes, options=body.options
        )
    return Status(202, selectors.explained([job])[0])


@router.get("/jobs/{int:id}/", response=JobDetailOut)
def get_job(request: HttpRequest, project: Path[str], id: int) -> Job:
    return selectors.explained([get_object_or_404(_jobs(request, project), pk=id)])[0]


@router.post("/jobs/{int:id}/cancel/", response=JobDetailOut)
def cancel_job(request: HttpRequest, project: Path[str], id: int) -> Job:
    """What it measured so far is kept. A job that has already ended stays as it is."""
    job = get_job(request, project, id)
    services.cancel_job(job, user_of(request))
    return job


@router.get("/jobs/{int:id}/candidates/", response=list[CandidateOut])
@paginate
def list_candidates(request: HttpRequest, project: Path[str], id: int) -> QuerySet[Candidate]:
    """The prompts, replies and token counts of an optimisation or a port."""
    return get_job(request, project, id).candidates.all()


def _jobs(request: HttpRequest, project: Path[str]) -> JobQuerySet:
    user = user_of(request)
    return selectors.jobs_for(user).filter(project=get_project(user, project))
