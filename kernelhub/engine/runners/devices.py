"""Finding this host's devices. Drivers load in children only, never in the calling process."""

import contextlib
import functools
import importlib.util
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from kernelhub.engine.errors import BadRequest, HostFault
from kernelhub.engine.mep.languages import LANGUAGES, Language
from kernelhub.engine.mep.model import Variant
from kernelhub.engine.runners import compilers, offload
from kernelhub.engine.runners.child.interface import Json
from kernelhub.engine.runners.emulation import find_emulator
from kernelhub.engine.runners.process import Child, child_folder
from kernelhub.engine.runners.target import Target

# OpenCL is not here: its driver compiles, inside the child that runs it.
_COMPILER_MODULES = {"openmp": "openmp_compiler", "cuda": "cuda_compiler", "hip": "hip_compiler"}
_BINDINGS = {"cuda": ("pycuda", "pycuda"), "hip": ("hip", "hip-python")}  # module and package
_DRIVER_SECONDS = 60
_NVIDIA_DEVICE_FILE = "/dev/nvidia-uvm"
_VECTOR_EXTENSIONS = ("sse4_2", "avx", "avx2", "fma", "f16c", "avx512f", "asimd", "sve")


@dataclass(frozen=True)
class Device:
    name: str
    kind: Literal["cpu", "gpu"]
    card: str  # names the lock; two cards of one model share `name` but not this
    properties: Json = field(default_factory=dict)
    targets: dict[Language, Target] = field(default_factory=dict)
    lacks: dict[Language, str] = field(default_factory=dict)  # what was tried on it, and failed

    @property
    def cache_mode(self) -> Literal["cold", "warm"]:
        return "cold" if self.kind == "gpu" else "warm"

    def runs(self, variant: Variant) -> bool:
        target = self.targets.get(variant.language)
        return target is not None and (not target.offloaded or offload.has_target_regions(variant))


@dataclass(frozen=True)
class Host:
    devices: list[Device]  # GPUs first
    missing: dict[Language, str]  # why a language has no device of its own; it may be emulated

    def named(self, name: str | None) -> list[Device]:
        """The devices that a name, a part of one, "cpu" or "gpu" stands for."""
        if not name:
            return self.devices
        wanted = name.strip().lower()
        exact = [d for d in self.devices if wanted in (d.name.lower(), d.kind)]
        if found := exact or [d for d in self.devices if wanted in d.name.lower()]:
            return found
        names = ", ".join(dict.fromkeys(device.name for device in self.devices))
        raise BadRequest(f"this host has no device {name!r}; it has: {names}")

    def device_for(self, language: Language, name: str | None = None) -> Device | None:
        """The first that runs any variant in the language."""
        able = (device for device in self.named(name) if language in device.targets)
        return next((device for device in able if not device.targets[language].offloaded), None)

    def why_not(self, language: Language, name: str | None = None) -> str:
        title = LANGUAGES[language].title
        if language in self.missing:
            return f"this host cannot run {title}: {self.missing[language]}"
        device = self.named(name)[0]
        if language in device.targets and device.targets[language].offloaded:
            return f"{device.name} runs only {title} that has target regions"
        reason = f": {device.lacks[language]}" if language in device.lacks else ""
        return f"{device.name} cannot run {title}{reason}"


def discover(languages: Collection[Language] = tuple(LANGUAGES)) -> Host:
    """Looking only for `languages` saves starting the other drivers."""
    cpu = _cpu()
    cards = {cpu.card: cpu}
    missing: dict[Language, str] = {}
    for language in (name for name in LANGUAGES if name in languages):
        if emulator := find_emulator(language):
            cpu.targets[language] = emulator
        try:
            found = _find(language)
        except HostFault as fault:
            missing[language] = str(fault)
            continue
        for seen in found:
            device = _device_of(seen, cards)
            if language not in device.targets:
                settings = {**seen["target"], "kind": device.kind}
                device.targets[language] = Target(
                    settings, seen["environment"], language, _COMPILER_MODULES.get(language)
                )
                device.properties.update(seen["properties"] | device.properties)
    if "openmp" in cpu.targets:
        _add_offloading(cards)
    return Host(sorted(cards.values(), key=lambda device: device.kind == "cpu"), missing)


