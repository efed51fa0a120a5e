"""A device as a list of levels, read from TOML and filled in from the device's properties."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from kernelhub.engine.mep.expressions import Value, evaluate_number
from kernelhub.engine.mep.fields import Expression, Expressions, Identifier, Name, Table
from kernelhub.engine.mep.model import Place
from kernelhub.engine.mep.parse import parse_toml, validate

Language = Literal["cuda", "opencl", "openmp"]
SYNTHESIS_LANGUAGES: tuple[Language, ...] = get_args(Language)

# What each language can express, as the levels' `sync` from the top down.
_SHAPES: dict[Language, tuple[str, str]] = {
    "cuda": ("launch barrier( shuffle)*", "launch, barrier, then any number of shuffle"),
    "opencl": ("launch barrier( shuffle)*", "launch, barrier, then any number of shuffle"),
    "openmp": ("(join ?)*(simd)?", "any number of join, then perhaps simd"),
}
_VECTOR_BITS = {"avx512f": 512, "avx": 256}
_NARROWEST_VECTOR_BITS, _WIDEST_WARP, _MOST_CHILDREN = 128, 32, 2**20
_FOLDER = Path(__file__).with_name("hierarchies")


class Level(Table):
    name: Identifier
    computes: list[Literal["scalar", "vector"]] = []
    children: Identifier | None = None  # the parameter that counts them
    counts: Annotated[Expressions, Field(max_length=16)] = []
    sync: Literal["launch", "barrier", "shuffle", "join", "simd"] | None = None
    sync_cycles: Annotated[float, Field(ge=0)] = 0
    memory: Literal["scratch", "shared", "stack", "registers"] = "scratch"
    bytes: Expression = 0
    atomics: bool = False


class Cache(Table):
    bytes: Expression
    refill_per_cycle: Expression  # bytes, over the whole device


class Costs(Table):
    """Rough figures that only rank plans."""

    lockstep: Expression = 1
    steps_per_cycle: Expression = 1
    step_cycles: Expression = 1
    load_cycles: Expression = 1
    turn_cycles: Expression = 1
    line_bytes: Expression = 64
    jump_bytes: Expression = 0
    way_bytes: Expression = 0
    caches: Annotated[list[Cache], Field(max_length=4)] = []


class HierarchyFile(Table):
    name: Name
    assumed: dict[Identifier, float] = {}
    level: Annotated[list[Level], Field(min_length=1, max_length=6)]
    costs: Costs = Costs()


@dataclass(frozen=True)
class Hierarchy:
    """Every expression in it has become a number. A level is known by its depth."""

    name: str
    levels: tuple[Level, ...]
    costs: Costs
    vector_bits: int  # of a CPU's widest registers, where the device has said

    @property
    def leaf(self) -> int:
        return len(self.levels) - 1

    @property
    def is_launched(self) -> bool:
        """Whether all workers run the whole kernel, as on a GPU, and not just their own loops."""
        return self.levels[0].sync == "launch"

    def teams(self, depth: int) -> list[int]:
        """The levels whose workers can share a map of this one's. SIMD lanes serve one thread."""
        below = range(depth + 1, len(self.levels))
        return [at for at in below if at == depth + 1 or self.levels[at - 1].sync != "simd"]


def built_in(language: Language, properties: Mapping[str, Any] | None = None) -> Hierarchy:
    return _packaged("cpu" if language == "openmp" else "gpu", language, properties or {})


def serial_hierarchy() -> Hierarchy:
    return _packaged("serial", "openmp", {})


def _packaged(name: str, language: Language, properties: Mapping[str, Any]) -> Hierarchy:
    return read_hierarchy(packaged_text(f"{name}.toml"), name, language, properties)


def packaged_text(file: str) -> str:
    return (_FOLDER / file).read_text()


def read_hierarchy(
    text: str, file: str, language: Language, properties: Mapping[str, Any]
) -> Hierarchy:
    place = Place(file)
    stated = validate(HierarchyFile, parse_toml(text, file), place)
    reported = _numbers_in(properties)
    known = stated.assumed | reported
    levels = [
        _filled(level, known, place / "level" / depth, is_leaf=depth == len(stated.level) - 1)
        for depth, level in enumerate(stated.level)
    ]
    _check(levels, language, place / "level")
    if language == "opencl":
        levels = _without_shuffles(levels)
    with (place / "costs").blamed():
        costs = Costs.model_validate(_evaluated(stated.costs.model_dump(), known))
    return Hierarchy(stated.name, tuple(levels), costs, reported.get("vector_bits", 0))


