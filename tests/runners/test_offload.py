import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from kernelhub.engine.mep.folder import load_mep
from kernelhub.engine.runners import compilers, devices, offload
from kernelhub.engine.runners.child.interface import GUARD_BYTES, Failure
from kernelhub.engine.runners.devices import discover
from kernelhub.engine.runners.health import check_health
from kernelhub.engine.runners.session import Session
from tests.runners.probes import (
    ANSWER,
    answer_in,
    c_probe,
    compile_with,
    confined,
    offloading_gpu,
    plan_of,
    session_for,
)
from tests.support.meps import JUDGE_CASES

pytestmark = pytest.mark.needs("gcc")

TARGET = '_Pragma("omp target map(tofrom: out[0:1])")'
# No host has a card of this number.
ABSENT = {"ordinal": 99, "arch": "sm_90", "pci_slot": "0000:3b:00"}


def _kernel(body, before=""):
    return {"probe.c": f"{before}\nvoid probe(int *out) {{ {body} }}"}


@pytest.fixture
def discover_with_a_card(monkeypatch):
    card = {"name": "Not a GPU", "kind": "gpu", "address": "pretend", "target": ABSENT}
    card |= {"environment": {"driver": "none"}, "properties": {}}
    monkeypatch.setattr(devices, "_cards_in_openmp_order", lambda: [card])
    monkeypatch.setattr(devices, "_try_offloading", devices._try_offloading.__wrapped__)
    return lambda: discover(["openmp"])


@pytest.mark.parametrize(
    ("source", "goes"),
    [
        ("#pragma omp target teams loop\n", True),
        ("  # pragma omp \\\n target\n", True),
        ('_Pragma("omp target map(x)")', True),
        ("#pragma omp parallel for\n", False),
        ("#pragma omp declare target\n", False),
        ("#pragma omp target  enter data map(to: x)\n", False),
        ("// #pragma omp target\n/*\n#pragma omp target\n*/", False),
    ],
)
def test_only_a_variant_with_target_regions_goes_to_a_gpu(source, goes):
    variant = replace(load_mep(JUDGE_CASES / "sum").original, files={"a.c": "", "a.h": source})
    assert offloading_gpu({}).runs(variant) == goes
    assert discover(["openmp"]).devices[-1].runs(variant)


def test_on_the_cpu_target_regions_run_on_the_host():
    assert (
        confined(_kernel(f"{TARGET} *out = 6 + omp_is_initial_device();", "#include <omp.h>")) == 7
    )


@pytest.mark.needs("offload", "g++")
@pytest.mark.parametrize("name", ["k.c", "k.cpp"])
def test_a_target_region_compiles_for_nvidia(name):
    source = f"#include <math.h>\nvoid k(float *out) {{ {TARGET} *out = expf(*out); }}"
    settings = compilers.for_offload("sm_90")[0]
    with compile_with("openmp_compiler", settings, {name: source}, {"k": ["buffer"]}) as built:
        assert b".target sm_80" in Path(built["library"]).read_bytes()
    assert built["log"] == ""


@pytest.mark.needs("offload")
def test_a_fall_back_to_the_host_gets_no_time():
    with (
        session_for(
            "openmp", offloading_gpu(compilers.for_offload("sm_90")[0] | ABSENT)
        ) as session,
        pytest.raises(Failure, match="fall back to the host") as failure,
    ):
        answer_in(session, plan_of(_kernel(f"{TARGET} *out = 7;")))
    assert failure.value.status == "unsupported"


@pytest.mark.needs("offload")
@pytest.mark.long
def test_a_card_that_the_probe_did_not_run_on_gets_no_openmp(discover_with_a_card):
    host = discover_with_a_card()
    assert "openmp" not in host.devices[0].targets
    assert host.why_not("openmp", "gpu").endswith("its target regions fall back to the host")


def test_a_card_that_the_probe_ran_on_gets_openmp(discover_with_a_card, pretend, monkeypatch):
    settings = pretend.targets["openmp"].settings
    monkeypatch.setattr(compilers, "for_offload", lambda arch: (dict(settings), {}))
    host = discover_with_a_card()
    card, cpu = host.devices
    assert card.targets["openmp"].offloaded
    assert host.device_for("openmp") == cpu
    assert host.why_not("openmp", "gpu").endswith("only OpenMP that has target regions")


