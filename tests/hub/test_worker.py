"""A worker's threads in this process. Its two "cards" are the CPU under two locks."""

import threading
from contextlib import contextmanager
from dataclasses import replace

import pytest

from kernelhub.engine.errors import HostFault
from kernelhub.engine.judge import judge
from kernelhub.engine.runners.devices import Host, discover
from kernelhub.jobs import lifecycle
from kernelhub.jobs.models import Job, Worker
from kernelhub.jobs.services import create_job
from kernelhub.results.models import Device, Measurement
from kernelhub.results.services import register_devices
from tasks import cards, execution, lease
from tasks.worker import LocalWorker
from tests.hub.records import GPU, online_worker
from tests.support.servers import wait_for

pytestmark = pytest.mark.needs("gcc")


@pytest.fixture
def two_cards():
    (cpu,) = discover(["openmp"]).devices
    twins = [replace(cpu, name=GPU, kind="gpu", card=f"gpu-test-{n}") for n in (1, 2)]
    register_devices((host := Host([*twins, cpu], {})).devices)
    return host


@pytest.fixture
def on_the_gpu(two_cards, original):
    return lambda: create_job("benchmark", original, None, device=Device.objects.get(name=GPU))


@contextmanager
def working(host):
    worker = LocalWorker(host, slots=1)
    worker.start()
    try:
        yield worker
    finally:
        worker.leave()


def all_end():
    wait_for(lambda: not Job.objects.active().exists(), "the jobs to end")
    return list(Job.objects.order_by("id").values_list("state", "card"))


@pytest.mark.django_db(transaction=True)
def test_two_cards_of_one_model_time_two_jobs_at_once(two_cards, on_the_gpu, monkeypatch):
    both_timing, measure = threading.Barrier(2, timeout=60), judge.measure

    def together(*arguments):  # Each holds its card alone here, so one card would never pass.
        both_timing.wait()
        return measure(*arguments)

    monkeypatch.setattr(judge, "measure", together)
    on_the_gpu(), on_the_gpu()
    with working(two_cards):
        assert all_end() == [("succeeded", "gpu-test-1"), ("succeeded", "gpu-test-2")]
        assert [card["id"] for card in Worker.objects.get().cards][-1] == "cpu"
    assert Measurement.objects.filter(status="ok").count() == 2
    assert not Worker.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_a_broken_card_passes_its_job_on_and_takes_none_until_it_works(
    two_cards, on_the_gpu, monkeypatch, api
):
    broken = {"gpu-test-1"}

    def use(card):
        if card in broken:
            raise HostFault("it fell off the bus")
        return "done", {}

    monkeypatch.setitem(execution._KINDS, "benchmark", lambda attempt: use(attempt.card))
    monkeypatch.setattr(cards, "check_health", lambda bench, device, language: use(device.card))
    monkeypatch.setattr("tasks.worker._CHORES_SECONDS", 0.1)
    monkeypatch.setattr("tasks.worker._HEARTBEAT_SECONDS", 0.1)

    def problems():
        return api.get("/api/v1/workers/").json()["items"][0]["problems"]

    for _ in range(4):
        on_the_gpu()
    with working(two_cards):
        assert all_end() == [("succeeded", "gpu-test-2")] * 4
        assert "fell off the bus" in wait_for(problems, "the fault to show")[0]
        broken.clear()
        wait_for(lambda: not problems(), "the card to be back")


def test_a_job_that_keeps_being_interrupted_is_given_up(original):
    create_job("benchmark", original, None)
    worker = online_worker()
    while job := lifecycle.claim_next(worker):
        lifecycle.hand_back_interrupted(job, "The database failed")
    assert Job.objects.get().message == "The database failed. Given up after 25 attempts."


def test_a_lease_ends_before_a_job_lapses_and_settles_only_after_a_while(monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(lease, "monotonic", lambda: now[0])
    monkeypatch.setattr(lease, "_is_remote", lambda: True)
    held = lease.Lease()

    def after(seconds, renewed):
        now[0] += seconds
        if renewed:
            with held.renewing():
                pass
        return held.is_valid, held.is_settled

    assert after(0, renewed=True) == (True, False)
    assert after(11, renewed=True) == (True, True)
    assert after(21, renewed=False) == (False, False)
    with pytest.raises(lease.LeaseLapsed):
        held.check()
    assert after(0, renewed=True) == (True, False)