def _numbers_in(properties: Mapping[str, Any]) -> dict[str, Any]:
    numbers = {name: n for name, n in properties.items() if isinstance(n, int | float) and n > 0}
    if "vector_extensions" in properties:
        widths = (_VECTOR_BITS.get(name, 0) for name in properties["vector_extensions"].split())
        numbers["vector_bits"] = max(_NARROWEST_VECTOR_BITS, *widths, 0)
    if local := numbers.get("opencl_local_memory_bytes"):
        numbers.setdefault("shared_bytes_per_block", local)
    if "warp_size" in numbers:  # CUDA's masks have 32 bits, and OpenCL has no use for more.
        numbers["warp_size"] = min(numbers["warp_size"], _WIDEST_WARP)
    return numbers


def _evaluated(value: Any, known: Mapping[str, Value]) -> Any:
    if isinstance(value, dict):
        return {key: _evaluated(inner, known) for key, inner in value.items()}
    if isinstance(value, list):
        return [_evaluated(inner, known) for inner in value]
    if (number := evaluate_number(value, known)) < 0:
        raise ValueError(f"{value!r} is negative")
    return number


def _filled(level: Level, known: Mapping[str, Value], place: Place, is_leaf: bool) -> Level:
    for key in ("children", "counts", "sync"):
        if bool(getattr(level, key)) == is_leaf:
            raise (place / key).error("the last level has no children" if is_leaf else "missing")
    with (place / "counts").blamed():
        counts = list(dict.fromkeys(int(count) for count in _evaluated(level.counts, known)))
        if not all(1 <= count <= _MOST_CHILDREN for count in counts):
            raise ValueError(f"each must be from 1 to {_MOST_CHILDREN:,}")
        is_vector = level.sync in ("barrier", "shuffle", "simd")
        if is_vector and any(count.bit_count() != 1 for count in counts):
            raise ValueError(f"each must be a power of two where sync is {level.sync!r}")
    if "vector" in level.computes and not is_vector:
        raise (place / "computes").error("'vector' needs a sync of barrier, shuffle or simd")
    with (place / "bytes").blamed():
        room = int(_evaluated(level.bytes, known))
    children = level.children and level.children.upper()
    return level.model_copy(update={"counts": counts, "bytes": room, "children": children})


def _check(levels: list[Level], language: Language, place: Place) -> None:
    pattern, wanted = _SHAPES[language]
    if not re.fullmatch(pattern, " ".join(str(level.sync) for level in levels[:-1])):
        raise place.error(f"for {language}, the levels' sync must be {wanted}")
    if "scalar" not in levels[-1].computes:
        raise place.error("the last level must compute 'scalar'")
    if len({level.name for level in levels}) < len(levels):
        raise place.error("two levels have one name")
    lanes = 1
    for depth, level in reversed(list(enumerate(levels[:-1]))):
        lanes *= int(max(level.counts))
        if level.sync == "shuffle" and lanes > _WIDEST_WARP:
            raise (place / depth).error(f"at most {_WIDEST_WARP} threads can shuffle")
        if language != "openmp" and "scalar" in level.computes:
            raise (place / depth / "computes").error("on a GPU only the last level is 'scalar'")
    for depth, level in enumerate(levels):
        fitting = ["scratch"]
        if level.sync in ("barrier", "shuffle"):
            fitting.append("shared")
        elif level.sync != "launch":
            fitting += ["stack", "registers"]
        if level.memory not in fitting:
            raise (place / depth / "memory").error(f"here it can be: {', '.join(fitting)}")


def _without_shuffles(levels: list[Level]) -> list[Level]:
    """OpenCL 1.2 has no warps, so a work-group's children are its work-items."""
    grid, block, *warps, thread = levels
    counts = [int(count) for count in block.counts]
    for warp in warps:
        counts = [count * int(warp.counts[0]) for count in counts]
    children = f"{thread.name.upper()}S" if warps else block.children
    return [grid, block.model_copy(update={"counts": counts, "children": children}), thread]
