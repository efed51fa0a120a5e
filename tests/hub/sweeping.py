"""Sweeps run by the workers' own code, on the made-up device of `tests.streamk.scripted`."""

import pytest

from kernelhub.engine.streamk.options import StreamKOptions
from kernelhub.jobs.models import Job
from kernelhub.jobs.services import cancel_job
from kernelhub.streamk.services import queue_sweep
from tasks.attempt import Attempt
from tasks.execution import execute
from tests.hub.records import claim_only, online_worker
from tests.streamk.scripted import HOST, ONE_TILE, RAGGED, Script


def run_sweep(script, at=None, act=None):
    """`act` is called with the attempt as the sweep arrives at the shape `at`."""
    attempt = Attempt(claim_only("streamk", online_worker()), HOST)
    script.arriving = lambda shape: shape == at and act(attempt)
    execute(attempt)
    return Job.objects.get(pk=attempt.job.pk)


def cancelled_sweep(project, user):
    """With the first of its two shapes finished."""
    queue_sweep(project, user, StreamKOptions(shapes=[ONE_TILE, RAGGED], language="openmp"))
    with pytest.MonkeyPatch.context() as patch:
        return run_sweep(Script(patch), RAGGED, lambda attempt: cancel_job(attempt.job, user))
