"""Builds and runs OpenCL: on a CPU in the shared memory itself, on a GPU in a copy of it."""

import contextlib
import hashlib
import json
import re
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyopencl as cl

from kernelhub.engine.runners.child import interface, opencl_records, pocl
from kernelhub.engine.runners.child.interface import Call, Failure, Json, Region
from kernelhub.engine.runners.child.records import records_in
from kernelhub.engine.runners.child.scalars import scalar_bytes
from kernelhub.engine.runners.child.tools import shorten


def _devices() -> dict[str, Any]:
    """Not by position: a child that runs on the CPU cannot see the GPUs' platforms."""
    found: dict[str, Any] = {}
    for platform in cl.get_platforms():
        with contextlib.suppress(cl.Error):  # One broken driver need not hide the others.
            for device in platform.get_devices():
                model = f"{platform.version}/{device.name}"
                found[f"{model}/{sum(key.startswith(f'{model}/') for key in found)}"] = device
    return found


def find_devices() -> list[Json]:
    return [_describe(key, device) for key, device in _devices().items()]


def _describe(key: str, device: Any) -> Json:
    driver = f"{device.platform.name} {device.driver_version}"
    return {
        "name": device.name.strip(),
        "kind": "cpu" if device.type & cl.device_type.CPU else "gpu",
        "address": _pci_address(device),
        "target": {"key": key},
        "environment": {"driver": " ".join(driver.split())},
        "properties": {
            "compute_units": device.max_compute_units,
            "memory_bytes": device.global_mem_size,
            "opencl_version": device.opencl_c_version.strip(),
            "opencl_max_work_group_size": device.max_work_group_size,
            "opencl_local_memory_bytes": device.local_mem_size,
            "opencl_float_vector_width": device.preferred_vector_width_float,
        },
    }


def _pci_address(device: Any) -> str | None:
    with contextlib.suppress(cl.Error, AttributeError):
        if "cl_nv_device_attribute_query" in device.extensions:
            slot = device.pci_slot_id_nv >> 3  # The low bits are the function.
            return interface.pci_address(device.pci_domain_id_nv, device.pci_bus_id_nv, slot)
        if "cl_amd_device_attribute_query" in device.extensions:
            place = device.topology_amd  # It does not tell the domain.
            return interface.pci_address(0, place.bus & 0xFF, place.device)
    return None


@contextlib.contextmanager
def _blamed_on_launch(what: str) -> Iterator[None]:
    try:
        yield
    except cl.Error as error:
        raise Failure("launch_error", f"{what}: {error}") from None


def _source_folder(program: Json) -> Path:
    """Named by its content, since the name is part of the key to the driver's cache."""
    # Relative, because drivers split their options at spaces.
    folder = Path(hashlib.sha256(json.dumps(program["files"]).encode()).hexdigest()[:16])
    if not folder.exists():
        draft = Path(tempfile.mkdtemp(dir=Path.cwd()))
        interface.write_sources(program, draft)
        with contextlib.suppress(OSError):  # Another builder of this variant may have been first.
            draft.rename(folder)
    return folder


