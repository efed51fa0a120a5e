"""Structs: how C lays them out, and the plain fields that the judge takes them apart into.

A record's dtype is a structured one with C's offsets and size. A *part* is a plain buffer (`x`) or
one plain field of every record in a buffer (`p.spin.u`), as a flat array.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from kernelhub.engine.errors import FormatError, Problem
from kernelhub.engine.mep.fields import DATA_TYPES
from kernelhub.engine.mep.model import IN_MEP, Place
from kernelhub.engine.mep.spec import Buffer, Fill, MepSpec

MOST_BYTES, MOST_FIELDS, DEEPEST = 1 << 20, 256, 8
# An application promises nothing of the bytes between fields, so they are not zeros but NaNs.
_BETWEEN_FIELDS = 0xFF


@dataclass(frozen=True)
class Part:
    buffer: Buffer
    dtype: np.dtype
    fill: Fill | None


@dataclass(frozen=True)
class Member:
    path: str  # such as "spin.u"
    offset: int
    type: str  # empty for an array or a record


def types_of(spec: MepSpec) -> dict[str, np.dtype]:
    """Every type that the MEP may name. A record comes after those that it holds."""
    dtypes: dict[str, np.dtype] = {name: np.dtype(name) for name in DATA_TYPES}
    alignments = {name: dtype.itemsize for name, dtype in dtypes.items()}
    depths = dict.fromkeys(dtypes, 0)

    def lay_out(record: str, holders: tuple[str, ...]) -> None:
        place, fields = IN_MEP / "records" / record, spec.records[record]
        offsets, end, strictest, depth = [], 0, 1, len(holders)
        for name, field in fields.items():
            for problem in type_problems(spec, field.type, place / name):
                raise FormatError(problem)
            if field.type in (*holders, record):
                raise (place / name).error(f"{field.type} would hold itself")
            if field.type not in dtypes and len(holders) < DEEPEST:
                lay_out(field.type, (*holders, record))
            if (depth := max(depth, len(holders) + 1 + depths.get(field.type, 0))) > DEEPEST:
                raise (place / name).error(f"records may be nested {DEEPEST} deep")
            alignment = max(alignments[field.type], field.align)
            offsets.append(end + -end % alignment)
            end = offsets[-1] + dtypes[field.type].itemsize * math.prod(field.shape)
            strictest = max(strictest, alignment)
        if end > MOST_BYTES:
            raise place.error(f"takes {end:,} bytes; the limit is {MOST_BYTES:,}")
        formats = [np.dtype((dtypes[field.type], tuple(field.shape))) for field in fields.values()]
        size = end + -end % strictest
        dtypes[record] = np.dtype(
            {"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": size}
        )
        alignments[record], depths[record] = strictest, depth - len(holders)
        if len(list(_plain_fields(record, dtypes[record], None))) > MOST_FIELDS:
            raise place.error(f"has more than {MOST_FIELDS} fields, with those of its records")

    for record in spec.records:
        if record.lower() in DATA_TYPES:
            raise (IN_MEP / "records" / record).error(f"{record!r} is already a type")
        if record not in dtypes:
            lay_out(record, ())
    return dtypes


def type_problems(spec: MepSpec, name: str, owner: Place) -> Iterator[Problem]:
    if name not in (known := (*DATA_TYPES, *spec.records)):
        yield (owner / "type").problem(f"is {name!r}; expected one of: {', '.join(known)}")


def members_of(dtype: np.dtype, prefix: str = "", start: int = 0) -> Iterator[Member]:
    """A record's fields, and those of the records that it holds outside arrays."""
    for name, (field, offset, *_) in (dtype.fields or {}).items():
        yield Member(prefix + name, start + offset, field.name if field.kind != "V" else "")
        yield from members_of(field, f"{prefix}{name}.", start + offset)


def blank_records(count: int, dtype: np.dtype) -> np.ndarray:
    return np.full(count * dtype.itemsize, _BETWEEN_FIELDS, np.uint8).view(dtype)


def parts_of(spec: MepSpec) -> dict[str, Part]:
    dtypes = types_of(spec)
    return {
        part: Part(buffer, dtype, fill)
        for name, buffer in spec.buffers.items()
        for part, dtype, fill in _plain_fields(name, dtypes[buffer.type], buffer.fill)
    }


def _plain_fields(
    name: str, dtype: np.dtype, fill: Fill | None
) -> Iterator[tuple[str, np.dtype, Fill | None]]:
    if not dtype.names:
        yield name, dtype, fill
    for field in dtype.names or ():
        yield from _plain_fields(f"{name}.{field}", dtype[field].base, fill and fill.of(field))


def buffer_of(part: str) -> str:
    return part.partition(".")[0]


def views_of(name: str, values: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Each part of a buffer, in place: a field's own shape follows the buffer's."""
    if not values.dtype.names:
        yield name, values
    for field in values.dtype.names or ():
        yield from views_of(f"{name}.{field}", values[field])


def take_apart(buffers: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A plain buffer stays a view. The bytes between fields are left behind."""
    return {part: view.ravel() for name in buffers for part, view in views_of(name, buffers[name])}


def locate(part: str, dtype: np.dtype, position: int) -> tuple[int, str]:
    """For a position in a part: which element of the buffer, and what of it (`.pos[1]`)."""
    shapes = []
    for field in part.split(".")[1:]:
        shapes.append((field, dtype[field].shape))
        dtype = dtype[field].base
    text = ""
    for field, shape in reversed(shapes):
        position, inner = divmod(position, math.prod(shape))
        text = f".{field}{_subscripts(inner, shape)}{text}"
    return position, text


def field_at(dtype: np.dtype, byte: int) -> tuple[str, np.dtype]:
    """The plain field that holds a byte of a record (`.pos[1]`), and its type."""
    for name, (field, offset, *_) in (dtype.fields or {}).items():
        if 0 <= byte - offset < field.itemsize:
            position, inner = divmod(byte - offset, field.base.itemsize)
            rest, plain = field_at(field.base, inner)
            return f".{name}{_subscripts(position, field.shape)}{rest}", plain
    return "", np.dtype(np.uint8) if dtype.names else dtype


def _subscripts(position: int, shape: tuple[int, ...]) -> str:
    return "".join(f"[{index}]" for index in np.unravel_index(position, shape))
