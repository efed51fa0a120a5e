"""Workers that die, and servers that go away and come back."""

import re
import signal

import psycopg
import pytest

from tests.end_to_end.test_fleet import endless_job
from tests.support import prefix_sum
from tests.support.hub import all_ended, spinning_children
from tests.support.model_server import fenced
from tests.support.servers import wait_for

pytestmark = [pytest.mark.long, pytest.mark.needs("gcc", "postgresql", "redis", "sandbox")]

ONE_CANDIDATE = {"rounds": 1, "candidates": 1}


def benchmark(site):
    return site.post("jobs/", kind="benchmark", kernel="prefix-sum")["id"]


def test_a_job_submitted_while_redis_is_down_runs_and_wake_ups_come_back_with_redis(broker, site):
    worker = site.start_worker()
    broker.stop(signal.SIGKILL)
    assert site.ended(site.post("kernels/", **prefix_sum.as_json())["job"])["state"] == "succeeded"
    wait_for(lambda: site.worker_of(worker)["health"] == "impaired", "the outage to show")

    broker.start()
    wait_for(lambda: site.worker_of(worker)["health"] == "ok", "the worker to be well")
    earlier = len(site.log)

    def is_woken():
        site.ended(benchmark(site))
        return "woken by the broker" in site.log[earlier:]

    wait_for(is_woken, "the worker to consume again")


def test_a_killed_workers_job_resumes_elsewhere_and_pays_for_no_reply_twice(model_server, site):
    model_server.script = [fenced(prefix_sum.BROKEN), model_server.hang, fenced(prefix_sum.FAST)]
    first = site.start_worker()
    site.ended(site.post("kernels/", **prefix_sum.as_json())["job"])
    job = site.post("jobs/", kind="optimize", kernel="prefix-sum", options=ONE_CANDIDATE)
    wait_for(lambda: len(model_server.requests) == 2, "the repair to be asked for")
    site.start_worker()
    first.kill()

    job = site.ended(job["id"])
    assert [each["status"] for each in job["result"]["candidates"]] == ["compile_error", "ok"]
    assert len(model_server.requests) == 3
    assert any("vanished; the job will resume" in line for line in job["log"])


def test_a_frozen_worker_wakes_to_find_its_job_done_and_stores_nothing(model_server, site):
    model_server.script = [model_server.hang, fenced(prefix_sum.FAST)]
    first = site.start_worker()
    site.ended(site.post("kernels/", **prefix_sum.as_json())["job"])
    job = site.post("jobs/", kind="optimize", kernel="prefix-sum", options=ONE_CANDIDATE)
    wait_for(lambda: model_server.requests, "the model to be asked")
    first.send_signal(signal.SIGSTOP)
    try:
        site.start_worker()
        done = site.ended(job["id"])
    finally:
        first.send_signal(signal.SIGCONT)
    wait_for(lambda: re.search(r"\] (Dropped|Interrupted)", site.log), "the first to let go")
    wait_for(lambda: site.worker_of(first)["health"] == "ok", "the first to be back")
    assert (done["state"], site.get(f"jobs/{job['id']}/")) == ("succeeded", done)


def test_a_frozen_redis_shows_as_a_problem_and_holds_up_no_job(broker, site):
    worker = site.start_worker()
    broker.process.send_signal(signal.SIGSTOP)
    try:
        job = site.post("kernels/", **prefix_sum.as_json())["job"]
        assert site.ended(job)["state"] == "succeeded"
        wait_for(lambda: site.worker_of(worker)["health"] == "impaired", "the outage to show")
    finally:
        broker.process.send_signal(signal.SIGCONT)


def test_a_job_that_outlives_three_workers_is_given_up(database, site):
    site.post(f"jobs/{site.post('kernels/', **prefix_sum.as_json())['job']}/cancel/")
    job = endless_job(site, timeout=3000)
    for _ in range(3):
        children = spinning_children(worker := site.start_worker())
        worker.kill()
        wait_for(lambda ended=children: all_ended(ended), "the orphans to end")
        with psycopg.connect(database.url) as connection:  # Saves waiting for the lapse.
            connection.execute("UPDATE jobs_job SET heartbeat_at = now() - interval '1 hour'")
    site.start_worker()
    assert site.ended(job["id"])["message"] == "Given up after its worker vanished 3 times."


def test_a_worker_cut_off_from_the_database_stops_its_job_and_resumes_it_later(database, site):
    site.post(f"jobs/{site.post('kernels/', **prefix_sum.as_json())['job']}/cancel/")
    job = endless_job(site, timeout=3000)
    children = spinning_children(worker := site.start_worker())
    database.stop(signal.SIGQUIT)
    assert site.api.get("jobs/").status_code == 503
    wait_for(lambda: all_ended(children), "the job to stop, so that another may take it")

    database.start()
    spinning_children(worker)
    log = site.get(f"jobs/{job['id']}/")["log"]
    assert "The database failed; the job will resume." in log
    assert not any("vanished" in line for line in log)
