import json
import os
from pathlib import Path

import pytest

from kernelhub.engine.runners.conditions import read_conditions
from kernelhub.engine.runners.devices import Device
from kernelhub.engine.runners.process import Child

CARD = Device("Some GPU", "gpu", "gpu-0000:3b:00")
NO_SUCH_PROCESS = 1 << 23
UNKNOWN = dict.fromkeys(
    ("core clock", "memory clock", "throttling", "driver version", "other processes"), "unknown"
)


@pytest.fixture
def tool(make_program, monkeypatch, tmp_path):
    """Makes the only vendor's tool there is. It answers by how its arguments begin."""
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))

    def make(name, answers):
        cases = "".join(f"'{start}'*) echo '{text}';;\n" for start, text in answers.items())
        program = make_program(name, f'case "$*" in\n{cases}*) exit 1;;\nesac')
        monkeypatch.setenv("PATH", os.path.dirname(program))

    return make


def _nvidia_smi(tool, readings="1980, 2619, 0x0000000000000001", pids=()):
    cards = f"00000000:1A:00.0, 580.1, 1, 2, 0x8\n00000000:3B:00.0, 580.1, {readings}"
    processes = "\n".join(map(str, pids))
    tool("nvidia-smi", {"--query-gpu": cards, "--id=00000000:3B:00.0 --query-compute": processes})


def test_a_cpu_has_none():
    assert read_conditions(Device("Some CPU", "cpu", "cpu")) == {}


def test_the_timed_card_is_read_and_kernelhubs_children_are_not_other_processes(tool, tmp_path):
    with Child(None, tmp_path) as child:
        _nvidia_smi(tool, "1410, 2619, 0x0000000000000025", [child._process.pid, os.getpid()])
        assert read_conditions(CARD) == {
            "core clock": "1410 MHz",
            "memory clock": "2619 MHz",
            "throttling": "power cap, thermal slowdown",
            "driver version": "580.1",
            "other processes": "1",
        }


def test_an_idle_card_is_not_throttled(tool):
    _nvidia_smi(tool)
    assert read_conditions(CARD).items() >= {("throttling", "none"), ("other processes", "0")}


def test_what_the_tool_cannot_tell_is_unknown(tool):
    assert not Path(f"/proc/{NO_SUCH_PROCESS}").exists()
    _nvidia_smi(tool, "[N/A], [N/A], [Not Supported]", [NO_SUCH_PROCESS])
    assert read_conditions(CARD) == UNKNOWN | {"driver version": "580.1"}


def test_cards_on_one_bus_are_told_apart_by_their_slot(tool):
    cards = "00000000:00:04.0, 1, 400, 1, 0x0\n00000000:00:05.0, 1, 500, 1, 0x0"
    tool("nvidia-smi", {"--query-gpu": cards})
    assert read_conditions(Device("", "gpu", "gpu-0000:00:05"))["core clock"] == "500 MHz"
    assert read_conditions(Device("", "gpu", "gpu-0000:00:06")) == UNKNOWN


@pytest.mark.parametrize("name", ["nvidia-smi", "amd-smi", "rocm-smi", "another"])
@pytest.mark.parametrize("answers", [{}, {"": "No devices were found"}, {"": "[1]"}])
def test_a_tool_that_fails_or_is_missing_gives_unknown(tool, name, answers):
    tool(name, answers)
    assert read_conditions(CARD) == UNKNOWN


@pytest.mark.parametrize("wrap", [lambda cards: cards, lambda cards: {"gpu_data": cards}])
def test_amd_smi_is_read_in_its_older_and_newer_form(tool, wrap):
    clocks = {"gfx_0": {"clk": {"value": 1700, "unit": "MHz"}}, "mem_0": {"clk": "N/A"}}
    answers = {
        "list": [{"gpu": 0, "bdf": "0000:1a:00.0"}, {"gpu": 1, "bdf": "0000:3b:00.0"}],
        "metric --gpu 1": wrap([{"clock": clocks, "power": {"throttle_status": "THROTTLED"}}]),
        "static --gpu 1": wrap([{"driver": {"name": "amdgpu", "version": "6.8.5"}}]),
        "process --gpu 1": [{"process_list": [{"process_info": "No running processes detected"}]}],
    }
    tool("amd-smi", {start: json.dumps(answer) for start, answer in answers.items()})
    assert [*read_conditions(CARD).values()] == ["1700 MHz", "unknown", "throttled", "6.8.5", "0"]


def test_rocm_smi_gives_the_clocks_and_the_driver(tool):
    clocks = {"sclk clock speed:": "(1700Mhz)", "mclk clock speed:": "(1600Mhz)"}
    answer = {"card0": {"PCI Bus": "0000:3B:00.0"} | clocks, "system": {"Driver version": "6.3.6"}}
    tool("rocm-smi", {"--showbus": json.dumps(answer)})
    known = {"core clock": "1700 MHz", "memory clock": "1600 MHz", "driver version": "6.3.6"}
    assert read_conditions(CARD) == UNKNOWN | known