def _device_of(seen: Json, cards: dict[str, Device]) -> Device:
    card = "cpu" if seen["kind"] == "cpu" else f"gpu-{seen['address'] or seen['name']}"
    return cards.setdefault(card, Device(seen["name"], seen["kind"], card))


def _add_offloading(cards: dict[str, Device]) -> None:
    """OpenMP only numbers its devices, so CUDA or HIP has to say which card has which number."""
    for seen in _cards_in_openmp_order():
        device = _device_of(seen, cards)
        device.properties.update(seen["properties"] | device.properties)
        place = {key: seen["target"][key] for key in ("ordinal", "arch", "pci_slot")}
        found = _try_offloading(device.card, seen["environment"]["driver"], **place)
        if isinstance(found, Target):
            device.targets["openmp"] = found
        else:
            device.lacks["openmp"] = found


def _cards_in_openmp_order() -> list[Json]:
    with contextlib.suppress(HostFault):
        return _find("cuda")
    # HIP renumbers its cards by these, and OpenMP does not.
    if not {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"} & os.environ.keys():
        with contextlib.suppress(HostFault):
            return _find("hip")
    return []


@functools.cache
def _try_offloading(
    card: str, driver: str, *, ordinal: int, arch: str, pci_slot: str
) -> Target | str:
    settings, environment = compilers.for_offload(arch)
    settings |= {"ordinal": ordinal, "pci_slot": pci_slot, "kind": "gpu"}
    environment |= {"driver": driver}
    target = Target(settings, environment, "openmp_offload", "openmp_compiler", offloaded=True)
    try:
        offload.probe(target, card)
    except HostFault as fault:
        return " ".join(str(fault).split())[:300]
    return target


@functools.cache
def _find(language: Language) -> list[Json]:
    if language == "openmp":
        settings, environment = compilers.for_openmp()
        cpu = {"name": "", "kind": "cpu", "properties": {}}
        return [cpu | {"target": settings, "environment": environment}]
    if language in _BINDINGS and not importlib.util.find_spec(_BINDINGS[language][0]):
        raise HostFault(f"{_BINDINGS[language][1]} is not installed")
    _let_nvidia_make_its_device_files()
    with child_folder() as folder, Child(language, Path(folder), gpu=True) as child:
        found: list[Json] = child.ask_host("find_devices")["devices"]
    if not found:
        raise HostFault("its driver lists no device")
    return found if language == "opencl" else _with_compilers(found)


def _let_nvidia_make_its_device_files() -> None:
    """The first cuInit after a boot may need a setuid helper, which the sandbox would disarm."""
    if shutil.which("nvidia-modprobe") and not os.path.exists(_NVIDIA_DEVICE_FILE):
        command = [sys.executable, "-Ic", "import ctypes; ctypes.CDLL('libcuda.so.1').cuInit(0)"]
        with contextlib.suppress(subprocess.TimeoutExpired):
            subprocess.run(command, capture_output=True, timeout=_DRIVER_SECONDS)


def _with_compilers(cards: list[Json]) -> list[Json]:
    usable, faults = [], []
    for card in cards:
        try:
            settings, environment = compilers.for_architecture(
                card["target"]["arch"], card.get("driver_major")
            )
        except HostFault as fault:
            faults.append(fault)
            continue
        card["target"] |= settings
        card["environment"] |= environment
        usable.append(card)
    if not usable:
        raise faults[0]
    return usable


def _cpu() -> Device:
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    model = " ".join(facts.get("model name", f"{os.uname().machine} CPU").split())
    threads = len(os.sched_getaffinity(0))
    extensions = (facts.get("flags") or facts.get("Features", "")).split()
    properties = {
        "compute_units": threads,
        "vector_extensions": " ".join(name for name in _VECTOR_EXTENSIONS if name in extensions),
        **dict(_cpu_caches()),
    }
    # Virtual machines give slices of any size the same model name, and their times differ.
    return Device(f"{model} ({threads} thread{'s' * (threads > 1)})", "cpu", "cpu", properties)


def _cpu_caches() -> Iterable[tuple[str, int]]:
    for size in sorted(Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")):
        level, kind = (size.with_name(name).read_text().strip() for name in ("level", "type"))
        if kind != "Instruction":
            yield f"l{level}_cache_bytes", int(size.read_text().strip().rstrip("K")) * 1024
