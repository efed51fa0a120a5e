from kernelhub.jobs.models import Job
from kernelhub.results.recording import record
from tasks.attempt import Attempt
from tasks.execution import execute
from tests.hub.records import claim_only, devices_for, imported, imported_variant, online_worker
from tests.prediction.samples import SPACE, time_of


def tuned_on_three_gpus(project, **fields):
    variant = imported_variant(project)
    devices = devices_for(variant, ("GPU A", "GPU B", "GPU C")).values()
    record(
        imported(
            variant, time_of(params, speed) or 99, device, params=params, sizes={"n": 64}, **fields
        )
        for device, speed in zip(devices, (1, 2, 4), strict=True)
        for params in SPACE
    )
    return variant


def run_prediction():
    """On a worker that has no device and runs no language."""
    job = claim_only("predict", online_worker(languages={"Some CPU": []}))
    execute(Attempt(job, None))
    return Job.objects.get(pk=job.pk)
