from datetime import datetime

from django.http import HttpRequest
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate

from kernelhub.accounts.models import Project
from kernelhub.accounts.selectors import get_project, user_of
from kernelhub.catalog.selectors import get_kernel, get_revision, variant_or_original
from kernelhub.engine.mep.fields import Prose, Table
from kernelhub.fleet import selectors, services
from kernelhub.jobs.api import JobOut
from kernelhub.jobs.selectors import explained

router = Router(tags=["fleet"])


class CardOut(Schema):
    id: str = Field(alias="card.id", description='"cpu", or "gpu-" and its PCI address')
    device: str = Field(alias="card.device")
    languages: list[str] = Field(alias="card.languages", description="Those that it times")
    emulated: list[str] = Field(alias="card.emulated", description="Those that it only checks")
    running: int = Field(description="Its jobs, in all projects")


class WorkerOut(Schema):
    name: str
    health: selectors.Health
    problems: list[str] = Field(description="What impairs it")
    model: str = Field(description="Its language model; empty if it has none")
    version: str
    seen_at: datetime
    cards: list[CardOut]


class UsageOut(Schema):
    queued_jobs: int
    job_limit: int
    tokens: int = Field(description="A model's, in this calendar month (UTC)")
    token_limit: int | None


class EverywhereIn(Table):
    variant: int | Prose | None = Field(None, description="An id or name. Default: all of them")
    sizes: dict[str, int] | None = Field(None, description="Instead of the MEP's own")


class SkippedDevice(Schema):
    device: str
    reason: str


class EverywhereOut(Schema):
    jobs: list[JobOut] = Field(description="One for each device")
    skipped: list[SkippedDevice]


@router.get("/workers/", response=list[WorkerOut])
@paginate
def list_workers(request: HttpRequest) -> list[selectors.WorkerState]:
    return selectors.worker_states(user_of(request))


@router.get("/projects/{project}/usage/", response=UsageOut)
def read_usage(request: HttpRequest, project: str) -> Project:
    """How much of its limits the project has used."""
    found = get_project(user_of(request), project)
    return selectors.with_usage(Project.objects.filter(pk=found.pk)).get()


@router.post("/projects/{project}/kernels/{name}/benchmarks/", response={202: EverywhereOut})
def benchmark_everywhere(
    request: HttpRequest, project: str, name: str, body: EverywhereIn | None = None
) -> Status:
    """Benchmarks the kernel on every device that is online and can time it."""
    user, body = user_of(request), body or EverywhereIn.model_validate({})
    kernel = get_kernel(user, project, name)
    variant = None if body.variant is None else variant_or_original(kernel, body.variant)
    revision = variant.revision if variant else get_revision(kernel)
    done = services.benchmark_everywhere(revision, variant, user, body.sizes)
    return Status(202, {"jobs": explained(done.jobs), "skipped": done.skipped})
