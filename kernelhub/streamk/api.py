from django.http import HttpRequest, StreamingHttpResponse
from ninja import Field, Path, Router, Status

from kernelhub.accounts.models import Role
from kernelhub.accounts.selectors import get_project, user_of
from kernelhub.engine.mep.fields import Prose
from kernelhub.engine.streamk.options import StreamKOptions
from kernelhub.jobs.api import JobDetailOut
from kernelhub.jobs.selectors import explained
from kernelhub.results.selectors import device_to_run_on
from kernelhub.streamk import files
from kernelhub.streamk.selectors import get_sweep
from kernelhub.streamk.services import queue_sweep, resume_sweep

router = Router(tags=["streamk"])

_ZIP = {"description": "A zip archive", "content": {"application/zip": {}}}


class StreamKIn(StreamKOptions):
    device: Prose | None = Field(
        None, exclude=True, description='A name, a part of one, "cpu" or "gpu"'
    )


@router.post("/streamk/", response={202: JobDetailOut})
def sweep_shapes(request: HttpRequest, project: Path[str], body: StreamKIn) -> Status:
    """Queues a job that finds the best GEMM schedule for each shape, and adds its kernels."""
    user = user_of(request)
    owner = get_project(user, project, Role.CONTRIBUTOR)
    device = device_to_run_on(body.device, owner.pk)
    return Status(202, explained([queue_sweep(owner, user, body, device)])[0])


@router.post("/jobs/{int:id}/resume/", response={202: JobDetailOut})
def resume(request: HttpRequest, project: Path[str], id: int) -> Status:
    """Queues a cancelled or failed sweep again. It measures only the shapes that it had left."""
    user = user_of(request)
    resume_sweep(job := get_sweep(user, id, project=get_project(user, project)), user)
    return Status(202, explained([job])[0])


@router.get("/jobs/{int:id}/dispatcher/", openapi_extra={"responses": {200: _ZIP}})
def get_dispatcher(request: HttpRequest, project: Path[str], id: int) -> StreamingHttpResponse:
    """A sweep's table of shapes, and each of its kernels with a function that runs the best build.

    That knows every shape at which the project has timed the kernel on the sweep's device.
    """
    user = user_of(request)
    return files.dispatcher_file(get_sweep(user, id, project=get_project(user, project)))
