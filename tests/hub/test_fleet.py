from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from kernelhub import __version__
from kernelhub.accounts.models import Project
from kernelhub.catalog.models import Variant
from kernelhub.catalog.services import add_variant, submit_kernel
from kernelhub.engine.mep.bundle import Bundle
from kernelhub.jobs.lifecycle import claim_next
from kernelhub.jobs.models import Job, Worker
from kernelhub.jobs.services import create_job
from kernelhub.results.models import Device
from tests.hub.records import CPU, GPU, online_worker, variant_of
from tests.support import prefix_sum
from tests.support.meps import make_variant

EVERYWHERE = "kernels/prefix-sum/benchmarks/"


@pytest.fixture
def cuda(original):
    keys = 'source = "g.cu"\n[[launch]]\nkernel = "scan"\nargs = ["y"]\ngrid = 1\nblock = 1'
    files = {"g.toml": keys, "g.cu": "__global__ void scan(int *y) {}"}
    return add_variant(
        original, make_variant(original.revision.mep, files), "g", "submitted", None
    )[0]


def gpu_host(name="gpu:1", **details):
    return online_worker(name, {GPU: ["cuda", "openmp"], CPU: ["openmp"]}, **details)


def falls_silent(name):
    Worker.objects.filter(name=name).update(seen_at=timezone.now() - timedelta(minutes=5))


def test_a_job_with_no_device_is_left_to_a_gpu_while_one_is_online(cuda):
    cpu_host, job = online_worker(emulated=["cuda"]), create_job("benchmark", cuda, None)
    gpu_host()
    assert claim_next(cpu_host) is None
    falls_silent("gpu:1")
    assert claim_next(cpu_host) == job


def test_a_submission_is_left_to_a_gpu_for_its_variants_sake(original, cuda):
    cpu_host, _ = online_worker(), gpu_host()
    job = create_job("benchmark", original, None, options={"also": [cuda.pk]})
    assert claim_next(cpu_host) is None
    falls_silent("gpu:1")
    assert claim_next(cpu_host) == job


def test_of_several_gpu_languages_one_that_a_card_online_runs_decides(original, cuda):
    hip = variant_of(original, "hip")
    Variant.objects.filter(pk=hip.pk).update(language="hip")
    cpu_host = online_worker(emulated=["cuda", "hip"])
    amd_host = online_worker("amd:1", {GPU: ["hip"], CPU: ["openmp"]})
    job = create_job("benchmark", original, None, options={"also": [cuda.pk, hip.pk]})
    assert (claim_next(cpu_host), claim_next(amd_host)) == (None, job)


def test_a_job_is_not_left_to_a_gpu_host_that_cannot_run_its_original(cuda):
    cpu_host, job = online_worker(emulated=["cuda"]), create_job("benchmark", cuda, None)
    online_worker("no gcc", {GPU: ["cuda"]})
    assert claim_next(cpu_host) == job


def test_one_request_gives_each_device_the_variants_that_it_can_time(api, original, cuda):
    fast = variant_of(original, "fast")
    gpu_host(), gpu_host("gpu:2"), online_worker("old", {"Retired CPU": ["openmp"]})
    falls_silent("old")
    reply = api.post(EVERYWHERE, "")
    assert reply.status_code == 202, reply.text
    assert [(j["device"], j["variant"], j["options"]["also"]) for j in reply.json()["jobs"]] == [
        (GPU, cuda.pk, []),
        (CPU, original.pk, [fast.pk]),
    ]
    assert reply.json()["skipped"] == [
        {"device": "Retired CPU", "reason": "no worker with it is online"}
    ]
    (job,) = api.post(EVERYWHERE, {"variant": "g", "sizes": {"n": 64}}).json()["jobs"]
    assert (job["device"], job["sizes"]) == (GPU, {"n": 64})


def test_all_devices_get_a_job_or_none_does(api, original, cuda):
    assert "no worker has started" in api.post(EVERYWHERE, {}).json()["detail"]
    gpu_host()
    Project.objects.update(job_limit=1)
    assert api.post(EVERYWHERE, {}).status_code == 400
    assert not Job.objects.exists()


def test_one_click_says_where_it_was_queued_and_where_not(browser, cuda):
    gpu_host()
    page = browser.post(f"/variants/{cuda.pk}/benchmark-everywhere/", follow=True).text
    assert f"Queued on {GPU}. Not on {CPU}: it cannot time this CUDA code." in page
    falls_silent("gpu:1")
    page = browser.post(f"/variants/{cuda.pk}/benchmark-everywhere/", follow=True).text
    assert "Nothing was queued" in page


def test_workers_show_their_health_and_a_dead_one_goes_once_its_host_has_another(api):
    online_worker("a:1", version=__version__)
    online_worker("b:1", version="0.0.1", hears_broker=False)
    for name in ("a:0", "c:1"):
        online_worker(name)
        falls_silent(name)
    workers = api.get("/api/v1/workers/").json()["items"]
    health = [(w["name"], w["health"], len(w["problems"])) for w in workers]
    assert health == [("a:1", "ok", 0), ("b:1", "impaired", 2), ("c:1", "offline", 0)]


def test_the_devices_page_counts_every_job_and_names_only_ones_own(browser, original, cuda):
    worker, secret = online_worker(), Project.objects.create(slug="secret", name="Zebra")
    hidden = submit_kernel(secret, Bundle(prefix_sum.mep()), None).variant
    mine = create_job("benchmark", original, User.objects.create_user("colleague"))
    assert all(claim_next(worker) for _ in range(2))
    create_job("benchmark", hidden, None, device=Device.objects.get(name=CPU))
    create_job("benchmark", hidden, None, device=Device.objects.create(name="Zebra GPU"))
    create_job("benchmark", cuda, None)
    reply = browser.get("/devices/")
    (state,) = reply.context["devices"]
    assert (state.cards, state.running, state.queued, reply.context["queued_for_any"]) == (
        1,
        2,
        1,
        1,
    )
    assert reply.context["workers"][0].cards[0].jobs == [mine]
    assert "1 in other projects" in reply.text
    assert "1 job that no worker can run now" in reply.text
    assert "Waiting for a worker that runs CUDA on a GPU, or emulates it." in reply.text
    assert "Zebra" not in reply.text
