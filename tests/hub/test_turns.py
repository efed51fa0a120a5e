from itertools import islice

import pytest
from django.contrib.auth.models import User

from kernelhub.accounts.models import Project
from kernelhub.jobs import lifecycle
from kernelhub.jobs.models import Job
from kernelhub.jobs.services import create_job
from kernelhub.results.models import Device
from tests.hub.records import CPU, GPU, online_worker


def many(count, variant, user, **fields):
    like = {"project": variant.kernel.project, "kind": "benchmark", "variant": variant}
    return Job.objects.bulk_create(Job(created_by=user, **like, **fields) for _ in range(count))


def one_at_a_time(worker):
    while job := lifecycle.claim_next(worker):
        lifecycle.finish(job, Job.State.SUCCEEDED, "done")
        yield job


@pytest.fixture
def other():
    return User.objects.create_user("other")


def test_one_users_thousand_jobs_do_not_starve_anothers_one(original, user, other):
    worker, flood = online_worker(), many(1000, original, user)
    assert lifecycle.claim_next(worker) == flood[0]
    one = create_job("benchmark", original, other)
    assert [lifecycle.claim_next(worker) for _ in range(2)] == [one, flood[1]]


def test_users_take_turns_even_with_one_slot_and_each_keeps_their_order(original, user, other):
    first, second = many(5, original, user), many(2, original, other)
    order = [first[0], second[0], first[1], second[1], *first[2:]]
    assert list(one_at_a_time(online_worker())) == order


def test_whoever_has_fewer_running_goes_first(original, user, other):
    worker = online_worker()
    many(5, original, user)
    lifecycle.claim_next(worker)
    quick = many(3, original, other)
    assert list(islice(one_at_a_time(worker), 3)) == quick


def test_one_projects_schedules_do_not_starve_anothers(original):
    many(50, original, None, background=True)
    (wanted,) = many(1, original, None, background=True)
    Job.objects.filter(pk=wanted.pk).update(project=Project.objects.create(slug="other"))
    assert wanted in islice(one_at_a_time(online_worker()), 2)


def test_being_busy_on_one_device_costs_no_turn_on_another(original, user, other):
    cpu_host, gpu_host = online_worker(), online_worker("two", {GPU: ["openmp"]})
    cpu, gpu = (Device.objects.get(name=name) for name in (CPU, GPU))
    many(50, original, other, device=gpu)
    many(5, original, user, device=cpu)
    lifecycle.claim_next(gpu_host)
    (wanted,) = many(1, original, user, device=gpu)
    assert all(lifecycle.claim_next(cpu_host) for _ in range(5))
    assert lifecycle.claim_next(gpu_host) == wanted
