import pytest

from kernelhub.jobs.models import Job
from tests.hub.records import CPU, online_worker, variant_of

pytestmark = pytest.mark.usefixtures("original")
BENCHMARK = {"kind": "benchmark", "kernel": "prefix-sum"}


def test_a_job_takes_a_device_a_variant_sizes_and_options(api, original):
    online_worker(model="any")
    fast = variant_of(original, "fast")
    body = {"kind": "optimize", "device": "made-up", "variant": fast.pk, "sizes": {"n": 99}}
    response = api.post("jobs/", BENCHMARK | body | {"options": {"rounds": 2}})
    job = response.json()
    assert (response.status_code, job["state"], job["result"]) == (202, "queued", None)
    assert (job["device"], job["variant"], job["sizes"]) == (CPU, fast.pk, {"n": 99})
    assert (job["options"]["rounds"], job["options"]["candidates"]) == (2, 3)


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"kind": "polish"}, 400, "kind: is 'polish'"),
        ({"kernel": "absent"}, 404, "no kernel 'absent'"),
        ({"device": "H100"}, 400, "names no device"),
        ({"variant": "absent"}, 400, "no variant"),
        ({"variant": 10**30}, 400, "no variant"),
        ({"sizes": {"m": 3}}, 400, "no size 'm'"),
        ({"sizes": {"n": 0}}, 400, "n=0 is not allowed"),
        ({"sizes": {"n": 10**12}}, 400, "the limit is"),
        ({"options": {"params": {"TILE": 4}}}, 400, "no parameter 'TILE'"),
        ({"options": {"also": [999999]}}, 400, "options.also"),
        ({"kind": "optimize", "options": {"round": 2}}, 400, "did you mean 'rounds'"),
        ({"kind": "optimize", "options": {"rounds": 0}}, 400, "options.rounds"),
        ({"kind": "port"}, 400, "options.language: missing"),
        ({"kind": "port", "options": {"language": "openmp"}}, 400, "already in OpenMP"),
    ],
)
def test_a_job_that_could_not_run_is_refused_at_once(api, change, status, cause):
    response = api.post("jobs/", BENCHMARK | change)
    assert response.status_code == status
    assert cause in response.json()["detail"]
    assert not Job.objects.exists()


def test_a_queued_job_says_what_it_waits_for(api):
    route = f"jobs/{api.post('jobs/', BENCHMARK).json()['id']}/"
    assert "none is online" in api.get(route).json()["message"]
    assert "none is online" in api.get("jobs/").json()["items"][0]["message"]
    online_worker("gpu host", {"Made-up GPU": ["cuda"]})
    assert api.get(route).json()["message"] == "Waiting for a worker that runs OpenMP."
    online_worker()
    assert api.get(route).json()["message"] == "Waiting for its turn."


def test_cancelling_ends_an_active_job_and_leaves_an_ended_one(api):
    queued, ended = (api.post("jobs/", BENCHMARK).json()["id"] for _ in range(2))
    Job.objects.filter(pk=ended).update(state="succeeded")
    assert api.post(f"jobs/{queued}/cancel/").json()["state"] == "cancelled"
    assert api.post(f"jobs/{ended}/cancel/").json()["state"] == "succeeded"
    assert [job["id"] for job in api.get("jobs/?state=cancelled").json()["items"]] == [queued]
    assert api.post(f"jobs/{10**30}/cancel/").status_code == 404
