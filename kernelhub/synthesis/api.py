from django.http import HttpRequest
from ninja import Field, Path, Router, Status

from kernelhub.accounts.models import Role
from kernelhub.accounts.selectors import get_project, user_of
from kernelhub.engine.mep.fields import Prose
from kernelhub.engine.synthesis.options import SynthesizeOptions
from kernelhub.jobs.api import JobDetailOut
from kernelhub.jobs.selectors import explained
from kernelhub.results.selectors import device_to_run_on
from kernelhub.synthesis.services import queue_synthesis

router = Router(tags=["synthesis"])


class SynthesizeIn(SynthesizeOptions):
    device: Prose | None = Field(
        None, exclude=True, description='A name, a part of one, "cpu" or "gpu"'
    )


@router.post("/synthesize/", response={202: JobDetailOut})
def synthesize(request: HttpRequest, project: Path[str], body: SynthesizeIn) -> Status:
    """Adds a spectrum's kernel, and queues a job that derives, judges and tunes its plans."""
    user = user_of(request)
    owner = get_project(user, project, Role.CONTRIBUTOR)
    device = device_to_run_on(body.device, owner.pk)
    return Status(202, explained([queue_synthesis(owner, user, body, device)])[0])
