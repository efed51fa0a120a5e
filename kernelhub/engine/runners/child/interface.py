"""What a language must provide. Its module has `find_devices()` and a `Runner` class."""

from pathlib import Path
from typing import Any, NamedTuple, Protocol

Json = dict[str, Any]

GUARD_BYTES = 64 * 1024
_PAGE_BYTES = 4096
# GPUs are timed cold: clearing this much memory empties any L2 cache, and keeps the card busy
# while the first launch is queued.
CACHE_FLUSH_BYTES = 256 * 1024 * 1024


class Failure(Exception):
    """The variant's fault: a verdict's status and message."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(message)
        self.status = status


class Region(NamedTuple):
    """A buffer's place in the shared memory, with its padding and a guard zone on either side."""

    offset: int
    nbytes: int
    pad_before: int = 0  # in bytes
    pad_after: int = 0

    @property
    def end(self) -> int:
        return self.offset + self.nbytes

    @property
    def lead(self) -> int:
        """How far before it its own pages start, which keeps a copy of them aligned."""
        return whole_pages(self.pad_before) + GUARD_BYTES

    @property
    def guarded_end(self) -> int:
        return self.end + self.pad_after + GUARD_BYTES


class Call(NamedTuple):
    entry: int
    # ("buffer", Region), ("local", a count of bytes), ("record", hexadecimal) or (type, number)
    arguments: list[tuple[str, Any]]
    grid: tuple[int, ...]
    block: tuple[int, ...]
    shared_bytes: int


class Variable(NamedTuple):
    """A `__constant__` or `__device__` variable that gets a buffer's contents before each run."""

    symbol: str
    region: Region
    nbytes: int

    @property
    def garbage(self) -> bytes:
        """NaNs, for the part that the buffer leaves: it would hold zeros, or an earlier size's."""
        return b"\xff" * self.nbytes


class Runner(Protocol):
    def __init__(self, target: Json) -> None:
        """Opens the device that `find_devices` described. A failure here is the host's."""

    def load(self, program: Json, compiled: Json) -> Json:
        """Makes a program callable, and returns what it learnt of its "resources" and "log"."""

    def bind(self, memory: memoryview, regions: list[Region], calls: list[Call]) -> None:
        """Prepares the calls that `run` makes."""

    def run(self) -> float:
        """Makes the calls on what the shared memory holds, and returns their milliseconds."""


class VariableHolder(Protocol):
    """A runner of CUDA or HIP."""

    def bind_variables(self, variables: list[Variable]) -> None:
        """Follows `bind`, where the program has any."""


class Copier(Protocol):
    """A runner whose `run` leaves the copies to and from its card to requests of their own."""

    def copy_in(self) -> None: ...

    def copy_out(self) -> None: ...


def whole_pages(nbytes: int) -> int:
    return nbytes + -nbytes % _PAGE_BYTES


def pci_address(domain: int, bus: int, slot: int) -> str:
    """The same through every driver. Cloud machines may put all their cards on bus 0."""
    return f"{domain:04x}:{bus:02x}:{slot:02x}"


def write_sources(program: Json, folder: Path) -> None:
    for name, text in program["files"].items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def macro_definitions(program: Json) -> str:
    return "".join(f"#define {name} {value}\n" for name, value in program["macros"].items())


def with_ending(program: Json, lines: str) -> Json:
    """The program with more lines after its source."""
    source = program["source"]
    return program | {
        "files": program["files"] | {source: f"{program['files'][source]}\n\n{lines}"}
    }


def main_source(program: Json) -> str:
    """The source behind its macros, with its own name and line numbers in messages."""
    source = program["source"]
    return f'{macro_definitions(program)}#line 1 "{source}"\n{program["files"][source]}\n'
