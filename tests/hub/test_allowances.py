from datetime import date

import pytest
from django.contrib.auth.models import User

from kernelhub.accounts.models import Project
from kernelhub.accounts.projects import create_project
from kernelhub.engine.errors import ModelError
from kernelhub.jobs.allowances import charge_tokens, this_month
from kernelhub.jobs.models import Job
from kernelhub.jobs.services import create_job
from tasks.metered_client import MeteredClient
from tests.hub.test_execution import run_next
from tests.support import prefix_sum
from tests.support.model_server import Response, completion, fenced

BENCHMARK = {"kind": "benchmark", "kernel": "prefix-sum"}
PROMPT = [{"role": "user", "content": "x" * 300}]


def test_a_full_queue_refuses_a_job_and_the_submission_that_brings_it(api, original):
    Project.objects.update(job_limit=2)
    create_job("benchmark", original, None, background=True)
    first, _, refused = (api.post("jobs/", BENCHMARK) for _ in range(3))
    assert refused.status_code == 400
    assert "limit of 2 queued jobs" in refused.json()["detail"]
    variant = {"variant": {}, "files": {"fast.c": prefix_sum.FAST}}
    assert api.post("kernels/prefix-sum/variants/", variant).status_code == 400
    assert original.revision.variants.count() == 1
    assert api.get("usage/").json()["queued_jobs"] == 2

    api.post(f"jobs/{first.json()['id']}/cancel/")
    assert api.post("jobs/", BENCHMARK).status_code == 202


def test_spent_tokens_refuse_only_work_for_a_model_and_only_in_their_month(api, original, project):
    Project.objects.update(token_limit=100)
    optimise = BENCHMARK | {"kind": "optimize"}
    charge_tokens(project.pk, date(2020, 1, 1), 500)
    assert api.post("jobs/", optimise).status_code == 202
    charge_tokens(project.pk, this_month(), 100)
    assert "limit of 100 model tokens" in api.post("jobs/", optimise).json()["detail"]
    assert api.post("jobs/", BENCHMARK).status_code == 202


@pytest.mark.needs("gcc")
@pytest.mark.django_db(transaction=True)
def test_a_running_job_stops_asking_at_the_limit_and_keeps_its_winner(api, original, model_server):
    Project.objects.update(token_limit=1000)
    model_server.script = [fenced(prefix_sum.FAST)] * 5
    create_job("optimize", original, None, options={"rounds": 5, "candidates": 1})
    job = run_next()
    assert (job.state, job.result["winner"], len(model_server.requests)) == ("succeeded", "r1c1", 1)
    assert "limit of 1,000 model tokens" in job.message
    assert job.device  # Only a worker with the same device may resume it.
    Job.objects.all().delete()
    usage = {"queued_jobs": 0, "job_limit": 5000, "tokens": 1000, "token_limit": 1000}
    assert api.get("usage/").json() == usage


def test_a_refused_request_is_free_but_an_uncounted_or_cancelled_one_is_not(project, model_server):
    client = MeteredClient(project.pk)

    def cancelled(request):
        client.close()
        return Response({}, 400)

    model_server.script = [Response({}, 400), completion("y" * 30, usage=None), cancelled]
    with pytest.raises(ModelError):
        client.ask(PROMPT)
    assert project.model_use.get().tokens == 0
    client.ask(PROMPT)
    assert project.model_use.get().tokens == 110
    with pytest.raises((ModelError, RuntimeError)):
        client.ask(PROMPT)
    assert project.model_use.get().tokens == 210


def test_a_curator_can_neither_raise_a_limit_nor_escape_it_in_a_new_project(
    user, browser, settings
):
    settings.NEW_PROJECT_TOKENS = 0
    own = create_project(user, "Own")
    page = f"/admin/accounts/project/{own.pk}/change/"
    form = {"slug": "own", "name": "Renamed", "access": "private", "job_limit": 9, "token_limit": 9}
    browser.post(page, form)
    own.refresh_from_db()
    assert (own.name, own.job_limit, own.token_limit) == ("Renamed", 5000, 0)
    browser.force_login(User.objects.create_superuser("root"))
    browser.post(page, form)
    own.refresh_from_db()
    assert (own.job_limit, own.token_limit) == (9, 9)
