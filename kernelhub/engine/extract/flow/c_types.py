"""C's types, and the MEP's names for them."""

import re
from dataclasses import dataclass, field, replace

from tree_sitter import Node

from kernelhub.engine.extract.algebra import Expr
from kernelhub.engine.extract.reading.pieces import Piece

_NUMBERS = {
    **{"char": "int8", "short": "int16", "int": "int32", "long": "int64", "longlong": "int64"},
    **{"uchar": "uint8", "ushort": "uint16", "uint": "uint32", "ulong": "uint64"},
    **{"ulonglong": "uint64", "size_t": "uint64", "ssize_t": "int64", "ptrdiff_t": "int64"},
    **{"half": "float16", "__half": "float16", "_Float16": "float16", "float": "float32"},
    **{"double": "float64", "bool": "bool", "_Bool": "bool"},
}
_PAIRS = {
    **dict.fromkeys(("cuComplex", "cuFloatComplex", "cufftComplex", "hipFloatComplex"), "float2"),
    **dict.fromkeys(("cuDoubleComplex", "cufftDoubleComplex", "hipDoubleComplex"), "double2"),
    "dim3": "uint3",
}


@dataclass(frozen=True)
class CType:
    name: str
    # From the variable outwards: None for a pointer, or an array's extent.
    layers: tuple[Expr | None, ...] = ()
    is_const: bool = False
    is_reference: bool = False
    is_shared: bool = False
    arguments: tuple["CType | Expr", ...] = ()
    definition: tuple[Piece, Node] | None = field(default=None, compare=False)  # of a struct

    @property
    def base(self) -> "CType":
        return replace(self, layers=(), is_reference=False)

    @property
    def is_array(self) -> bool:
        return bool(self.layers) and self.layers[0] is not None

    @property
    def row(self) -> tuple[Expr, ...]:
        """The extents of what it points at."""
        inner = self.layers[1:]
        return tuple(filter(None, inner[: inner.index(None) if None in inner else None]))

    @property
    def number(self) -> str | None:
        """The MEP's type, if this is a plain number."""
        return None if self.layers else _number_type(self.name)

    @property
    def is_float(self) -> bool:
        return "float" in (self.number or "")

    @property
    def lanes(self) -> tuple[str, int] | None:
        """The type and count of a vector's elements."""
        found = re.fullmatch(r"(\D+)(1|2|3|4|8|16)", _PAIRS.get(self.name, self.name))
        number = found and not self.definition and _number_type(found[1])
        return (number, int(found[2])) if found and number else None


def _number_type(name: str) -> str | None:
    name = re.sub(r"^(std::|cl_)", "", name)
    if fixed := re.fullmatch(r"(u?int(8|16|32|64))_t", name):
        return fixed[1]
    words = name.split()
    sized = [word for word in words if word not in ("signed", "unsigned", "int")]
    return _NUMBERS.get("u" * ("unsigned" in words) + ("".join(sized) or "int")) if words else None
