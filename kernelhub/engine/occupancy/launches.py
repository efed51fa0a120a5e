"""A variant's kernel calls, each with its geometry and the reading of its source."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from kernelhub.engine.extract import algebra
from kernelhub.engine.extract.algebra import Symbol
from kernelhub.engine.extract.flow.memory import Held, Key
from kernelhub.engine.extract.reading.program import Program
from kernelhub.engine.mep.expressions import Value, evaluate, evaluate_integer, names_in
from kernelhub.engine.mep.macros import macros_of
from kernelhub.engine.mep.model import Sizes, Variant
from kernelhub.engine.mep.plan import Params
from kernelhub.engine.mep.records import types_of
from kernelhub.engine.mep.spec import Launch, LocalMemory, Loop, MepSpec, Scalar, Scratch
from kernelhub.engine.occupancy.reading import Memory, Reading
from kernelhub.engine.occupancy.source import Source, read_kernel

Shape = tuple[int, int, int]
Loops = tuple[Loop, ...]


@dataclass(frozen=True)
class Geometry:
    """One call in one configuration, in the middle turn of the host's loops."""

    grid: Shape
    block: Shape
    dynamic_shared_bytes: int
    repeats: int
    values: Mapping[str, float]  # of macros and arguments, by their symbols' names

    @property
    def threads(self) -> int:
        return self.block[0] * self.block[1] * self.block[2]

    @property
    def blocks(self) -> int:
        return self.grid[0] * self.grid[1] * self.grid[2]


@dataclass(eq=False)
class Call:
    spec: MepSpec
    variant: Variant
    sizes: Sizes
    source: Source
    number: int
    launch: Launch
    loops: Loops
    _readings: dict[Program, Reading] = field(default_factory=dict)

    @property
    def kernel(self) -> str:
        return str(self.launch.kernel)

    def params_of(self, *axes: int) -> list[str]:
        """Those that set the block along these axes."""
        names = {
            n for axis in axes for e in self.launch.block[axis : axis + 1] for n in names_in(e)
        }
        return [name for name in self.variant.spec.params if name in names]

    def geometry(self, params: Params) -> Geometry:
        scope, repeats = {**self.sizes, **params}, 1
        values = {name: _number(text) for name, text in self._macros(params).items()}
        with (self.variant.place / "launch").blamed():
            for loop in self.loops:
                start, to, step = (
                    evaluate_integer(end, scope) for end in (loop.start, loop.to, loop.step)
                )
                turns = max(-((start - to) // (step or 1)), 1)
                scope[loop.var], repeats = start + (turns - 1) // 2 * step, repeats * turns
            shared = evaluate_integer(self.launch.shared_bytes, scope)
            for position, argument in enumerate(self._arguments()):
                if isinstance(argument, LocalMemory):
                    shared += evaluate_integer(argument.local, scope)
                for key, value in _members(argument).items():
                    values[f"{position}.{key}"] = _number(evaluate(value, scope))
            grid, block = (_shape(e, scope) for e in (self.launch.grid, self.launch.block))
        known = {name: value for name, value in values.items() if value is not None}
        return Geometry(grid, block, max(shared, 0), repeats, known)

    def reading(self, params: Params) -> Reading:
        program = self.source.program(self._macros(params))
        if program not in self._readings:
            held = list(self._held())
            self._readings[program] = read_kernel(program, self.kernel, self.number, held)
        return self._readings[program]

    def _macros(self, params: Params) -> dict[str, str]:
        return macros_of(self.variant, {**self.sizes, **params}, params)

    def _arguments(self) -> list[Scalar | Scratch | LocalMemory]:
        known: dict[str, Scalar | Scratch] = {**self.spec.args, **self.variant.spec.scratch}
        return [known[arg] if isinstance(arg, str) else arg for arg in self.launch.args]

    def _held(self) -> Iterator[Held | Memory]:
        dtypes = types_of(self.spec)
        for position, given in enumerate(self._arguments()):
            if isinstance(given, Scalar):
                is_float = "float" in given.type
                members: dict[Key, Held] = {
                    key: algebra.variable(Symbol(f"{position}.{key}", "macro", 1, is_float))
                    for key in _members(given)
                }
                yield members.get("", members)
            elif isinstance(given, LocalMemory):
                yield Memory(1, is_shared=True)
            else:
                yield Memory(dtypes[given.type].itemsize)


def calls_of(spec: MepSpec, variant: Variant, sizes: Sizes) -> list[Call]:
    def walk(launches: list[Launch], loops: Loops) -> Iterator[tuple[Launch, Loops]]:
        for launch in launches:
            around = (*loops, launch.loop) if launch.loop else loops
            if launch.kernel:
                yield launch, around
            yield from walk(launch.launch, around)

    source, found = Source(variant), enumerate(walk(variant.spec.launch, ()))
    return [Call(spec, variant, sizes, source, n, launch, loops) for n, (launch, loops) in found]


def _members(argument: object) -> dict[str, Value]:
    """A record's plain fields, or a number under the empty name."""
    if not isinstance(argument, Scalar):
        return {}
    fields = argument.value if isinstance(argument.value, dict) else {"": argument.value}
    return {name: value for name, value in fields.items() if isinstance(value, Value)}


def _number(value: Value) -> float | None:
    try:
        return float(value)
    except ValueError:
        return None


def _shape(extents: list[Value], scope: Params) -> Shape:
    x, y, z, *_ = (*(max(evaluate_integer(extent, scope), 1) for extent in extents), 1, 1, 1)
    return x, y, z
