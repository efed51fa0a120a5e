"""A variant at given sizes and parameters, with every expression and loop worked out.

- A buffer of records is an Array with a structured dtype, which has C's offsets and size.
- A record by value is an argument of kind "record", and its value is its bytes in hexadecimal.
- `Entry.records` names the record behind each argument, by value or in a buffer.
- `Program.symbols` lists the buffers to copy into variables, in CUDA and HIP, before each run.
  They are in `Plan.arrays` like any other.
- `Array.pad` counts the elements around a buffer that may be read. `nbytes` leaves them out, and a
  kernel's pointer is to the first element proper.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kernelhub.engine import limits
from kernelhub.engine.errors import BadRequest, suggest
from kernelhub.engine.mep.expressions import Value, evaluate, evaluate_integer
from kernelhub.engine.mep.languages import GPU_LANGUAGES
from kernelhub.engine.mep.macros import macros_of, without_macros
from kernelhub.engine.mep.model import IN_MEP, Place, Sizes, Variant, describe
from kernelhub.engine.mep.records import Member, members_of, types_of
from kernelhub.engine.mep.spec import Launch, LocalMemory, MepSpec, Scalar, Scratch
from kernelhub.engine.mep.values import number_of_type, value_of_type

Params = Mapping[str, Value]


@dataclass(frozen=True)
class Array:
    dtype: np.dtype
    shape: tuple[int, ...]
    pad: tuple[int, int] = (0, 0)  # elements before and after

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.count * self.dtype.itemsize


@dataclass(frozen=True)
class RecordType:
    name: str
    nbytes: int
    members: tuple[Member, ...] = ()


@dataclass(frozen=True)
class Entry:
    """A function to call. Each argument is "buffer", "local", "record" or a scalar's type."""

    name: str
    arguments: tuple[str, ...]
    records: tuple[RecordType | None, ...] = ()  # for each argument; empty where none has one


@dataclass(frozen=True)
class Symbol:
    buffer: str
    variable: str
    is_passed: bool  # to some launch too, so the source need not have the variable
    record: RecordType | None = None


@dataclass(frozen=True)
class Program:
    """All that a compiler needs. Sizes that lead to equal programs share one build."""

    source: str
    files: Mapping[str, str]
    macros: Mapping[str, str]
    flags: tuple[str, ...]
    entries: tuple[Entry, ...]
    symbols: tuple[Symbol, ...] = ()


@dataclass(frozen=True)
class Step:
    entry: int
    values: tuple[Value, ...]  # a buffer's name, a count of local bytes, a scalar or a record
    grid: tuple[int, ...]
    block: tuple[int, ...]
    shared_bytes: int


@dataclass(frozen=True)
class Plan:
    program: Program
    arrays: Mapping[str, Array]  # the MEP's buffers, then the variant's scratch
    steps: tuple[Step, ...]
    ends_in: Mapping[str, str]  # the memory that each name stands for after the last swap


def choose_params(variant: Variant, chosen: Params | None = None) -> dict[str, Value]:
    """A whole configuration: the defaults, with `chosen` looked up in the parameter space."""
    space, params = variant.spec.params, variant.spec.default_params
    for name, value in (chosen or {}).items():
        if name not in space:
            raise BadRequest(f"the variant has no parameter {name!r}{suggest(name, space)}")
        listed = {str(option): option for option in space[name]}
        if str(value) not in listed:
            raise BadRequest(f"{name}={value} is not one of: {', '.join(listed)}")
        params[name] = listed[str(value)]
    return params


def array_of(buffer: Scratch, dtype: np.dtype, scope: Params, place: Place) -> Array:
    with (place / "shape").blamed():
        shape = tuple(evaluate_integer(extent, scope) for extent in buffer.shape)
        if min(shape) < 1:
            raise ValueError(f"is {list(shape)} at {describe(scope)}; extents start at 1")
    with (place / "pad").blamed():
        pad = [evaluate_integer(count, scope) for count in buffer.pad or [0]]
        if min(pad) < 0:
            raise ValueError(f"is {min(pad)} at {describe(scope)}; it starts at 0")
    return Array(dtype, shape, (pad[0], pad[-1]))


