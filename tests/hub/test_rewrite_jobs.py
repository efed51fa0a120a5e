"""Ports, and what a hub adds to an optimisation."""

import pytest

from kernelhub.catalog.models import Variant
from kernelhub.engine.runners.devices import discover
from kernelhub.jobs.lifecycle import claim_next
from kernelhub.jobs.models import Job
from kernelhub.jobs.services import create_job
from kernelhub.profiles.services import attach_metrics
from kernelhub.results.services import register_devices
from tasks.attempt import Attempt
from tasks.execution import execute
from tests.hub.records import CPU, online_worker
from tests.hub.test_execution import run_next
from tests.support import prefix_sum
from tests.support.model_server import fenced

PORT = {"kind": "port", "kernel": "prefix-sum", "options": {"language": "CUDA"}}


def test_a_port_waits_for_a_worker_that_runs_its_language_and_the_original(original, api):
    route = f"jobs/{api.post('jobs/', PORT).json()['id']}/"
    assert claim_next(online_worker()) is None
    assert "runs CUDA on a GPU, or emulates it" in api.get(route).json()["message"]
    assert claim_next(online_worker("gpu", {"Made-up GPU": ["cuda"]}, model="any")) is None
    assert "runs both CUDA and the OpenMP original" in api.get(route).json()["message"]
    assert claim_next(online_worker("both", {CPU: ["openmp"]}, emulated=["cuda"], model="any"))


def test_the_form_offers_only_other_languages(original, browser):
    form = f"/variants/{original.pk}/port/"
    assert "not one of the available choices" in browser.post(form, {"language": "openmp"}).text
    assert "to HIP" in browser.post(form, {"language": "hip"}, follow=True).text
    job = Job.objects.get()
    assert (job.kind, job.options["language"], job.options["rounds"]) == ("port", "hip", 3)


@pytest.mark.needs("gcc", "g++")
@pytest.mark.django_db(transaction=True)
def test_a_repaired_port_descends_from_what_was_ported_and_is_marked_as_untimed(
    original, api, browser, model_server
):
    model_server.script = [
        prefix_sum.ported(prefix_sum.GPU_PORT.replace("j <= i", "j < i"), "cuda"),
        fenced(prefix_sum.GPU_PORT, "Include the element itself.", "cuda"),
    ]
    host = discover(["openmp", "cuda"])
    register_devices(host.devices)
    cpu = host.named("cpu")[0].name
    job_id = api.post("jobs/", PORT | {"device": cpu, "sizes": {"n": 200}}).json()["id"]
    worker = online_worker(languages={cpu: ["openmp"]}, emulated=["cuda"], model="scripted")
    execute(Attempt(claim_next(worker), host))

    result = api.get(f"jobs/{job_id}/").json()["result"]
    assert [candidate["status"] for candidate in result["candidates"]] == ["wrong_result", "ok"]
    assert (result["emulated"], result["time_ms"]) == (True, None)
    port = Variant.objects.get(pk=result["port"])
    assert (port.language, port.parent, port.origin) == ("cuda", original, "llm")
    assert "so it has no time" in browser.get(f"/jobs/{job_id}/").text


@pytest.mark.needs("gcc")
@pytest.mark.django_db(transaction=True)
@pytest.mark.long
def test_an_optimisation_is_told_attached_metrics_and_stores_the_tuned_values(
    original, user, api, browser, model_server
):
    attach_metrics(original, prefix_sum.METRICS.encode(), "metrics.csv", user)
    model_server.script = [prefix_sum.tunable(0, 1)]
    create_job("optimize", original, user, options={"rounds": 1, "candidates": 1})
    job = run_next()
    assert "occupancy: 12.5%" in model_server.prompts[0]
    # Only full verdicts are stored: the one that ranked it, and the confirmation.
    stored = job.measurements.filter(series__variant=job.result["best"])
    assert [(m.series.params, len(m.verdict.sizes_checked) > 1) for m in stored] == [
        ({"WAY": 1}, True)
    ] * 2
    assert job.result["candidates"][0]["tuning"]["proposed"] == {"WAY": 0}
    assert "the best is WAY=1" in browser.get(job.get_absolute_url()).text
    assert "Quick time" in browser.get(job.candidates.get().get_absolute_url()).text
    (candidate,) = api.get(f"jobs/{job.pk}/candidates/").json()["items"]
    assert [trial["params"]["WAY"] for trial in candidate["tuning"]["trials"]] == [0, 1]
