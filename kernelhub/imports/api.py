from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from ninja import Field, File, Form, Path, Query, Router, Status, UploadedFile
from ninja.pagination import paginate

from kernelhub.accounts.models import Role
from kernelhub.accounts.selectors import get_project, user_of
from kernelhub.catalog.selectors import get_kernel
from kernelhub.engine.formats.results.options import ReadOptions
from kernelhub.imports import exporting, services
from kernelhub.imports.selectors import imports_for
from kernelhub.imports.undoing import undo_import as undo
from kernelhub.jobs.api import JobDetailOut, JobOut, JobPaging
from kernelhub.jobs.models import Job
from kernelhub.jobs.selectors import explained

router = Router(tags=["imports"])


class ImportIn(ReadOptions):
    path: str | None = Field(None, description="What lists call the file. Default: its name")


@router.post("/imports/", response={202: JobDetailOut})
def import_file(
    request: HttpRequest, project: Path[str], file: File[UploadedFile], options: Form[ImportIn]
) -> Status:
    """Takes a Kernel Tuner cache, T4, NVBench, Google Benchmark, CSV or KernelHub results file,
    gzipped or not, or a project's archive.

    The job's result has `added`, `duplicates`, and `skipped` with its `reasons`.
    """
    user = user_of(request)
    job = services.queue_import(
        get_project(user, project, Role.CONTRIBUTOR),
        options.path or str(file.name),
        file.read(),
        options.model_dump(exclude={"path"}),
        user,
    )
    return Status(202, explained([job])[0])


@router.get("/imports/", response=list[JobOut])
@paginate(JobPaging)
def list_imports(request: HttpRequest, project: Path[str]) -> QuerySet[Job]:
    """Newest first."""
    user = user_of(request)
    return imports_for(user).filter(project=get_project(user, project))


@router.post("/imports/{int:id}/undo/", response=JobDetailOut)
def undo_import(request: HttpRequest, project: Path[str], id: int) -> Job:
    """Removes what the job of this id added. For its creator or a curator."""
    user = user_of(request)
    return undo(get_object_or_404(imports_for(user), project__slug=project, pk=id), user)


@router.get("/kernels/{name}/export/")
def export_kernel(
    request: HttpRequest, project: Path[str], name: str, filters: Query[exporting.ExportFilters]
) -> StreamingHttpResponse:
    """The kernel's accepted measurements, as a CSV or T4 file that an import takes back."""
    return exporting.export(get_kernel(user_of(request), project, name), filters)
