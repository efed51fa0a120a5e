"""What users do to jobs. What workers do is in `lifecycle`."""

import logging
import threading
from collections.abc import Mapping
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from kernelhub.accounts.models import Project
from kernelhub.catalog.models import Variant
from kernelhub.celery import WAKE_TASK, app
from kernelhub.engine.mep.languages import GPU_LANGUAGES
from kernelhub.engine.mep.model import Place, Sizes
from kernelhub.engine.mep.parse import validate
from kernelhub.engine.mep.plan import check_restrictions, choose_params, make_plan
from kernelhub.engine.mep.sizes import choose_sizes
from kernelhub.engine.optimize.port import check_port
from kernelhub.jobs import allowances
from kernelhub.jobs.kinds import KINDS
from kernelhub.jobs.models import Job, Worker
from kernelhub.results.models import Device

logger = logging.getLogger(__name__)

_BY_NEED_OF_A_GPU = ("cuda", "hip", "opencl")


def create_job(
    kind: str,
    variant: Variant,
    user: User | None,
    *,
    device: Device | None = None,
    sizes: Sizes | None = None,
    options: Mapping[str, Any] | None = None,
    background: bool = False,
) -> Job:
    """Refuses at once whatever a worker would refuse without running anything."""
    checked = _checked(kind, options)
    if kind == Job.Kind.PORT:
        check_port(variant.content, checked["language"])
    also = set(checked.get("also", []))
    runnable = variant.revision.variants.exclude(origin=Variant.Origin.IMPORTED)
    known = runnable.filter(pk__in=also).values_list("pk", flat=True)
    if strangers := also - set(known):
        raise Place("", "options.also").error(
            f"{min(strangers)} is no variant of {variant.revision} that has a source"
        )
    spec = variant.revision.spec
    all_sizes = choose_sizes(spec, sizes)
    params = choose_params(variant.content, checked.get("params"))
    check_restrictions(variant.content, all_sizes, params)
    make_plan(spec, variant.content, all_sizes, params)
    return queue_job(
        kind,
        variant.kernel.project,
        user,
        checked,
        variant=variant,
        device=device,
        sizes=all_sizes,
        background=background,
    )


def queue_job(
    kind: str, project: Project, user: User | None, options: Mapping[str, Any], **fields: Any
) -> Job:
    """Called directly for a kind that has no kernel when it starts."""
    job = Job(
        project=project, kind=kind, options=_checked(kind, options), created_by=user, **fields
    )
    if not job.background:
        allowances.check_room_for_a_job(project)
    if KINDS[kind].model == "required":
        allowances.check_tokens_left(project.pk)
        _fail_on_a_hub_without_a_model(job)
    job.lead_language = _lead_language(job)
    job.save()
    if not job.background:  # Those wait for an idle worker, which looks unasked.
        transaction.on_commit(wake_a_worker)
    return job


def _fail_on_a_hub_without_a_model(job: Job) -> None:
    """Only now: later, a worker with a model may just be restarting."""
    if set(Worker.objects.online().values_list("model", flat=True)) == {""}:
        job.state, job.finished_at = Job.State.FAILED, timezone.now()
        job.message = (
            "No model is configured on any worker: set KERNELHUB_LLM_MODEL, with OPENAI_API_KEY "
            "for a hosted model or OPENAI_BASE_URL for your own server."
        )


def _lead_language(job: Job) -> str:
    """A submission's CUDA variants need a GPU, though its original may be for a CPU."""
    also = Variant.objects.filter(pk__in=job.options.get("also", []))
    others = set(also.values_list("language", flat=True))
    if job.language in GPU_LANGUAGES or not others:
        return job.language or ""
    wanted = [name for name in _BY_NEED_OF_A_GPU if name in {job.language, *others}]
    on_gpus = {name for worker in Worker.objects.online() for name in worker.gpu_languages}
    return min(wanted, key=lambda name: name not in on_gpus, default=job.language or "")


def _checked(kind: str, options: Mapping[str, Any] | None) -> dict[str, Any]:
    checked = validate(KINDS[kind].options, options or {}, Place("", "options"))
    return checked.model_dump(mode="json")


def wake_a_worker() -> None:
    """Workers also look unasked, so a broker that is down neither delays nor fails a request."""

    def publish() -> None:
        try:
            app.send_task(WAKE_TASK)
        except Exception as error:  # Each transport has its own.
            logger.warning("The broker is unreachable, so jobs start a little later: %s", error)

    threading.Thread(target=publish, daemon=True).start()


def cancel_job(job: Job, user: User) -> None:
    """A running job's worker notices within a second, and may write nothing more meanwhile."""
    message = f"Cancelled by {user.username}."
    ended = {"state": Job.State.CANCELLED, "message": message, "finished_at": timezone.now()}
    with transaction.atomic():
        if Job.objects.filter(pk=job.pk).active().update(**ended):
            job.log.create(text=message)
    job.refresh_from_db(fields=list(ended))


def requeue_job(job: Job, user: User) -> None:
    """The next claim raises its attempt's number, so the earlier worker can still write nothing."""
    message = f"Resumed by {user.username}."
    fresh = {"state": Job.State.QUEUED, "finished_at": None, "lapses": 0, "created_by": user}
    with transaction.atomic():
        allowances.check_room_for_a_job(job.project)
        if Job.objects.filter(pk=job.pk, state=job.state).update(message=message, **fresh):
            job.log.create(text=message)
            transaction.on_commit(wake_a_worker)
    job.refresh_from_db(fields=["message", *fresh])
