from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from kernelhub.engine.optimize.options import PortOptions
from kernelhub.jobs import lifecycle
from kernelhub.jobs.kinds import KINDS, Needs
from kernelhub.jobs.models import Job, Worker
from kernelhub.jobs.services import cancel_job, create_job, queue_job
from kernelhub.results.models import Device
from tests.hub.records import online_worker


@pytest.fixture
def queue(original, user):
    return lambda kind="benchmark", **details: create_job(kind, original, user, **details)


def fall_silent():
    Job.objects.update(heartbeat_at=timezone.now() - timedelta(minutes=1))
    lifecycle.recover_lapsed()


@pytest.mark.django_db(transaction=True)
def test_racing_workers_claim_each_job_exactly_once(queue):
    queued = [queue().pk for _ in range(20)]

    def claim_all(worker):
        try:
            return [job.pk for job in iter(lambda: lifecycle.claim_next(worker), None)]
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        claims = pool.map(claim_all, [online_worker(f"worker {n}") for n in range(4)])
    assert sorted(pk for claimed in claims for pk in claimed) == queued


def test_a_worker_takes_only_what_it_can_run(queue):
    gpu_host = online_worker("gpu host", {"Made-up GPU": ["cuda"]})
    first, second = (online_worker(name, {name: ["openmp"]}) for name in ("first", "second"))
    job = queue(device=Device.objects.get(name="second"))
    assert [lifecycle.claim_next(worker) for worker in (gpu_host, first, second)] == [
        None,
        None,
        job,
    ]


def test_an_optimisation_waits_while_the_worker_with_a_model_restarts(queue, api):
    plain, _ = online_worker(), online_worker("two", model="any")
    job = queue("optimize")
    assert lifecycle.claim_next(plain) is None
    Worker.objects.filter(name="two").delete()
    assert lifecycle.claim_next(plain) is None
    assert api.get(f"jobs/{job.pk}/").json()["message"] == "Waiting for a worker that has a model."
    assert lifecycle.claim_next(online_worker("two", model="any")) == job


def test_an_optimisation_on_a_hub_without_a_model_fails_and_says_what_to_set(queue):
    online_worker()
    job = queue("optimize")
    assert (job.state, "KERNELHUB_LLM_MODEL" in job.message) == ("failed", True)


def test_a_kind_may_have_no_kernel(project, user, api, monkeypatch):
    monkeypatch.setitem(KINDS, "import", Needs(PortOptions, "options__language"))
    job = queue_job("import", project, user, {"language": "opencl"})
    assert lifecycle.claim_next(online_worker()) is None
    waiting = api.get(f"jobs/{job.pk}/").json()
    assert (waiting["kernel"], waiting["message"]) == (
        None,
        "Waiting for a worker that runs OpenCL.",
    )
    monkeypatch.setitem(KINDS, "import", Needs(PortOptions, language=None))
    assert lifecycle.claim_next(online_worker()) == job


def test_background_jobs_give_way(queue):
    example, users, worker = queue(background=True), queue(), online_worker()
    assert lifecycle.claim_next(worker) == users
    assert lifecycle.claim_next(worker) == example


def test_a_job_with_heartbeats_stays_with_its_worker(queue):
    queue()
    job = lifecycle.claim_next(worker := online_worker())
    Job.objects.update(heartbeat_at=timezone.now() - timedelta(minutes=1))
    lifecycle.send_heartbeat(worker, [job])
    lifecycle.recover_lapsed()
    assert Job.objects.get().state == "running"


def test_a_silent_workers_job_passes_on_and_the_old_attempt_can_write_nothing(queue):
    queue()
    stale = lifecycle.claim_next(worker := online_worker())
    fall_silent()
    fresh = lifecycle.claim_next(worker)
    with pytest.raises(lifecycle.JobLost):
        lifecycle.finish(stale, Job.State.FAILED, "late")
    lifecycle.finish(fresh, Job.State.SUCCEEDED, "done")
    assert (Job.objects.get().state, Job.objects.get().attempt) == ("succeeded", 2)


def test_a_job_that_keeps_losing_workers_is_given_up_but_a_clean_stop_does_not_count(queue):
    queue()
    worker = online_worker()
    for _ in range(lifecycle.MOST_LAPSES):
        lifecycle.hand_back(lifecycle.claim_next(worker))
        assert lifecycle.claim_next(worker)
        fall_silent()
    assert Job.objects.get().state == "failed"
    assert "vanished 3 times" in Job.objects.get().message


def test_a_cancelled_job_stays_cancelled(queue, user):
    job = queue()
    running = lifecycle.claim_next(online_worker())
    cancel_job(job, user)
    with pytest.raises(lifecycle.JobLost):
        lifecycle.finish(running, Job.State.SUCCEEDED, "done")
    assert Job.objects.get().state == "cancelled"
