"""Where jobs go on a host with two made-up cards of one model, and two slots on each."""

from collections import Counter
from functools import partial

import pytest

from kernelhub.catalog.models import Variant
from kernelhub.catalog.services import add_variant
from kernelhub.engine.errors import HostFault
from kernelhub.engine.runners import devices
from kernelhub.engine.runners.target import Target
from kernelhub.jobs.lifecycle import claim_next
from kernelhub.jobs.models import Job, Worker
from kernelhub.jobs.services import create_job, queue_job
from kernelhub.results.models import Device
from kernelhub.results.services import register_devices
from tasks.attempt import Attempt
from tasks.cards import Cards
from tests.hub.records import CPU, GPU, variant_of
from tests.hub.test_fleet import cuda  # noqa: F401
from tests.support import prefix_sum
from tests.support.meps import make_variant

BOTH_GPUS = {"gpu-1": 2, "gpu-2": 2}


@pytest.fixture
def cards():
    target = partial(Target, {}, {}, "none")
    on_gpu = {"cuda": target(), "opencl": target(), "openmp": target(offloaded=True)}
    on_cpu = {"cuda": target(emulated=True), "opencl": target(), "openmp": target()}
    twins = [devices.Device(GPU, "gpu", f"gpu-{n}", targets=on_gpu) for n in (1, 2)]
    host = devices.Host([*twins, devices.Device(CPU, "cpu", "cpu", targets=on_cpu)], {})
    register_devices(host.devices)
    return Cards(host, slots=2)


def queue(variant, **details):
    for _ in range(6):
        create_job("benchmark", variant, None, **details)


def load_of(cards):
    worker, attempts = Worker.having(cards.described(), name="one"), []
    while job := claim_next(worker, partial(cards.seat, attempts=attempts)):
        card, host = cards.seat(job, attempts)
        assert card in ("", "cpu", host.devices[0].card)
        attempts.append(Attempt(job, host, card))
    return Counter(attempt.card for attempt in attempts)


def test_busy_cards_hold_up_neither_the_cpu_nor_one_import(cards, cuda, original, project):  # noqa: F811
    queue(cuda)
    queue(original)
    for _ in range(2):
        queue_job("import", project, None, {})
    assert load_of(cards) == BOTH_GPUS | {"cpu": 2, "": 1}


def test_a_broken_card_does_not_lend_its_slots_to_its_twin(cards, cuda, monkeypatch):  # noqa: F811
    def fail(*_):
        raise HostFault("it fell off the bus")

    monkeypatch.setattr("tasks.cards.check_health", fail)
    assert cards.is_broken("gpu-1", lambda: None)
    queue(cuda, device=Device.objects.get(name=GPU))
    assert load_of(cards) == {"gpu-2": 2}


def test_offloaded_openmp_goes_to_the_gpus_only_when_they_are_named(cards, original):
    region = "\nvoid idle(void) {\n#pragma omp target\n{}\n}\n"
    queue(offloaded := variant_of(original, "offloaded", prefix_sum.FAST + region))
    assert load_of(cards) == {"cpu": 2}
    Job.objects.all().delete()
    queue(offloaded, device=Device.objects.get(name=GPU))
    assert load_of(cards) == BOTH_GPUS


def test_opencl_counts_against_the_cpu_that_also_times_its_original(cards, original):
    keys = 'source = "g.cl"\n[[launch]]\nkernel = "scan"\nargs = ["y"]\ngrid = 1\nblock = 1'
    files = {"g.toml": keys, "g.cl": "__kernel void scan(__global int *y) {}"}
    content = make_variant(original.revision.mep, files)
    queue(add_variant(original, content, "g", "submitted", None)[0])
    assert load_of(cards) == {"cpu": 2}


def test_submissions_with_cuda_variants_spread_over_the_gpus(cards, original, cuda):  # noqa: F811
    queue(original, options={"also": [cuda.pk]})
    assert load_of(cards) == BOTH_GPUS


def test_the_hubs_own_jobs_run_one_at_a_time(cards, original):
    queue(original, background=True)
    assert load_of(cards) == {"cpu": 1}


def test_a_variant_that_this_worker_cannot_read_holds_up_nothing(cards, original, cuda):  # noqa: F811
    create_job("benchmark", cuda, None)
    Variant.objects.filter(pk=cuda.pk).update(keys='{"from_a_later_release": 1}')
    create_job("benchmark", original, None)
    assert load_of(cards) == {"cpu": 2}
