from kernelhub.catalog.services import submit_kernel
from kernelhub.engine.errors import BadRequest
from kernelhub.engine.extract import extraction
from kernelhub.engine.extract.proving import Prover
from kernelhub.engine.mep.bundle import Bundle
from kernelhub.engine.mep.model import MEP_FILE
from kernelhub.jobs import lifecycle
from kernelhub.jobs.allowances import has_room_for_a_job
from kernelhub.jobs.kinds import ExtractOptions
from kernelhub.jobs.models import Job
from kernelhub.sources.models import Upload
from tasks.attempt import Attempt
from tasks.metered_client import MeteredClient


def extract(attempt: Attempt) -> tuple[str, None]:
    """Ends its job in the transaction that adds the kernel, so that neither happens alone."""
    job = attempt.job
    options = ExtractOptions.model_validate(job.options)
    if not (upload := Upload.objects.filter(pk=options.upload).first()):
        raise BadRequest("the uploaded sources have been removed")
    attempt.report(0.1, "Reading the sources")
    draft = extraction.drafted(upload.program(), options)
    attempt.report(0.3, "Choosing sizes, and running the original")
    prover = Prover(attempt.host, None, attempt.checkpoint, lambda text: attempt.report(0.6, text))
    proof = extraction.finished(draft, prover, lambda: MeteredClient(job.project_id))
    result = extraction.result_of(proof) | {"mep": extraction.files_of(proof)[MEP_FILE].decode()}
    with lifecycle.holding(job):
        if proof.is_whole:
            bundle, is_full = Bundle(proof.draft.mep()), not has_room_for_a_job(job.project)
            submission = submit_kernel(job.project, bundle, job.created_by, background=is_full)
            result["url"] = submission.variant.revision.get_absolute_url()
        lifecycle.finish(job, Job.State.SUCCEEDED, proof.message, result)
    return proof.message, None