class Runner:
    def __init__(self, target: Json) -> None:
        if not (device := _devices().get(target["key"])):
            raise Failure("crash", f"the OpenCL driver no longer lists {target['key']}")
        self.device = device
        pocl.name_unknown_cpu(self.device)
        self.context = cl.Context([self.device])
        self.queue = cl.CommandQueue(
            self.context, properties=cl.command_queue_properties.PROFILING_ENABLE
        )
        self.flush = None
        if target["kind"] == "gpu":
            size = min(interface.CACHE_FLUSH_BYTES, self.device.max_mem_alloc_size)
            self.flush = cl.Buffer(self.context, cl.mem_flags.READ_WRITE, size)

    def load(self, program: Json, compiled: Json) -> Json:
        folder = _source_folder(program)
        # Included, so that it finds the headers beside it whatever its folder's name.
        unit = f'{interface.macro_definitions(program)}#include "{program["source"]}"\n'
        has_records = any(map(records_in, program["entries"]))
        options = [*program["flags"], *opencl_records.FLAGS * has_records, "-I", str(folder)]

        def build_with(ending: str) -> Any:
            with warnings.catch_warnings(action="ignore"):
                return cl.Program(self.context, unit + ending).build(options)

        try:
            built = build_with("")
        except cl.Error as error:
            # pyopencl puts the compiler's log between a heading and the options.
            log = re.split(r"Build on <.*>:|\(options: ", str(error))[1:2] or [str(error)]
            raise Failure("compile_error", shorten(log[0].replace(f"{folder}/", ""))) from None
        defined = {kernel.function_name: kernel for kernel in built.all_kernels()}
        self.kernels = [_kernel_for(entry, defined) for entry in program["entries"]]
        if has_records:
            opencl_records.check_records(program, self.kernels, self.device, build_with)
        remarks = built.get_build_info(self.device, cl.program_build_info.LOG)
        return {
            "log": shorten(remarks.replace(f"{folder}/", "")),
            "resources": {k.function_name: self._resources(k) for k in self.kernels},
        }

    def _resources(self, kernel: Any) -> Json:
        info = cl.kernel_work_group_info
        return {
            name: kernel.get_work_group_info(key, self.device)
            for name, key in (
                ("local_bytes", info.LOCAL_MEM_SIZE),
                ("private_bytes", info.PRIVATE_MEM_SIZE),
                ("max_block_threads", info.WORK_GROUP_SIZE),
            )
        }

    def bind(self, memory: memoryview, regions: list[Region], calls: list[Call]) -> None:
        self.copies: list[tuple[Any, memoryview]] = []
        with _blamed_on_launch("allocating the buffers"):
            self.buffers = {region: self._buffer(memory, region) for region in regions}
        self.calls = [
            (
                self.kernels[call.entry],
                [self._argument(kind, value) for kind, value in call.arguments],
                tuple(blocks * size for blocks, size in zip(call.grid, call.block, strict=True)),
                call.block,
            )
            for call in calls
        ]

    def _buffer(self, memory: memoryview, region: Region) -> Any:
        if self.flush is None:
            flags = cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR
            return cl.Buffer(self.context, flags, hostbuf=memory[region.offset : region.end])
        guarded = memory[region.offset - region.lead : region.guarded_end]
        whole = cl.Buffer(self.context, cl.mem_flags.READ_WRITE, len(guarded))
        self.copies.append((whole, guarded))
        return whole.get_sub_region(region.lead, region.nbytes)

    def _argument(self, kind: str, value: Any) -> Any:
        if kind == "buffer":
            return self.buffers[value]
        return cl.LocalMemory(value) if kind == "local" else scalar_bytes(kind, value)

    def run(self) -> float:
        with _blamed_on_launch("copying the buffers to the device"):
            for whole, guarded in self.copies:
                cl.enqueue_copy(self.queue, whole, guarded)
        if self.flush is not None:
            cl.enqueue_fill_buffer(self.queue, self.flush, bytes(4), 0, self.flush.size)
        events = [self._enqueue(*call) for call in self.calls]
        with _blamed_on_launch("running the kernels"):
            self.queue.finish()
            for whole, guarded in self.copies:
                cl.enqueue_copy(self.queue, guarded, whole)
            return (events[-1].profile.end - events[0].profile.start) / 1e6 if events else 0.0

    def _enqueue(
        self, kernel: Any, arguments: list[Any], threads: tuple[int, ...], block: tuple[int, ...]
    ) -> Any:
        try:
            kernel.set_args(*arguments)
            return cl.enqueue_nd_range_kernel(self.queue, kernel, threads, block)
        except cl.Error as error:
            launch = f"{kernel.function_name} with block {list(block)}"
            raise Failure("launch_error", f"{launch}: {error}") from None


def _kernel_for(entry: Json, defined: dict[str, Any]) -> Any:
    name, passed = entry["name"], len(entry["arguments"])
    if name not in defined:
        others = ", ".join(defined) or "none"
        raise Failure("compile_error", f"no kernel is named {name!r}; the source has: {others}")
    if (taken := defined[name].num_args) != passed:
        raise Failure("launch_error", f"{name} takes {taken} arguments; its launch passes {passed}")
    return defined[name]
