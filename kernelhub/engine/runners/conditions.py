"""What else bore on a GPU's time. The vendors' tools are asked, since no driver may load here."""

import contextlib
import json
import re
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from kernelhub.engine.runners import policy
from kernelhub.engine.runners.devices import Device

Facts = Iterator[tuple[str, str]]

_NAMES = ("core clock", "memory clock", "throttling", "driver version", "other processes")
_TOOL_SECONDS = 10
# NVML's bits. The lowest, for an idle card, is left out: the card is idle when it is asked.
_THROTTLE_REASONS = {
    0x002: "application clocks",
    0x004: "power cap",
    0x008: "hardware slowdown",
    0x010: "sync boost",
    0x020: "thermal slowdown",
    0x040: "hardware thermal slowdown",
    0x080: "power brake",
    0x100: "display clocks",
}
_ODD_ANSWER = (ValueError, LookupError, TypeError, AttributeError)


def read_conditions(device: Device) -> dict[str, str]:
    """Never fails: what no tool tells is "unknown"."""
    if device.kind == "cpu":
        return {}
    address = device.card.removeprefix("gpu-")
    facts: dict[str, str] = {}
    for ask in (_ask_nvidia_smi, _ask_amd_smi, _ask_rocm_smi):
        with contextlib.suppress(OSError, subprocess.SubprocessError, *_ODD_ANSWER):
            for name, value in ask(address):
                facts[name] = value
        if facts:
            break
    return {name: facts.get(name) or "unknown" for name in _NAMES}


def _ask_nvidia_smi(address: str) -> Facts:
    def query(*options: str) -> list[list[str]]:
        lines = _run("nvidia-smi", *options, "--format=csv,noheader,nounits").splitlines()
        return [[cell.strip() for cell in line.split(",")] for line in lines if line.strip()]

    # Newer drivers call the last clocks_event_reasons, and still take this name.
    fields = "pci.bus_id,driver_version,clocks.sm,clocks.mem,clocks_throttle_reasons.active"
    cards = query(f"--query-gpu={fields}")
    ((bus_id, version, core, memory, reasons),) = (c for c in cards if _is_at(c[0], address))
    yield "driver version", version
    yield "core clock", _megahertz(core)
    yield "memory clock", _megahertz(memory)
    if reasons.startswith("0x"):
        bits = int(reasons, 16) & ~1
        named = [name for bit, name in _THROTTLE_REASONS.items() if bits & bit]
        yield "throttling", ", ".join(named) or (hex(bits) if bits else "none")
    processes = query(f"--id={bus_id}", "--query-compute-apps=pid")
    yield "other processes", _count_others(int(pid) for (pid,) in processes)


def _ask_amd_smi(address: str) -> Facts:
    def query(*arguments: str) -> Any:
        answer = json.loads(_run("amd-smi", *arguments, "--json"))
        return answer["gpu_data"] if isinstance(answer, dict) else answer  # by its version

    (number,) = (str(card["gpu"]) for card in query("list") if _is_at(card["bdf"], address))
    (metrics,) = query("metric", "--gpu", number, "--clock", "--power")
    for name, clock in (("core clock", "gfx_0"), ("memory clock", "mem_0")):
        with contextlib.suppress(LookupError, TypeError):
            yield name, _megahertz(metrics["clock"][clock]["clk"]["value"])
    with contextlib.suppress(LookupError, TypeError):
        status = metrics["power"]["throttle_status"]
        yield "throttling", {"THROTTLED": "throttled", "UNTHROTTLED": "none"}[status]
    yield (
        "driver version",
        str(query("static", "--gpu", number, "--driver")[0]["driver"]["version"]),
    )
    listed = [each["process_info"] for each in query("process", "--gpu", number)[0]["process_list"]]
    # An idle card lists one sentence in place of a process.
    yield "other processes", _count_others(int(p["pid"]) for p in listed if isinstance(p, dict))


def _ask_rocm_smi(address: str) -> Facts:
    options = ("--showbus", "--showclocks", "--showdriverversion", "--json")
    answer = json.loads(_run("rocm-smi", *options))
    (card,) = (card for card in answer.values() if _is_at(card.get("PCI Bus", ""), address))
    yield "core clock", _megahertz(card.get("sclk clock speed:"))
    yield "memory clock", _megahertz(card.get("mclk clock speed:"))
    yield "driver version", answer["system"]["Driver version"]


def _run(tool: str, *arguments: str) -> str:
    program = policy.find_program(tool, f"{policy.rocm_home()}/bin/{tool}") or tool
    return subprocess.check_output(
        [program, *arguments], stderr=subprocess.DEVNULL, timeout=_TOOL_SECONDS, text=True
    )


def _is_at(bus_id: str, address: str) -> bool:
    """nvidia-smi writes the domain with eight digits, and in capitals."""
    return re.match(rf"0*{re.escape(address)}\b", bus_id, re.IGNORECASE) is not None


def _megahertz(reading: object) -> str:
    found = re.search(r"(\d+)\s*(mhz)?\)?$", str(reading), re.IGNORECASE)
    return f"{found[1]} MHz" if found else ""


def _count_others(pids: Iterable[int]) -> str:
    commands = [_command_of(pid) for pid in set(pids)]
    own = sum(f"{__package__}.child" in command for command in commands)
    # In a container the tool gives the host's numbers, so KernelHub's own cannot be told apart.
    return "" if not own and "" in commands else str(len(commands) - own)


def _command_of(pid: int) -> str:
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_text(errors="replace")
    return ""
