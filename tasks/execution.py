"""Runs a claimed job, and ends it according to whose fault a failure was."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.db import InterfaceError, InternalError, OperationalError

from kernelhub.catalog.services import note_admission
from kernelhub.engine.errors import HostFault, KernelHubError, MepRefused
from kernelhub.engine.runners.process import Checkpoint
from kernelhub.jobs import lifecycle
from kernelhub.jobs.models import Job
from tasks.attempt import Attempt, WorkerStopping
from tasks.benchmark import benchmark
from tasks.extract import extract
from tasks.imports import import_results
from tasks.lease import LeaseLapsed
from tasks.optimize import optimize
from tasks.port import port
from tasks.predict import predict
from tasks.streamk import streamk
from tasks.synthesize import synthesize
from tasks.tune import tune

logger = logging.getLogger(__name__)

CardCheck = Callable[[str, Checkpoint], bool]

_NO_FAULT_OF_THE_JOBS = (
    *(WorkerStopping, lifecycle.JobLost, LeaseLapsed),
    *(OperationalError, InterfaceError, InternalError),  # The last ends a frozen transaction.
)

# Each returns the job's message and its result, or None for that if it has ended the job itself.
_KINDS: dict[str, Callable[[Attempt], tuple[str, dict[str, Any] | None]]] = {
    Job.Kind.BENCHMARK: benchmark,
    Job.Kind.OPTIMIZE: optimize,
    Job.Kind.TUNE: tune,
    Job.Kind.PREDICT: predict,
    Job.Kind.STREAMK: streamk,
    Job.Kind.SYNTHESIZE: synthesize,
    Job.Kind.PORT: port,
    Job.Kind.EXTRACT: extract,
    Job.Kind.IMPORT: import_results,
}


def execute(attempt: Attempt, is_broken: CardCheck = lambda card, checkpoint: False) -> None:
    try:
        _run(attempt, is_broken)
    except WorkerStopping:
        logger.info("Interrupted, since the worker is stopping")
        with suppress(lifecycle.JobLost):
            lifecycle.hand_back(attempt.job)
    except lifecycle.JobLost:
        logger.info("Dropped: it was cancelled, or has passed to another worker")


def _run(attempt: Attempt, is_broken: CardCheck) -> None:
    job = attempt.job
    try:
        lifecycle.still_held([job]).update(card=attempt.card)
        message, result = _KINDS[job.kind](attempt)
    except _NO_FAULT_OF_THE_JOBS:
        raise
    except Exception as error:
        if isinstance(error, HostFault) and is_broken(attempt.card, attempt.checkpoint):
            logger.warning("Interrupted, since its card broke down: %s", error)
            lifecycle.hand_back_interrupted(job, "Its card broke down")
        else:
            lifecycle.finish(job, Job.State.FAILED, message := _explain(attempt, error))
            logger.info("Failed: %s", message.partition("\n")[0])
    else:
        if result is not None:
            lifecycle.finish(job, Job.State.SUCCEEDED, message, result)
        logger.info("Succeeded: %s", message.partition("\n")[0])


def _explain(attempt: Attempt, error: Exception) -> str:
    if isinstance(error, MepRefused):
        if attempt.job.variant and attempt.is_typical:
            note_admission(attempt.variant.revision, refusal=str(error))
        return f"The MEP is refused: {error}"
    if isinstance(error, HostFault):
        return f"A fault of the worker's host, not of the kernel: {error}"
    if isinstance(error, KernelHubError):
        return str(error)[:1].upper() + str(error)[1:]
    logger.error("It met a bug", exc_info=error)
    return f"A bug in KernelHub ({type(error).__name__}). The worker's log has the details."
