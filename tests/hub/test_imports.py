import gzip

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext

from kernelhub.accounts.models import Action, Membership
from kernelhub.accounts.services import create_token
from kernelhub.catalog.models import Kernel, Variant
from kernelhub.engine.runners.locks import Locks
from kernelhub.jobs.models import Job
from kernelhub.jobs.services import cancel_job
from kernelhub.results.models import Device, Measurement, Ranking, Series
from tasks import imports
from tasks.execution import execute
from tests.hub.conftest import Api
from tests.hub.importing import claim, counts, own_locks, run_imports, send, upload
from tests.imports.samples import GEMM_CSV, GPU, cache, nvbench, nvbench_state

STORED = (Kernel, Variant, Device, Ranking, Series, Measurement)


def stored():
    return [model.objects.count() for model in STORED]


def undo(api, job):
    return api.post(f"imports/{job['id']}/undo/")


def test_a_cache_is_stored_once_whatever_its_name_or_packing(api):
    text = cache(2.0, 1.5, "RuntimeFailedConfig", 0)
    assert counts(send(api, text)) == (4, 0, 0)
    assert counts(send(api, gzip.compress(text.encode()), "other.gz")) == (0, 4, 0)
    best = api.get(f"kernels/add/best/?device={GPU}").json()
    assert (best["params"], best["time_ms"], best["provenance"]) == ({"block": 64}, 1.5, "imported")


def test_a_cache_that_has_grown_adds_only_its_new_records(api):
    assert counts(send(api, cache(3, 2, 1)[:-8])) == (2, 0, 1)
    assert counts(send(api, cache(3, 2, 1))) == (1, 2, 0)


def test_a_csv_takes_its_kernel_and_size_columns_from_the_request(api):
    job = send(api, GEMM_CSV + GEMM_CSV.splitlines()[-1], kernel="gemm", sizes="M,N", device="")
    assert counts(job) == (4, 0, 0)
    assert {"heading": "tflops", "role": "metric"} in job["result"]["columns"]
    best = api.get(f"kernels/gemm/best/?device={GPU}&sizes=M:1024,N:64").json()
    assert (best["params"], best["time_ms"]) == ({"tile": 32, "order": "column"}, 0.90025)


def test_a_new_device_takes_its_kind_from_its_name_and_its_peak_from_the_file(api):
    send(api, nvbench(copy=[nvbench_state(0, 1)]))
    send(api, cache(1), device="AMD EPYC 7763")
    found = Device.objects.values_list("name", "kind", "peak_gb_s")
    assert set(found) == {(GPU, "gpu", 900), ("AMD EPYC 7763", "cpu", None)}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"kernel": "a b"}, "kernel"),
        ({"sizes": "M:big"}, "M,N,K"),
        ({"time_unit": "weeks"}, "ns, us, ms"),
        ({"columns": "a:varient"}, "did you mean 'variant'"),
        ({"date": "soon"}, "not a date"),
        ({"device": "a\0"}, "device"),
    ],
)
def test_a_bad_option_is_refused_at_once(api, fields, cause):
    response = upload(api, cache(1), **fields)
    assert (response.status_code, Job.objects.count()) == (400, 0)
    assert cause in response.json()["detail"]


def test_an_import_cancelled_while_it_stores_leaves_nothing(api, user, monkeypatch):
    upload(api, cache(1, 2))
    attempt, store = claim(), imports.store_reading

    def store_then_cancel(job, reading):
        result = store(job, reading)
        cancel_job(Job.objects.get(), user)
        return result

    monkeypatch.setattr(imports, "store_reading", store_then_cancel)
    with own_locks():
        execute(attempt)
    assert not any(stored())


def test_an_import_waits_for_a_timing_on_the_cpu(api, monkeypatch):
    upload(api, cache(1))
    attempt, checks = claim(), []
    monkeypatch.setattr(imports, "_SECONDS_BETWEEN_REPORTS", -1)
    with own_locks(), Locks(lambda: None).hold("cpu", alone=True):
        original = attempt.checkpoint

        def checkpoint():
            checks.append(Job.objects.get().message)
            if len(checks) == 2:
                attempt.stopping.set()
            original()

        attempt.checkpoint = checkpoint
        execute(attempt)
    assert checks[1].startswith("Waiting for a timing")
    assert (Job.objects.get().state, any(stored())) == ("queued", False)


