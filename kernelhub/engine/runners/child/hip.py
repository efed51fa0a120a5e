"""Speaks to AMD's driver through hip-python."""

import ctypes
from collections.abc import Callable
from typing import Any

from hip import hip

from kernelhub.engine.runners.child import interface
from kernelhub.engine.runners.child.gpu import GpuRunner, peak_bandwidth
from kernelhub.engine.runners.child.interface import Call, Json

_PROPERTIES = {
    "memory_bytes": "totalGlobalMem",
    "compute_units": "multiProcessorCount",
    "warp_size": "warpSize",
    "max_threads_per_block": "maxThreadsPerBlock",
    "max_threads_per_compute_unit": "maxThreadsPerMultiProcessor",
    "shared_bytes_per_block": "sharedMemPerBlock",
    "shared_bytes_per_compute_unit": "maxSharedMemoryPerMultiProcessor",
    "l2_cache_bytes": "l2CacheSize",
    "memory_bus_bits": "memoryBusWidth",
}
# For a pin and a cycle of the clock that AMD quotes. It varies with the kind of memory, and too
# low a peak would hold honest times, so other cards get none.
_BITS_PER_CYCLE = {"gfx906": 2, "gfx908": 2, "gfx90a": 2, "gfx942": 4}
_C_TYPES = {
    **{"B": ctypes.c_uint8, "H": ctypes.c_uint16, "I": ctypes.c_uint32},
    **{"Q": ctypes.c_uint64, "P": ctypes.c_void_p},
}


class HipError(Exception):
    pass


def _checked(answer: tuple[Any, ...]) -> Any:
    """Every call answers with its status, then its result if it has one."""
    if status := answer[0]:
        raise HipError(_text(hip.hipGetErrorString(status)[1]))
    return answer[-1]


def _text(value: object) -> str:
    """Bytes, a string or a wrapper of one, by hip-python's version."""
    return value.decode() if isinstance(value, bytes) else str(value)


def find_devices() -> list[Json]:
    return [_describe(ordinal) for ordinal in range(_checked(hip.hipGetDeviceCount()))]


def _describe(ordinal: int) -> Json:
    try:
        facts = _checked(hip.hipGetDeviceProperties(ordinal))
    except TypeError:  # Older releases fill in a structure that they are given.
        _checked(hip.hipGetDeviceProperties(facts := hip.hipDeviceProp_t(), ordinal))
    arch = _text(facts.gcnArchName).partition(":")[0]
    address = interface.pci_address(facts.pciDomainID, facts.pciBusID, facts.pciDeviceID)
    major, rest = divmod(_checked(hip.hipRuntimeGetVersion()), 10_000_000)
    bits = _BITS_PER_CYCLE.get(arch, 0)
    return {
        "name": _text(facts.name) or f"AMD {arch}",
        "kind": "gpu",
        "address": address,
        "target": {"ordinal": ordinal, "arch": arch, "pci_slot": address},
        "environment": {"driver": f"HIP {major}.{rest // 100_000}"},
        "properties": {
            "architecture": arch,
            **{name: int(getattr(facts, key)) for name, key in _PROPERTIES.items()},
            **peak_bandwidth(facts.memoryClockRate, facts.memoryBusWidth, bits),
        },
    }


class Runner(GpuRunner):
    driver_error = HipError

    def __init__(self, target: Json) -> None:
        _checked(hip.hipSetDevice(target["ordinal"]))
        self.flush = _checked(hip.hipMalloc(interface.CACHE_FLUSH_BYTES))
        self.stream = _checked(hip.hipStreamCreate())
        self.start, self.end = _checked(hip.hipEventCreate()), _checked(hip.hipEventCreate())
        self.module: Any = None
        self.allocation: Any = None

    def load_kernels(self, binary: str, symbols: list[str], layouts: list[str]) -> None:
        if self.module is not None:
            _checked(hip.hipModuleUnload(self.module))
        self.module = _checked(hip.hipModuleLoad(binary.encode()))
        self.functions = [
            _checked(hip.hipModuleGetFunction(self.module, symbol.encode())) for symbol in symbols
        ]

    def allocate(self, nbytes: int) -> int:
        if self.allocation is not None:
            _checked(hip.hipFree(self.allocation))
        self.allocation = _checked(hip.hipMalloc(nbytes))
        return int(self.allocation)

    def allow_shared_memory(self, entry: int, nbytes: int) -> None:
        """AMD's cards give a kernel all that they have, unasked."""

    def launcher(self, call: Call, values: list[int]) -> Callable[[], object]:
        codes = self.layouts[call.entry]
        packed = tuple(_C_TYPES[code](value) for code, value in zip(codes, values, strict=True))
        shape = (*call.grid, *call.block, call.shared_bytes)
        arguments = (self.functions[call.entry], *shape, self.stream, None, packed)
        return lambda: _checked(hip.hipModuleLaunchKernel(*arguments))

    def copy_in(self, memory: memoryview) -> None:
        _checked(hip.hipMemcpyHtoD(self.allocation, memory, len(memory)))

    def address_of(self, symbol: str) -> int:
        status, address, _ = hip.hipModuleGetGlobal(self.module, symbol.encode())
        return int(_checked((status, address)))

    def copy_to(self, address: int, content: memoryview) -> None:
        _checked(hip.hipMemcpyHtoD(address, content, len(content)))

    def copy_out(self, memory: memoryview) -> None:
        _checked(hip.hipMemcpyDtoH(memory, self.allocation, len(memory)))

    def synchronize(self) -> None:
        _checked(hip.hipDeviceSynchronize())

    def flush_cache(self) -> None:
        words = interface.CACHE_FLUSH_BYTES // 4
        _checked(hip.hipMemsetD32Async(self.flush, 0, words, self.stream))

    def record_start(self) -> None:
        _checked(hip.hipEventRecord(self.start, self.stream))

    def record_end(self) -> None:
        _checked(hip.hipEventRecord(self.end, self.stream))

    def elapsed_ms(self) -> float:
        return float(_checked(hip.hipEventElapsedTime(self.start, self.end)))