def arrays_of(spec: MepSpec, sizes: Sizes) -> dict[str, Array]:
    dtypes = types_of(spec)
    return {
        name: array_of(buffer, dtypes[buffer.type], sizes, IN_MEP / "args" / name)
        for name, buffer in spec.buffers.items()
    }


def total_bytes(arrays: Mapping[str, Array]) -> int:
    return sum((a.count + sum(a.pad)) * a.dtype.itemsize for a in arrays.values())


def check_restrictions(variant: Variant, sizes: Sizes, params: Params) -> None:
    for index, restriction in enumerate(variant.spec.restrictions):
        with (variant.place / "restrictions" / index).blamed():
            if not evaluate(restriction, {**sizes, **params}):
                raise ValueError(f"{restriction!r} is false at {describe({**params, **sizes})}")


def make_plan(
    spec: MepSpec, variant: Variant, sizes: Sizes, params: Params, extra_blocks: int = 0
) -> Plan:
    """`extra_blocks` widens every grid, which shows whether the stated one is large enough."""
    scope = {**sizes, **params}
    arrays, dtypes = arrays_of(spec, sizes), types_of(spec)
    _check_total(arrays, IN_MEP / "args")
    for name, scratch in variant.spec.scratch.items():
        place = variant.place / "scratch" / name
        arrays[name] = array_of(scratch, dtypes[scratch.type], scope, place)
    _check_total(arrays, variant.place / "scratch")
    records = {
        name: RecordType(name, dtypes[name].itemsize, tuple(members_of(dtypes[name])))
        for name in spec.records
    }
    known = {**spec.args, **variant.spec.scratch}
    entries = {id(call): _entry(call, known, records) for call in variant.spec.calls()}
    macros = macros_of(variant, scope, params)
    program = Program(
        source=variant.spec.source,
        files={name: without_macros(text, macros) for name, text in variant.files.items()},
        macros=macros,
        flags=tuple(variant.spec.flags),
        entries=tuple(dict.fromkeys(entries.values())),
        symbols=_symbols(spec, variant, records),
    )
    numbers = {call: program.entries.index(entry) for call, entry in entries.items()}
    host = _Host(spec, sizes, numbers, arrays, extra_blocks)
    host.run(variant.spec.launch, scope, variant.place)
    return Plan(program, arrays, tuple(host.steps), host.memory_of)


def _check_total(arrays: Mapping[str, Array], place: Place) -> None:
    if (total := total_bytes(arrays)) > limits.BUFFER_BYTES:
        raise place.error(
            f"the buffers take {total // limits.MIB:,} MiB; "
            f"the limit is {limits.BUFFER_BYTES // limits.MIB:,} MiB"
        )


def _entry(
    call: Launch, known: Mapping[str, Scalar | Scratch], records: Mapping[str, RecordType]
) -> Entry:
    def kind(argument: Scalar | Scratch | LocalMemory) -> str:
        if isinstance(argument, Scalar):
            return "record" if argument.type in records else argument.type
        return "local" if isinstance(argument, LocalMemory) else "buffer"

    passed = [known[arg] if isinstance(arg, str) else arg for arg in call.args]
    held = tuple(None if isinstance(arg, LocalMemory) else records.get(arg.type) for arg in passed)
    return Entry(str(call.kernel), tuple(map(kind, passed)), held if any(held) else ())


def _symbols(
    spec: MepSpec, variant: Variant, records: Mapping[str, RecordType]
) -> tuple[Symbol, ...]:
    return tuple(
        Symbol(name, variable, variant.spec.passes(name), records.get(spec.args[name].type))
        for name, variable in spec.symbols.items()
        if variant.language in GPU_LANGUAGES
    )


