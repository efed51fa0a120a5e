"""The site on PostgreSQL and Redis, with workers in processes of their own."""

import re
from pathlib import Path

import pytest
import redis

from tests.support import prefix_sum
from tests.support.hub import all_ended, spinning_children
from tests.support.model_server import API_KEY
from tests.support.servers import wait_for

pytestmark = pytest.mark.needs("gcc", "postgresql", "redis", "sandbox")


def endless_job(hub, timeout):
    variant = {"variant": {"source": "endless.c"}, "files": {"endless.c": prefix_sum.ENDLESS}}
    hub.post(f"jobs/{hub.post('kernels/prefix-sum/variants/', **variant)['job']}/cancel/")
    options = {"timeout": timeout}
    return hub.post(
        "jobs/", kind="benchmark", kernel="prefix-sum", variant="endless", options=options
    )


def test_a_worker_refuses_a_database_with_no_hub(hub):
    assert "holds no hub" in hub.run("worker").stderr


def test_the_main_job_through_rest_with_a_separate_worker(model_server, site):
    kernel = site.post("kernels/", **prefix_sum.as_json())
    assert "none is online" in site.get(f"jobs/{kernel['job']}/")["message"]

    worker = site.start_worker()
    assert site.ended(kernel["job"])["result"]["status"] == "ok"

    model_server.script = prefix_sum.wrong_then_broken_then_repaired()
    options = {"rounds": 2, "candidates": 1, "repairs": 1}
    job = site.post("jobs/", kind="optimize", kernel="prefix-sum", device="cpu", options=options)
    result = site.ended(job["id"])["result"]
    statuses = [candidate["status"] for candidate in result["candidates"]]
    assert statuses == ["wrong_result", "wrong_result", "compile_error", "ok"]
    assert result["speedup"] > 5
    winner = site.get(f"kernels/prefix-sum/variants/{result['best']}/")
    assert list(winner["files"].values()) == [prefix_sum.FAST]
    assert winner["parent"] == result["candidates"][2]["variant"]
    assert site.get("usage/")["tokens"] == 4000
    assert API_KEY not in site.log + site.api.get(f"jobs/{job['id']}/candidates/").text
    assert f"[job {job['id']}] Succeeded: r2c1-repair1" in site.log
    assert "woken by the broker" in site.log

    job = endless_job(site, timeout=3000)
    children = spinning_children(worker)
    assert site.post(f"jobs/{job['id']}/cancel/")["state"] == "cancelled"
    wait_for(lambda: all_ended(children), "the cancelled job's children to end")

    (job,) = site.post("kernels/prefix-sum/benchmarks/", variant=result["best"])["jobs"]
    assert site.ended(job["id"])["result"]["time_ms"], "the card is free again"


@pytest.mark.long
@pytest.mark.needs("opencl")
def test_a_time_limit_ends_the_kernels_processes_and_the_worker_loads_no_driver(site):
    worker = site.start_worker()
    (card,) = site.worker_of(worker)["cards"][-1:]
    assert "opencl" in card["languages"]
    site.post("kernels/", **prefix_sum.as_json())
    job = endless_job(site, timeout=15)
    children = spinning_children(worker)
    assert site.ended(job["id"])["result"]["status"] == "timeout"
    wait_for(lambda: all_ended(children), "the children to end")

    assert (
        site.run("submit", Path(__file__).parents[2] / "fixtures/examples/transpose").returncode
        == 0
    )
    libraries = Path(f"/proc/{worker.pid}/maps").read_text()
    assert "libc.so" in libraries
    assert not re.search("pocl|opencl|libcuda|amdhip|libgomp", libraries, re.IGNORECASE)


@pytest.mark.long
def test_many_deliveries_to_two_workers_run_a_job_once(model_server, broker, site):
    site.post("kernels/", **prefix_sum.as_json())
    model_server.script = [model_server.hang]
    options = {"rounds": 1, "candidates": 1}
    job = site.post("jobs/", kind="optimize", kernel="prefix-sum", options=options)
    with redis.Redis.from_url(broker.url) as queue:
        message = wait_for(lambda: queue.lindex("kernelhub", 0), "the wake-up")
        site.start_worker(), site.start_worker()
        wait_for(lambda: model_server.requests, "the job to be under way")
        for _ in range(20):  # What Redis does once a message outlives its visibility timeout.
            queue.lpush("kernelhub", message)
        wait_for(lambda: not queue.exists("kernelhub", "unacked"), "all to be acknowledged")
    assert site.get(f"jobs/{job['id']}/")["state"] == "running"
    model_server.released.set()
    site.ended(job["id"])
    assert (site.log.count(f"[job {job['id']}] Started"), len(model_server.requests)) == (1, 1)
