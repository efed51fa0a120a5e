"""How workers take, keep and end jobs. Every change is conditional, so races are harmless."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Coalesce, Now

from kernelhub.accounts.models import Role
from kernelhub.accounts.selectors import has_role
from kernelhub.jobs.log_context import logging_for
from kernelhub.jobs.matching import runnable_by
from kernelhub.jobs.models import LAPSE, Job, Worker
from kernelhub.jobs.turns import in_turn

logger = logging.getLogger(__name__)

MOST_LAPSES = 3
MOST_INTERRUPTED_ATTEMPTS = 25
_WORKER_FORGOTTEN_AFTER = timedelta(days=7)
_LONG_TRANSACTION_SECONDS = 2


class JobLost(Exception):
    """The job was cancelled, or passed to another attempt."""


def claim_next(worker: Worker, has_room: Callable[[Job], object] = lambda job: True) -> Job | None:
    queued = runnable_by(worker).filter(state=Job.State.QUEUED)
    while job := next(filter(has_room, in_turn(queued)), None):
        if _claim(job, worker) and not _cancel_if_unauthorised(job):
            return job
    return None


def _claim(job: Job, worker: Worker) -> bool:
    unclaimed = Job.objects.filter(pk=job.pk, state=Job.State.QUEUED, attempt=job.attempt)
    job.attempt += 1
    return bool(
        unclaimed.update(
            state=Job.State.RUNNING,
            attempt=job.attempt,
            worker=worker.name,
            card="",
            heartbeat_at=Now(),
            started_at=Coalesce("started_at", Now()),
            message="Starting",
        )
    )


def _cancel_if_unauthorised(job: Job) -> bool:
    """Asked as a job starts, which covers every way in which its creator can lose a role."""
    if not job.created_by or has_role(job.created_by, job.project, Role.CONTRIBUTOR):
        return False
    message = f"Cancelled, because {job.created_by} may no longer contribute to this project."
    with suppress(JobLost):
        finish(job, Job.State.CANCELLED, message)
    return True


def still_held(jobs: Iterable[Job]) -> QuerySet[Job]:
    attempts = Q(pk__in=[])
    for job in jobs:
        attempts |= Q(pk=job.pk, attempt=job.attempt)
    return Job.objects.filter(attempts, state=Job.State.RUNNING)


@contextmanager
def holding(job: Job, **changes: Any) -> Iterator[None]:
    """A transaction that goes ahead only while this attempt still holds the job."""
    with transaction.atomic():
        if not still_held([job]).update(heartbeat_at=Now(), **changes):
            raise JobLost
        began = time.monotonic()
        yield
        if time.monotonic() - began > _LONG_TRANSACTION_SECONDS:  # Heartbeats have passed it by.
            still_held([job]).update(heartbeat_at=Now())


def finish(job: Job, state: Job.State, message: str, result: object = None) -> None:
    progress = 1 if state == Job.State.SUCCEEDED else F("progress")
    # A sweep that fails keeps the shapes that it had finished.
    found = {} if result is None else {"result": result}
    with holding(job, state=state, message=message, progress=progress, finished_at=Now(), **found):
        job.log.create(text=message)


def hand_back(job: Job, cause: str = "Its worker was stopped") -> None:
    message = f"{cause}; the job will resume."
    with holding(job, state=Job.State.QUEUED, message=message):
        job.log.create(text=message)


def hand_back_interrupted(job: Job, cause: str) -> None:
    """Not for ever, since the job itself may be what breaks the database or the card."""
    if job.attempt < MOST_INTERRUPTED_ATTEMPTS:
        hand_back(job, cause)
    else:
        finish(job, Job.State.FAILED, f"{cause}. Given up after {job.attempt} attempts.")


@transaction.atomic
def send_heartbeat(worker: Worker, jobs: Iterable[Job]) -> None:
    names = ("cards", "languages", "emulated", "model", "version", "hears_broker")
    fields = {name: getattr(worker, name) for name in names} | {"seen_at": Now()}
    Worker.objects.update_or_create(name=worker.name, defaults=fields)
    Job.objects.filter(pk__in=_unlocked(still_held(jobs))).update(heartbeat_at=Now())


def _unlocked(jobs: QuerySet[Job]) -> list[int]:
    """One job that waits in a transaction, as behind an import, must not hold up the rest."""
    return list(jobs.select_for_update(skip_locked=True, no_key=True).values_list("pk", flat=True))


def recover_lapsed() -> None:
    """Queues again the jobs whose workers vanished, but gives up on one that keeps killing them."""
    Worker.objects.filter(seen_at__lt=Now() - _WORKER_FORGOTTEN_AFTER).delete()
    lapsed = Job.objects.filter(state=Job.State.RUNNING, heartbeat_at__lt=Now() - LAPSE)
    if not lapsed.exists():
        return
    with transaction.atomic():
        for job in Job.objects.filter(pk__in=_unlocked(lapsed)):
            job.lapses += 1
            if job.lapses < MOST_LAPSES:
                job.state = Job.State.QUEUED
                job.message = f"Its worker, {job.worker}, vanished; the job will resume."
            else:
                job.state, job.finished_at = Job.State.FAILED, Now()
                job.message = f"Given up after its worker vanished {MOST_LAPSES} times."
            job.save(update_fields=["lapses", "state", "message", "finished_at"])
            job.log.create(text=job.message)
            with logging_for(job.pk):
                logger.info(job.message)