class _Host:
    """Does what an application's host code would: loops, swaps and launches."""

    def __init__(
        self,
        spec: MepSpec,
        sizes: Sizes,
        entries: Mapping[int, int],  # by the id of a launch that calls a kernel
        arrays: Mapping[str, Array],
        extra_blocks: int,
    ) -> None:
        self.extra_blocks = extra_blocks
        self.dtypes, self.entries, self.arrays = types_of(spec), entries, arrays
        self.steps: list[Step] = []
        self.memory_of = {name: name for name in arrays}
        self.turns_left = 2 * limits.LAUNCHES
        self.scalars: dict[str, Value] = {
            name: self._value(arg, sizes, IN_MEP / "args" / name / "value")
            for name, arg in spec.args.items()
            if isinstance(arg, Scalar)
        }

    def run(self, launches: list[Launch], scope: Params, parent: Place) -> None:
        for index, launch in enumerate(launches):
            place = parent / "launch" / index
            entry = self.entries.get(id(launch))
            for turn in self._turns(launch, scope, place):
                if entry is None:
                    self.run(launch.launch, {**scope, **turn}, place)
                else:
                    self._call(launch, entry, {**scope, **turn}, place)
                for names in launch.swaps:
                    self._rotate(names, place / "swap")

    def _turns(self, launch: Launch, scope: Params, place: Place) -> list[dict[str, int]]:
        too_many = f"the loops come to more than {limits.LAUNCHES:,} launches"
        if len(self.steps) >= limits.LAUNCHES:
            raise place.error(too_many)
        if not (loop := launch.loop):
            return [{}]
        with (place / "loop").blamed():
            start, to, step = (evaluate_integer(e, scope) for e in (loop.start, loop.to, loop.step))
            if step == 0:
                raise ValueError("step is 0")
            turns = max(0, -((start - to) // step))
            self.turns_left -= turns
            if self.turns_left < 0 or len(self.steps) + turns > limits.LAUNCHES:
                raise ValueError(too_many)
        return [{loop.var: value} for value in range(start, to, step)]

    def _call(self, launch: Launch, entry: int, scope: Params, place: Place) -> None:
        with (place / "grid").blamed():
            grid = tuple(evaluate_integer(e, scope) + self.extra_blocks for e in launch.grid)
            if any(extent >= 2**31 for extent in grid):
                raise ValueError(f"is {list(grid)}; extents end at 2**31 - 1")
        if any(extent < 1 for extent in grid):
            return
        with (place / "block").blamed():
            block = tuple(evaluate_integer(extent, scope) for extent in launch.block)
            if not all(1 <= extent < 2**31 for extent in block):
                raise ValueError(f"is {list(block)}; extents run from 1 to 2**31 - 1")
        with (place / "shared_bytes").blamed():
            shared_bytes = int(number_of_type(launch.shared_bytes, "uint32", scope))
        with (in_args := place / "args").blamed():
            values = tuple(self._value(argument, scope, in_args) for argument in launch.args)
        rank = max(len(grid), len(block))
        grid, block = ((*extents, 1, 1)[:rank] for extents in (grid, block))
        self.steps.append(Step(entry, values, grid, block, shared_bytes))

    def _value(self, argument: str | Scalar | LocalMemory, scope: Params, place: Place) -> Value:
        if isinstance(argument, Scalar):
            return value_of_type(argument.value, self.dtypes[argument.type], scope, place)
        if isinstance(argument, LocalMemory):
            return number_of_type(argument.local, "uint32", scope)
        return self.scalars[argument] if argument in self.scalars else self.memory_of[argument]

    def _rotate(self, names: list[str], place: Place) -> None:
        if len({(self.arrays[name].dtype, self.arrays[name].shape) for name in names}) > 1:
            raise place.error(f"{' and '.join(names)} differ in type or shape")
        if len({self.arrays[name].pad for name in names}) > 1:
            raise place.error(f"{' and '.join(names)} differ in pad, and change places")
        memories = [self.memory_of[name] for name in names]
        self.memory_of.update(zip(names, memories[1:] + memories[:1], strict=True))
