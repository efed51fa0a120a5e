"""GEMM shapes, as people type them or keep them in a table."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from kernelhub.engine.formats.table import Row, Table, find_table, key_of, lines_of, number
from kernelhub.engine.mep.model import Place

MOST_SHAPES = 1000
NAME = r"^[1-9][0-9]{0,17}(x[1-9][0-9]{0,17}){2}( [NT]{2})?$"

_SIZE_HEADINGS = [rf"(size|dim|gemm|problem)?{name}(size|dim)?" for name in "mnk"]
_TRANS_HEADINGS = [
    rf"(trans|transposed?|op|layout){name}|{name}(t|trans|transposed?|layout)" for name in "ab"
]
_LAYOUT_HEADING = r"(gemm)?layouts?|(trans|transpos(ed?|es|ition))(ab)?"
_SUMMARY = re.compile(r"(grand|sub)?totals?|sum|average|avg|(geo)?mean|median")
_IS_TRANSPOSED = {
    **dict.fromkeys(("", "n", "no", "false", "0", "notrans", "none"), False),
    **dict.fromkeys(("t", "y", "yes", "true", "1", "trans", "transposed", "c"), True),
}

_SIZE = r"[1-9][0-9]{0,17}(?![0-9.])"
_LAYOUT = r"(?:[ ,;|:/_-]?(?P<a>[nt])[ ,;|]?(?P<b>[nt])(?![\w=:]))?"
# The same mark twice and no third time, so that a fourth number is never taken for the next shape.
_LISTED = re.compile(
    rf"(?P<m>{_SIZE})(?P<mark>[x,;| ])(?P<n>{_SIZE})(?P=mark)(?P<k>{_SIZE})"
    rf"(?!(?P=mark)[0-9]|x){_LAYOUT}"
)
_NAMED = re.compile(rf"(?:[mnk][=:]{_SIZE}[,;| ]?){{3}}{_LAYOUT}")
_BETWEEN = re.compile(r"[ ,;|()\[\]{}]*")
_PLAIN_HEADING = re.compile(r"m[x,;| ]n[x,;| ]k")
_UNGROUPED = "write sizes with no thousands separators"
_HOW = "write MxNxK, as in 1760x16x1760, or give a table with the columns M, N and K"


class Shape(NamedTuple):
    """Row-major C (m × n) = op(A) op(B). A transposed A is stored k × m, a transposed B n × k."""

    m: int
    n: int
    k: int
    trans_a: bool = False
    trans_b: bool = False

    @classmethod
    def named(cls, name: str) -> "Shape":
        """From what `str` gives, and no other spelling."""
        sizes, _, layout = name.partition(" ")
        m, n, k = map(int, sizes.split("x"))
        return cls(m, n, k, layout.startswith("T"), layout.endswith("T"))

    @property
    def sizes(self) -> dict[str, int]:
        return {"M": self.m, "N": self.n, "K": self.k}

    @property
    def layout(self) -> str:
        return "NT"[self.trans_a] + "NT"[self.trans_b]

    def __str__(self) -> str:
        return f"{self.m}x{self.n}x{self.k} {self.layout}".removesuffix(" NN")

    def in_row_major(self) -> "Shape":
        """The same memory and work as this column-major call, since Cᵀ = op(B)ᵀ op(A)ᵀ."""
        return Shape(self.n, self.m, self.k, self.trans_b, self.trans_a)


def read_shapes(content: bytes | str, file: str = "shapes") -> list[Shape]:
    """Each once, in order. Raises FormatError, which names the line."""
    lines = lines_of(content.encode() if isinstance(content, str) else content, file)
    table = _table_in(lines, file)
    if not (shapes := _merged(_tabulated(table) if table else _typed(lines, file), file)):
        raise Place(file).error(f"there is no shape; {_HOW}")
    return shapes


def _merged(shapes: Iterable[Shape], file: str) -> list[Shape]:
    distinct: dict[Shape, None] = {}
    for shape in shapes:
        distinct[shape] = None
        if len(distinct) > MOST_SHAPES:
            raise Place(file).error(f"a sweep takes at most {MOST_SHAPES:,} different shapes")
    return list(distinct)


def _table_in(lines: Sequence[str], file: str) -> Table | None:
    if table := find_table(lines, file, _SIZE_HEADINGS):
        return table
    table = find_table(["\t".join(line.split()) for line in lines], file, _SIZE_HEADINGS)
    # `M = 64, N = 64, K = 64` has the three headings too.
    return None if table and any(title[:1].isdecimal() for title in table.header) else table


def _tabulated(table: Table) -> Iterator[Shape]:
    sizes = [table.column(heading) for heading in _SIZE_HEADINGS]
    flags = [table.column(heading) for heading in _TRANS_HEADINGS]
    layout_column = table.column(_LAYOUT_HEADING)
    width = max(column for column, title in enumerate(table.header, 1) if title)
    rows = [row for row in table.rows if any(row[c] for c in sizes) and not _is_summary(row)]
    cells = {row[column] for row in rows for column in sizes}
    mark = table.decimal_mark(cells, whole=cells)
    values = {cell: number(cell, mark) for cell in cells if not cell.endswith("%")}

    def size(row: Row, name: str, column: int | None) -> int:
        value = values.get(row[column])
        if value is None or not value.is_integer() or not 1 <= value < 2**53:
            raise table.error(row, f"{name} is {row[column][:40]!r}, not a whole number from 1")
        if re.fullmatch("0[0-9]{2}", row[column]):
            raise table.error(row, f"{name} is {row[column]!r}, a part of a number; {_UNGROUPED}")
        return int(value)

    def is_transposed(row: Row, column: int | None) -> bool:
        word = key_of(row[column]).removeprefix("cublasop").removeprefix("cblas")
        if word not in _IS_TRANSPOSED:
            raise table.error(row, f"{row[column][:40]!r} is no transposition; write N or T")
        return _IS_TRANSPOSED[word]

    def layout(row: Row) -> tuple[bool, ...]:
        """From wherever the row states it: a column for each matrix, one for both, or its end."""
        rest = " ".join(takewhile(lambda cell: not cell.startswith("#"), row.cells[width:])).strip()
        if rest and not re.fullmatch("[nt]{2}", key_of(rest)):
            cause = f"{rest[:40]!r} has no heading; give it one, and {_UNGROUPED}"
            raise table.error(row, cause)
        if row[layout_column] and not re.fullmatch("[nt]{2}", key_of(row[layout_column])):
            cause = f"{row[layout_column][:40]!r} is no layout; write NN, NT, TN or TT"
            raise table.error(row, cause)
        pairs = [key_of(text) for text in (row[layout_column], rest) if text]
        stated = [{pair[side] == "t" for pair in pairs} for side in (0, 1)]
        for own, column in zip(stated, flags, strict=True):
            own.update([is_transposed(row, column)] if row[column] else [])
            if len(own) > 1:
                raise table.error(row, "it states two different layouts")
        return tuple(map(any, stated))

    for row in rows:
        transposed = layout(row)
        m, n, k = (size(row, name, column) for name, column in zip("MNK", sizes, strict=True))
        yield Shape(m, n, k, *transposed)


def _is_summary(row: Row) -> bool:
    return bool(_SUMMARY.fullmatch(key_of(next(filter(None, row.cells)))))


def _typed(lines: Sequence[str], file: str) -> Iterator[Shape]:
    for line_number, line in enumerate(lines, 1):
        text = _tidied(line)
        if _PLAIN_HEADING.fullmatch(text):
            continue
        position = _past_punctuation(text, 0)
        while position < len(text):
            found = _LISTED.match(text, position) or _NAMED.match(text, position)
            sizes = dict(re.findall(r"([mnk])[=:]([0-9]+)", found[0])) if found else {}
            if not found or 0 < len(sizes) < 3:
                cause = f"{line.strip()[:60]!r} is no shape; {_HOW}"
                raise Place(file, f"line {line_number}").error(cause)
            m, n, k = (int((sizes or found)[name]) for name in "mnk")
            yield Shape(m, n, k, found["a"] == "t", found["b"] == "t")
            position = _past_punctuation(text, found.end())


def _tidied(line: str) -> str:
    text = " ".join(line.partition("#")[0].lower().split()).removeprefix("- ")
    text = re.sub(r"[\"']|(?<=[0-9])_(?=[0-9]{3})", "", re.sub("[×*]", "x", text))
    return re.sub(r" ?([x,;|=:]) ?", r"\1", text)


def _past_punctuation(text: str, position: int) -> int:
    found = _BETWEEN.match(text, position)
    return found.end() if found else position
