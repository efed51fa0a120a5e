import os
import re

import pytest

from kernelhub.engine.errors import BadRequest, HostFault
from kernelhub.engine.runners import compilers, devices, policy
from kernelhub.engine.runners.child.interface import pci_address
from kernelhub.engine.runners.devices import Device, Host, discover
from kernelhub.engine.runners.target import Target
from tests.runners.probes import python_running

pytestmark = pytest.mark.usefixtures("fresh_discovery")

H100 = Device("NVIDIA H100", "gpu", "gpu-1", targets={"cuda": Target({}, {}, "cuda")})
H100_NVL = Device("NVIDIA H100 NVL", "gpu", "gpu-2", targets={"cuda": Target({}, {}, "cuda")})
CPU = Device("Some CPU (8 threads)", "cpu", "cpu", targets={"openmp": Target({}, {}, "openmp")})
HOST = Host([H100, H100_NVL, CPU], {"hip": "it has no runner"})


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        (None, [H100, H100_NVL, CPU]),
        ("gpu", [H100, H100_NVL]),
        (" CPU ", [CPU]),
        ("nvidia h100", [H100]),
        ("nvl", [H100_NVL]),
    ],
)
def test_a_device_goes_by_its_name_its_kind_or_a_part_of_its_name(name, meant):
    assert HOST.named(name) == meant


def test_an_unknown_name_is_refused_with_the_known_ones():
    with pytest.raises(BadRequest, match="no device 'A100'; it has: NVIDIA H100, NVIDIA H100 NVL"):
        HOST.named("A100")


def test_a_language_without_a_device_says_why():
    assert HOST.device_for("cuda", "cpu") is None
    assert HOST.why_not("cuda", "cpu") == "Some CPU (8 threads) cannot run CUDA"
    assert HOST.why_not("hip") == "this host cannot run HIP: it has no runner"


def test_a_card_is_one_device_through_any_driver_and_two_cards_have_two_locks(monkeypatch):
    def card(name, slot):
        facts = {"name": name, "kind": "gpu", "address": pci_address(0, 0, slot)}
        return facts | {"target": {}, "environment": {}, "properties": {}}

    found = {"cuda": [card("A", 1), card("A", 2)], "opencl": [card("A, by another name", 2)]}
    monkeypatch.setattr(devices, "_find", found.get)
    first, second, cpu = discover(["opencl", "cuda"]).devices
    assert [(d.name, [*d.targets]) for d in (first, second)] == [
        ("A", ["cuda"]),
        ("A", ["cuda", "opencl"]),
    ]
    assert first.card != second.card
    assert (first.cache_mode, cpu.cache_mode) == ("cold", "warm")


@pytest.mark.needs("gcc", "opencl")
def test_the_cpu_is_named_by_the_cores_it_may_use_and_no_driver_loads_in_the_parent():
    code = f"""if True:
        import os, sys
        os.sched_setaffinity(0, [{max(os.sched_getaffinity(0))}])
        cpu = probes.discover().devices[-1]
        timed = [language for language, target in cpu.targets.items() if not target.emulated]
        print(cpu.name[-10:], *timed, "pyopencl" in sys.modules)
        source = "__kernel void probe(__global int *out) {{ *out = 7; }}"
        print(probes.confined({{"probe.cl": source}}))"""
    with python_running(code) as parent:
        assert parent.stdout.read() == "(1 thread) openmp opencl False\n7\n"


def test_nvidias_driver_starts_once_unconfined_only_where_its_device_files_are_missing(
    make_program, monkeypatch
):
    started = []
    monkeypatch.setenv("PATH", os.path.dirname(make_program("nvidia-modprobe", "")))
    monkeypatch.setattr(devices.subprocess, "run", lambda command, **_: started.append(command))
    for device_file, starts in ((os.devnull, 0), (f"{os.devnull}-missing", 1)):
        monkeypatch.setattr(devices, "_NVIDIA_DEVICE_FILE", device_file)
        devices._let_nvidia_make_its_device_files()
        assert len(started) == starts


def test_a_card_is_left_out_where_its_compiler_is_missing(monkeypatch):
    monkeypatch.setattr(compilers, "for_hip", compilers.for_hip.__wrapped__)
    monkeypatch.setattr(policy, "hip_compiler", lambda: None)
    with pytest.raises(HostFault, match="hipcc is not installed"):
        devices._with_compilers([{"target": {"arch": "gfx90a"}, "environment": {}}])


def test_a_host_without_a_c_compiler_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    assert discover(["openmp"]).missing == {"openmp": "it has no C compiler; install gcc"}


@pytest.mark.needs("nvrtc", "nvcc")
def test_both_cuda_compilers_are_recorded_with_their_versions():
    settings, environment = compilers.for_cuda("sm_90", driver_major=99)
    assert [*settings["compilers"]] == ["NVRTC", "nvcc"]
    assert re.fullmatch(r"NVRTC \d+\.\d+, then nvcc \d+\.\d+\.\d+", environment["compiler"])


@pytest.mark.needs("nvrtc")
def test_an_nvcc_that_cannot_compile_is_left_out(make_program, monkeypatch):
    monkeypatch.setenv("CUDACXX", make_program("nvcc", 'test "$1" = -V && echo V13.0.1'))
    assert [*compilers.for_cuda("sm_90", driver_major=99)[0]["compilers"]] == ["NVRTC"]


@pytest.mark.needs("nvrtc")
@pytest.mark.parametrize(
    ("arch", "driver_major", "reason"),
    [("sm_90", 11, "too new for the driver"), ("sm_20", 99, "invalid value for --gpu-arch")],
)
def test_a_compiler_that_does_not_suit_the_card_is_left_out(
    monkeypatch, arch, driver_major, reason
):
    monkeypatch.setattr(policy, "cuda_compiler", lambda: None)
    with pytest.raises(HostFault, match=f"no compiler works for {arch} .*{reason}"):
        compilers.for_cuda(arch, driver_major)