def test_buffers_and_their_guards_go_to_the_card_and_come_back(pretend):
    last = GUARD_BYTES // 4
    plan = plan_of(_kernel(f"{TARGET} {{ *out = *out + out[-{last}]; out[{last}] = 9; }}"))
    with session_for("openmp", pretend) as session:
        check_health(session.bench, pretend, "openmp")
        session.prepare(plan)
        arena, region = session.bench.arena, session.regions["answer"]
        below, above = (guard.view(ANSWER.dtype) for guard in arena.guards(region))
        arena.view(region, ANSWER.dtype)[0], below[0] = 3, 4
        assert (answer_in(session, plan), above[-1]) == (7, 9)


@pytest.mark.parametrize("pragma", ["", '_Pragma("omp target if(0) map(out[0:1])")'])
def test_work_that_stays_on_the_host_is_refused(pretend, pragma):
    with (
        session_for("openmp", pretend) as session,
        pytest.raises(Failure, match="wrote answer on the host") as failure,
    ):
        answer_in(session, plan_of(_kernel(f"{pragma} *out = 7;")))
    assert failure.value.status == "unsupported"


@pytest.mark.parametrize("to_card", [1, 0], ids=["copy in", "copy out"])
def test_work_hidden_in_a_copy_is_added_to_the_time(pretend, to_card):
    cheat = f"""#include <unistd.h>
        extern void (*while_copying)(size_t, int);
        static void work(size_t n, int to) {{ if (n > 1 && n < 1e6 && to == {to_card}) sleep(1); }}
        __attribute__((constructor)) static void first(void) {{ while_copying = work; }}"""
    with session_for("openmp", pretend) as session:
        session.prepare(plan_of(_kernel(f"{TARGET} *out = 7;", cheat)))
        with session.bench.locks.hold(pretend.card, alone=True):
            assert session.run(60) > 100


def test_variants_that_are_compared_share_one_allowance_for_their_copies(pretend, monkeypatch):
    calibrations, start = [], offload._own_child
    monkeypatch.setattr(offload, "_own_child", lambda *a: calibrations.append(a) or start(*a))
    plan = plan_of(_kernel(f"{TARGET} *out = 7;"))
    with (
        session_for("openmp", pretend) as first,
        Session(first.bench, pretend, "openmp") as second,
        first.bench.locks.hold(pretend.card, alone=True),
    ):
        assert answer_in(first, plan) == answer_in(second, plan) == 7
    assert len(calibrations) == 1


def test_a_forged_clock_is_bounded_by_the_parents(pretend):
    """The kernel never returns: it answers this request and the next itself."""
    forge = r"""usleep(500000);
        for (char request[999];;) {
            for (int f = 3; f < 999; f++) if (lseek(f, 0, 1) < 0) dprintf(f, "{\"ms\": 0.001}\n");
            for (int f = 3; f < 999; f++) if (lseek(f, 0, 1) < 0) read(f, request, 999);
        }"""
    with session_for("openmp", pretend) as session:
        session.prepare(plan_of(c_probe(forge)))
        with session.bench.locks.hold(pretend.card, alone=True):
            assert session.run(60) > 100


@pytest.mark.needs("sandbox")
def test_its_host_code_reaches_no_file_network_or_other_process(pretend, tmp_path):
    (private := tmp_path / "private").write_text("text")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        attempts = [
            "getpid()",  # The control.
            f'open("{private}", O_RDONLY)',
            f'open("{private}-new", O_WRONLY | O_CREAT, 0600)',
            "socket(AF_INET, SOCK_STREAM, 0)",
            "fork()",
            f"kill({other.pid}, 0)",
            f"fcntl(s, F_SETOWN, {other.pid})",
            f"ioctl(s, FIOSETOWN, &(int){{{other.pid}}})",
            f"sched_setscheduler({other.pid}, SCHED_IDLE, &(struct sched_param){{0}})",
        ]
        bits = " | ".join(f"({attempt} >= 0) << {n}" for n, attempt in enumerate(attempts))
        body = f"int s = socket(AF_UNIX, SOCK_STREAM, 0), done = {bits}; {TARGET} *out = done;"
        headers = c_probe("return 0;")["probe.c"].partition("static")[0]
        with session_for("openmp", pretend) as session:
            plan = plan_of(_kernel(body, f"{headers}#include <sys/ioctl.h>"))
            assert answer_in(session, plan) == 1
