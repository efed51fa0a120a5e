from collections.abc import Iterable

from django.contrib.auth.models import User

from kernelhub.accounts.selectors import projects_for
from kernelhub.jobs.matching import distinct_workers, lacking, runnable_by_any
from kernelhub.jobs.models import Job, JobQuerySet, Worker


def jobs_for(user: User) -> JobQuerySet:
    return (
        Job.objects.filter(project__in=projects_for(user))
        .select_related("variant__kernel__project", "device", "created_by")
        .defer("variant__files", "variant__keys")
    )


def languages_online() -> set[str]:
    workers = Worker.objects.online()
    return {name for worker in workers for name in (*worker.timed_languages, *worker.emulated)}


def languages_timed_online() -> set[str]:
    return {name for worker in Worker.objects.online() for name in worker.timed_languages}


def models_online() -> list[str]:
    return sorted(set(Worker.objects.online().exclude(model="").values_list("model", flat=True)))


def explained(jobs: Iterable[Job]) -> list[Job]:
    """The jobs, with each queued one's message saying what it waits for."""
    jobs = list(jobs)
    queued = {job.pk: job for job in jobs if job.state == Job.State.QUEUED}
    workers = distinct_workers() if queued else []
    runnable = set(runnable_by_any(workers).filter(pk__in=queued).values_list("pk", flat=True))
    lacks: dict[object, str] = {}
    for job in queued.values():
        if not workers:
            job.message = "Waiting for a worker: none is online. Start one with kernelhub worker."
        elif job.pk not in runnable:
            if (sort := (job.kind, job.variant_id, job.device_id, job.language)) not in lacks:
                lacks[sort] = lacking(job, workers)
            job.message = f"Waiting for a worker that {lacks[sort]}."
        elif job.background:
            job.message = "Waiting for an idle worker."
        else:
            job.message = "Waiting for its turn."
    return jobs
