"""Speaks to NVIDIA's driver through pycuda."""

import functools
from collections.abc import Callable
from typing import Any

import pycuda.driver as driver

from kernelhub.engine.runners.child import interface
from kernelhub.engine.runners.child.gpu import GpuRunner, peak_bandwidth
from kernelhub.engine.runners.child.interface import Call, Json

_PROPERTIES = {
    "compute_units": "MULTIPROCESSOR_COUNT",
    "warp_size": "WARP_SIZE",
    "max_threads_per_block": "MAX_THREADS_PER_BLOCK",
    "max_threads_per_compute_unit": "MAX_THREADS_PER_MULTIPROCESSOR",
    "registers_per_compute_unit": "MAX_REGISTERS_PER_MULTIPROCESSOR",
    "shared_bytes_per_block": "MAX_SHARED_MEMORY_PER_BLOCK",
    "shared_bytes_per_compute_unit": "MAX_SHARED_MEMORY_PER_MULTIPROCESSOR",
    "l2_cache_bytes": "L2_CACHE_SIZE",
    "memory_bus_bits": "GLOBAL_MEMORY_BUS_WIDTH",
}


def find_devices() -> list[Json]:
    driver.init()
    return [_describe(ordinal) for ordinal in range(driver.Device.count())]


def _describe(ordinal: int) -> Json:
    device = driver.Device(ordinal)
    arch = "sm_{}{}".format(*device.compute_capability())
    version = driver.get_driver_version()

    def attribute(name: str) -> int:
        return int(device.get_attribute(getattr(driver.device_attribute, name)))

    address = interface.pci_address(
        *(attribute(f"PCI_{n}_ID") for n in ("DOMAIN", "BUS", "DEVICE"))
    )
    return {
        "name": device.name(),
        "kind": "gpu",
        "address": address,
        "driver_major": version // 1000,
        "target": {"ordinal": ordinal, "arch": arch, "pci_slot": address},
        "environment": {"driver": f"CUDA {version // 1000}.{version % 1000 // 10}"},
        "properties": {
            "architecture": arch,
            "memory_bytes": device.total_memory(),
            **{name: attribute(key) for name, key in _PROPERTIES.items()},
            # NVIDIA quotes the clock so that any kind of memory moves two bits a cycle and pin.
            **peak_bandwidth(
                attribute("MEMORY_CLOCK_RATE"), attribute("GLOBAL_MEMORY_BUS_WIDTH"), 2
            ),
        },
    }


class Runner(GpuRunner):
    driver_error = driver.Error

    def __init__(self, target: Json) -> None:
        driver.init()
        self.context = driver.Device(target["ordinal"]).make_context()
        self.flush = driver.mem_alloc(interface.CACHE_FLUSH_BYTES)
        self.stream = driver.Stream()
        self.start, self.end = driver.Event(), driver.Event()
        self.allocation: Any = None

    def load_kernels(self, binary: str, symbols: list[str], layouts: list[str]) -> None:
        self.module = driver.module_from_file(binary)
        self.functions = [self.module.get_function(symbol) for symbol in symbols]
        for function, layout in zip(self.functions, layouts, strict=True):
            function.prepare(layout)

    def allocate(self, nbytes: int) -> int:
        self.allocation = None
        self.allocation = driver.mem_alloc(nbytes)
        return int(self.allocation)

    def allow_shared_memory(self, entry: int, nbytes: int) -> None:
        attribute = driver.function_attribute.MAX_DYNAMIC_SHARED_SIZE_BYTES
        self.functions[entry].set_attribute(attribute, nbytes)

    def launcher(self, call: Call, values: list[int]) -> Callable[[], object]:
        launch = self.functions[call.entry].prepared_async_call
        shape = (call.grid, call.block, self.stream)
        return functools.partial(launch, *shape, *values, shared_size=call.shared_bytes)

    def copy_in(self, memory: memoryview) -> None:
        driver.memcpy_htod(self.allocation, memory)

    def address_of(self, symbol: str) -> int:
        return int(self.module.get_global(symbol)[0])

    def copy_to(self, address: int, content: memoryview) -> None:
        driver.memcpy_htod(address, content)

    def copy_out(self, memory: memoryview) -> None:
        driver.memcpy_dtoh(memory, self.allocation)

    def synchronize(self) -> None:
        self.context.synchronize()

    def flush_cache(self) -> None:
        driver.memset_d32_async(self.flush, 0, interface.CACHE_FLUSH_BYTES // 4, self.stream)

    def record_start(self) -> None:
        self.start.record(self.stream)

    def record_end(self) -> None:
        self.end.record(self.stream)

    def elapsed_ms(self) -> float:
        return float(self.end.time_since(self.start))