def test_undoing_restores_the_earlier_ranking_and_is_logged(api):
    first = send(api, cache(2.0))
    before = stored()
    second = send(api, cache(1.0, 0.5))
    third = send(api, GEMM_CSV.replace(GPU, "Other GPU"))
    assert undo(api, third).json()["result"]["undone"]["removed"] == 3
    undo(api, second)
    assert (stored(), Series.objects.get().time_ms) == (before, 2.0)
    assert "already been undone" in undo(api, second).json()["detail"]
    assert Action.objects.filter(verb="undid the import", who="member").count() == 2
    assert counts(send(api, cache(1.0, 0.5))) == (2, 0, 0)
    undo(api, first)
    assert Measurement.objects.count() == 2


def test_undoing_every_import_in_any_order_leaves_nothing(api):
    for job in [send(api, cache(2.0)), send(api, cache(1.0), device="Other GPU")]:
        undo(api, job)
    assert not any(stored())


def test_only_its_creator_or_a_curator_may_undo_an_import(api, project):
    job, other = send(api, cache(1)), User.objects.create_user("other")
    others = Api(create_token(other))
    assert undo(others, job).status_code == 403
    Membership.objects.create(project=project, user=other, role="curator")
    assert undo(others, job).status_code == 200


def test_a_failed_import_is_completed_on_its_page_with_no_new_upload(api, browser):
    job = send(api, cache(1, device_name=""))
    assert (job["state"], any(stored())) == ("failed", False)
    assert "Import it again" in browser.get(job["url"]).text
    again = f"/imports/{job['id']}/again/"
    assert "is not a date" in browser.post(again, {"date": "soon"}).text
    page = browser.post(again, {"device": "MI250X"}).url
    run_imports()
    assert "1 added" in browser.get(page).text
    assert "Import it again" not in browser.get(job["url"]).text
    assert browser.post(again, {"device": "MI250X"}).status_code == 400


def test_a_projects_archive_is_restored_by_a_curator_and_cannot_be_undone(api, project, user):
    send(api, cache(1, 2))
    archive = b"".join(api.get("export/").streaming_content)
    Kernel.objects.all().delete()
    assert upload(api, archive).status_code == 403
    Membership.objects.create(project=project, user=user, role="curator")
    assert "leave out `device`" in upload(api, archive, device="X").json()["detail"]
    job = send(api, archive, "default.zip")
    assert counts(job) == (2, 0, 0)
    assert "cannot be undone" in undo(api, job).json()["detail"]


def test_the_list_of_imports_takes_as_many_queries_for_many(
    api, browser, django_assert_num_queries
):
    send(api, cache(1))
    with CaptureQueriesContext(connection) as few:
        browser.get("/imports/")
    expected = len(few)
    for time in (2, 3, 4):
        send(api, cache(time))
    with django_assert_num_queries(expected):
        assert browser.get("/imports/").text.count("1 added") == 4
    assert api.get("imports/").json()["count"] == 4


@pytest.mark.parametrize("decision", ["pin", "rejection"])
def test_only_a_curator_undoes_what_a_curator_has_decided_on(api, project, user, decision):
    job = send(api, "device,tile,time_ms\nGPU,8,1\n", "gemm.csv")
    if decision == "pin":
        Ranking.objects.update(pinned=Series.objects.get())
    else:
        Measurement.objects.update(review="rejected")
    assert api.post(f"imports/{job['id']}/undo/").status_code == 403
    project.memberships.create(user=user, role="curator")
    assert api.post(f"imports/{job['id']}/undo/").status_code == 200


def test_a_variant_with_a_source_takes_only_what_it_could_run(api, original):
    text = "device,variant,tile,time_ms\nGPU,original,7,1\nGPU,original,,2\nGPU,other,7,3\n"
    job = send(api, text, "prefix-sum.csv")
    assert counts(job) == (2, 0, 1)
    assert "no parameter 'tile'" in job["result"]["reasons"][0]
    assert original.series.get().sizes == original.revision.spec.timed_sizes
